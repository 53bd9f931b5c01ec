/* Vectors at the width of the instruction set that is being compiled.
 *
 * A `vec` is just bits; each function takes the kind of its lanes. Everything is inlined, so a constant kind
 * costs nothing, and a kind known only at run time costs a predictable branch.
 *
 * An isa_*.h supplies what the compilers' vector extensions lack or do badly:
 *   load_low, store_low        the first bytes of a vector; the others are arbitrary
 *   minimum, maximum           for floats: the second operand if either is NaN
 *   add_saturated_u8, subtract_saturated_u8, average_u8 (rounds up), square_root
 *   dot_i16_pairs              in each i32 lane, the sum of the products of its two i16 lanes
 *   multiply_high_i16          the upper halves of the products
 *   load_widened, widen_*      from a few bytes, or from the low part of a vector
 *   narrow_integers, round_*   into the low part; the former saturates, the latter round to nearest even
 *   load_blocks                a vector from blocks of 16 bytes that lie a stride apart
 *   interleave                 the halves of two vectors' blocks, block by block
 *   add_exact_product          in f64, where nothing is rounded, so that fusing changes no bit
 *   running_sums, last_i32     in each i32 lane, the sum up to it; the last lane in all
 *   byte_mask, sum_i32         the top bit of each byte; the sum of all lanes */
#ifndef VP_VECTOR_H
#define VP_VECTOR_H

#include "cpu/kernel.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline, unused))
#define VECTOR_OF(type) __typeof__(type) __attribute__((vector_size(VECTOR_BYTES)))

typedef VECTOR_OF(long long) vec;
typedef VECTOR_OF(uint8_t) vu8;
typedef VECTOR_OF(int8_t) vi8;
typedef VECTOR_OF(uint16_t) vu16;
typedef VECTOR_OF(int16_t) vi16;
typedef VECTOR_OF(uint32_t) vu32;
typedef VECTOR_OF(int32_t) vi32;
typedef VECTOR_OF(uint64_t) vu64;
typedef VECTOR_OF(float) vf32;
typedef VECTOR_OF(double) vf64;

/* The sample types, and the keys that f64 is sorted by. */
typedef int lane_type;
enum { U8, U16, I16, I32, F32, F64, I64 };
_Static_assert((int)U8 == VASTPIX_U8 && (int)F64 == VASTPIX_F64, "a sample type is a kind of lane");

INLINE int64_t size_of(lane_type kind) {
    return kind == I64 ? 8 : vp_type_size((vastpix_type)kind);
}

INLINE int64_t lanes_of(lane_type kind) {
    return VECTOR_BYTES / size_of(kind);
}

INLINE bool is_real(lane_type kind) {
    return kind == F32 || kind == F64;
}

INLINE double least(lane_type kind) {
    return kind == I32 ? INT32_MIN : kind == I16 ? INT16_MIN : 0;
}

INLINE double greatest(lane_type kind) {
    return kind == I32 ? INT32_MAX : kind == I16 ? INT16_MAX : kind == U16 ? UINT16_MAX : UINT8_MAX;
}

INLINE vec load(const uint8_t *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(uint8_t *to, vec v) {
    memcpy(to, &v, sizeof v);
}

/* The processor's own prefetching stops at each page, and one core then waits for memory half of the time.
 * The address may lie outside any array. */
enum { PREFETCH_BYTES = 4096 };
INLINE void prefetch(const uint8_t *from, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)from + offset)); /* NOLINT(performance-no-int-to-ptr) */
}

INLINE vec pick(vec mask, vec if_set, vec if_clear) {
    return (mask & if_set) | (~mask & if_clear);
}

/* `value` must fit the lanes. */
INLINE vec splat(lane_type kind, double value) {
    switch (kind) {
    case U8: return (vec)((vu8){0} + (uint8_t)value);
    case U16: return (vec)((vu16){0} + (uint16_t)value);
    case I16: return (vec)((vi16){0} + (int16_t)value);
    case I32: return (vec)((vi32){0} + (int32_t)value);
    case F32: return (vec)((float)value - (vf32){0});
    case F64: return (vec)(value - (vf64){0});
    default: return (vec){0} + (long long)value;
    }
}

/* These two take an entry of a table of i32, f32 or f64. */
INLINE vec splat_from(lane_type kind, const void *table, int64_t index) {
    return kind == F64   ? splat(F64, ((const double *)table)[index])
           : kind == F32 ? (vec)(((const float *)table)[index] - (vf32){0})
                         : (vec)((vi32){0} + ((const int32_t *)table)[index]);
}

INLINE bool is_zero_at(lane_type kind, const void *table, int64_t index) {
    return kind == F64   ? ((const double *)table)[index] == 0
           : kind == F32 ? ((const float *)table)[index] == 0
                         : ((const int32_t *)table)[index] == 0;
}

/* Integers wrap. */
#define DEFINE_ARITHMETIC(name, op) \
    INLINE vec name(lane_type kind, vec a, vec b) { \
        switch (kind) { \
        case U8: return (vec)((vu8)a op(vu8) b); \
        case U16: \
        case I16: return (vec)((vu16)a op(vu16) b); \
        case I32: return (vec)((vu32)a op(vu32) b); \
        case F32: return (vec)((vf32)a op(vf32) b); \
        case F64: return (vec)((vf64)a op(vf64) b); \
        default: return (vec)((vu64)a op(vu64) b); \
        } \
    }
DEFINE_ARITHMETIC(add, +)
DEFINE_ARITHMETIC(subtract, -)
DEFINE_ARITHMETIC(multiply, *)

INLINE vec divide(lane_type kind, vec a, vec b) {
    return kind == F32 ? (vec)((vf32)a / (vf32)b) : (vec)((vf64)a / (vf64)b);
}

/* A lane of the result is all ones or all zeros. */
#define DEFINE_COMPARISON(name, op) \
    INLINE vec name(lane_type kind, vec a, vec b) { \
        switch (kind) { \
        case U8: return (vec)((vu8)a op(vu8) b); \
        case U16: return (vec)((vu16)a op(vu16) b); \
        case I16: return (vec)((vi16)a op(vi16) b); \
        case I32: return (vec)((vi32)a op(vi32) b); \
        case F32: return (vec)((vf32)a op(vf32) b); \
        case F64: return (vec)((vf64)a op(vf64) b); \
        default: return (vec)(a op b); \
        } \
    }
DEFINE_COMPARISON(greater, >)
DEFINE_COMPARISON(at_least, >=)
DEFINE_COMPARISON(equal, ==)
DEFINE_COMPARISON(differs, !=)

/* Rounds down. */
INLINE vec shift_right(lane_type kind, vec v, int bits) {
    switch (kind) {
    case U8: return (vec)((vu8)v >> bits);
    case U16: return (vec)((vu16)v >> bits);
    case I16: return (vec)((vi16)v >> bits);
    default: return (vec)((vi32)v >> bits);
    }
}

INLINE vec shift_left(lane_type kind, vec v, int bits) {
    return size_of(kind) == 2   ? (vec)((vu16)v << bits)
           : size_of(kind) == 4 ? (vec)((vu32)v << bits)
                                : (vec)((vu64)v << bits);
}

#ifdef VP_PORTABLE
#include "cpu/kernels/isa_portable.h"
#else
#include "cpu/kernels/isa_x86.h"
#endif

#ifndef HAS_LOAD_RGB
/* Packed RGB bytes into the low three bytes of each 32-bit lane. */
INLINE vec load_rgb(const uint8_t *from) {
    vu32 pixels = {0};
    for (int64_t i = 0; i < lanes_of(I32); i++)
        pixels[i] = from[3 * i] | from[3 * i + 1] << 8 | from[3 * i + 2] << 16;
    return (vec)pixels;
}
#endif

#ifndef LOOKS_UP_QUICKLY
#define LOOKS_UP_QUICKLY false
/* Entries of a table of 128 or more, which have 32 bits. */
INLINE vec look_up(const uint8_t *table, vec indexes) {
    vi32 entries = {0};
    for (int64_t i = 0; i < lanes_of(I32); i++)
        entries[i] = ((const int32_t *)table)[((vi32)indexes)[i]];
    return (vec)entries;
}
#endif

/* For floats. AVX-512 does this within the operation that makes `v`. */
INLINE vec zero_if_greater(lane_type kind, vec a, vec b, vec v) {
#if VECTOR_BYTES == 64
    return kind == F32 ? _mm512_maskz_mov_epi32(_mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_NGT_UQ), v)
                       : _mm512_maskz_mov_epi64(_mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_NGT_UQ), v);
#else
    return v & ~greater(kind, a, b);
#endif
}

/* Not for unsigned lanes. */
INLINE vec absolute(lane_type kind, vec v) {
#if VECTOR_BYTES > 16
    if (kind == I16 || kind == I32)
        return absolute_whole(kind, v);
#endif
    return is_real(kind) ? v & ~splat(kind, -0.0) : maximum(kind, v, subtract(kind, (vec){0}, v));
}

INLINE vec distance_u8(vec a, vec b) {
    return subtract_saturated_u8(a, b) | subtract_saturated_u8(b, a);
}

INLINE vec is_nan(lane_type kind, vec v) {
    return is_real(kind) ? differs(kind, v, v) : (vec){0};
}

INLINE vec nan_where(lane_type kind, vec mask, vec v) {
    return is_real(kind) ? pick(mask, splat(kind, __builtin_nan("")), v) : v;
}

/* What an op skips, in lanes that hold its input's type. */
typedef struct {
    bool any;
    vec low, high;
} skipped_lanes;

INLINE skipped_lanes lanes_to_skip(lane_type kind, const vp_op *op) {
    return op->skips ? (skipped_lanes){true, splat(kind, op->skipped.low), splat(kind, op->skipped.high)}
                     : (skipped_lanes){0};
}

/* NaN is left to the caller. */
INLINE vec is_skipped(lane_type kind, const skipped_lanes *skipped, vec v) {
    return skipped->any ? at_least(kind, v, skipped->low) & at_least(kind, skipped->high, v) : (vec){0};
}

INLINE vec canonical(lane_type kind, vec v) {
    return nan_where(kind, is_nan(kind, v), v);
}

/* For values of magnitude below 2^51. */
INLINE vec floor_f64(vec v) {
    vec nearest = (vec)(((vf64)v + 0x1.8p52) - 0x1.8p52);
    return subtract(F64, nearest, greater(F64, nearest, v) & splat(F64, 1));
}

INLINE vec load_known(lane_type kind, lane_type type, const uint8_t *from) {
    int64_t bytes = lanes_of(kind) * size_of(type);
    if (kind == type)
        return load(from);
    if (type == F32)
        return widen_f32_to_f64(load_low(from, bytes));
    vec v = type == I32 ? load_low(from, bytes) : load_widened(type, kind == I16 ? I16 : I32, from, bytes);
    return kind == F64 ? widen_i32_to_f64(v) : kind == F32 ? (vec) __builtin_convertvector((vi32)v, vf32) : v;
}

INLINE void store_known(lane_type kind, lane_type type, uint8_t *to, vec v) {
    if (is_real(type)) {
        v = canonical(type, kind == type ? v : round_f64_to_f32(v));
    } else if (kind != type) {
        if (is_real(kind)) {
            v = maximum(kind, v & ~is_nan(kind, v), splat(kind, least(type)));
            v = minimum(kind, v, splat(kind, greatest(type)));
            v = kind == F64 ? round_f64_to_i32(v) : round_f32_to_i32(v);
        }
        if (type != I32)
            v = narrow_integers(kind == I16 ? I16 : I32, type, v);
    }
    store_low(to, lanes_of(kind) * size_of(type), v);
}

/* Runs `statement` with TYPE as a constant that equals `type`. */
#define WITH_CONSTANT_TYPE(type, statement) \
    switch ((lane_type)(type)) { \
        CONSTANT_CASE(U8, statement) \
        CONSTANT_CASE(U16, statement) \
        CONSTANT_CASE(I16, statement) \
        CONSTANT_CASE(I32, statement) \
        CONSTANT_CASE(F32, statement) \
    default: CONSTANT_CASE(F64, statement) \
    }
#define CONSTANT_CASE(value, statement) \
    case value: { \
        const lane_type TYPE = value; \
        statement; \
        break; \
    }

/* Samples `index` onward of a row of `type`, into lanes that hold the type exactly. */
INLINE vec load_as(lane_type kind, lane_type type, const uint8_t *row, int64_t index) {
    vec v = {0};
    WITH_CONSTANT_TYPE(type, if (size_of(TYPE) <= size_of(kind)) v =
                                 load_known(kind, TYPE, row + index * size_of(TYPE)))
    return v;
}

/* The reverse, by the rule for storing. F32 lanes cannot go to i32, nor integer lanes to floats. */
INLINE void store_as(lane_type kind, lane_type type, uint8_t *row, int64_t index, vec v) {
    WITH_CONSTANT_TYPE(type, if (size_of(TYPE) <= size_of(kind))
                                 store_known(kind, TYPE, row + index * size_of(TYPE), v))
}

/* For a short loop whose indexes must become constants, so that its arrays stay in registers. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* `index` takes the start of each run of `length` among `count` samples. The last overlaps the one before it.
 */
#define FOR_EACH_RUN(index, length, count) \
    for (int64_t index = 0, last_##index = (count) - (length); (index) <= last_##index; \
         (index) = (index) == last_##index ? last_##index + 1 : vp_min((index) + (length), last_##index))
#define FOR_EACH_VECTOR(index, kind, count) FOR_EACH_RUN(index, lanes_of(kind), count)

/* The same for groups of vectors, whose sums do not have to wait for each other. */
enum { MAX_GROUP = 4 };
INLINE int group_of(lane_type kind) {
    return (int)vp_min(MAX_GROUP, VP_MAX_VECTOR / lanes_of(kind));
}

#define FOR_EACH_GROUP(index, kind, count) FOR_EACH_RUN(index, group_of(kind) * lanes_of(kind), count)
#define FOR_EACH_MEMBER(member, kind) \
    UNROLLED \
    for (int member /* NOLINT: a declarator */ = 0; (member) < group_of(kind); (member)++)

/* Prefetches what lies `ahead` bytes past the group at `index` of a row of `type`, once for each cache line.
 */
INLINE void prefetch_group(lane_type kind, lane_type type, const uint8_t *row, int64_t index, int64_t ahead) {
    FOR_EACH_MEMBER(member, kind)
        if (member * lanes_of(kind) * size_of(type) % 64 == 0)
            prefetch(row, (index + member * lanes_of(kind)) * size_of(type) + ahead);
}

INLINE void skip_rows(vp_block *block, int64_t rows) {
    block->a += rows * block->a_stride;
    block->b = block->b ? block->b + rows * block->b_stride : NULL;
    block->out += rows * block->out_stride;
    block->rows -= rows;
}

/* Rows that are a multiple of 4 KiB apart share their cache sets, so a prefetch straight below would evict
 * the lines in use. */
enum { PREFETCH_SKEW = 1024 };

/* Prefetches what the next `rows` rows will newly read and write near sample `index`, given a halo of one
 * row. */
INLINE void prefetch_next_rows(const vp_block *row, int64_t rows, lane_type from, lane_type to,
                               int64_t index) {
    /* With narrower vectors the extra instructions cost more than they gain. */
    for (int64_t y = rows; VECTOR_BYTES >= 32 && y < 2 * rows; y++) {
        prefetch(row->a, (y + 1) * row->a_stride + index * size_of(from) + PREFETCH_SKEW);
        prefetch(row->out, y * row->out_stride + index * size_of(to) + PREFETCH_SKEW);
    }
}

/* How far ahead of an address lies what the block's next row will want there; in its last row, what comes
 * later. */
INLINE int64_t row_ahead(const vp_block *row, int64_t stride) {
    return row->rows > 1 ? stride : PREFETCH_BYTES;
}

/* Steps a copy of a block from row to row. */
#define FOR_EACH_ROW(row, block) for (vp_block row = *(block); (row).rows > 0; skip_rows(&(row), 1))

/* What a kernel's file exports has the instruction set's name as a suffix. */
#define JOIN(name, suffix) name##_##suffix
#define EXPAND_AND_JOIN(name, suffix) JOIN(name, suffix)
#define KERNEL(name) EXPAND_AND_JOIN(vp_##name, VP_ISA)
#define CPU_KERNEL(name) const vp_cpu_kernel KERNEL(cpu_##name)

#endif

/* The primitives of vector.h for any processor, as 16-byte vectors and loops over their lanes, which
 * compilers turn into NEON and its like. */
#ifndef VP_ISA_PORTABLE_H
#define VP_ISA_PORTABLE_H

#include <math.h>

/* A vector of `type` whose first `count` lanes are `expression` of the lane's index `i`. */
#define MAP(type, count, expression) \
    __extension__({ \
        type mapped = {0}; \
        for (int i = 0; i < (count); i++) \
            mapped[i] = (expression); \
        (vec) mapped; \
    })

INLINE vec load_low(const uint8_t *from, int64_t bytes) {
    vec v = {0};
    memcpy(&v, from, bytes);
    return v;
}

INLINE void store_low(uint8_t *to, int64_t bytes, vec v) {
    memcpy(to, &v, bytes);
}

INLINE vec minimum(lane_type kind, vec a, vec b) {
    return pick(greater(kind, b, a), a, b);
}

INLINE vec maximum(lane_type kind, vec a, vec b) {
    return pick(greater(kind, a, b), a, b);
}

INLINE vec add_saturated_u8(vec a, vec b) {
    return add(U8, minimum(U8, a, ~b), b);
}

INLINE vec subtract_saturated_u8(vec a, vec b) {
    return subtract(U8, maximum(U8, a, b), b);
}

INLINE vec average_u8(vec a, vec b) {
    return (vec)((vu8)(a | b) - ((vu8)(a ^ b) >> 1));
}

INLINE vec square_root(lane_type kind, vec v) {
    return kind == F32 ? MAP(vf32, 4, sqrtf(((vf32)v)[i])) : MAP(vf64, 2, sqrt(((vf64)v)[i]));
}

/* Adding 1.5 * 2^23 leaves the rounded integer in the low bits; only values below 2^22 are rounded as f32. */
INLINE vec round_f32_to_i32(vec v) {
    return (vec)((vu32)((vf32)v + 0x1.8p23F) - 0x4B400000U);
}

INLINE vec widen_i32_to_f64(vec v) {
    return MAP(vf64, 2, ((vi32)v)[i]);
}

INLINE vec widen_f32_to_f64(vec v) {
    return MAP(vf64, 2, ((vf32)v)[i]);
}

INLINE vec round_f64_to_i32(vec v) {
    vi32 halves = (vi32)((vf64)v + 0x1.8p52);
    return (vec)(vi32){halves[0], halves[2]};
}

INLINE vec round_f64_to_f32(vec v) {
    return MAP(vf32, 2, (float)((vf64)v)[i]);
}

INLINE vec load_widened(lane_type from, lane_type to, const uint8_t *samples, int64_t bytes) {
    vec v = load_low(samples, bytes);
    if (to == I16)
        return MAP(vi16, 8, ((vu8)v)[i]);
    return MAP(vi32, 4, from == U8 ? ((vu8)v)[i] : from == U16 ? ((vu16)v)[i] : ((vi16)v)[i]);
}

INLINE vec narrow_integers(lane_type from, lane_type to, vec v) {
    v = minimum(from, maximum(from, v, splat(from, least(to))), splat(from, greatest(to)));
    if (from == I16)
        return MAP(vu8, 8, (uint8_t)((vi16)v)[i]);
    return to == U8 ? MAP(vu8, 4, (uint8_t)((vi32)v)[i]) : MAP(vu16, 4, (uint16_t)((vi32)v)[i]);
}

INLINE vec multiply_high_i16(vec a, vec b) {
    return MAP(vi16, 8, (int16_t)(((vi16)a)[i] * ((vi16)b)[i] >> 16));
}

INLINE vec dot_i16_pairs(vec a, vec b) {
    vi32 low = ((vi32)((vu32)a << 16) >> 16) * ((vi32)((vu32)b << 16) >> 16);
    return (vec)((vu32)low + (vu32)(((vi32)a >> 16) * ((vi32)b >> 16)));
}

INLINE vec add_exact_product(vec sum, vec a, vec b) {
    return add(F64, sum, multiply(F64, a, b));
}

INLINE vec running_sums(vec v) {
    vu32 sums = (vu32)v;
    for (int64_t i = 1; i < lanes_of(I32); i++)
        sums[i] += sums[i - 1];
    return (vec)sums;
}

INLINE vec last_i32(vec v) {
    return (vec)((vi32){0} + ((vi32)v)[lanes_of(I32) - 1]);
}

/* The product gathers the eight bits in its top byte. */
INLINE uint64_t byte_mask(vec v) {
    vu64 gathered = ((vu64)v >> 7 & 0x0101010101010101U) * 0x0102040810204080U >> 56;
    return gathered[0] | gathered[1] << 8;
}

INLINE int32_t sum_i32(vec v) {
    return ((vi32)v)[0] + ((vi32)v)[1] + ((vi32)v)[2] + ((vi32)v)[3];
}

INLINE vec load_blocks(const uint8_t *from, int64_t stride __attribute__((unused))) {
    return load(from);
}

INLINE vec interleave(int64_t size, bool upper_halves, vec a, vec b) {
    int64_t first = upper_halves ? 8 / size : 0;
    switch (size) {
    case 1: return MAP(vu8, 16, ((vu8)(i % 2 ? b : a))[first + i / 2]);
    case 2: return MAP(vu16, 8, ((vu16)(i % 2 ? b : a))[first + i / 2]);
    case 4: return MAP(vu32, 4, ((vu32)(i % 2 ? b : a))[first + i / 2]);
    default: return (vec){a[first], b[first]};
    }
}

#endif

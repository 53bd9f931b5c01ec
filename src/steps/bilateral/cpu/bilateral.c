/* Two samples give each other the same weight. So a small disc works out only the weights of the neighbours
 * that come after its centre, a row at a time, and keeps them until those neighbours are centres. */
#include "steps/bilateral/bilateral.h"

#include "cpu/kernels/strips.h"

#include <inttypes.h>

/* Of a row of kept weights, and of all of them. */
enum { RUN_BYTES = 2048, MOST_KEPT_BYTES = 2 << 20 };
enum { TABLE_BYTES = 256 * sizeof(float) };
/* The neighbours that are added in one go; fewer if their weights are not kept, so that those stay in the
 * cache. */
enum { MOST_AT_ONCE = 64, MOST_UNKEPT = 8 };

/* Keeps the compiler from moving the work for `v` to where it is used. */
INLINE vec in_order(vec v) {
#ifndef VP_PORTABLE
    __asm__ volatile("" : "+v"(v));
#endif
    return v;
}

/* Each stage goes through all members, so that they do not wait for each other. */
INLINE void raise_two(lane_type kind, const vec exponents[MAX_GROUP], vec powers[MAX_GROUP]) {
    static const double series[] = VP_POWER_SERIES;
    const int terms = kind == F32 ? VP_SINGLE_TERMS : VP_DOUBLE_TERMS;
    /* Adding this leaves the nearest whole number in the low bits. */
    const vec rounder = splat(kind, kind == F32 ? 0x1.8p23 : 0x1.8p52);
    vec wholes[MAX_GROUP], rests[MAX_GROUP];
    FOR_EACH_MEMBER(m, kind) {
        wholes[m] = add(kind, exponents[m], rounder);
        rests[m] = subtract(kind, exponents[m], subtract(kind, wholes[m], rounder));
        powers[m] = splat(kind, series[terms - 1]);
    }
    UNROLLED
    for (int term = terms - 2; term >= 0; term--)
        FOR_EACH_MEMBER(m, kind) {
            powers[m] = in_order(add(kind, multiply(kind, powers[m], rests[m]), splat(kind, series[term])));
        }
    FOR_EACH_MEMBER(m, kind)
        powers[m] =
            add(kind == F32 ? I32 : I64, powers[m], shift_left(kind, wholes[m], kind == F32 ? 23 : 52));
}

/* Turns differences into their weights for the range. */
INLINE void weigh_differences(lane_type kind, vec scale, vec differences[MAX_GROUP]) {
    vec exponents[MAX_GROUP], powers[MAX_GROUP];
    FOR_EACH_MEMBER(m, kind) {
        const vec scaled = multiply(kind, differences[m], scale);
        exponents[m] = multiply(kind, scaled, scaled) ^ splat(kind, -0.0);
    }
    raise_two(kind, exponents, powers);
    FOR_EACH_MEMBER(m, kind)
        differences[m] = powers[m] & ~greater(kind, splat(kind, VP_LEAST_EXPONENT), exponents[m]);
}

/* Bytes have so few differences that their weights can be in a table, at the start of the scratch. */
INLINE bool has_table(lane_type kind, lane_type from) {
    return LOOKS_UP_QUICKLY && kind == F32 && from == U8;
}

static void fill_table(const vp_block *block) {
    FOR_EACH_GROUP(first, F32, TABLE_BYTES / size_of(F32)) {
        vec weights[MAX_GROUP];
        for (int64_t i = 0; i < group_of(F32) * lanes_of(F32); i++)
            memcpy((uint8_t *)weights + i * size_of(F32), &(float){(float)(first + i)}, sizeof(float));
        weigh_differences(F32, splat(F32, vp_bilateral_of(block->task->op)->scale), weights);
        memcpy(block->spare + first * size_of(F32), weights, (size_t)group_of(F32) * VECTOR_BYTES);
    }
}

/* The weights that `count` samples give to those `apart` bytes on, which are neighbour `index` of the window.
 */
INLINE void weigh(const vp_block *block, lane_type kind, lane_type from, const uint8_t *centres,
                  int64_t apart, int64_t index, uint8_t *weights, int64_t count) {
    const vp_op *op = block->task->op;
    const vec scale = splat(kind, vp_bilateral_of(op)->scale),
              in_space = splat_from(kind, op->constants, index);
    if (has_table(kind, from)) {
        const uint8_t *const table = block->spare;
        FOR_EACH_VECTOR(i, F32, count) {
            const vec difference =
                subtract(I32, load_as(I32, U8, centres + apart, i), load_as(I32, U8, centres, i));
            store(weights + i * size_of(F32),
                  multiply(F32, in_space, look_up(table, absolute(I32, difference))));
        }
        return;
    }
    FOR_EACH_GROUP(i, kind, count) {
        vec found[MAX_GROUP];
        FOR_EACH_MEMBER(m, kind)
            found[m] = subtract(kind, load_as(kind, from, centres + apart, i + m * lanes_of(kind)),
                                load_as(kind, from, centres, i + m * lanes_of(kind)));
        weigh_differences(kind, scale, found);
        FOR_EACH_MEMBER(m, kind)
            store(weights + (i + m * lanes_of(kind)) * size_of(kind), multiply(kind, in_space, found[m]));
    }
}

/* A neighbour of a row of centres. */
typedef struct {
    int64_t apart;
    const uint8_t *weights;
} neighbour;

/* Adds the neighbours to the sums of the weighted differences, and of the weights. */
INLINE void add_neighbours(lane_type kind, lane_type from, const uint8_t *centres, const neighbour *first,
                           const neighbour *end, uint8_t *sums, uint8_t *totals, int64_t count) {
    for (int64_t next = 0, run = group_of(kind) * lanes_of(kind); next < count; next += run) {
        const int64_t i = vp_min(next, count - run);
        vec own[MAX_GROUP], sum[MAX_GROUP], total[MAX_GROUP];
        FOR_EACH_MEMBER(m, kind) {
            own[m] = load_as(kind, from, centres, i + m * lanes_of(kind));
            sum[m] = load_as(kind, kind, sums, next + m * lanes_of(kind));
            total[m] = load_as(kind, kind, totals, next + m * lanes_of(kind));
        }
        for (const neighbour *near = first; near < end; near++)
            FOR_EACH_MEMBER(m, kind) {
                const vec weight = load_as(kind, kind, near->weights, i + m * lanes_of(kind)),
                          difference = subtract(
                              kind, load_as(kind, from, centres + near->apart, i + m * lanes_of(kind)),
                              own[m]);
                sum[m] =
                    add(kind, sum[m],
                        multiply(kind, weight,
                                 is_real(from) ? difference & differs(kind, weight, (vec){0}) : difference));
                total[m] = add(kind, total[m], weight);
            }
        FOR_EACH_MEMBER(m, kind) {
            store(sums + (next + m * lanes_of(kind)) * size_of(kind), sum[m]);
            store(totals + (next + m * lanes_of(kind)) * size_of(kind), total[m]);
        }
    }
}

static int64_t pitch_of(const vp_op *op) {
    return vp_round_up(RUN_BYTES +
                           op->halo_x * op->input.channels * vp_type_size(vp_bilateral_of(op)->sum_type),
                       VP_MAX_VECTOR) +
           VP_MAX_VECTOR;
}

/* Each neighbour after the centre has a ring of rows. */
static int64_t kept_bytes(const vp_op *op) {
    return vp_window_area(op) / 2 * (op->halo_y + 1) * pitch_of(op);
}

static bool keeps_weights(const vp_op *op) {
    return kept_bytes(op) <= MOST_KEPT_BYTES;
}

/* Where a row of centres has its weights. */
typedef struct {
    bool keeps;
    int64_t middle, pitch; /* the centre's index in the window; the bytes of a kept row */
    int64_t rows, own_row; /* of each ring */
} rings;

/* The weights of neighbour `index` for `count` centres from `samples` on, which lie in row y of the block. */
INLINE const uint8_t *weights_of(const vp_block *block, lane_type kind, lane_type from, rings at,
                                 const uint8_t *samples, int64_t y, int64_t dx, int64_t dy, int64_t index,
                                 int64_t count, uint8_t *room) {
    const int64_t across = dx * block->task->op->input.channels;
    const bool is_before = index < at.middle;
    if (!at.keeps) {
        weigh(block, kind, from, samples, dy * block->a_stride + across * size_of(from), index, room, count);
        return room;
    }
    /* A row starts as far left as the earlier sample of any pair that a centre is in. */
    const int64_t above = is_before ? -dy : 0, later_across = is_before ? -across : across,
                  margin = vp_max(later_across, 0),
                  row = at.own_row - above + (at.own_row < above ? at.rows : 0);
    uint8_t *const kept = room + ((imaxabs(index - at.middle) - 1) * at.rows + row) * at.pitch;
    if (is_before ? y < above || !dy : dy > 0)
        weigh(block, kind, from, samples - above * block->a_stride - margin * size_of(from),
              imaxabs(dy) * block->a_stride + later_across * size_of(from), index, kept,
              count + imaxabs(across));
    return kept + (margin + (is_before ? across : 0)) * size_of(kind);
}

INLINE void filter_run(const vp_block *block, lane_type kind, lane_type from, int64_t x, int64_t y,
                       int64_t count) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const uint8_t *const centres = block->a + y * block->a_stride + x * size_of(from);
    _Alignas(VECTOR_BYTES) uint8_t sums[RUN_BYTES] = {0}, totals[RUN_BYTES];
    for (int64_t at = 0; at < RUN_BYTES; at += VECTOR_BYTES)
        store(totals + at, splat(kind, 1));
    const rings ring = {keeps_weights(op), vp_window_area(op) / 2, pitch_of(op), op->halo_y + 1,
                        y % (op->halo_y + 1)};
    neighbour waiting[MOST_AT_ONCE],
        *end = waiting, *const most = waiting + (ring.keeps ? MOST_AT_ONCE : MOST_UNKEPT);
    for (int64_t dy = window.y, index = 0; dy < vp_bottom(window); dy++) {
        for (int64_t dx = window.x; dx < vp_right(window); dx++, index++) {
            uint8_t *const room = block->spare + TABLE_BYTES + (ring.keeps ? 0 : (end - waiting) * RUN_BYTES);
            if (!is_zero_at(kind, op->constants, index))
                *end++ =
                    (neighbour){dy * block->a_stride + dx * op->input.channels * size_of(from),
                                weights_of(block, kind, from, ring, centres, y, dx, dy, index, count, room)};
            if (end == most || index == 2 * ring.middle) {
                add_neighbours(kind, from, centres, waiting, end, sums, totals, count);
                end = waiting;
            }
        }
    }
    for (int64_t next = 0, run = group_of(kind) * lanes_of(kind); next < count; next += run)
        for (int64_t k = 0, i = vp_min(next, count - run); k < run; k += lanes_of(kind))
            store_as(kind, op->output.type, block->out + y * block->out_stride, x + i + k,
                     add(kind, load_as(kind, from, centres, i + k),
                         divide(kind, load_as(kind, kind, sums, next + k),
                                load_as(kind, kind, totals, next + k))));
}

INLINE void filter_block(const vp_block *block, lane_type kind, lane_type from) {
    if (has_table(kind, from))
        fill_table(block);
    for (int64_t next = 0, run = RUN_BYTES / size_of(kind); next < block->count; next += run) {
        int64_t x = next, count = widen_last(&x, run, block->count);
        for (int64_t y = 0; y < block->rows; y++)
            filter_run(block, kind, from, x, y, count);
    }
}

static void run_bilateral(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (vp_bilateral_of(op)->sum_type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->input.type, if (TYPE != I32 && TYPE != F64) filter_block(block, F32, TYPE))
    else if (op->input.type == VASTPIX_F64)
        filter_block(block, F64, F64);
    else
        filter_block(block, F64, op->input.type);
}

static int64_t spare_bytes(const vp_op *op) {
    return TABLE_BYTES + (keeps_weights(op) ? kept_bytes(op) : MOST_UNKEPT * (int64_t)RUN_BYTES);
}

static double window_nanoseconds(const vp_op *op) {
    return (keeps_weights(op) ? 0.06 : 0.09) * (double)vp_window_area(op) *
           (double)vp_type_size(vp_bilateral_of(op)->sum_type);
}

CPU_KERNEL(bilateral) = {.block = run_bilateral,
                         .scratch_bytes = spare_bytes,
                         .nanoseconds_per_byte = 0.3,
                         .nanoseconds = window_nanoseconds};

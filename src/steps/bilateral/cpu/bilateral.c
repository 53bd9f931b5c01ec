/* Two samples give each other the same weight, and opposite products of that and their difference. So a row
 * of centres is weighed only against itself and the rows below, whose sums get those terms in advance. Each
 * sum still has its terms in the window's order. */
#include "cpu/kernels/strips.h"
#include "steps/bilateral/cpu/terms.h"

#include <inttypes.h>

/* A block is cut into runs of columns, so that a small disc's sums and terms stay in the first cache. */
enum { RUN_BYTES = 1024 };
/* The neighbours that are weighed in one go, if their terms are not shared. */
enum { MOST_UNSHARED = 8 };

typedef struct {
    uint8_t weights[RUN_BYTES], products[RUN_BYTES];
} sums;

/* A neighbour's shared terms start as far left as the earlier sample of any pair that a centre is in. */
typedef struct {
    const vp_block *block;
    int64_t count;  /* of the centres in a row */
    int64_t margin; /* the terms that each step of dx adds to those; 0 unless they are shared */
    int64_t pitch;  /* in bytes, from one neighbour's terms to the next one's */
    sums *ring;
    terms terms;
} bilateral_run;

/* From `first` to `last` in row dy of the window. */
typedef struct {
    int64_t dy, first, last;
} neighbours;

/* Where the constants have a neighbour's weight in space. */
static int64_t index_of(const vp_op *op, int64_t dx, int64_t dy) {
    return (dy + op->halo_y) * op->params.size.width + op->halo_x + dx;
}

INLINE void weigh_as(lane_type kind, lane_type from, const bilateral_run *run, const uint8_t *centres,
                     neighbours row) {
    const vp_op *op = run->block->task->op;
    row_pair pair = {.table = run->block->spare, .scale = splat(kind, vp_bilateral_of(op)->scale)};
    const int64_t pitch = run->pitch, size = size_of(kind);
    terms to = run->terms;
    for (int64_t dx = row.first; dx <= row.last; dx++) {
        pair.own = centres - vp_max(dx * run->margin, 0) * size_of(from);
        pair.others = pair.own + row.dy * run->block->a_stride + dx * op->input.channels * size_of(from);
        pair.in_space = splat_from(kind, op->constants, index_of(op, dx, row.dy));
        const int64_t count = run->count + imaxabs(dx * run->margin);
        /* Stale numbers before the next neighbour's terms would dwindle to denormals, which are slow. */
        for (int64_t at = count * size / VECTOR_BYTES * VECTOR_BYTES; at < pitch; at += VECTOR_BYTES)
            begin_terms(kind, (vec){0}, (vec){0}, (vec){0}, to, at);
        const int64_t last = count - lanes_of(kind);
#pragma GCC unroll 2
        for (int64_t i = 0; i < last; i += lanes_of(kind))
            weigh_vector(kind, from, &pair, to, i);
        weigh_vector(kind, from, &pair, to, last);
        to = (terms){to.weights + pitch, to.products + pitch, to.rests + pitch};
    }
    if (!has_table(kind, from))
        complete_terms(kind, run->terms, to.weights - run->terms.weights);
}

/* Inlined, this would run out of registers. */
__attribute__((noinline)) static void weigh(const bilateral_run *run, const uint8_t *centres,
                                            neighbours row) {
    const vp_op *op = run->block->task->op;
    if (vp_bilateral_of(op)->sum_type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->input.type,
                           if (TYPE != I32 && TYPE != F64) weigh_as(F32, TYPE, run, centres, row))
    else
        WITH_CONSTANT_TYPE(op->input.type, weigh_as(F64, TYPE, run, centres, row))
}

/* Adds to the sums of the centres that were weighed or, with a `sign` of -1, to those of their neighbours. */
INLINE void add_terms(lane_type kind, int sign, const bilateral_run *run, neighbours row, sums *to) {
    const int64_t shift = sign * run->margin * size_of(kind), pitch = run->pitch,
                  bytes = run->count * size_of(kind);
    const terms from = run->terms;
    for (int64_t at = 0; at < bytes; at += group_of(kind) * (int64_t)VECTOR_BYTES) {
        vec weights[MAX_GROUP], products[MAX_GROUP];
        FOR_EACH_MEMBER(m, kind) {
            weights[m] = load_as(kind, kind, to->weights + at, m * lanes_of(kind));
            products[m] = load_as(kind, kind, to->products + at, m * lanes_of(kind));
        }
        for (int64_t dx = sign > 0 ? row.first : row.last; dx >= row.first && dx <= row.last; dx += sign) {
            const int64_t start = (dx - row.first) * pitch + vp_max(dx * shift, 0) + at;
            FOR_EACH_MEMBER(m, kind) {
                const vec product = load_as(kind, kind, from.products + start, m * lanes_of(kind));
                weights[m] =
                    add(kind, weights[m], load_as(kind, kind, from.weights + start, m * lanes_of(kind)));
                products[m] =
                    sign > 0 ? add(kind, products[m], product) : subtract(kind, products[m], product);
            }
        }
        FOR_EACH_MEMBER(m, kind) {
            store(to->weights + at + m * (int64_t)VECTOR_BYTES, weights[m]);
            store(to->products + at + m * (int64_t)VECTOR_BYTES, products[m]);
        }
    }
}

/* The last neighbour of row dy that has a weight in space, or -1. */
INLINE int64_t last_weighed(const vp_op *op, lane_type kind, int64_t dy) {
    int64_t dx = op->halo_x;
    while (dx >= 0 && is_zero_at(kind, op->constants, index_of(op, dx, dy)))
        dx--;
    return dx;
}

/* Row y may lie above the block, and then only gives terms. Its sums are number `own` of the ring. */
INLINE void add_shared(lane_type kind, const bilateral_run *run, const uint8_t *centres, int64_t y,
                       int64_t own) {
    const vp_op *op = run->block->task->op;
    const int64_t rows_left = run->block->rows - y;
    for (int64_t dy = vp_max(-y, 0); dy <= op->halo_y && (y >= 0 || dy < rows_left); dy++) {
        const int64_t last = last_weighed(op, kind, dy),
                      below = own + dy - (own + dy > op->halo_y ? op->halo_y + 1 : 0);
        const neighbours row = {dy, dy ? -last : 1, last};
        weigh(run, centres, row);
        if (dy < rows_left)
            add_terms(kind, -1, run, row, run->ring + below);
        if (y >= 0)
            add_terms(kind, 1, run, row, run->ring + own);
    }
}

/* The centre itself is passed over. */
INLINE void add_unshared(lane_type kind, const bilateral_run *run, const uint8_t *centres) {
    const vp_op *op = run->block->task->op;
    for (int64_t dy = -op->halo_y; dy <= op->halo_y; dy++) {
        const int64_t last = last_weighed(op, kind, dy);
        for (int64_t dx = -last; dx <= last;) {
            const neighbours row = {dy, dx, vp_min(dx + MOST_UNSHARED - 1, !dy && dx < 0 ? -1 : last)};
            weigh(run, centres, row);
            add_terms(kind, 1, run, row, run->ring);
            dx = !dy && row.last == -1 ? 1 : row.last + 1;
        }
    }
}

/* On fewer samples, sharing would weigh about as many in the halo as it spares. */
static bool shares_terms(const vp_op *op, int64_t count, int64_t rows) {
    return 4 * op->halo_x * op->input.channels <= count && op->halo_y <= rows;
}

static bool may_share_terms(const vp_op *op) {
    return shares_terms(op, RUN_BYTES / vp_type_size(vp_bilateral_of(op)->sum_type), VP_HUGE);
}

static int64_t part_bytes(const vp_op *op) {
    return vp_max(may_share_terms(op) ? op->params.size.width : 0, MOST_UNSHARED) *
           (RUN_BYTES + RUN_BYTES / 4);
}

/* The table, the three parts of the terms, and the ring of sums. */
static int64_t spare_bytes(const vp_op *op) {
    return TABLE_BYTES + 3 * part_bytes(op) +
           (may_share_terms(op) ? op->halo_y + 1 : 1) * (int64_t)sizeof(sums);
}

/* `in_order` keeps this from becoming a slow call of memset. */
INLINE void start_sums(lane_type kind, sums *row) {
    for (int64_t at = 0; at < RUN_BYTES; at += VECTOR_BYTES) {
        store(row->weights + at, splat(kind, 1));
        store(row->products + at, in_order(splat(kind, 0)));
    }
}

INLINE void filter_run(const vp_block *block, lane_type kind, int64_t x, int64_t count) {
    const vp_op *op = block->task->op;
    const lane_type from = op->input.type, to = op->output.type;
    const bool shares = shares_terms(op, count, block->rows);
    const int64_t rows = shares ? op->halo_y + 1 : 1, margin = shares ? op->input.channels : 0;
    uint8_t *const parts = block->spare + TABLE_BYTES;
    sums *const ring = (sums *)(parts + 3 * part_bytes(op));
    const bilateral_run run = {.block = block,
                               .count = count,
                               .margin = margin,
                               .pitch =
                                   vp_round_up((count + op->halo_x * margin) * size_of(kind), VECTOR_BYTES),
                               .ring = ring,
                               .terms = {parts, parts + part_bytes(op), parts + 2 * part_bytes(op)}};
    for (int64_t i = 0; i < rows; i++)
        start_sums(kind, ring + i);
    for (int64_t y = 1 - rows; y < block->rows; y++) {
        const uint8_t *const centres = block->a + y * block->a_stride + x * size_of(from);
        uint8_t *const out = block->out + vp_max(y, 0) * block->out_stride + x * size_of(to);
        const int64_t own = (y + rows) % rows;
        for (int64_t i = 0; i < count; i += lanes_of(kind)) {
            prefetch(centres, (op->halo_y + 1) * block->a_stride + i * size_of(from));
            prefetch(out, i * size_of(to));
        }
        if (shares)
            add_shared(kind, &run, centres, y, own);
        else
            add_unshared(kind, &run, centres);
        if (y < 0)
            continue;
        FOR_EACH_VECTOR(i, kind, count)
            store_as(kind, to, out, i,
                     add(kind, load_as(kind, from, centres, i),
                         divide(kind, load_as(kind, kind, ring[own].products, i),
                                load_as(kind, kind, ring[own].weights, i))));
        start_sums(kind, ring + own);
    }
}

INLINE void filter_block(const vp_block *block, lane_type kind) {
    const vp_op *op = block->task->op;
    if (has_table(kind, op->input.type))
        fill_table(block->spare, splat(kind, vp_bilateral_of(op)->scale));
    for (int64_t next = 0, length = RUN_BYTES / size_of(kind); next < block->count; next += length) {
        int64_t x = next, count = widen_last(&x, length, block->count);
        filter_run(block, kind, x, count);
    }
}

static void run_bilateral(const vp_block *block) {
    if (vp_bilateral_of(block->task->op)->sum_type == VASTPIX_F32)
        filter_block(block, F32);
    else
        filter_block(block, F64);
}

static double window_nanoseconds(const vp_op *op) {
    return (may_share_terms(op) ? 0.055 : 0.09) * (double)vp_window_area(op) *
           (double)vp_type_size(vp_bilateral_of(op)->sum_type);
}

CPU_KERNEL(bilateral) = {.block = run_bilateral,
                         .scratch_bytes = spare_bytes,
                         .nanoseconds_per_byte = 0.3,
                         .nanoseconds = window_nanoseconds};

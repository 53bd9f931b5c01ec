/* erode and dilate. A window grows along a line fivefold with each pass over a copy. A short rectangle is a
 * line over the extremes of its columns. A disc or a cross is a stack of ever taller, narrower rectangles:
 * each joins the result so far, which is then widened by as much as the next one is narrower. */
#include "steps/morphology/morphology.h"

#include "cpu/kernels/keys.h"
#include "cpu/kernels/strips.h"

#include <math.h>

/* Up to this height, looking at each sample of a column is quicker. */
enum { MAX_DIRECT_COLUMN = 9 };

enum { RADIX = 5, SHORT_RUN_BYTES = 1024 };

/* Floats become keys, negated for the least, so that a NaN wins either way. */
typedef struct {
    lane_type type;
    bool greatest;
} order;

INLINE vec load_key(order by, const uint8_t *from) {
    return is_real(by.type) ? to_key(by.type, load(from) ^ splat(by.type, by.greatest ? 0.0 : -0.0))
                            : load(from);
}

INLINE vec sample_of(order by, vec key) {
    return is_real(by.type)
               ? canonical(by.type, from_key(by.type, key) ^ splat(by.type, by.greatest ? 0.0 : -0.0))
               : key;
}

INLINE vec better(order by, vec a, vec b) {
    return by.greatest || is_real(by.type) ? maximum(key_kind(by.type), a, b) : minimum(by.type, a, b);
}

/* Byte offsets that turn windows of `covered` samples into ones of `wanted`, at most RADIX times as long. */
typedef struct {
    int64_t offsets[RADIX];
    bool needs_all; /* otherwise the first three do */
} spread;

INLINE spread plan_spread(int64_t covered, int64_t wanted, int64_t step_bytes) {
    spread plan = {.needs_all = wanted > 3 * covered};
    UNROLLED
    for (int i = 0; i < RADIX; i++)
        plan.offsets[i] = vp_min(i * covered, wanted - covered) * step_bytes;
    return plan;
}

INLINE vec spread_at(order by, const spread *plan, const uint8_t *keys) {
    vec best =
        better(by, load(keys), better(by, load(keys + plan->offsets[1]), load(keys + plan->offsets[2])));
    return plan->needs_all
               ? better(by, best, better(by, load(keys + plan->offsets[3]), load(keys + plan->offsets[4])))
               : best;
}

/* Grows the windows of `count` keys in place, until one more spread makes them `window` long; returns that.
 */
INLINE spread spread_but_once(order by, uint8_t *keys, int64_t count, int64_t window, int64_t step) {
    const int64_t size = size_of(by.type);
    for (int64_t covered = 1;; covered *= RADIX) {
        const spread plan = plan_spread(covered, vp_min(window, covered * RADIX), step * size);
        if (covered * RADIX >= window)
            return plan;
        count -= (RADIX - 1) * covered * step;
        for (uint8_t *at = keys; at < keys + count * size; at += VECTOR_BYTES)
            store(at, spread_at(by, &plan, at));
    }
}

INLINE void spread_out(order by, spread plan, const uint8_t *keys, uint8_t *out, int64_t count,
                       int64_t ahead) {
    FOR_EACH_VECTOR(i, by.type, count) {
        const int64_t at = i * size_of(by.type);
        prefetch(out, at + ahead);
        store(out + at, sample_of(by, spread_at(by, &plan, keys + at)));
    }
}

INLINE void column_strip(order by, const vp_block *block, const strip *part) {
    const int64_t size = size_of(by.type), pitch = part->in_width * size;
    for (int64_t y = 0; y < part->in_rows; y++)
        FOR_EACH_VECTOR(i, by.type, part->in_width) {
            store(block->spare + y * pitch + i * size,
                  load_key(by, part->a + y * block->a_stride + i * size));
        }
    spread last = spread_but_once(by, block->spare, part->in_rows * part->in_width,
                                  block->task->op->params.size.height, part->step);
    for (int64_t y = 0; y < part->out_rows; y++)
        spread_out(by, last, block->spare + y * pitch, part->out + y * block->out_stride, part->out_width,
                   PREFETCH_BYTES);
}

INLINE void best_of_rows(order by, const uint8_t *top, int64_t stride, int64_t rows, uint8_t *keys,
                         int64_t count) {
    FOR_EACH_VECTOR(i, by.type, count) {
        const uint8_t *column = top + i * size_of(by.type);
        prefetch(column, rows * stride + (rows > 1 ? PREFETCH_SKEW : 0));
        vec best = load_key(by, column);
        UNROLLED
        for (int64_t y = 1; y < MAX_DIRECT_COLUMN; y++)
            if (y < rows)
                best = better(by, best, load_key(by, column + y * stride));
        store(keys + i * size_of(by.type), best);
    }
}

/* The same for two windows, one below the other, which share all rows but two. */
INLINE void best_of_rows_twice(order by, const uint8_t *top, int64_t stride, int64_t rows, uint8_t *upper,
                               uint8_t *lower, int64_t count) {
    FOR_EACH_VECTOR(i, by.type, count) {
        const uint8_t *column = top + i * size_of(by.type);
        prefetch(column, (rows + 1) * stride + PREFETCH_SKEW);
        prefetch(column, (rows + 2) * stride + PREFETCH_SKEW);
        vec shared = load_key(by, column + stride);
        UNROLLED
        for (int64_t y = 2; y < MAX_DIRECT_COLUMN; y++)
            if (y < rows)
                shared = better(by, shared, load_key(by, column + y * stride));
        store(upper + i * size_of(by.type), better(by, shared, load_key(by, column)));
        store(lower + i * size_of(by.type), better(by, shared, load_key(by, column + rows * stride)));
    }
}

/* Computes `count` outputs of one or two rows. `a` is the first sample of the first window. */
INLINE void rectangle(order by, const vp_block *row, const uint8_t *a, uint8_t *out, int64_t count,
                      int64_t rows) {
    const vp_op *op = row->task->op;
    const vp_window size = op->params.size;
    const int64_t step = op->input.channels, length = count + (size.width - 1) * step,
                  pitch = vp_round_up(length * size_of(by.type), VP_MAX_VECTOR) + VP_MAX_VECTOR;
    if (rows == 2)
        best_of_rows_twice(by, a, row->a_stride, size.height, row->spare, row->spare + pitch, length);
    else
        best_of_rows(by, a, row->a_stride, size.height, row->spare, length);
    for (int64_t y = 0; y < rows; y++) {
        uint8_t *keys = row->spare + y * pitch;
        spread_out(by, spread_but_once(by, keys, length, size.width, step), keys, out + y * row->out_stride,
                   count, size.height > 1 ? PREFETCH_BYTES / 2 : PREFETCH_BYTES);
    }
}

/* Makes a vector of the columns taller, and joins it to the result. */
INLINE void add_two_rows(order by, const uint8_t *above, const uint8_t *below, const uint8_t *columns,
                         uint8_t *taller, uint8_t *result, int64_t at) {
    const vec column =
        better(by, load(columns + at), better(by, load_key(by, above + at), load_key(by, below + at)));
    store(taller + at, column);
    store(result + at, better(by, load(result + at), column));
}

/* Computes `count` outputs of one row. `a` is the first sample of the window's middle row. */
INLINE void chords(order by, const vp_block *row, const uint8_t *a, uint8_t *out, int64_t count) {
    const vp_op *op = row->task->op;
    const int64_t size = size_of(by.type), step = op->input.channels, radius = op->halo_x;
    const int64_t bytes = (count + 2 * radius * step) * size;
    const int64_t pitch = vp_round_up(bytes, VP_MAX_VECTOR) + VP_MAX_VECTOR;
    uint8_t *const result = row->spare;
    best_of_rows(by, a, 0, 1, result, bytes / size);
    /* The extremes of the columns so far. They move between two rows, so that every store is aligned. */
    const uint8_t *columns = memcpy(result + pitch, result, bytes);
    for (int64_t dy = 0, half = radius; dy <= radius; dy++) {
        /* The result starts `half` pixels before the first output. */
        const int64_t length = count + 2 * half * step, skipped = (radius - half) * step * size;
        const uint8_t *above = a - dy * row->a_stride + skipped, *below = a + dy * row->a_stride + skipped;
        uint8_t *const taller = result + (1 + dy % 2) * pitch;
        if (dy) {
            const int64_t last = length * size - VECTOR_BYTES;
            for (int64_t at = 0; at < last; at += VECTOR_BYTES)
                add_two_rows(by, above, below, columns, taller, result, at);
            add_two_rows(by, above, below, columns, taller, result, last);
        }
        int64_t narrower = half - vp_half_chord(op, dy + 1);
        const spread last = spread_but_once(by, result, length, 2 * narrower + 1, step);
        half -= narrower;
        columns = taller + narrower * step * size;
        if (dy == radius)
            spread_out(by, last, result, out, count, PREFETCH_BYTES);
        else if (narrower)
            for (uint8_t *at = result; at < result + (count + 2 * half * step) * size; at += VECTOR_BYTES)
                store(at, spread_at(by, &last, at));
    }
}

/* The same for a ball. The result starts as many pixels before the first output as the chords so far are
 * long. */
INLINE void ball(order by, const vp_block *row, const uint8_t *a, uint8_t *out, int64_t count) {
    const vp_op *op = row->task->op;
    const int64_t size = size_of(by.type), step = op->input.channels;
    uint8_t *result = row->spare;
    best_of_rows(by, a + row->a_planes[0], 0, 1, result, count + 2 * op->halo_x * step);
    for (const vp_chord *first = op->constants, *end = first;; first = end) {
        while (end->half == first->half)
            end++;
        const int64_t half = first->half, length = count + 2 * half * step;
        const uint8_t *const start = a + (op->halo_x - half) * step * size;
        FOR_EACH_GROUP(i, by.type, length) {
            vec best[MAX_GROUP];
            FOR_EACH_MEMBER(m, by.type)
                best[m] = load(result + (i + m * lanes_of(by.type)) * size);
            for (const vp_chord *chord = first; chord < end; chord++) {
                const uint8_t *samples =
                    start + row->a_planes[chord->dz] + chord->dy * row->a_stride + i * size;
                FOR_EACH_MEMBER(m, by.type)
                    best[m] = better(by, best[m], load_key(by, samples + (int64_t)m * VECTOR_BYTES));
            }
            FOR_EACH_MEMBER(m, by.type)
                store(result + (i + m * lanes_of(by.type)) * size, best[m]);
        }
        const spread last = spread_but_once(by, result, length, 2 * (half - vp_max(end->half, 0)) + 1, step);
        if (end->half < 0) {
            spread_out(by, last, result, out, count, PREFETCH_BYTES);
            return;
        }
        for (uint8_t *at = result; at < result + (count + 2 * step * end->half) * size; at += VECTOR_BYTES)
            store(at, spread_at(by, &last, at));
    }
}

INLINE void extreme_rows(order by, const vp_block *block) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t size = size_of(by.type), step = op->input.channels;
    const bool is_tall_rect = vp_morphology_of(op)->shape == VP_RECT && window.height > 1,
               pairs_rows = is_tall_rect && by.type != U8; /* bytes wait for memory either way */
    /* In short runs, reading and writing overlap; but each computes its halo again. */
    const int64_t wanted = is_tall_rect ? vp_max(SHORT_RUN_BYTES / size, 64 * window.width * step) : VP_HUGE;
    const int64_t run = vp_max(vp_min(wanted, STRIP_BYTES / size), window.width * step);
    for (vp_block row = *block; row.rows > 0; skip_rows(&row, vp_min(1 + pairs_rows, row.rows))) {
        for (int64_t next = 0; next < row.count; next += run) {
            int64_t x = next, count = widen_last(&x, run, row.count);
            const uint8_t *a = row.a + (x + window.x * step) * size;
            if (vp_morphology_of(op)->shape == VP_RECT)
                rectangle(by, &row, a + window.y * row.a_stride, row.out + x * size, count,
                          pairs_rows ? vp_min(row.rows, 2) : 1);
            else if (op->halo_z)
                ball(by, &row, a, row.out + x * size, count);
            else
                chords(by, &row, a, row.out + x * size, count);
        }
    }
}

#define IN_THE_OPS_ORDER(op, function, ...) \
    WITH_CONSTANT_TYPE((op)->input.type, { \
        bool greatest = (op)->step == &vp_step_dilate; \
        if (is_real(TYPE)) \
            function((order){TYPE, greatest}, __VA_ARGS__); \
        else if (greatest) \
            function((order){TYPE, true}, __VA_ARGS__); \
        else \
            function((order){TYPE, false}, __VA_ARGS__); \
    })

static void columns(const vp_block *block, const strip *part) {
    IN_THE_OPS_ORDER(block->task->op, column_strip, block, part)
}

static void run_extreme(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->params.size.width == 1 && op->params.size.height > MAX_DIRECT_COLUMN)
        for_each_strip(block, vp_type_size(op->input.type), columns);
    else
        IN_THE_OPS_ORDER(op, extreme_rows, block)
}

/* The strips leave room for two of the three rows of `chords`. */
static int64_t spare_bytes(const vp_op *op) {
    const int64_t size = vp_type_size(op->input.type),
                  third_row = vp_morphology_of(op)->shape == VP_RECT ? 0 : 2 * op->params.size.width;
    return strip_spare_bytes(op, size) + third_row * op->input.channels * size;
}

static double window_nanoseconds(const vp_op *op) {
    const bool is_rect = vp_morphology_of(op)->shape == VP_RECT;
    return (is_rect ? 0.01 * log2((double)vp_window_area(op))
                    : 0.04 * (double)(op->halo_x * (1 + op->halo_z))) *
           (double)vp_type_size(op->input.type);
}

static bool joins(const vp_op *whole) {
    return !whole->halo_z && whole->params.size.height <= MAX_DIRECT_COLUMN;
}

CPU_KERNEL(extreme) = {.block = run_extreme,
                       .scratch_bytes = spare_bytes,
                       .nanoseconds_per_byte = 0.15,
                       .nanoseconds = window_nanoseconds,
                       .joins = joins};

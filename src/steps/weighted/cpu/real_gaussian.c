/* A line of a Gaussian with sums in floats. In f32, each sum gets its products in the window's order. In f64
 * the taps are whole and the sums exact, so any order will do; they start from a half, so that a tie is
 * rounded up. */
#include "cpu/kernels/strips.h"
#include "steps/weighted/cpu/sums.h"

enum { ROWS = 4, VECTORS = 2, ALONG = 4, AHEAD_BYTES = 256 };
enum { WHOLE_ALONG = 8, WHOLE_RUN = 1024, MOST_WHOLE_HALO = 2048 };

INLINE void sum_along_rows(const vp_block *block, lane_type from, lane_type to) {
    const vp_op *op = block->task->op;
    const int64_t taps = op->params.size.width, pixel = op->input.channels * size_of(from),
                  lanes = lanes_of(F32), run = ALONG * lanes;
    const uint8_t *weights = op->constants;
    FOR_EACH_ROW(row, block) {
        for (int64_t next = 0; next < row.count; next += run) {
            const int64_t i = vp_min(next, row.count - run);
            const uint8_t *samples = row.a + i * size_of(from) - taps / 2 * pixel;
            vec sums[ALONG];
            UNROLLED
            for (int m = 0; m < ALONG; m++) {
                prefetch(row.a, (i + m * lanes) * size_of(from) + row_ahead(&row, row.a_stride));
                sums[m] = multiply(F32, splat_from(F32, weights, 0), load_as(F32, from, samples, m * lanes));
            }
            for (int64_t k = 1; k < taps; k++) {
                const vec weight = splat_from(F32, weights, k);
                samples += pixel;
                UNROLLED
                for (int m = 0; m < ALONG; m++)
                    sums[m] =
                        add(F32, sums[m], multiply(F32, weight, load_as(F32, from, samples, m * lanes)));
            }
            UNROLLED
            for (int m = 0; m < ALONG; m++)
                store_as(F32, to, row.out, i + m * lanes, sums[m]);
        }
    }
}

/* `scale` undoes the sum's shift. */
INLINE void put_whole_sum(lane_type to, uint8_t *out, int64_t index, vec sum, vec scale) {
    const vec rounded = round_f64_to_i32(multiply(F64, sum, scale));
    store_low(out + index * size_of(to), lanes_of(F64) * size_of(to),
              to == I32 ? rounded : narrow_integers(I32, to, rounded));
}

/* Each sample is converted once, and the two that share a tap are added first. */
INLINE void sum_whole_rows(const vp_block *block, lane_type from, lane_type to) {
    const vp_op *op = block->task->op;
    const int64_t half = op->params.size.width / 2, step = op->input.channels, lanes = lanes_of(F64);
    const double *taps = op->constants;
    const vec scale = splat(F64, ldexp(1, -vp_sums_of(op)->shift));
    _Alignas(VECTOR_BYTES) double terms[WHOLE_RUN + MOST_WHOLE_HALO];
    FOR_EACH_ROW(row, block) {
        for (int64_t next = 0; next < row.count; next += WHOLE_RUN) {
            int64_t x = next, count = widen_last(&x, WHOLE_RUN, row.count);
            const uint8_t *samples = row.a + (x - half * step) * size_of(from);
            FOR_EACH_VECTOR(i, F64, count + 2 * half * step) {
                prefetch(samples, i * size_of(from) + row_ahead(&row, row.a_stride));
                store((uint8_t *)(terms + i), load_as(F64, from, samples, i));
            }
            FOR_EACH_RUN(i, WHOLE_ALONG * lanes, count) {
                const uint8_t *before = (const uint8_t *)(terms + i),
                              *after = (const uint8_t *)(terms + i + 2 * half * step);
                vec sums[WHOLE_ALONG];
                UNROLLED
                for (int m = 0; m < WHOLE_ALONG; m++)
                    sums[m] = add_exact_product(splat(F64, 0.5), splat(F64, taps[half]),
                                                load_as(F64, F64, before, half * step + m * lanes));
                for (int64_t k = 0; k < half;
                     k++, before += step * size_of(F64), after -= step * size_of(F64)) {
                    UNROLLED
                    for (int m = 0; m < WHOLE_ALONG; m++)
                        sums[m] = add_exact_product(sums[m], splat(F64, taps[k]),
                                                    add(F64, load_as(F64, F64, before, m * lanes),
                                                        load_as(F64, F64, after, m * lanes)));
                }
                UNROLLED
                for (int m = 0; m < WHOLE_ALONG; m++)
                    put_whole_sum(to, row.out, x + i + m * lanes, sums[m], scale);
            }
        }
    }
}

/* One row of samples is tap `k` of the first sum, and one earlier of each further one. */
INLINE void add_row(lane_type kind, lane_type from, vec sums[ROWS][VECTORS], const uint8_t *samples,
                    const uint8_t *weights, int64_t k, int first, int end) {
    vec values[VECTORS];
    if (end == ROWS)
        prefetch(samples, AHEAD_BYTES);
    UNROLLED
    for (int m = 0; m < VECTORS; m++)
        values[m] = load_as(kind, from, samples, m * lanes_of(kind));
    UNROLLED
    for (int r = 0; r < ROWS; r++) {
        UNROLLED
        for (int m = 0; m < VECTORS; m++)
            if (r >= first && r < end)
                sums[r][m] =
                    kind == F64
                        ? add_exact_product(sums[r][m], splat_from(kind, weights, k - r), values[m])
                        : add(kind, sums[r][m], multiply(kind, splat_from(kind, weights, k - r), values[m]));
    }
}

/* Several rows of outputs share each sample that is loaded. */
INLINE void sum_down_columns(const vp_block *block, lane_type kind, lane_type from, lane_type to) {
    const vp_op *op = block->task->op;
    const int64_t taps = op->params.size.height, stride = block->a_stride, run = VECTORS * lanes_of(kind),
                  count = block->count;
    const uint8_t *weights = op->constants;
    const vec scale = splat(F64, ldexp(1, -vp_sums_of(op)->shift));
    for (int64_t next_row = 0; next_row < block->rows; next_row += ROWS) {
        const int64_t y = vp_min(next_row, block->rows - ROWS), out_stride = block->out_stride;
        const uint8_t *const top = block->a + (y - taps / 2) * stride;
        uint8_t *const out = block->out + y * out_stride;
        for (int64_t next = 0; next < count; next += run) {
            const int64_t i = vp_min(next, count - run);
            const uint8_t *samples = top + i * size_of(from);
            vec sums[ROWS][VECTORS];
            UNROLLED
            for (int m = 0; m < ROWS * VECTORS; m++)
                sums[m / VECTORS][m % VECTORS] = splat(kind, kind == F64 ? 0.5 : -0.0);
            UNROLLED
            for (int k = 0; k < ROWS - 1; k++)
                add_row(kind, from, sums, samples + k * stride, weights, k, 0, k + 1);
            for (int64_t k = ROWS - 1; k < taps; k++)
                add_row(kind, from, sums, samples + k * stride, weights, k, 0, ROWS);
            UNROLLED
            for (int k = 0; k < ROWS - 1; k++)
                add_row(kind, from, sums, samples + (taps + k) * stride, weights, taps + k, k + 1, ROWS);
            UNROLLED
            for (int m = 0; m < ROWS * VECTORS; m++)
                if (kind == F64)
                    put_whole_sum(to, out + m / VECTORS * out_stride, i + m % VECTORS * lanes_of(kind),
                                  sums[m / VECTORS][m % VECTORS], scale);
                else
                    store_as(kind, to, out + m / VECTORS * out_stride, i + m % VECTORS * lanes_of(kind),
                             sums[m / VECTORS][m % VECTORS]);
        }
    }
}

INLINE void sum_whole_line(const vp_block *block, lane_type from, lane_type to) {
    if (from == U8 || from > I32 || to == U8 || to > I32 || (from != to && from != I32 && to != I32))
        return;
    if (block->task->op->params.size.height == 1)
        sum_whole_rows(block, from, to);
    else
        sum_down_columns(block, F64, from, to);
}

INLINE void sum_whole_line_from(const vp_block *block, lane_type from) {
    WITH_CONSTANT_TYPE(block->task->op->output.type, sum_whole_line(block, from, TYPE))
}

INLINE void sum_line(const vp_block *block, lane_type from, lane_type to) {
    if (from == I32 || from == F64 || to == I32 || to == F64 || (from != F32 && to != F32))
        return;
    if (block->task->op->params.size.height == 1)
        sum_along_rows(block, from, to);
    else
        sum_down_columns(block, F32, from, to);
}

bool KERNEL(gaussian_of_reals)(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (vp_window_area(op) < 3 || block->count < ALONG * lanes_of(F32) ||
        (op->params.size.height > 1 && (block->rows < ROWS || block->is_flat)))
        return false;
    if (vp_sums_of(op)->is_exact && 2 * op->halo_x * op->input.channels <= MOST_WHOLE_HALO) {
        WITH_CONSTANT_TYPE(op->input.type, sum_whole_line_from(block, TYPE))
        return true;
    }
    if (vp_sums_of(op)->type != VASTPIX_F32)
        return false;
    if (op->input.type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->output.type, sum_line(block, F32, TYPE))
    else if (op->output.type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->input.type, sum_line(block, TYPE, F32))
    return op->input.type == VASTPIX_F32 || op->output.type == VASTPIX_F32;
}

/* A line of a Gaussian with sums in f32. Each sum gets its products in the window's order. */
#include "cpu/kernels/strips.h"
#include "steps/weighted/cpu/sums.h"

enum { ROWS = 4, VECTORS = 2, ALONG = 4, AHEAD_BYTES = 256 };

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

/* One row of samples is tap `k` of the first sum, and one earlier of each further one. */
INLINE void add_row(lane_type from, vec sums[ROWS][VECTORS], const uint8_t *samples, const uint8_t *weights,
                    int64_t k, int first, int end) {
    vec values[VECTORS];
    if (end == ROWS)
        prefetch(samples, AHEAD_BYTES);
    UNROLLED
    for (int m = 0; m < VECTORS; m++)
        values[m] = load_as(F32, from, samples, m * lanes_of(F32));
    UNROLLED
    for (int r = 0; r < ROWS; r++) {
        UNROLLED
        for (int m = 0; m < VECTORS; m++)
            if (r >= first && r < end)
                sums[r][m] = add(F32, sums[r][m], multiply(F32, splat_from(F32, weights, k - r), values[m]));
    }
}

/* Several rows of outputs share each sample that is loaded. */
INLINE void sum_down_columns(const vp_block *block, lane_type from, lane_type to) {
    const vp_op *op = block->task->op;
    const int64_t taps = op->params.size.height, stride = block->a_stride, run = VECTORS * lanes_of(F32),
                  count = block->count;
    const uint8_t *weights = op->constants;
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
                sums[m / VECTORS][m % VECTORS] = splat(F32, -0.0);
            UNROLLED
            for (int k = 0; k < ROWS - 1; k++)
                add_row(from, sums, samples + k * stride, weights, k, 0, k + 1);
            for (int64_t k = ROWS - 1; k < taps; k++)
                add_row(from, sums, samples + k * stride, weights, k, 0, ROWS);
            UNROLLED
            for (int k = 0; k < ROWS - 1; k++)
                add_row(from, sums, samples + (taps + k) * stride, weights, taps + k, k + 1, ROWS);
            UNROLLED
            for (int m = 0; m < ROWS * VECTORS; m++)
                store_as(F32, to, out + m / VECTORS * out_stride, i + m % VECTORS * lanes_of(F32),
                         sums[m / VECTORS][m % VECTORS]);
        }
    }
}

INLINE void sum_line(const vp_block *block, lane_type from, lane_type to) {
    if (from == I32 || from == F64 || to == I32 || to == F64 || (from != F32 && to != F32))
        return;
    if (block->task->op->params.size.height == 1)
        sum_along_rows(block, from, to);
    else
        sum_down_columns(block, from, to);
}

bool KERNEL(gaussian_of_reals)(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (vp_sums_of(op)->type != VASTPIX_F32 || vp_window_area(op) < 3 ||
        block->count < ALONG * lanes_of(F32) ||
        (op->params.size.height > 1 && (block->rows < ROWS || block->is_flat)))
        return false;
    if (op->input.type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->output.type, sum_line(block, F32, TYPE))
    else if (op->output.type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->input.type, sum_line(block, TYPE, F32))
    return op->input.type == VASTPIX_F32 || op->output.type == VASTPIX_F32;
}

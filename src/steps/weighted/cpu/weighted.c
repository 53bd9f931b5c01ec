/* gaussian and convolve. The first only gets windows that are lines. */
#include "cpu/kernels/strips.h"
#include "steps/weighted/cpu/sums.h"

enum { RUN = 512 };

/* `corner` is the first sample of the first window. */
INLINE void sum_windows(const vp_block *block, lane_type kind, lane_type from, const uint8_t *corner,
                        uint8_t *sums, int64_t count) {
    const vp_op *op = block->task->op;
    const vp_window size = op->params.size;
    const int64_t pixel = op->input.channels * size_of(from), stride = block->a_stride;
    const bool skips_zeros = op->step == &vp_step_convolve;
    const uint8_t *table = op->constants;
    const int64_t *planes = block->a_planes + vp_window_front(op);
    const int64_t ahead = row_ahead(block, size.height * stride);
    FOR_EACH_GROUP(i, kind, count) {
        vec totals[MAX_GROUP];
        prefetch_group(kind, from, corner, i, ahead);
        FOR_EACH_MEMBER(m, kind)
            totals[m] = splat(kind, -0.0);
        /* A box is a line. */
        for (int64_t k = 0; !table && k < size.width * size.height; k++) {
            const uint8_t *samples = corner + i * size_of(from) + k * (size.height > 1 ? stride : pixel);
            FOR_EACH_MEMBER(m, kind)
                totals[m] = add(kind, totals[m], load_as(kind, from, samples, m * lanes_of(kind)));
        }
        for (int64_t z = 0, k = 0; table && z < size.depth; z++) {
            for (int64_t y = 0; y < size.height; y++) {
                const uint8_t *samples = corner + planes[z] + y * stride + i * size_of(from);
                for (int64_t x = 0; x < size.width; x++, k++, samples += pixel) {
                    if (skips_zeros && is_zero_at(kind, table, k))
                        continue;
                    const vec weight = splat_from(kind, table, k);
                    FOR_EACH_MEMBER(m, kind)
                        totals[m] =
                            add(kind, totals[m],
                                multiply(kind, weight, load_as(kind, from, samples, m * lanes_of(kind))));
                }
            }
        }
        FOR_EACH_MEMBER(m, kind)
            store(sums + (i + m * lanes_of(kind)) * size_of(kind), totals[m]);
    }
}

void KERNEL(sum_directly)(const vp_block *block) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t size = vp_type_size(op->input.type);
    FOR_EACH_ROW(row, block) {
        for (int64_t next = 0; next < row.count; next += RUN) {
            _Alignas(VECTOR_BYTES) uint8_t sums[RUN * 8];
            int64_t x = next, count = widen_last(&x, RUN, row.count);
            const uint8_t *corner =
                row.a + window.y * row.a_stride + (x + window.x * op->input.channels) * size;
            WITH_SUM_TYPES(op, sum_windows(block, SUMS, TYPE, corner, sums, count))
            KERNEL(finish_sums)
            (op, sums, row.out + x * vp_type_size(op->output.type), count,
             row_ahead(block, block->out_stride));
        }
    }
}

/* A convolution whose sums fit 16-bit lanes. Ties go to even. */
INLINE void convolve_bytes(const vp_block *block, lane_type to) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int places = vp_short_sum_places(op);
    const int64_t step = op->input.channels;
    const vec start = splat(I16, vp_weighted_of(op)->offset / vp_weighted_of(op)->scale);
    const vi16 almost_half = (vi16)splat(I16, places ? (1 << (places - 1)) - 1 : 0),
               odd = (vi16)splat(I16, places > 0);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, I16, row.count) {
            const int32_t *weight = op->constants;
            vec sums[MAX_GROUP];
            prefetch_next_rows(&row, 1, U8, to, i);
            FOR_EACH_MEMBER(m, I16)
                sums[m] = start;
            for (int64_t y = window.y; y < vp_bottom(window); y++)
                for (int64_t x = window.x; x < vp_right(window); x++, weight++) {
                    const uint8_t *samples = row.a + y * row.a_stride + x * step + i;
                    const vec factor = (vec)((vi16){0} + (int16_t)*weight);
                    FOR_EACH_MEMBER(m, I16)
                        sums[m] = add(I16, sums[m],
                                      multiply(I16, factor, load_as(I16, U8, samples, m * lanes_of(I16))));
                }
            FOR_EACH_MEMBER(m, I16) {
                const vi16 sum = (vi16)sums[m];
                store_as(I16, to, row.out, i + m * lanes_of(I16),
                         (vec)((sum + almost_half + (sum >> places & odd)) >> places));
            }
        }
    }
}

static void run_weighted(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->step == &vp_step_gaussian && vp_sums_of(op)->type == VASTPIX_I32 && op->constants)
        KERNEL(gaussian_of_bytes)(block);
    else if (vp_short_sum_places(op) >= 0)
        WITH_CONSTANT_TYPE(op->output.type, if (TYPE == U8 || TYPE == I16) convolve_bytes(block, TYPE))
    else if (op->step != &vp_step_gaussian || !KERNEL(gaussian_of_reals)(block))
        KERNEL(sum_directly)(block);
}

static double nanoseconds(const vp_op *op) {
    return (vp_sums_of(op)->has_fine_taps ? 0.04 : 0.01 * (double)vp_type_size(vp_sums_of(op)->type)) *
           (double)vp_window_samples(op);
}

CPU_KERNEL(weighted) = {.block = run_weighted, .nanoseconds_per_byte = 0.1, .nanoseconds = nanoseconds};

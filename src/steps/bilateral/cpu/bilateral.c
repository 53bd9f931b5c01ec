#include "steps/bilateral/bilateral.h"

#include "cpu/kernels/vector.h"

INLINE vec power_of_two(lane_type kind, vec exponent) {
    static const double series[] = VP_POWER_SERIES;
    const int terms = kind == F32 ? VP_SINGLE_TERMS : VP_DOUBLE_TERMS;
    /* Adding this leaves the nearest whole number in the low bits. */
    const vec rounder = splat(kind, kind == F32 ? 0x1.8p23 : 0x1.8p52);
    vec whole = add(kind, exponent, rounder), rest = subtract(kind, exponent, subtract(kind, whole, rounder));
    vec power = splat(kind, series[terms - 1]);
    UNROLLED
    for (int term = terms - 2; term >= 0; term--)
        power = add(kind, multiply(kind, power, rest), splat(kind, series[term]));
    return add(kind == F32 ? I32 : I64, power, shift_left(kind, whole, kind == F32 ? 23 : 52));
}

INLINE void bilateral_block(const vp_block *block, lane_type kind, lane_type from) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t channels = op->input.channels;
    const vec scale = splat(kind, vp_bilateral_of(op)->scale),
              back = splat(kind, -vp_bilateral_of(op)->scale);
    const void *table = op->constants;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, kind, row.count) {
            vec centres[MAX_GROUP], sums[MAX_GROUP], totals[MAX_GROUP];
            FOR_EACH_MEMBER(m, kind) {
                centres[m] = load_as(kind, from, row.a, i + m * lanes_of(kind));
                sums[m] = splat(kind, 0);
                totals[m] = splat(kind, 1);
            }
            for (int64_t y = window.y, k = 0; y < vp_bottom(window); y++) {
                for (int64_t x = window.x; x < vp_right(window); x++, k++) {
                    if (is_zero_at(kind, table, k))
                        continue;
                    FOR_EACH_MEMBER(m, kind) {
                        vec neighbour = load_as(kind, from, row.a + y * row.a_stride,
                                                i + x * channels + m * lanes_of(kind));
                        vec difference = subtract(kind, neighbour, centres[m]);
                        vec exponent = multiply(kind, multiply(kind, difference, scale),
                                                multiply(kind, difference, back));
                        vec counts = ~greater(kind, splat(kind, VP_LEAST_EXPONENT), exponent);
                        vec weight =
                            multiply(kind, splat_from(kind, table, k), power_of_two(kind, exponent) & counts);
                        sums[m] =
                            add(kind, sums[m],
                                multiply(kind, weight, is_real(from) ? difference & counts : difference));
                        totals[m] = add(kind, totals[m], weight);
                    }
                }
            }
            FOR_EACH_MEMBER(m, kind) {
                store_as(kind, op->output.type, row.out, i + m * lanes_of(kind),
                         add(kind, centres[m], divide(kind, sums[m], totals[m])));
            }
        }
    }
}

static void run_bilateral(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (vp_bilateral_of(op)->sum_type == VASTPIX_F32)
        WITH_CONSTANT_TYPE(op->input.type, if (TYPE != I32 && TYPE != F64) bilateral_block(block, F32, TYPE))
    else if (op->input.type == VASTPIX_F64)
        bilateral_block(block, F64, F64);
    else
        bilateral_block(block, F64, op->input.type);
}

static double window_nanoseconds(const vp_op *op) {
    return 0.07 * (double)vp_window_area(op) * (double)vp_type_size(vp_bilateral_of(op)->sum_type);
}

CPU_KERNEL(bilateral) = {
    .block = run_bilateral, .nanoseconds_per_byte = 0.3, .nanoseconds = window_nanoseconds};

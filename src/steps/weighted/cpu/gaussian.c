/* The Gaussian from bytes to bytes, along one line. Between its rows and its columns the samples are u16. */
#include "steps/weighted/cpu/sums.h"

/* In 16-bit lanes. The taps are symmetric, and add up to 256. The second pass needs 24
 * bits, so it keeps the sum of its samples' high bytes, and the whole sum modulo 2^16. */
INLINE void blur_bytes(const vp_block *block, lane_type from, lane_type to) {
    const vp_op *op = block->task->op;
    const int32_t *taps = op->constants;
    const int64_t half = vp_window_area(op) / 2;
    const int64_t step = op->params.size.height > 1 ? block->a_stride : op->input.channels * size_of(from);
    const lane_type as = from == U8 ? I16 : U16;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, U16, row.count) {
            const uint8_t *centre = row.a + i * size_of(from);
            vu16 sums[MAX_GROUP], highs[MAX_GROUP];
            if (from == U8)
                prefetch(centre, row_ahead(&row, row.a_stride));
            if (to == U8)
                prefetch(row.out, i + row_ahead(&row, row.out_stride));
            FOR_EACH_MEMBER(m, U16) {
                vu16 v = (vu16)load_as(as, from, centre, m * lanes_of(U16));
                sums[m] = v * (uint16_t)taps[half];
                highs[m] = (v >> 8) * (uint16_t)taps[half];
            }
            for (int64_t k = 1; k <= half; k++) {
                uint16_t tap = (uint16_t)taps[half + k];
                FOR_EACH_MEMBER(m, U16) {
                    vu16 before = (vu16)load_as(as, from, centre - k * step, m * lanes_of(U16));
                    vu16 after = (vu16)load_as(as, from, centre + k * step, m * lanes_of(U16));
                    sums[m] += (before + after) * tap;
                    highs[m] += ((before >> 8) + (after >> 8)) * tap;
                }
            }
            FOR_EACH_MEMBER(m, U16) {
                vu16 sum = from == U8 ? sums[m] : highs[m] + ((sums[m] - (highs[m] << 8)) >> 8);
                store_as(to == U8 ? I16 : U16, to, row.out, i + m * lanes_of(U16),
                         (vec)(to == U8 ? (sum + 128) >> 8 : sum));
            }
        }
    }
}

/* The two samples that lie `apart` bytes before and after each one at `centre` share a tap. */
INLINE vec both_sides(lane_type from, const uint8_t *centre, int64_t apart, int member) {
    const lane_type as = from == U8 ? I16 : U16;
    return add(I16, load_as(as, from, centre - apart, member * lanes_of(I16)),
               load_as(as, from, centre + apart, member * lanes_of(I16)));
}

/* Two i32 vectors of small numbers, made from the halves that `interleave` gave, back in one of 16-bit lanes.
 */
INLINE vec join_halves(vec low, vec high) {
    vec first = interleave(2, false, low, high), second = interleave(2, true, low, high);
    return interleave(2, false, interleave(2, false, first, second), interleave(2, true, first, second));
}

/* Two fine taps share a multiplication. */
INLINE void blur_bytes_finely(const vp_block *block, lane_type from, lane_type to) {
    const vp_op *op = block->task->op;
    const int32_t *taps = op->constants;
    const int64_t half = vp_window_area(op) / 2;
    const int64_t step = op->params.size.height > 1 ? block->a_stride : op->input.channels * size_of(from);
    const int shift = vp_sums_of(op)->shift;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, I16, row.count) {
            const uint8_t *centre = row.a + i * size_of(from);
            vec sums[MAX_GROUP][2];
            if (from == U8)
                prefetch(centre, row_ahead(&row, row.a_stride));
            if (to == U8)
                prefetch(row.out, i + row_ahead(&row, row.out_stride));
            /* The centre goes with the tap that the pairs leave over, if there is one. */
            const vec middle = (vec)((vi32){0} + (taps[half] | (half % 2 ? taps[half + 1] << 16 : 0)));
            FOR_EACH_MEMBER(m, I16) {
                vec own = load_as(from == U8 ? I16 : U16, from, centre, m * lanes_of(I16)),
                    next = both_sides(from, centre, step, m);
                for (int upper = 0; upper < 2; upper++)
                    sums[m][upper] = add(I32, splat(I32, 1 << (shift - 1)),
                                         dot_i16_pairs(interleave(2, upper, own, next), middle));
            }
            for (int64_t k = 1 + half % 2; k < half; k += 2) {
                const vec pair = (vec)((vi32){0} + (taps[half + k] | taps[half + k + 1] << 16));
                FOR_EACH_MEMBER(m, I16) {
                    vec near = both_sides(from, centre, k * step, m),
                        far = both_sides(from, centre, (k + 1) * step, m);
                    for (int upper = 0; upper < 2; upper++)
                        sums[m][upper] =
                            add(I32, sums[m][upper], dot_i16_pairs(interleave(2, upper, near, far), pair));
                }
            }
            FOR_EACH_MEMBER(m, I16)
                store_as(
                    to == U8 ? I16 : U16, to, row.out, i + m * lanes_of(I16),
                    join_halves(shift_right(I32, sums[m][0], shift), shift_right(I32, sums[m][1], shift)));
        }
    }
}

INLINE void blur(const vp_block *block, lane_type from, lane_type to) {
    if (vp_sums_of(block->task->op)->has_fine_taps)
        blur_bytes_finely(block, from, to);
    else
        blur_bytes(block, from, to);
}

void KERNEL(gaussian_of_bytes)(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->input.type == VASTPIX_U16)
        blur(block, U16, U8);
    else if (op->output.type == VASTPIX_U16)
        blur(block, U8, U16);
    else
        blur(block, U8, U8);
}

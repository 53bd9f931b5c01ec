/* From sums to outputs: the division or scaling, and the rounding. */
#include "steps/weighted/cpu/sums.h"

/* Whole sums over an odd divisor are never within 1 / (2 divisor) of a half. True if that is more than the
 * error of multiplying by the inverse in f32, for every quotient that `to` can hold. */
INLINE bool may_multiply(const vp_op *op, lane_type to) {
    return (int64_t)vp_sums_of(op)->divisor % 2 && vp_sums_of(op)->divisor * greatest(to) < 4e6;
}

/* Means of i32 sums, which have at most 16 bits. A product with the inverse is within 1 of the result, and
 * its remainder shows which way it errs. Ties go to even. */
INLINE void divide_whole(const vp_op *op, lane_type to, bool corrects, const uint8_t *sums, uint8_t *out,
                         int64_t count, int64_t ahead) {
    const vec inverse = splat(F32, 1 / vp_sums_of(op)->divisor);
    const vec divisor = splat(I32, vp_sums_of(op)->divisor);
    FOR_EACH_VECTOR(i, I32, count) {
        prefetch(out, i * size_of(to) + ahead);
        vec quotient = round_f32_to_i32(multiply(F32, load_as(F32, I32, sums, i), inverse));
        if (corrects) {
            /* The lanes past a short line hold anything, so all of this may wrap. */
            const vec left = subtract(I32, load_as(I32, I32, sums, i), multiply(I32, quotient, divisor)),
                      twice_left = add(I32, left, left), odd = quotient & splat(I32, 1);
            quotient = add(I32, quotient,
                           subtract(I32, greater(I32, subtract(I32, odd, twice_left), divisor),
                                    greater(I32, add(I32, twice_left, odd), divisor)));
        }
        store_as(I32, to, out, i, quotient);
    }
}

INLINE void finish_in(const vp_op *op, lane_type kind, lane_type from, lane_type to, const uint8_t *sums,
                      uint8_t *out, int64_t count, int64_t ahead) {
    const bool divides = is_real(kind) && vp_sums_of(op)->divisor != 0;
    const int shift = vp_sums_of(op)->shift;
    const bool scales = kind == F64 && (op->step == &vp_step_convolve || shift);
    const vec divisor = splat(kind, vp_sums_of(op)->divisor);
    /* Half of a sum's last place breaks a tie upwards. */
    const double scale = shift ? ldexp(1, -shift) : vp_weighted_of(op)->scale,
                 offset = shift ? scale / 2 : vp_weighted_of(op)->offset;
    FOR_EACH_VECTOR(i, kind, count) {
        prefetch(out, i * size_of(to) + ahead);
        vec v = load_as(kind, from, sums, i);
        store_as(kind, to, out, i,
                 divides  ? divide(kind, v, divisor)
                 : scales ? (vec)((vf64)v * scale + offset)
                          : v);
    }
}

INLINE void finish_as(const vp_op *op, lane_type to, const uint8_t *sums, uint8_t *out, int64_t count,
                      int64_t ahead) {
    bool scales =
        op->step == &vp_step_convolve && (vp_weighted_of(op)->scale != 1 || vp_weighted_of(op)->offset != 0);
    if (vp_sums_of(op)->type == VASTPIX_F64)
        finish_in(op, F64, F64, to, sums, out, count, ahead);
    else if (vp_sums_of(op)->type == VASTPIX_F32)
        finish_in(op, F32, F32, to, sums, out, count, ahead);
    else if (!is_real(to) && !scales && vp_sums_of(op)->divisor == 0)
        finish_in(op, I32, I32, to, sums, out, count, ahead);
    else if (to < I32 && !scales && may_multiply(op, to))
        divide_whole(op, to, false, sums, out, count, ahead);
    else if (to <= I32 && !scales)
        divide_whole(op, to, true, sums, out, count, ahead);
    else
        finish_in(op, F64, I32, to, sums, out, count, ahead);
}

void KERNEL(finish_sums)(const vp_op *op, const uint8_t *sums, uint8_t *out, int64_t count, int64_t ahead) {
    WITH_CONSTANT_TYPE(op->output.type, finish_as(op, TYPE, sums, out, count, ahead))
}

/* lbp_circle's output, from its points as lbp.h describes them. SUM_TYPE. POINTS. METHOD is one of the
 * following. */
#include "prelude.cuh"

using Sum = SampleType<SUM_TYPE>;
enum { BITS, ROR, UNIFORM, NRI_UNIFORM, VARIANCE };
constexpr u32 ALL_POINTS = ALL_LANES >> (32 - POINTS);

/* Where only the sign of a sum matters, a sample can be the low bits of a denormal, which needs no
 * conversion. The weights add up to 0, so an offset changes nothing. */
template <i64 weight, class Read> DEVICE Sum add_exact_term(Sum sum, Read at, int dx, int dy) {
    if constexpr (weight == 0)
        return sum;
    else if constexpr (!is_real<Sum>)
        return (Sum)((u32)sum + (u32)weight * (u32)(i32)at(dx, dy));
    else if constexpr (METHOD == VARIANCE)
        return __fma_rn((f64)weight, to_f64(at(dx, dy)), sum);
    else
        return __fma_rn((f64)weight, __hiloint2double(0, (i32)at(dx, dy) - least<SampleType<A_TYPE>>), sum);
}

struct Circle {
    u32 below = 0; /* the points below the centre, the latest in bit 0 */
    f64 total = 0, squares = 0;

    DEVICE void add(Sum sum, f64 total_weight) {
        if constexpr (METHOD == VARIANCE) {
            const f64 difference = sum * (1 / total_weight);
            total += difference;
            squares += difference * difference;
        } else if constexpr (is_real<Sum>) {
            below = 2 * below + !(sum >= 0);
        } else {
            below = __funnelshift_l((u32)sum, below, 1);
        }
    }

    /* Sums of samples of up to 16 bits are exact, so the centre can be subtracted once. `at` gives a
     * neighbour. */
    template <int dx, int dy, i64 w0, i64 w1, i64 w2, i64 w3, class Read>
    DEVICE void add_exact(Read at, f64 total_weight) {
        Sum sum = add_exact_term<-(w0 + w1 + w2 + w3)>(0, at, 0, 0);
        sum = add_exact_term<w0>(sum, at, dx, dy);
        sum = add_exact_term<w1>(sum, at, dx + 1, dy);
        sum = add_exact_term<w2>(sum, at, dx, dy + 1);
        sum = add_exact_term<w3>(sum, at, dx + 1, dy + 1);
        if constexpr (METHOD != VARIANCE && same<Sum, f64>)
            below = __funnelshift_l((u32)__double2hiint(sum), below, 1);
        else
            add(sum, total_weight);
    }

    static DEVICE u32 rotated(u32 code) {
        return (code << 1 | code >> (POINTS - 1)) & ALL_POINTS;
    }

    static DEVICE u32 uniform_code(u32 code) {
        const u32 starts = code & ~rotated(code), ones = __popc(code);
        const bool is_uniform = !(starts & (starts - 1));
        if (METHOD == UNIFORM)
            return is_uniform ? ones : POINTS + 1;
        return !is_uniform ? POINTS * (POINTS - 1) + 2
               : !code     ? 0
                           : 1 + (ones - 1) * POINTS + (starts > 1 ? POINTS - __popc(starts - 1) : 0);
    }

    DEVICE u32 code() const {
        /* Counting ones and runs does not need the bits in their order. */
        u32 code = METHOD == UNIFORM ? ~below & ALL_POINTS : __brev(~below) >> (32 - POINTS);
        if (METHOD == UNIFORM || METHOD == NRI_UNIFORM)
            return uniform_code(code);
        u32 best = code;
        UNROLLED
        for (int turn = 1; METHOD == ROR && turn < POINTS; turn++)
            best = smaller(best, code = rotated(code));
        return best;
    }

    template <class Out> DEVICE Out result() const {
        if constexpr (METHOD != VARIANCE)
            return (Out)code();
        const f64 variance = (squares - total * total / POINTS) / POINTS;
        return stored<Out>(variance < 0 ? 0 : variance);
    }
};

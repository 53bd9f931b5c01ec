/* lbp_circle's output, from its points as lbp.h describes them. SUM_TYPE. POINTS. METHOD is one of the
 * following. */
#include "prelude.cuh"

using Sum = SampleType<SUM_TYPE>;
enum { BITS, ROR, UNIFORM, NRI_UNIFORM, VARIANCE };
constexpr u32 ALL_POINTS = ALL_LANES >> (32 - POINTS);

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

    /* For a sum that is neither NaN nor -0. */
    DEVICE void add_exact(Sum sum, f64 total_weight) {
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

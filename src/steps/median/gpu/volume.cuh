/* What the medians of any window in three dimensions share. numbers[0] is the percentile. The own arguments
 * are the window's depth, and nan=omit. AVERAGES: an even count gives the mean of the middle two.
 * ROUND: the window is a ball. */
#include "keys.cuh"
#include "middle.cuh"

/* `select` gives the key of a rank. Every thread calls it equally often. */
template <class Select>
DEVICE A pick_result(const vp_kernel_args &args, int count, bool has_nan, Select select) {
    const int rank = smaller(count - 1, (int)((f64)count * args.numbers[0] / 100));
    A middles[2] = {};
#pragma unroll 1
    for (int turn = 0; turn <= AVERAGES; turn++) {
        middles[0] = middles[1];
        middles[1] = sample_of(select(rank - (AVERAGES && !turn && count % 2 == 0)));
    }
    if (!count || (has_nan && !args.own.i32[1]))
        return stored<A>(quiet_nan<f32>());
    return AVERAGES && count % 2 == 0 ? middle_mean(middles[0], middles[1]) : middles[1];
}

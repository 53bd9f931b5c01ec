/* convolve, and a line of gaussian or box. WEIGHTED: `constants` has a weight for each sample of the window.
 * SKIPS_ZEROS: a weight of 0 hides even a NaN. IS_COLUMN: each plane of the window is one. The own arguments
 * are the offset of its first plane, and its depth. */
#include "sums.cuh"
#include "window.cuh"

DEVICE void prepare(const vp_kernel_args & /* args */) {
}

FILTER {
    Sum sums[OUTPUTS];
    FOR_EACH_OUTPUT(i)
        sums[i] = NO_SUM;
    u64 weights = args.constants;
    constexpr int AT_ONCE = rim ? 1 : 4;
    for (int dz = VOLUME ? args.own.i32[0] : 0; dz < (VOLUME ? args.own.i32[0] + args.own.i32[1] : 1); dz++)
        for (int line = 0; line < (IS_COLUMN ? 1 : args.window_height); line++) {
#pragma unroll AT_ONCE
            for (int k = 0; k < (IS_COLUMN ? args.window_height : args.window_width);
                 k++, weights += sizeof(Sum)) {
                const Sum weight = WEIGHTED ? load<Sum>(weights) : 1;
                FOR_EACH_OUTPUT(i) {
                    A sample = windows.at(i, IS_COLUMN ? 0 : args.window_x + k,
                                          args.window_y + (IS_COLUMN ? k : line), dz);
                    sums[i] = SKIPS_ZEROS && weight == 0 ? sums[i] : sums[i] + weight * widened<Sum>(sample);
                }
            }
        }
    FOR_EACH_OUTPUT(i)
        results[i] = finish<Out>(args, sums[i]);
}

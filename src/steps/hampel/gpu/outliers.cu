/* As ../hampel.h describes it. numbers[0] is the factor, and the own argument where the tested sample lies.
 */
#include "window.cuh"

#include "middle.cuh"

DEVICE void prepare(const vp_kernel_args & /* args */) {
}

template <bool rim>
static __device__ __noinline__ A mean_of_middles(const vp_kernel_args &args, Windows<rim> windows, int output,
                                                 A median, A distance) {
    A low = 0, high = (A)INFINITY;
    for (int dy = args.window_y; dy < args.window_y + args.window_height; dy++) {
        for (int dx = args.window_x; dx < args.window_x + args.window_width; dx++) {
            const A deviation = absolute(windows.at(output, dx, dy) - median);
            if ((A)args.numbers[0] * deviation < distance)
                low = larger(low, deviation);
            else if (deviation < high)
                high = deviation;
        }
    }
    return middle_mean(low, high);
}

FILTER {
    const A factor = (A)args.numbers[0];
    A medians[OUTPUTS], distances[OUTPUTS];
    int lead[OUTPUTS] = {}; /* how many more deviations make it an outlier than do not */
    FOR_EACH_OUTPUT(i) {
        medians[i] = load<A>(address_of(args.b, windows.x[i], windows.y, windows.channel[i]));
        results[i] = windows.at(i, args.own.i32[0], 0);
        distances[i] = absolute(results[i] - medians[i]);
    }
    for (int dy = args.window_y; dy < args.window_y + args.window_height; dy++) {
#pragma unroll 4
        for (int dx = args.window_x; dx < args.window_x + args.window_width; dx++) {
            FOR_EACH_OUTPUT(i) {
                const A deviation = absolute(windows.at(i, dx, dy) - medians[i]);
                lead[i] += factor * deviation < distances[i] ? 1 : -!is_not_a_number(deviation);
            }
        }
    }
    FOR_EACH_OUTPUT(i) {
        const bool is_outlier =
            lead[i] > 0 ||
            (!lead[i] && factor * mean_of_middles(args, windows, i, medians[i], distances[i]) < distances[i]);
        if (is_outlier || is_not_a_number(results[i]) || is_not_a_number(medians[i]))
            results[i] = stored<A>(medians[i]);
    }
}

/* Medians of the largest windows in three dimensions. Each bit of a result takes a pass over its window. */
#include "window.cuh"

#include "volume.cuh"

DEVICE void prepare(const vp_kernel_args & /* args */) {
}

template <bool rim, class Visit>
DEVICE void for_each_sample(const vp_kernel_args &args, const Windows<rim> &windows, Visit visit) {
    const bool shrinks = rim && args.border == SHRINK;
    for (int dz = args.volume.window_z; dz < args.volume.window_z + args.own.i32[0]; dz++)
        for (int dy = args.window_y; dy < args.window_y + args.window_height; dy++)
            for (int dx = args.window_x; dx < args.window_x + args.window_width; dx++)
                if ((!ROUND || dx * dx + dy * dy + dz * dz <= args.window_x * args.window_x) &&
                    (!shrinks || ((u64)(windows.x[0] + dx) < (u64)args.width &&
                                  (u64)(windows.y + dy) < (u64)args.height &&
                                  (u64)(own_z(args) + dz) < (u64)args.volume.depth)))
                    visit(classify(windows.at(0, dx, dy, dz)));
}

FILTER {
    int count = 0;
    bool has_nan = false;
    for_each_sample(args, windows, [&](Sample sample) {
        count += sample.counts;
        has_nan |= sample.is_nan;
    });
    results[0] = pick_result(args, count, has_nan, [&](int rank) {
        K found = 0;
        for (K bit = LAST_KEY / 2 + 1; bit; bit /= 2) {
            int below = 0;
            for_each_sample(args, windows,
                            [&](Sample sample) { below += sample.counts && sample.key < (found | bit); });
            found |= below <= rank ? bit : 0;
        }
        return found;
    });
}

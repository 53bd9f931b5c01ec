/* The median of any window, without scratch memory: bisect the range of keys, and after each count snap both
 * bounds to keys that occur. TEAM threads (1 or a warp) share a window.
 *
 * A_TYPE. OMITS_NAN. AVERAGES_EVEN. ONLY_NAN: redo just the outputs that are NaN now. */
#include "prelude.cuh"

using A = SampleType<A_TYPE>;
using K = Key<A>;
constexpr K LAST_KEY = same<K, i64> ? (K)0x7FFFFFFFFFFFFFFFLL : (K)0x7FFFFFFF, FIRST_KEY = -LAST_KEY - 1;

/* The window's numbers as a pivot splits them. */
struct Split {
    i32 at_most = 0, nans = 0;
    K below = FIRST_KEY,
      above = LAST_KEY; /* the nearest keys on each side; the pivot itself counts as below */
};

/* A survey passes LAST_KEY as the pivot, and gets the least key as `above`. */
template <bool survey> DEVICE void include(Split &split, A sample, K pivot) {
    K key = to_key(sample);
    bool nan = survey && is_nan_key<A>(key), low = key <= pivot && !nan;
    split.nans += nan;
    split.at_most += low;
    split.below = low ? larger(split.below, key) : split.below;
    split.above = survey || !low ? smaller(split.above, key) : split.above;
}

template <bool survey>
DEVICE Split split_window(const vp_kernel_args &args, i64 x, i64 y, int channel, K pivot) {
    Split split;
    const i64 left = x - args.window_width / 2, step = args.a.x_stride;
    const bool inside = left >= 0 && left + args.window_width <= args.width;
    for (int dy = 0; dy < args.window_height; dy++) {
        i64 row = border_index(args.row_border, y - args.window_height / 2 + dy, args.height);
        u64 start = address_of(args.a, 0, row, channel);
        if (inside && row >= 0) {
#pragma unroll 4
            for (int dx = (int)(threadIdx.x % TEAM); dx < args.window_width; dx += TEAM)
                include<survey>(split, load<A>(start + (left + dx) * step), pivot);
            continue;
        }
        for (int dx = (int)(threadIdx.x % TEAM); dx < args.window_width; dx += TEAM) {
            i64 column = border_index(args.border, left + dx, args.width);
            if (column >= 0 && row >= 0)
                include<survey>(split, load<A>(start + column * step), pivot);
            else if (args.border == CONSTANT)
                include<survey>(split, (A)args.border_value, pivot);
        }
    }
    for (int distance = 1; distance < TEAM; distance *= 2) {
        split.at_most += shuffle_xor(split.at_most, distance);
        split.nans += shuffle_xor(split.nans, distance);
        split.below = larger(split.below, shuffle_xor(split.below, distance));
        split.above = smaller(split.above, shuffle_xor(split.above, distance));
    }
    return split;
}

DEVICE A median_at(const vp_kernel_args &args, i64 x, i64 y, int channel) {
    const Split all = split_window<true>(args, x, y, channel, LAST_KEY);
    if (!all.at_most || (all.nans && !OMITS_NAN))
        return stored<A>(quiet_nan<f32>());
    const i32 order = all.at_most / 2;
    K low = all.above, high = all.below, before = low;
    i32 under_low = 0;
    while (low < high) {
        Split split = split_window<false>(args, x, y, channel, (low & high) + ((low ^ high) >> 1));
        if (split.at_most > order) {
            high = split.below;
        } else {
            low = split.above;
            before = split.below;
            under_low = split.at_most;
        }
    }
    if (AVERAGES_EVEN && all.at_most % 2 == 0)
        return middle_mean(from_key<A>(under_low == order ? before : low), from_key<A>(low));
    return from_key<A>(low);
}

KERNEL {
    u32 index = blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM;
    if (index >= args.count)
        return;
    u32 pixel = index / args.channels, columns = (u32)(args.out.x1 - args.out.x0);
    i64 x = args.out.x0 + pixel % columns, y = args.out.y0 + pixel / columns;
    int channel = (int)(index % args.channels);
    u64 address = address_of(args.out, x, y, channel);
    if constexpr (ONLY_NAN) {
        A present = *reinterpret_cast<const A *>(address);
        if (present == present)
            return;
    }
    bool blank = x < args.blank_x || x >= args.width - args.blank_x || y < args.blank_y ||
                 y >= args.height - args.blank_y;
    A median = blank ? 0 : median_at(args, x, y, channel);
    if (threadIdx.x % TEAM == 0)
        store(address, median);
}

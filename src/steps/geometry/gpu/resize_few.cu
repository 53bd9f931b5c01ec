/* For outputs of few taps: at most COLUMN_TAPS along x, and ROW_TAPS over y and z. A thread has a column of
 * MOST_ROWS outputs, and its block lists their rows' taps once. `count` blocks lie side by side. SUM_TYPE. */
#include "resized_holes.cuh"

using Sum = SampleType<SUM_TYPE>;

struct alignas(16) Tap {
    i64 offset;
    Sum weight;
};

struct Shared {
    Tap taps[MOST_ROWS][ROW_TAPS];
    int counts[MOST_ROWS];
};

DEVICE void list_taps(const vp_kernel_args &args, i64 top, int rows, Shared &shared) {
    const vp_resized_axis *axes = own_args<vp_resize_args>(args).resizing.axes;
    for (int i = (int)threadIdx.x; i < rows * ROW_TAPS; i += THREADS) {
        const int row = i / ROW_TAPS, tap = i % ROW_TAPS;
        const vp_taps along_y = vp_taps_of(&axes[1], top + row), along_z = vp_taps_of(&axes[2], own_z(args));
        const int k = tap / (int)along_y.count, j = tap - k * (int)along_y.count;
        shared.taps[row][tap] = {
            vp_tap_place(&axes[2], &along_z, k) * args.a.z_stride +
                (vp_tap_place(&axes[1], &along_y, j) - top) * args.a.row_stride,
            (Sum)(vp_tap_weight(&axes[2], &along_z, k) * vp_tap_weight(&axes[1], &along_y, j))};
        if (!tap)
            shared.counts[row] = (int)(along_y.count * along_z.count);
    }
}

KERNEL {
    __shared__ Shared shared;
    const vp_resized_axis *axis = own_args<vp_resize_args>(args).resizing.axes;
    const u32 band = blockIdx.x / args.count,
              sample = (blockIdx.x - band * args.count) * THREADS + threadIdx.x,
              pixel = sample / args.channels;
    const i64 x = args.out.x0 + pixel, top = args.out.y0 + (i64)band * MOST_ROWS;
    const int rows = (int)smaller<i64>(MOST_ROWS, args.out.y1 - top),
              channel = (int)(sample - pixel * args.channels);
    list_taps(args, top, rows, shared);
    __syncthreads();
    if (x >= args.out.x1)
        return;
    const vp_taps taps = vp_taps_of(axis, x);
    u64 columns[COLUMN_TAPS], out = address_of(args.out, x, top, channel);
    Sum weights[COLUMN_TAPS];
    UNROLLED
    for (int k = 0; k < COLUMN_TAPS; k++) {
        columns[k] = address_in(args.a, vp_tap_place(axis, &taps, k < taps.count ? k : 0), top, 0,
                                (i64)args.numbers[0] + blockIdx.z, channel);
        weights[k] = (Sum)vp_tap_weight(axis, &taps, k);
    }
#pragma unroll 2
    for (int row = 0; row < rows; row++, out += args.out.row_stride) {
        const int count = shared.counts[row];
        bool has_holes = false;
        Sum sums[COLUMN_TAPS], sum = (Sum)-0.0;
        UNROLLED
        for (Sum &each : sums)
            each = (Sum)-0.0;
        UNROLLED
        for (int j = 0; j < ROW_TAPS; j++) {
            const Tap tap = shared.taps[row][j];
            UNROLLED
            for (int k = 0; k < COLUMN_TAPS; k++) {
                if (j < count) {
                    const A value = load<A>(columns[k] + tap.offset);
                    sums[k] += tap.weight * widened<Sum>(value);
                    has_holes |= is_hole(args, value);
                }
            }
        }
        UNROLLED
        for (int k = 0; k < COLUMN_TAPS; k++)
            sum = k < (int)taps.count ? sum + weights[k] * sums[k] : sum;
        store(out, off_no_data(args, stored<Out>(sum)));
        if (has_holes)
            mend(args, x, top + row, channel, out);
    }
}

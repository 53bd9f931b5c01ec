/* A thread keeps the sums of its column as the window goes down a band of `count` rows. A block's columns
 * overlap those of the next by the window, and `run` blocks lie side by side. For each row, each warp adds up
 * along its columns, and the sums of a window are differences of those. A_TYPE. IS_SAUVOLA. */
#include "prelude.cuh"

#include "local_level.h"

using A = SampleType<A_TYPE>;

struct Sums {
    u64 squares;
    u32 sum;

    DEVICE void add(Sums more, int sign) {
        sum += sign * more.sum;
        squares += IS_SAUVOLA ? sign * more.squares : 0;
    }
};

DEVICE Sums along_warp(Sums own) {
    UNROLLED
    for (int distance = 1; distance < 32; distance *= 2) {
        const Sums more = {IS_SAUVOLA ? __shfl_up_sync(ALL_LANES, own.squares, distance) : 0,
                           __shfl_up_sync(ALL_LANES, own.sum, distance)};
        if ((int)threadIdx.x % 32 >= distance)
            own.add(more, 1);
    }
    return own;
}

KERNEL {
    __shared__ Sums shared[2][THREADS];
    const vp_local_params &params = own_args<vp_local_params>(args);
    const int thread = (int)threadIdx.x, channel = (int)(blockIdx.x % args.channels),
              outputs = THREADS + 1 - args.window_width;
    const u32 block = blockIdx.x / args.channels, band = block / args.run;
    const i64 x = args.out.x0 + (i64)(block - band * args.run) * outputs + thread,
              top = args.out.y0 + (i64)band * args.count, bottom = smaller(top + args.count, args.out.y1);
    const i64 column = border_index(
        args.border, smaller(x, args.out.x1 + args.window_width - 2) + args.window_x, args.width);
    const bool writes = thread < outputs && x < args.out.x1;
    const u64 first = address_of(args.a, column, top, channel);
    const bool is_inner = top + args.window_y >= 0 && bottom - args.window_y <= args.height;
    auto sums_at = [&](int row) {
        const i64 down = is_inner ? row : border_index(args.border, top + row, args.height) - top;
        const i32 centred = load<A>(first + down * args.a.row_stride) - (same<A, u16> ? 32768 : 0);
        return Sums{(u32)(centred * centred), (u32)centred};
    };
    Sums own = {0, 0};
#pragma unroll 4
    for (int row = 0; row < args.window_height - 1; row++)
        own.add(sums_at(args.window_y + row), 1);
    u64 centre = address_of(args.a, x, top, channel), out = address_of(args.out, x, top, channel);
    for (int y = 0; y < (int)(bottom - top); y++, centre += args.a.row_stride, out += args.out.row_stride) {
        const Sums entering = sums_at(y - args.window_y), leaving = sums_at(y + args.window_y);
        const A sample = writes ? load<A>(centre) : 0;
        Sums *const along = shared[y & 1];
        own.add(entering, 1);
        const Sums upto = along[thread] = along_warp(own);
        Sums window = own;
        own.add(leaving, -1);
        __syncthreads();
        if (!writes)
            continue;
        const int last = thread + args.window_width - 1;
        window.add(upto, -1);
        window.add(along[last], 1);
        for (int end = thread | 31; end < last; end += 32)
            window.add(along[end], 1);
        const f64 level = vp_local_level(&params, IS_SAUVOLA, args.window_width * args.window_height,
                                         (i32)window.sum, (f64)window.squares);
        store<u8>(out, (params.invert ? sample <= level : sample > level) ? 255 : 0);
    }
}

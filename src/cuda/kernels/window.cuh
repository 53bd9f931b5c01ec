/* The skeleton of filters whose window is too large for registers. A step supplies only `filter`.
 *
 * A thread has OUTPUTS samples of one row, a warp apart, and reads their windows through the L1 cache. `run`
 * is the threads for each row. With STACKED, a block's warps lie one below the other, so that they share the
 * rows that they read. A_TYPE, B_TYPE, OUT_TYPE. VOLUME: the window has several planes. */
#pragma once

#include "prelude.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;

using B = SampleType<B_TYPE>;

template <class T>
static __device__ __noinline__ T sample_anywhere(const vp_kernel_args &args, const vp_plane &plane,
                                                 T constant, i64 x, i64 y, int dz, int channel) {
    const i64 column = border_index(args.border, x, args.width),
              row = border_index(args.row_border, y, args.height);
    const i64 planes = VOLUME ? planes_to(args, own_z(args) + dz) : 0;
    return (column | row) < 0 || planes == NO_PLANE
               ? constant
               : load<T>(address_of(plane, column, row, channel) + planes * plane.z_stride);
}

/* `rim` is false only if every window lies inside the array, and every output is wanted. */
template <bool rim> struct Windows {
    const vp_kernel_args &args;
    i64 x[OUTPUTS], y;
    int channel[OUTPUTS];

    template <class T>
    DEVICE T read(const vp_plane &plane, T constant, int output, int dx, int dy, int dz) const {
        const int from = rim ? output : 0;
        const i64 planes = VOLUME && dz ? planes_to(args, own_z(args) + dz) : 0;
        const u64 address = address_of(plane, x[from], y, channel[from]) +
                            (output - from) * 32LL * bytes_of<T> +
                            ((u64)planes * plane.z_stride + dy * plane.row_stride + dx * plane.x_stride);
        if (!rim || ((u64)(x[output] + dx) < (u64)args.width && (u64)(y + dy) < (u64)args.height &&
                     planes != NO_PLANE))
            return load<T>(address);
        return sample_anywhere(args, plane, constant, x[output] + dx, y + dy, dz, channel[output]);
    }

    DEVICE A at(int output, int dx, int dy, int dz = 0) const {
        return read(args.a, (A)args.border_value, output, dx, dy, dz);
    }
};

#define FOR_EACH_OUTPUT(output) \
    UNROLLED \
    for (int output = 0; (output) < OUTPUTS; (output)++)

template <bool rim> DEVICE void filter(const vp_kernel_args &args, const Windows<rim> &windows, Out *results);
/* Every thread of a block calls this first. */
DEVICE void prepare(const vp_kernel_args &args);

DEVICE bool has_all_planes(const vp_kernel_args &args) {
    const i64 first = own_z(args) + args.volume.window_z;
    return !VOLUME || (args.border != CONSTANT && args.border != SHRINK) ||
           (first >= 0 && first + args.volume.window_depth <= args.volume.depth);
}

KERNEL {
    prepare(args);
    const u32 item = STACKED ? blockIdx.x * 32 + threadIdx.x % 32 : blockIdx.x * THREADS + threadIdx.x;
    const u32 row = STACKED ? item / args.run * (THREADS / 32) + threadIdx.x / 32 : item / args.run,
              place = item % args.run;
    const u32 first = OUTPUTS == 1 ? place : place / 32 * 32 * OUTPUTS + place % 32;
    const u32 samples = (u32)(args.out.x1 - args.out.x0) * args.channels;
    if (row >= args.out.y1 - args.out.y0 || first >= samples)
        return;
    Windows<true> edge = {args, {}, args.out.y0 + row, {}};
    FOR_EACH_OUTPUT(i) {
        const u32 sample = smaller(first + 32 * i, samples - 1);
        edge.x[i] = args.out.x0 + sample / args.channels;
        edge.channel[i] = (int)(sample % args.channels);
    }
    const bool is_inner = first + 32 * (OUTPUTS - 1) < samples && edge.x[0] + args.window_x >= 0 &&
                          edge.x[OUTPUTS - 1] + args.window_x + args.window_width <= args.width &&
                          edge.y + args.window_y >= 0 &&
                          edge.y + args.window_y + args.window_height <= args.height && has_all_planes(args);
    Out results[OUTPUTS];
    Windows<false> inner = {args, {}, edge.y, {}};
    FOR_EACH_OUTPUT(i) {
        inner.x[i] = edge.x[i];
        inner.channel[i] = edge.channel[i];
    }
    /* A warp that took both ways would take them in turn. */
    if (__all_sync(__activemask(), is_inner))
        filter(args, inner, results);
    else
        filter(args, edge, results);
    const u64 start = origin_of(args.out) + row * args.out.row_stride + first * sizeof(Out);
    FOR_EACH_OUTPUT(i) {
        if (first + 32 * i < samples)
            store<Out>(start + 32 * sizeof(Out) * i, is_blank(args, edge.x[i], edge.y) ? 0 : results[i]);
    }
}

#define FILTER \
    template <bool rim> \
    DEVICE void filter(const vp_kernel_args &args, const Windows<rim> &windows, Out *results)

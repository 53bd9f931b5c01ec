/* What resize.cu and fold.cu share. A thread has PACK outputs of one row, and the launch has `count` threads
 * for each plane, of which `run` make a row. Operands are addressed from their plane 0. A_TYPE, OUT_TYPE. */
#pragma once
#include "prelude.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;

struct Outputs {
    i64 x, y, z, item;
    int channel;
    u64 address;
};

DEVICE bool find_outputs(const vp_kernel_args &args, i64 first_item, Outputs &own) {
    const u32 thread = blockIdx.x * THREADS + threadIdx.x, row = thread / args.run,
              sample = (thread - row * args.run) * PACK;
    const u32 pixel = args.channels == 1 ? sample : sample / args.channels;
    own = {args.out.x0 + pixel,
           args.out.y0 + row,
           own_z(args),
           first_item + blockIdx.z,
           (int)(sample - pixel * args.channels),
           origin_of(args.out) + row * args.out.row_stride + sample * sizeof(Out)};
    return thread < args.count;
}

DEVICE u64 address_in(const vp_plane &plane, i64 x, i64 y, i64 z, i64 item, int channel) {
    return plane.address + item * plane.batch_stride + z * plane.z_stride +
           (y - plane.y0) * plane.row_stride + (x - plane.x0) * plane.x_stride +
           channel * plane.channel_stride;
}

/* Samples that move as one aligned vector, or as several. */
template <class T, int count> union Packed {
    static constexpr int BYTES = count * sizeof(T);
    using Part =
        Choose<BYTES % 16 == 0, uint4, Choose<BYTES % 8 == 0, uint2, Choose<BYTES % 4 == 0, u32, T>>>;
    static constexpr int PARTS = BYTES / sizeof(Part);
    T samples[count];
    Part parts[PARTS];

    DEVICE void read(u64 address) {
        UNROLLED
        for (int i = 0; i < PARTS; i++)
            parts[i] = load<Part>(address + i * sizeof(Part));
    }
    DEVICE void write(u64 address) const {
        UNROLLED
        for (int i = 0; i < PARTS; i++)
            store(address + i * sizeof(Part), parts[i]);
    }
};

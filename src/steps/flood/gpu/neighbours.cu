/* A thread has a few outputs down a column, whose channels are further columns. The own argument is the third
 * operand. A_TYPE. RULE. AXES. CORNERS touch. */
#include "prelude.cuh"

#include "faces.h"
#include "rules.h"

using A = SampleType<A_TYPE>;
using Out = Choose<(RULE < VP_LINK_LEVELS), u8, i32>;

constexpr int OUTPUT_ROWS = 4;

struct Sample {
    const vp_kernel_args &args;
    i64 x, y;
    int channel;

    template <class T> DEVICE T in(const vp_plane &plane, int near) const {
        return load<T>(address_of(plane, x, y, channel) + vp_offset_along(near, 0) * plane.x_stride +
                       vp_offset_along(near, 1) * plane.row_stride +
                       vp_offset_along(near, 2) * plane.z_stride);
    }

    /* Calls meet(the neighbour's number, its height). */
    template <class Meet> DEVICE void for_each_neighbour(Meet meet) const {
        const i64 z = own_z(args);
        const bool exists[3][3] = {{x > 0, true, x + 1 < args.width},
                                   {y > 0, true, y + 1 < args.height},
                                   {z > 0, true, z + 1 < args.volume.depth}};
        UNROLLED
        for (int near = 0; near < VP_CUBE; near++)
            if (vp_touches(near, AXES, !CORNERS) && exists[0][near % 3] && exists[1][near / 3 % 3] &&
                exists[2][near / 9])
                meet(near, in<A>(args.a, near));
    }
};

DEVICE i32 find_peak(const Sample &at, A own) {
    bool has_higher = false, has_lower = false;
    if (!(own > (is_real<A> ? (A)-INFINITY : (A)least<i32>)))
        return 0;
    at.for_each_neighbour([&](int, A height) {
        has_higher |= height > own;
        has_lower |= height < own;
    });
    return has_higher ? 0 : has_lower ? VP_WEIGHTY_CLASS : VP_WEIGHTLESS_CLASS;
}

DEVICE i32 spoil_peak(const Sample &at, i32 found) {
    if (!found)
        return 0;
    const A own = at.in<A>(at.args.a, VP_ITSELF);
    at.for_each_neighbour([&](int near, A height) {
        found = height == own && !at.in<u8>(at.args.b, near) ? (i32)VP_SPOILING_CLASS : found;
    });
    return found;
}

DEVICE i32 link_level(const Sample &at, i32 seed) {
    if (seed)
        return seed < 0 ? 0 : ~(i32)VP_STARTING_STATE;
    const A own = at.in<A>(at.args.a, VP_ITSELF);
    bool has_higher = false;
    i32 links = 0;
    at.for_each_neighbour([&](int near, A height) {
        has_higher |= height > own;
        links |= (i32)(height == own) << near;
    });
    return has_higher ? ~(i32)VP_STARTING_STATE : links;
}

DEVICE i32 link_upwards(const Sample &at, i32 nearness) {
    if (!nearness)
        return 0;
    const i32 seed = at.in<i32>(own_args<vp_plane>(at.args), VP_ITSELF);
    A best = at.in<A>(at.args.a, VP_ITSELF);
    i32 link = 0;
    at.for_each_neighbour([&](int near, A height) {
        const i32 other = at.in<i32>(at.args.b, near);
        const bool is_better = height > best || (height == best && other > nearness);
        best = is_better ? height : best;
        nearness = is_better ? other : nearness;
        link = is_better ? 1 << near : link;
    });
    return seed > 0 ? ~seed : link;
}

KERNEL {
    const u32 band = blockIdx.x / args.run, sample = (blockIdx.x - band * args.run) * THREADS + threadIdx.x,
              pixel = args.channels == 1 ? sample : sample / args.channels;
    Sample at = {args, args.out.x0 + pixel, args.out.y0 + (i64)band * OUTPUT_ROWS,
                 (int)(sample - pixel * args.channels)};
    if (at.x >= args.out.x1)
        return;
    /* What decides whether a sample has to look around is loaded for all rows at once. */
    const vp_plane &deciding = RULE == VP_FIND_PEAKS ? args.a : args.b;
    using Deciding = Choose<RULE == VP_FIND_PEAKS, A, Out>;
    Deciding firsts[OUTPUT_ROWS];
    UNROLLED
    for (int row = 0; row < OUTPUT_ROWS; row++)
        firsts[row] =
            load<Deciding>(address_of(deciding, at.x, smaller(at.y + row, args.out.y1 - 1), at.channel));
#pragma unroll 1
    for (int row = 0; row < OUTPUT_ROWS && at.y < args.out.y1; row++, at.y++) {
        const Deciding first = row == 0 ? firsts[0] : row == 1 ? firsts[1] : row == 2 ? firsts[2] : firsts[3];
        const i32 result = RULE == VP_FIND_PEAKS    ? find_peak(at, (A)first)
                           : RULE == VP_SPOIL_PEAKS ? spoil_peak(at, (i32)first)
                           : RULE == VP_LINK_LEVELS ? link_level(at, (i32)first)
                                                    : link_upwards(at, (i32)first);
        store(address_of(args.out, at.x, at.y, at.channel), (Out)result);
    }
}

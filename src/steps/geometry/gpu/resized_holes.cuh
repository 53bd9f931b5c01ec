/* The part of resize's kernels for an input with HOLES, as vp_mend_resized. The own argument is a
 * vp_resize_args. */
#pragma once
#include "outputs.cuh"

#include "taps.h"

DEVICE bool is_hole(const vp_kernel_args &args, A sample) {
    return HOLES && (is_not_a_number(sample) || (SKIPS && is_skipped(args, sample)));
}

DEVICE Out off_no_data(const vp_kernel_args &args, Out result) {
    const vp_resized_holes &holes = own_args<vp_resize_args>(args).holes;
    using Limit = Choose<is_real<Out>, Out, i32>;
    return HOLES && result >= (Limit)holes.no_data_low && result <= (Limit)holes.no_data_high
               ? (Out)holes.beside_no_data
               : result;
}

struct ValidTaps {
    f64 sum, weight;
    bool has_holes;
};

DEVICE ValidTaps sum_valid_taps(const vp_kernel_args &args, const vp_resizing &resizing, const Outputs &at) {
    const vp_resized_axis *x = resizing.axes, *y = x + 1, *z = x + 2;
    const vp_taps along_x = vp_taps_of(x, at.x), along_y = vp_taps_of(y, at.y), along_z = vp_taps_of(z, at.z);
    ValidTaps valid = {0, 0, false};
#pragma unroll 1
    for (i64 k = 0; k < along_z.count; k++) {
#pragma unroll 1
        for (i64 j = 0; j < along_y.count; j++) {
            const f64 of_row = vp_tap_weight(z, &along_z, k) * vp_tap_weight(y, &along_y, j);
            const u64 row = address_in(args.a, 0, vp_tap_place(y, &along_y, j), vp_tap_place(z, &along_z, k),
                                       at.item, at.channel);
#pragma unroll 1
            for (i64 i = 0; i < along_x.count; i++) {
                const A sample = load<A>(row + vp_tap_place(x, &along_x, i) * args.a.x_stride);
                const f64 weight = of_row * vp_tap_weight(x, &along_x, i);
                valid.has_holes |= is_hole(args, sample);
                valid.sum += is_hole(args, sample) ? 0 : weight * to_f64(sample);
                valid.weight += is_hole(args, sample) ? 0 : weight;
            }
        }
    }
    return valid;
}

/* Stores the output anew if its taps have a hole. */
static __device__ __noinline__ void mend(const vp_kernel_args &args, i64 x, i64 y, int channel, u64 address) {
    const vp_resize_args &own = own_args<vp_resize_args>(args);
    const Outputs at = {x, y, own_z(args), (i64)args.numbers[0] + blockIdx.z, channel, 0};
    const ValidTaps valid = sum_valid_taps(args, own.resizing, at);
    if (!valid.has_holes)
        return;
    const bool is_missing =
        valid.weight <= own.holes.least_weight ||
        (own.holes.needs_cover && sum_valid_taps(args, own.holes.cover, at).weight <= VP_LEAST_COVER);
    store(address, is_missing ? stored<Out>(own.holes.no_data)
                              : off_no_data(args, stored<Out>(valid.sum / valid.weight)));
}

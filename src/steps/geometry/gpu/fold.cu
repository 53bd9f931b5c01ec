/* The own argument is a vp_folding, whose METHOD, AXIS and SKIPS_NAN are defines too. */
#include "outputs.cuh"

#include "folding.h"
#include "middle.cuh"

/* Member k of the thread's outputs. */
struct Members {
    u64 first;
    i64 stride, count;

    DEVICE Packed<A, PACK> at(i64 k) const {
        Packed<A, PACK> members;
        members.read(first + k * stride);
        return members;
    }
};

DEVICE void fold_extremes(const Members &members, Packed<Out, PACK> &results) {
    Key<A> best[PACK];
    bool has_nan[PACK] = {};
    const Packed<A, PACK> first = members.at(0);
    UNROLLED
    for (int i = 0; i < PACK; i++)
        best[i] = to_key(first.samples[i]);
#pragma unroll 16
    for (int k = 0; k < (int)members.count; k++) {
        const Packed<A, PACK> row = members.at(k);
        UNROLLED
        for (int i = 0; i < PACK; i++) {
            const Key<A> key = to_key(row.samples[i]);
            best[i] = METHOD == VP_FOLD_MAX ? larger(best[i], key) : smaller(best[i], key);
            has_nan[i] |= is_nan_key<A>(key);
        }
    }
    UNROLLED
    for (int i = 0; i < PACK; i++)
        results.samples[i] = has_nan[i] ? stored<Out>(quiet_nan<f64>()) : stored<Out>(from_key<A>(best[i]));
}

DEVICE void fold_sums(const Members &members, u64 centres, Packed<Out, PACK> &results) {
    using Sum = Choose<same<Out, i32>, i32, f64>;
    Sum sums[PACK] = {}, centre[PACK];
    UNROLLED
    for (int i = 0; i < PACK; i++)
        centre[i] = METHOD == VP_FOLD_SQUARES ? load<Sum>(centres + i * sizeof(Sum)) : 0;
#pragma unroll 8
    for (int k = 0; k < (int)members.count; k++) {
        const Packed<A, PACK> row = members.at(k);
        UNROLLED
        for (int i = 0; i < PACK; i++) {
            const Sum sample = widened<Sum>(row.samples[i]);
            if (!SKIPS_NAN || sample == sample)
                sums[i] += METHOD == VP_FOLD_SQUARES ? (sample - centre[i]) * (sample - centre[i]) : sample;
        }
    }
    UNROLLED
    for (int i = 0; i < PACK; i++)
        results.samples[i] = stored<Out>(sums[i]);
}

/* The median is the greatest key that has at most half of the others below it, found bit by bit. */
DEVICE void fold_medians(const Members &members, Packed<Out, PACK> &results) {
    using Bits = Choose<same<A, f64>, u64, u32>;
    constexpr auto LEAST = sizeof(A) < 4 ? (Key<A>)least<A> : (Key<A>)((Bits)1 << (8 * sizeof(Bits) - 1));
    Key<A> upper[PACK], lower[PACK];
    i32 valid[PACK] = {}, below[PACK];
    UNROLLED
    for (int i = 0; i < PACK; i++)
        upper[i] = lower[i] = LEAST;
    for (int bit = 8 * sizeof(A) - 1; bit >= -1; bit--) {
        Key<A> tried[PACK];
        UNROLLED
        for (int i = 0; i < PACK; i++) {
            tried[i] = (Key<A>)((Bits)upper[i] + (bit < 0 ? 0 : (Bits)1 << bit));
            below[i] = valid[i] = 0;
        }
#pragma unroll 4
        for (i64 k = 0; k < members.count; k++) {
            const Packed<A, PACK> row = members.at(k);
            UNROLLED
            for (int i = 0; i < PACK; i++) {
                const Key<A> key = to_key(row.samples[i]);
                valid[i] += !is_nan_key<A>(key);
                below[i] += key < tried[i] && !is_nan_key<A>(key);
                lower[i] = bit < 0 && key < tried[i] ? larger(lower[i], key) : lower[i];
            }
        }
        UNROLLED
        for (int i = 0; i < PACK; i++)
            upper[i] = below[i] <= valid[i] / 2 ? tried[i] : upper[i];
    }
    UNROLLED
    for (int i = 0; i < PACK; i++) {
        const A high = from_key<A>(upper[i]),
                low = valid[i] % 2 || below[i] < valid[i] / 2 ? high : from_key<A>(lower[i]);
        results.samples[i] = valid[i] < (SKIPS_NAN ? 1 : members.count) ? stored<Out>(quiet_nan<f64>())
                                                                        : stored<Out>(middle_mean(low, high));
    }
}

KERNEL {
    vp_folding folding = own_args<vp_folding>(args);
    folding.axis = AXIS;
    Outputs own;
    if (!find_outputs(args, (i64)args.numbers[0], own))
        return;
    i64 at[] = {own.x, own.y, own.z, own.item, own.channel};
    const i64 strides[] = {args.a.x_stride, args.a.row_stride, args.a.z_stride, args.a.batch_stride,
                           args.a.channel_stride};
    const vp_group group = vp_group_of(&folding, at[AXIS]);
    at[AXIS] = group.first;
    const Members members = {address_in(args.a, at[0], at[1], at[2], at[3], (int)at[4]),
                             strides[AXIS] * folding.inner, group.count};
    at[AXIS] = group.centre;
    Packed<Out, PACK> results;
    if constexpr (METHOD >= VP_FOLD_SUM)
        fold_sums(members, address_in(args.b, at[0], at[1], at[2], at[3], (int)at[4]), results);
    else if constexpr (METHOD == VP_FOLD_MEDIAN)
        fold_medians(members, results);
    else
        fold_extremes(members, results);
    results.write(own.address);
}

/* As ../bilateral.h describes it. numbers[0] scales the differences. */
#include "window.cuh"

using Sum = SampleType<SUM_TYPE>;
constexpr int LEAST_EXPONENT = -60;

/* 0 for a neighbour that is left out. */
DEVICE Sum range_weight(const vp_kernel_args &args, Sum difference) {
    constexpr f64 series[] = {1,
                              0x1.62e42fefa39efp-1,
                              0x1.ebfbdff82c58fp-3,
                              0x1.c6b08d704a0cp-5,
                              0x1.3b2ab6fba4e77p-7,
                              0x1.5d87fe78a6731p-10,
                              0x1.430912f86c787p-13,
                              0x1.ffcbfc588b0c7p-17,
                              0x1.62c0223a5c824p-20,
                              0x1.b5253d395e7c4p-24,
                              0x1.e4cf5158b8ecap-28,
                              0x1.e8cac7351bb25p-32,
                              0x1.c3bd650fc2986p-36};
    constexpr int TERMS = same<Sum, f32> ? 7 : 13;
    /* Adding this leaves the nearest whole number in the low bits. */
    constexpr auto ROUNDER = (Sum)(same<Sum, f32> ? 0x1.8p23 : 0x1.8p52);
    const Sum scaled = difference * (Sum)args.numbers[0], exponent = -(scaled * scaled);
    const Sum whole = exponent + ROUNDER, rest = exponent - (whole - ROUNDER);
    auto power = (Sum)series[TERMS - 1];
    UNROLLED
    for (int term = TERMS - 2; term >= 0; term--)
        power = power * rest + (Sum)series[term];
    if constexpr (same<Sum, f32>)
        power =
            (Sum)__int_as_float(__float_as_int((f32)power) + (i32)((u32)__float_as_int((f32)whole) << 23));
    else
        power = (Sum)__hiloint2double(__double2hiint(power) + (i32)((u32)__double2loint(whole) << 20),
                                      __double2loint(power));
    return exponent < LEAST_EXPONENT ? 0 : power;
}

/* Bytes have few differences, so a block looks their weights up. */
constexpr bool LOOKS_UP = same<A, u8>;
__shared__ Sum byte_weights[LOOKS_UP ? 511 : 1];

DEVICE void prepare(const vp_kernel_args &args) {
    if constexpr (LOOKS_UP) {
        for (int i = (int)threadIdx.x; i < 511; i += THREADS)
            byte_weights[i] = range_weight(args, (Sum)(i - 255));
        __syncthreads();
    }
}

FILTER {
    A centres[OUTPUTS];
    Sum sums[OUTPUTS] = {}, totals[OUTPUTS];
    FOR_EACH_OUTPUT(i) {
        centres[i] = windows.at(i, 0, 0);
        totals[i] = 1;
    }
    const int radius = -args.window_x;
    constexpr int AT_ONCE = rim || is_real<A> ? 1 : 3;
    for (int dy = args.window_y; dy <= -args.window_y; dy++) {
        const int half = dy ? (int)__fsqrt_rn((f32)(radius * radius - dy * dy)) : radius;
        u64 weights =
            args.constants + ((i64)(dy - args.window_y) * args.window_width + radius - half) * sizeof(Sum);
#pragma unroll AT_ONCE
        for (int dx = -half; dx <= half; dx++, weights += sizeof(Sum)) {
            /* Integers are finite, so a weight of 0 adds nothing anyway. */
            const Sum in_space = load<Sum>(weights);
            if (is_real<A> && in_space == 0)
                continue;
            FOR_EACH_OUTPUT(i) {
                const A neighbour = windows.at(i, dx, dy);
                const Sum difference = sizeof(A) <= 2 ? widened<Sum>((i32)neighbour - (i32)centres[i])
                                                      : widened<Sum>(neighbour) - widened<Sum>(centres[i]);
                const Sum in_range = LOOKS_UP ? byte_weights[255 + (i32)neighbour - (i32)centres[i]]
                                              : range_weight(args, difference);
                const bool counts = !is_real<A> || in_range != 0 || difference != difference;
                sums[i] += counts ? in_space * in_range * difference : 0;
                totals[i] += in_space * in_range;
            }
        }
    }
    FOR_EACH_OUTPUT(i)
        results[i] = stored<Out>(widened<Sum>(centres[i]) + sums[i] / totals[i]);
}

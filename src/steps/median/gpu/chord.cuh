#pragma once

#include "prelude.cuh"

/* The columns that a disc has in one of its rows, from its window's corner. They may be none. */
struct alignas(4) Chord {
    u16 first, end;
};

DEVICE Chord chord_of(const vp_kernel_args &args, int row) {
    const int radius = args.window_width / 2;
    if ((u32)row >= (u32)args.window_height)
        return {0, 0};
    const int half = (int)__fsqrt_rn((f32)(row * (2 * radius - row)));
    return {(u16)(radius - half), (u16)(radius + half + 1)};
}

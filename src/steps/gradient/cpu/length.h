/* The length of a gradient. Its third component counts only `in_volume`. */
#ifndef VP_GRADIENT_LENGTH_H
#define VP_GRADIENT_LENGTH_H

#include "cpu/kernels/vector.h"

INLINE vec plain_length(lane_type kind, bool in_volume, vec g, vec k, vec m) {
    const vec square = add(kind, multiply(kind, g, g), multiply(kind, k, k));
    return square_root(kind, in_volume ? add(kind, square, multiply(kind, m, m)) : square);
}

/* Scaled as the reference scales it. */
INLINE vec scaled_length(lane_type kind, bool in_volume, vec g, vec k, vec m) {
    const double limit = kind == F32 ? 0x1p50 : 0x1p450, step = kind == F32 ? 0x1p100 : 0x1p600;
    vec size = add(kind, absolute(kind, g), absolute(kind, k));
    size = in_volume ? add(kind, size, absolute(kind, m)) : size;
    vec large = greater(kind, size, splat(kind, limit)), small = greater(kind, splat(kind, 1 / limit), size);
    vec up = splat(kind, step), down = splat(kind, 1 / step), one = splat(kind, 1);
    vec scale = pick(large, down, pick(small, up, one)), back = pick(large, up, pick(small, down, one));
    return multiply(kind,
                    plain_length(kind, in_volume, multiply(kind, g, scale), multiply(kind, k, scale),
                                 multiply(kind, m, scale)),
                    back);
}

/* For gradients of up to 16-bit samples. Below 2^22, the root in f32 is off by at most 1, which its remainder
 * shows. */
INLINE vec rounded_length(bool in_volume, vec g, vec k, vec m) {
    const vu32 root = (vu32)round_f32_to_i32(plain_length(
        F32, in_volume, (vec) __builtin_convertvector((vi32)g, vf32),
        (vec) __builtin_convertvector((vi32)k, vf32), (vec) __builtin_convertvector((vi32)m, vf32)));
    const vi32 rest = (vi32)((vu32)g * (vu32)g + (vu32)k * (vu32)k + (vu32)m * (vu32)m - root * root);
    return (vec)((vi32)root - (rest > (vi32)root) +
                 ((vi32)((vu32)rest + (vu32)maximum(I32, (vec)root, splat(I32, 1))) <= 0));
}

/* For lanes of i32 or reals. */
INLINE vec wide_length(lane_type kind, lane_type from, bool in_volume, vec g, vec k, vec m) {
    return kind == I32     ? rounded_length(in_volume, g, k, m)
           : is_real(from) ? scaled_length(kind, in_volume, g, k, m)
                           : plain_length(kind, in_volume, g, k, m);
}

/* sobel, scharr, prewitt and laplacian in a volume. */
void KERNEL(volume_gradient)(const vp_block *block);

#endif

/* Floats as integer keys, which compare as the floats do. Integer samples are their own keys. */
#ifndef VP_KEYS_H
#define VP_KEYS_H

#include "cpu/kernels/vector.h"

INLINE lane_type key_kind(lane_type type) {
    return type == F32 ? I32 : type == F64 ? I64 : type;
}

/* Its own inverse. As integers, the results are in the floats' order, with -0 below +0. */
INLINE vec flip(lane_type type, vec v) {
    if (type == F32)
        return v ^ (vec)((vu32)((vi32)v >> 31) >> 1);
    return type == F64 ? v ^ (vec)((vu64)greater(I64, (vec){0}, v) >> 1) : v;
}

/* Subtracting this from a flipped float moves the negative NaNs from the bottom of the order to the top, so a
 * window holds a NaN exactly if its largest key is one. */
INLINE vec nan_rotation(lane_type type) {
    return type == F32 ? splat(I32, 0x1p23 - 1) : type == F64 ? splat(I64, 0x1p52 - 1) : (vec){0};
}

INLINE vec to_key(lane_type type, vec v) {
    return subtract(key_kind(type), flip(type, v), nan_rotation(type));
}

INLINE vec from_key(lane_type type, vec key) {
    return flip(type, add(key_kind(type), key, nan_rotation(type)));
}

#endif

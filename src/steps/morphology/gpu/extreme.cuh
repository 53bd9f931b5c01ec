/* What erode and dilate share. GREATEST: dilate. SHAPE is one of the following. */
#include "prelude.cuh"

enum { RECT, DISK, CROSS };

/* The better sample has the greater key, and a NaN the greatest. */
template <class T> DEVICE Key<T> ranked(T sample) {
    if constexpr (GREATEST)
        return to_key(sample);
    else if constexpr (same<T, f32>)
        return to_key(__int_as_float(__float_as_int(sample) ^ least<i32>));
    else if constexpr (same<T, f64>)
        return to_key(__hiloint2double(__double2hiint(sample) ^ least<i32>, __double2loint(sample)));
    else
        return ~(i32)sample;
}

template <class T> DEVICE T unranked(Key<T> key) {
    if constexpr (is_real<T>)
        return is_nan_key<T>(key) ? quiet_nan<T>() : GREATEST ? from_key<T>(key) : -from_key<T>(key);
    else
        return (T)(GREATEST ? key : ~key);
}

template <class T> constexpr Key<T> WORST = same<T, f64> ? (Key<T>)(-0x7FFFFFFFFFFFFFFFLL - 1) : least<i32>;

/* True if a window of this radius holds the offset. */
DEVICE bool holds(int radius, int dx, int dy, int dz = 0) {
    return SHAPE == RECT ||
           (SHAPE == CROSS ? !dx + !dy + !dz >= 2 : dx * dx + dy * dy + dz * dz <= radius * radius);
}

/* For kernels whose threads have ITEMS columns each. */
#define FOR_EACH_ITEM(i, at) \
    UNROLLED \
    for (int i = 0, at = (int)threadIdx.x; (i) < ITEMS; (i)++, (at) += THREADS)

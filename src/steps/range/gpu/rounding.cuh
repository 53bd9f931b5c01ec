#pragma once

/* The greatest sample that is not above a level within the samples' range. */
template <class T> DEVICE f64 rounded_down(f64 level) {
    if constexpr (same<T, f32>)
        return (f32)level > level ? from_key<f32>(to_key((f32)level) - 1) : (f32)level;
    else
        return same<T, f64> ? level : floor(level);
}

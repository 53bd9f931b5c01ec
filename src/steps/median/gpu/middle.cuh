#include "prelude.cuh"

/* The mean of two middle samples, without overflow. */
template <class T> DEVICE T middle_mean(T low, T high) {
    if constexpr (is_real<T>) {
        T sum = low + high;
        return stored<T>(is_finite(sum) ? sum * (T)0.5 : low * (T)0.5 + high * (T)0.5);
    } else {
        i32 odd = low ^ high, floored = (low & high) + (odd >> 1);
        return (T)(floored + (odd & floored & 1));
    }
}

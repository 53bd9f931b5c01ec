/* What selection networks sort. Samples of up to 16 bits go two to a register. f32 is sorted as it is where
 * the GPU has a minimum that passes NaN on; otherwise floats become keys, and a window's largest key shows a
 * NaN. It comes after a skeleton, which names the type. */

#if __CUDA_ARCH__ >= 800
constexpr bool SORTS_FLOATS = same<A, f32>;

DEVICE f32 lower(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE f32 higher(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
constexpr bool SORTS_FLOATS = false;
#endif

constexpr bool PAIRED = sizeof(A) <= 2;
using Lane = Choose<PAIRED, u32, Choose<SORTS_FLOATS, f32, Key<A>>>;

template <class T> DEVICE T lower(T a, T b) {
    if constexpr (PAIRED)
        return same<A, i16> ? __vmins2(a, b) : __vminu2(a, b);
    else
        return min(a, b);
}

template <class T> DEVICE T higher(T a, T b) {
    if constexpr (PAIRED)
        return same<A, i16> ? __vmaxs2(a, b) : __vmaxu2(a, b);
    else
        return max(a, b);
}

/* These two are for lanes that are not paired. */
template <class T> DEVICE Lane to_lane(T sample) {
    if constexpr (SORTS_FLOATS)
        return sample;
    else
        return to_key(sample);
}

template <class T> DEVICE A from_lane(T lane, T largest) {
    if constexpr (SORTS_FLOATS)
        return stored<A>(lane);
    else if constexpr (is_real<A>)
        return is_nan_key<A>(largest) ? quiet_nan<A>() : from_key<A>(lane);
    else
        return (A)lane;
}

/* Samples of the type A as unsigned keys. */
#pragma once

using K = Choose<same<A, f64>, u64, u32>; /* unsigned, and in the order of the samples */
constexpr int KEY_BITS = 8 * bytes_of<A>;
constexpr K LAST_KEY = ~(K)0 >> (8 * bytes_of<K> - KEY_BITS);
constexpr K KEY_BIAS = same<A, u8> || same<A, u16> ? 0 : LAST_KEY / 2 + 1;

DEVICE A sample_of(K key) {
    return from_key<A>((Key<A>)(key - KEY_BIAS));
}

/* A NaN, and a sample beyond a shrinking border, do not count. */
struct Sample {
    K key;
    bool counts, is_nan;
};

DEVICE Sample classify(A value) {
    const Key<A> key = to_key(value);
    return {(K)key + KEY_BIAS, !is_nan_key<A>(key), is_nan_key<A>(key)};
}

/* The least and the greatest of a thread's samples, none of which is NaN. */
#pragma once

#include "scan.cuh"

struct KeyRange {
    Key<A> low = same<A, f64> ? (Key<A>)0x7FFFFFFFFFFFFFFFLL : (Key<A>)0x7FFFFFFF, high = -low - 1;

    DEVICE void add(A sample) {
        low = smaller(low, to_key(sample));
        high = larger(high, to_key(sample));
    }

    /* Every thread of the warp calls this. `keys` are as ruler.h describes them. */
    DEVICE void merge_into(u64 *keys) {
        for (int distance = 1; distance < 32; distance *= 2) {
            low = smaller(low, shuffle_xor(low, distance));
            high = larger(high, shuffle_xor(high, distance));
        }
        if (threadIdx.x % 32 == 0 && low <= high) {
            atomicMax(&keys[0], ~vp_order_key((f64)from_key<A>(low)));
            atomicMax(&keys[1], vp_order_key((f64)from_key<A>(high)));
        }
    }
};

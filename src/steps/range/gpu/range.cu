/* The range of each channel, as ruler.h describes its row. */
#include "scan.cuh"

struct Range {
    Key<A> low = same<A, f64> ? (Key<A>)0x7FFFFFFFFFFFFFFFLL : (Key<A>)0x7FFFFFFF, high = -low - 1;

    DEVICE void add(A sample, u32 /* channel */) {
        if (is_finite(sample)) {
            low = smaller(low, to_key(sample));
            high = larger(high, to_key(sample));
        }
    }
};

KERNEL {
    Range range;
    add_all(args, range);
    for (int distance = 1; distance < 32; distance *= 2) {
        range.low = smaller(range.low, shuffle_xor(range.low, distance));
        range.high = larger(range.high, shuffle_xor(range.high, distance));
    }
    if (threadIdx.x % 32 == 0 && range.low <= range.high) {
        u64 *keys = row_of(args.out, own_channel(args));
        atomicMax(&keys[0], ~vp_order_key((f64)from_key<A>(range.low)));
        atomicMax(&keys[1], vp_order_key((f64)from_key<A>(range.high)));
    }
}

/* Ranges and histograms for Otsu's method, as plan/backend.h describes them. `out` is the table, and `table`
 * the bins. A block takes one of `channels` channels, or all of INTERLEAVED channels of u8.
 *
 * A_TYPE. COUNTS: a histogram. VECTORS: the rows are single runs of samples, and `count` is their aligned
 * vectors; otherwise it is the pixels. COPIES: how many histograms fit in shared memory, at most one a bank.
 * SLICED: not even one fits, so `run` blocks read the same samples, and each counts its own slice of the
 * bins. Counting in global memory instead would queue all the threads at a common value.
 */
#include "prelude.cuh"

using A = SampleType<A_TYPE>;

struct Range {
    Key<A> low = same<A, f64> ? (Key<A>)0x7FFFFFFFFFFFFFFFLL : (Key<A>)0x7FFFFFFF, high = -low - 1;

    DEVICE void add(A sample, u32 /* channel */) {
        if (is_finite(sample)) {
            low = smaller(low, to_key(sample));
            high = larger(high, to_key(sample));
        }
    }
};

struct Histogram {
    f64 low, shrink, span;
    u32 *shared, first_bin;

    DEVICE void add(A sample, u32 channel) const {
        if (!is_finite(sample))
            return;
        u32 bin;
        if (same<A, u8>)
            bin = (u32)sample + 256 * channel;
        else if (sizeof(A) == 2 || (same<A, i32> && shrink == 0))
            bin = (u32)(i32)sample - (u32)(i32)low;
        else
            bin = shrink == 0 ? (u32)(to_f64(sample) - low)
                              : smaller((u32)(256 * (to_f64(sample) * shrink - low * shrink) / span), 255U);
        bin -= first_bin;
        if (!SLICED || bin < SHARED_COUNTS)
            atomicAdd(&shared[(u64)bin * COPIES], 1U);
    }
};

/* Only a vector that lies wholly inside its row is loaded as one. */
template <class Tally> DEVICE void add_vector(const vp_plane &a, u32 index, u32 per_row, Tally &tally) {
    u32 row = a.y1 - a.y0 > 1 ? index / per_row : 0;
    u64 start = a.address + row * a.row_stride, end = start + (a.x1 - a.x0) * a.x_stride;
    u64 address = (start & ~15ULL) + 16ULL * (index - row * per_row);
    if (address >= start && address + 16 <= end) {
        union {
            uint4 vector;
            A samples[16 / sizeof(A)];
        } loaded = {load<uint4>(address)};
        u32 first = (u32)(address - start) % INTERLEAVED;
#pragma unroll
        for (int i = 0; i < 16 / bytes_of<A>; i++)
            tally.add(loaded.samples[i], (first + i % INTERLEAVED) % INTERLEAVED);
    } else {
        for (u64 at = larger(address, start); at < smaller(address + 16, end); at += sizeof(A))
            tally.add(load<A>(at), (u32)(at - start) % INTERLEAVED);
    }
}

template <class Tally> DEVICE void add_all(const vp_kernel_args &args, int channel, Tally &tally) {
    const vp_plane &a = args.a;
    const u32 per_row = args.count / (u32)(a.y1 - a.y0), team = args.channels * args.run;
    const u32 stride = gridDim.x / team * THREADS;
    for (u32 index = blockIdx.x / team * THREADS + threadIdx.x; index < args.count; index += stride) {
        if constexpr (VECTORS)
            add_vector(a, index, per_row, tally);
        else
            tally.add(load<A>(address_of(a, a.x0 + index % per_row, a.y0 + index / per_row, channel)), 0);
    }
}

/* vp_order_key of base/sample.h. */
DEVICE u64 order_key(Key<A> key) {
    auto bits = (u64)__double_as_longlong((f64)from_key<A>(key));
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

DEVICE void find_range(const vp_kernel_args &args, int channel, u64 *keys) {
    Range range;
    add_all(args, channel, range);
    for (int distance = 1; distance < 32; distance *= 2) {
        range.low = smaller(range.low, shuffle_xor(range.low, distance));
        range.high = larger(range.high, shuffle_xor(range.high, distance));
    }
    if (threadIdx.x % 32 == 0 && range.low <= range.high) {
        atomicMax(&keys[0], ~order_key(range.low));
        atomicMax(&keys[1], order_key(range.high));
    }
}

DEVICE void count_bins(const vp_kernel_args &args, int channel, u64 *counts) {
    constexpr u32 copies = COPIES;
    __shared__ u32 shared[SHARED_COUNTS];
    const u32 first_bin = SLICED ? blockIdx.x / args.channels % args.run * SHARED_COUNTS : 0;
    Histogram histogram = {0, 0, 0, &shared[threadIdx.x % copies], first_bin};
    if (!same<A, u8>) {
        u64 bins = args.constants + 24LL * channel;
        histogram.low = load<f64>(bins);
        histogram.shrink = load<f64>(bins + 16);
        histogram.span = load<f64>(bins + 8) * histogram.shrink - histogram.low * histogram.shrink;
    }
    const u32 shared_bins = smaller(args.bin_count - first_bin, (u32)SHARED_COUNTS);
    for (u32 i = threadIdx.x; i < shared_bins * copies; i += THREADS)
        shared[i] = 0;
    __syncthreads();
    add_all(args, channel, histogram);
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < shared_bins; bin += THREADS) {
        u32 total = 0;
        for (u32 copy = 0; copy < copies; copy++)
            total += shared[bin * copies + (copy + bin) % copies];
        if (total)
            atomicAdd(&counts[first_bin + bin], (u64)total);
    }
}

KERNEL {
    int index = (int)(blockIdx.x % args.channels);
    u64 *table = reinterpret_cast<u64 *>(args.out.address) + (i64)index * (COUNTS ? args.bin_count : 2);
    if constexpr (COUNTS)
        count_bins(args, args.first_channel + index, table);
    else
        find_range(args, args.first_channel + index, table);
}

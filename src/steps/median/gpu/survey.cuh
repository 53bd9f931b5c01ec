/* Passes over a region that show how its keys are spread. */
#pragma once

#include "order.cuh"

constexpr int BIN_BITS = 11, BINS = 1 << BIN_BITS;

struct Survey {
    K least, most;
    int count; /* of the samples that count */
    bool has_nan;
};

static __device__ __noinline__ Survey survey(const Region &given) {
    const Region region = given;
    Survey found = {LAST_KEY, 0, 0, false};
    region.for_each([&](Sample sample, int, int) {
        found.least = sample.counts ? smaller(found.least, sample.key) : found.least;
        found.most = sample.counts ? larger(found.most, sample.key) : found.most;
        found.count += sample.counts;
        found.has_nan |= sample.is_nan;
    });
    return {across_block(found.least, [](K a, K b) { return smaller(a, b); }),
            across_block(found.most, [](K a, K b) { return larger(a, b); }),
            across_block(found.count, [](int a, int b) { return a + b; }),
            __syncthreads_or(found.has_nan) != 0};
}

/* Of the keys from `low` to `high`. `before` is shared memory: how many lie before each bin, and after the
 * last. */
struct Histogram {
    K low, high;
    int shift;
    int *before;

    DEVICE int bin_of(K key) const {
        return (int)((key - low) >> shift);
    }

    DEVICE K first_key(int bin) const {
        return low + ((K)bin << shift);
    }

    DEVICE K last_key(int bin) const {
        return first_key(bin) + smaller(high - first_key(bin), ((K)1 << shift) - 1);
    }

    /* The bin of the key that has `rank` others before it. */
    DEVICE int locate(int rank) const {
        int bin = 0;
#pragma unroll 1
        for (int step = BINS / 2; step; step /= 2)
            bin += before[bin + step] <= rank ? step : 0;
        return bin;
    }
};

DEVICE void clear_bins(int *bins) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < BINS; i += THREADS)
        bins[i + threadIdx.x] = 0;
    __syncthreads();
}

/* Turns BINS counts into the number before each bin, and after the last. */
static __device__ __noinline__ void accumulate_bins(int *before) {
    constexpr int BINS_EACH = BINS / THREADS;
    __shared__ int warp_sums[WARPS];
    __syncthreads();
    int *const bins = before + threadIdx.x * BINS_EACH, counts[BINS_EACH], own = 0;
#pragma unroll
    for (int i = 0; i < BINS_EACH; i++)
        own += counts[i] = bins[i];
    int sum = running_sum(own) - own;
    if (lane() == 31)
        warp_sums[warp()] = sum + own;
    __syncthreads();
#pragma unroll 1
    for (int i = 0; i < warp(); i++)
        sum += warp_sums[i];
#pragma unroll
    for (int i = 0; i < BINS_EACH; i++) {
        bins[i] = sum;
        sum += counts[i];
    }
    if (threadIdx.x == THREADS - 1)
        before[BINS] = sum;
    __syncthreads();
}

/* Its bins are not counted yet. */
DEVICE Histogram histogram_for(K low, K high, int *before) {
    clear_bins(before);
    return {low, high, larger(top_bit((high - low) | 1) + 1 - BIN_BITS, 0), before};
}

static __device__ __noinline__ Histogram make_histogram(const Region &given, K low, K high, int *before) {
    const Region region = given;
    const Histogram histogram = histogram_for(low, high, before);
    region.for_each([&](Sample sample, int, int) {
        if (sample.counts && sample.key - low <= high - low)
            atomicAdd(&before[histogram.bin_of(sample.key)], 1);
    });
    accumulate_bins(before);
    return histogram;
}

/* Finding the key of a given rank in a region, by a few passes of ever finer histograms. */
#pragma once

#include "order.cuh"

constexpr int BIN_BITS = 11, BINS = 1 << BIN_BITS;

struct Survey {
    K least, most;
    int count; /* of the samples that count */
    bool has_nan;
};

DEVICE Survey survey(const Region &region) {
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

struct Split {
    K key;
    int below; /* the keys under `key` */
    int ties;  /* those equal to it, if the search went all the way */
};

/* Among the keys from `low` to `high`, of which there are more than `rank`. The search stops early at a key
 * that has from rank - slack to rank keys below it; a negative slack rules that out. `bins` is shared memory.
 */
static __device__ __noinline__ Split find_rank(const Region &given, K low, K high, int rank, int slack,
                                               int *bins) {
    constexpr int BINS_EACH = BINS / THREADS;
    __shared__ int warp_sums[WARPS], found[3];
    const Region region = given;
    for (int below = 0;;) {
        const K span = high - low;
        const int shift = larger(top_bit(span | 1) + 1 - BIN_BITS, 0);
        __syncthreads();
        for (int i = (int)threadIdx.x; i < BINS; i += THREADS)
            bins[i] = 0;
        __syncthreads();
        region.for_each([&](Sample sample, int, int) {
            if (sample.counts && sample.key - low <= span)
                atomicAdd(&bins[(sample.key - low) >> shift], 1);
        });
        __syncthreads();

        const int first = (int)threadIdx.x * BINS_EACH;
        int own = 0;
        for (int i = 0; i < BINS_EACH; i++)
            own += bins[first + i];
        int before = running_sum(own) - own;
        if (lane() == 31)
            warp_sums[warp()] = before + own;
        __syncthreads();
        before += below;
        for (int i = 0; i < warp(); i++)
            before += warp_sums[i];
        if (before <= rank && rank < before + own) {
            int bin = first;
            while (before + bins[bin] <= rank)
                before += bins[bin++];
            found[0] = bin, found[1] = before, found[2] = bins[bin];
        }
        __syncthreads();
        low += (K)found[0] << shift;
        below = found[1];
        if (!shift || rank - below <= slack)
            return {low, below, shift ? 0 : found[2]};
        high = low + smaller(high - low, ((K)1 << shift) - 1);
    }
}

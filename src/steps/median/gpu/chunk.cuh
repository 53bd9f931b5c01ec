/* A block's sort of some samples in shared memory. */
#pragma once

#include "survey.cuh"

constexpr int CHUNK = (same<K, u64> ? 4 : 8) * THREADS;

struct alignas(2 * sizeof(K)) Entry {
    K key;
    u32 place; /* dx, and dy above it */
};

/* Each merge starts by mirroring, so all pairs point one way, and the missing end needs no padding. */
DEVICE void bitonic_sort(Entry *entries, int count) {
    for (int size = 2; size < 2 * count; size *= 2) {
#pragma unroll 1
        for (int distance = size / 2, partner = size - 1; distance; partner = distance /= 2) {
            __syncthreads();
#pragma unroll
            for (int turn = 0; turn < CHUNK / 2; turn += THREADS) {
                const int pair = turn + (int)threadIdx.x, i = 2 * pair - (pair & (distance - 1)),
                          j = i ^ partner;
                if (j < count) {
                    const Entry first = entries[i], second = entries[j];
                    if (first.key > second.key)
                        entries[i] = second, entries[j] = first;
                }
            }
        }
    }
}

/* The keys lie from `low` to `high`. Counting them into `bins` nearly sorts them, and each then finds its
 * place among the few of its bin. A network sorts what is too crowded for that. */
static __device__ __noinline__ void sort_chunk(Entry *entries, int count, K low, K high, int *bins) {
    constexpr int EACH = CHUNK / THREADS, MOST_IN_BIN = 48;
    const Histogram histogram = histogram_for(low, high, bins);
    Entry own[EACH];
    int slots[EACH];
    bool is_crowded = false;
#define FOR_EACH_OWN(i) \
    UNROLLED \
    for (int i = 0; (i) < EACH; (i)++) \
        if ((i)*THREADS + (int)threadIdx.x < count)
    FOR_EACH_OWN(i) {
        own[i] = entries[i * THREADS + threadIdx.x];
        slots[i] = atomicAdd(&bins[histogram.bin_of(own[i].key)], 1);
        is_crowded |= slots[i] >= MOST_IN_BIN;
    }
    if (histogram.shift && __syncthreads_or(is_crowded)) {
        bitonic_sort(entries, count);
        return;
    }
    accumulate_bins(bins);
    FOR_EACH_OWN(i) {
        entries[slots[i] += bins[histogram.bin_of(own[i].key)]] = own[i];
    }
    if (!histogram.shift)
        return;
    __syncthreads();
    FOR_EACH_OWN(i) {
        own[i] = entries[slots[i] = i * THREADS + (int)threadIdx.x];
        const int bin = histogram.bin_of(own[i].key), end = bins[bin + 1];
        int slot = bins[bin];
#pragma unroll 2
        for (int other = slot; other < end; other++)
            slot += other < slots[i] ? entries[other].key <= own[i].key : entries[other].key < own[i].key;
        slots[i] = slot;
    }
    __syncthreads();
    FOR_EACH_OWN(i) {
        entries[slots[i]] = own[i];
    }
}

/* A count for each value of u16 or i16. A block has them all in shared memory, in 16 bits each, and passes on
 * what overflows. Where the GPU has too little of that memory, SLICES blocks read the same samples, and each
 * counts its own slice of the values. */
#include "scan.cuh"

constexpr u32 BINS = 65536 / SLICES, MOST_IN_FIELD = 0xFFFF;

/* Equal samples in a row are counted together, so that the threads do not queue on a flat background. */
struct Counter {
    const vp_kernel_args &args;
    u32 *pairs;
    u64 *counts; /* of the slice */
    u32 first_bin;
    i32 value = 0;
    u32 run = 0;

    DEVICE void end_run() const {
        const u32 bin = (u32)(value - least<A>)-first_bin, shift = bin % 2 * 16;
        if ((SLICES > 1 && bin >= BINS) || (SKIPS && is_skipped(args, (A)value)))
            return;
        const u32 before = atomicAdd(&pairs[bin / 2], run << shift);
        if ((before >> shift & MOST_IN_FIELD) + run <= MOST_IN_FIELD)
            return;
        atomicAdd(&counts[bin], MOST_IN_FIELD + 1ULL);
        /* The lower field has carried into the upper one, which may have overflowed in turn. */
        if (!shift)
            atomicAdd(&counts[bin + 1], before >> 16 == MOST_IN_FIELD ? (u64)MOST_IN_FIELD : ~0ULL);
    }

    DEVICE void add(A sample, u32 /* channel */) {
        if ((i32)sample != value || run == MOST_IN_FIELD) {
            end_run();
            value = (i32)sample;
            run = 0;
        }
        run++;
    }
};

KERNEL {
    LARGE_SHARED(pairs, BINS / 2);
    for (u32 i = threadIdx.x; i < BINS / 2; i += THREADS)
        pairs[i] = 0;
    __syncthreads();
    const u32 first_bin = blockIdx.x / args.channels % SLICES * BINS;
    Counter counter = {args, pairs, row_of(args.out, own_channel(args)) + first_bin, first_bin};
    add_all(args, counter, SLICES);
    if (counter.run)
        counter.end_run();
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < BINS; bin += THREADS)
        if (const u32 count = pairs[bin / 2] >> bin % 2 * 16 & MOST_IN_FIELD)
            atomicAdd(&counter.counts[bin], (u64)count);
}

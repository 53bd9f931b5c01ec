/* A count for each value of u8. COPIES: how many sets of counts a block has in shared memory. */
#include "scan.cuh"

constexpr u32 COUNTS = 256 * INTERLEAVED;

struct Counter {
    const vp_kernel_args &args;
    u32 *own_copy;

    DEVICE void add(A sample, u32 channel) const {
        if (!(SKIPS && is_skipped(args, sample)))
            atomicAdd(&own_copy[((u32)sample + 256 * channel) * COPIES], 1U);
    }
};

KERNEL {
    __shared__ u32 shared[COUNTS * COPIES];
    for (u32 i = threadIdx.x; i < COUNTS * COPIES; i += THREADS)
        shared[i] = 0;
    __syncthreads();
    const Counter counter = {args, &shared[threadIdx.x % COPIES]};
    add_all(args, counter);
    sum_copies(shared, COUNTS, COPIES, [&](u32 bin, u64 total) {
        atomicAdd(row_of(args.out, own_channel(args) + (int)bin / 256) + bin % 256, total);
    });
}

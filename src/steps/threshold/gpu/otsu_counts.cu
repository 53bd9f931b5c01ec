/* The counts for a level, of i32 and floats. `b` has each channel's range. The own argument is the count of
 * vp_bins.
 *
 * COPIES: how many sets of counts a block has in shared memory, at most one for each bank. It is 0 for whole
 * numbers, whose range decides that. If not even one set fits, several blocks read the same samples, and each
 * counts its own slice of the bins. Counting in global memory instead would queue all the threads at a common
 * value. */
#include "scan.cuh"

#include "ruler.h"

#include "otsu_split.h"

struct Counter {
    const vp_kernel_args &args;
    vp_bins bins;
    u32 *shared, first_bin, copies;

    DEVICE void add(A sample, u32 /* channel */) const {
        if (!is_finite(sample) || (SKIPS && is_skipped(args, sample)))
            return;
        const u32 bin = (same<A, i32> && bins.shrink == 0 ? (u32)(i32)sample - (u32)(i32)bins.low
                                                          : (u32)vp_bin(&bins, to_f64(sample))) -
                        first_bin;
        if (COPIES || bin < SHARED_COUNTS)
            atomicAdd(&shared[bin * copies], 1U);
    }
};

KERNEL {
    __shared__ u32 shared[SHARED_COUNTS];
    const int channel = own_channel(args);
    const vp_bins bins = vp_otsu_bins(vp_range_of(row_of(args.b, channel)), !COPIES, own_args<int>(args));
    const u32 bin_count = vp_bin_count(&bins);
    const u32 copies = COPIES ? COPIES : 32 * bin_count <= SHARED_COUNTS ? 32 : 1;
    const u32 slices = COPIES ? 1 : (bin_count + SHARED_COUNTS - 1) / SHARED_COUNTS;
    const u32 first_bin = COPIES ? 0 : blockIdx.x / args.channels % slices * SHARED_COUNTS;
    const u32 shared_bins = smaller(bin_count - first_bin, (u32)SHARED_COUNTS);
    for (u32 i = threadIdx.x; i < shared_bins * copies; i += THREADS)
        shared[i] = 0;
    __syncthreads();
    const Counter counter = {args, bins, &shared[threadIdx.x & (copies - 1)], first_bin, copies};
    add_all(args, counter, slices);
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < shared_bins; bin += THREADS) {
        u32 total = 0;
        for (u32 copy = 0; copy < copies; copy++)
            total += shared[bin * copies + ((copy + bin) & (copies - 1))];
        if (total)
            atomicAdd(row_of(args.out, channel) + first_bin + bin, (u64)total);
    }
}

/* The counts of Otsu's method. `b` has each channel's range, unless the samples are bytes. The own argument
 * is the count of vp_bins.
 *
 * COPIES: how many sets of counts a block has in shared memory, at most one for each bank. It is 0 for whole
 * numbers of a wider type, whose range decides that. If not even one set fits, several blocks read the same
 * samples, and each counts its own slice of the bins. Counting in global memory instead would queue all the
 * threads at a common value. */
#include "scan.cuh"

#include "ruler.h"

#include "otsu_split.h"

struct Counter {
    const vp_kernel_args &args;
    vp_bins bins;
    u32 *shared, first_bin, copies;

    DEVICE void add(A sample, u32 channel) const {
        if (!is_finite(sample) || (SKIPS && is_skipped(args, sample)))
            return;
        u32 bin;
        if (same<A, u8>)
            bin = (u32)sample + 256 * channel;
        else if (sizeof(A) == 2 || (same<A, i32> && bins.shrink == 0))
            bin = (u32)(i32)sample - (u32)(i32)bins.low;
        else
            bin = (u32)vp_bin(&bins, to_f64(sample));
        bin -= first_bin;
        if (COPIES || bin < SHARED_COUNTS)
            atomicAdd(&shared[bin * copies], 1U);
    }
};

KERNEL {
    __shared__ u32 shared[SHARED_COUNTS];
    [[maybe_unused]] const int channel = own_channel(args);
    const vp_bins bins =
        same<A, u8> ? vp_bins{}
                    : vp_otsu_bins(vp_range_of(row_of(args.b, channel)), !COPIES, own_args<int>(args));
    const u32 bin_count = same<A, u8> ? 256 * INTERLEAVED : vp_bin_count(&bins);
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
            atomicAdd(INTERLEAVED > 1 ? row_of(args.out, (int)bin / 256) + bin % 256
                                      : row_of(args.out, channel) + first_bin + bin,
                      (u64)total);
    }
}

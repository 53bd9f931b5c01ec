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
    f32 low = (f32)bins.low;
    /* Two factors from f32 samples to their bins, which err to either side by more than any rounding. */
    f32 too_small = factor(1 - 0x1p-20), too_large = factor(1 + 0x1p-20);

    /* NaN where f32 cannot hold the range well. */
    DEVICE f32 factor(f64 error) const {
        const f64 span = bins.high - bins.low;
        return span > 0x1p-100 && span < 0x1p100 ? (f32)(error * bins.count / span) : quiet_nan<f32>();
    }

    DEVICE bool counts(A sample) const {
        return is_finite(sample) && !(SKIPS && is_skipped(args, sample));
    }

    /* Of f32. Dividing in f64 is slow, and needed only at the edge of a bin. */
    DEVICE void add_vector(uint4 vector) const {
        const u32 words[4] = {vector.x, vector.y, vector.z, vector.w};
        u32 doubtful = 0;
        UNROLLED
        for (int i = 0; i < 4; i++) {
            const f32 sample = __int_as_float((i32)words[i]), offset = sample - low;
            const int most = clamp(__float2int_rz(offset * too_large), 0, bins.count - 1);
            const bool is_sure = offset * too_small >= widened<f32>(most);
            atomicAdd(&shared[most * copies], (u32)(counts((A)sample) && is_sure));
            doubtful |= (u32)(counts((A)sample) && !is_sure) << i;
        }
#pragma unroll 1
        for (; doubtful; doubtful &= doubtful - 1)
            add((A)__int_as_float((i32)(doubtful & 1   ? words[0]
                                        : doubtful & 2 ? words[1]
                                        : doubtful & 4 ? words[2]
                                                       : words[3])),
                0);
    }

    DEVICE void add(A sample, u32 /* channel */) const {
        if (!counts(sample))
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
    add_all<same<A, f32> && COPIES ? 5 : 0>(args, counter, slices);
    sum_copies(shared, shared_bins, copies,
               [&](u32 bin, u64 total) { atomicAdd(row_of(args.out, channel) + first_bin + bin, total); });
}

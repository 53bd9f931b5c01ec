/* A block makes one row of the table from `a`, the moments. The own argument is the samples of a channel.
 * A_TYPE. */
#include "prelude.cuh"

#include "ruler.h"

#include "moments.h"

using A = SampleType<A_TYPE>;

KERNEL {
    /* As a thread's own memory, the driver would reserve this much for every thread that the GPU can hold. */
    __shared__ i64 room[3 * VP_MOST_SUM_LIMBS];
    __shared__ u64 moments[3 * VP_MOST_SUM_LIMBS];
    const vp_moment_layout layout = vp_lay_out_moments(is_real<A> ? bytes_of<A> : 0);
    const int row = (int)blockIdx.x;
    for (int i = (int)threadIdx.x; i < layout.words; i += THREADS)
        moments[i] = row_of(args.a, row)[i];
    __syncthreads();
    if (threadIdx.x == 0)
        *reinterpret_cast<vp_stats *>(row_of(args.out, row)) =
            vp_stats_of(moments, layout, own_args<u64>(args), room);
}

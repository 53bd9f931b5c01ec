/* A block finds one channel's level by a METHOD other than Otsu's. For the mean, `a` has the moments, and the
 * own argument is the samples of a channel. Otherwise all is as in counted.cuh, and the own argument is the
 * count of vp_bins. */
#include "prelude.cuh"

#include "functions.h"
#include "methods.h"
#include "rounding.cuh"
#include "ruler.h"

#include "moments.h"
#include "otsu_split.h"

#include "counted.cuh"
#include "splits.h"

DEVICE f64 mean_level(const vp_kernel_args &args, int row) {
    __shared__ i64 room[3 * VP_MOST_SUM_LIMBS];
    const vp_moment_layout layout = vp_lay_out_moments(is_real<A> ? bytes_of<A> : 0);
    const f64 mean =
        threadIdx.x ? 0 : vp_stats_of(row_of(args.a, row), layout, own_args<u64>(args), room).mean;
    return mean == mean ? mean : INFINITY;
}

DEVICE f64 split_level(const vp_kernel_args &args) {
    __shared__ vp_bin_run runs[VP_BIN_RUNS + 1];
    vp_bins bins;
    const vp_counted counted = counted_in_row(args, (int)blockIdx.x, (int)own_args<u64>(args), 0, bins);
    vp_sum_up_run(&counted, (int)threadIdx.x, &runs[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x == 0)
        vp_gather_runs(&counted, runs);
    __syncthreads();
    vp_score_run(METHOD, &counted, runs, (int)threadIdx.x);
    __syncthreads();
    return threadIdx.x ? 0 : vp_otsu_level(&bins, vp_choose_split(METHOD, &counted, runs, bins.shrink == 0));
}

KERNEL {
    const int row = (int)blockIdx.x;
    const f64 level = METHOD == VP_MEAN_LEVEL ? mean_level(args, row) : split_level(args);
    if (threadIdx.x == 0)
        store(address_of(args.out, 0, args.out.y0 + row, 0), rounded_down<A>(level));
}

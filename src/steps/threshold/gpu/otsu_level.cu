/* A block finds one channel's level, and each thread takes a run of bins. The own argument is `ignored_zeros`
 * of vp_threshold_params. */
#include "prelude.cuh"

#include "rounding.cuh"
#include "ruler.h"

#include "otsu_split.h"

#include "counted.cuh"

/* Leaves in each thread's place the sum of the classes up to its own. */
DEVICE void add_up(vp_split *shared, vp_class sum) {
    shared[threadIdx.x].below = sum;
    for (u32 distance = 1; distance < THREADS; distance *= 2) {
        __syncthreads();
        const vp_class more = threadIdx.x >= distance ? shared[threadIdx.x - distance].below : vp_class{};
        sum = {sum.count + more.count, sum.low_moment + more.low_moment, sum.high_moment + more.high_moment};
        __syncthreads();
        shared[threadIdx.x].below = sum;
    }
    __syncthreads();
}

/* Leaves the best of the threads' splits in the first place. */
DEVICE void choose(vp_split *shared, const vp_split &own, const vp_class &all) {
    __syncthreads();
    shared[threadIdx.x] = own;
#pragma unroll 1
    for (u32 distance = 1; distance < THREADS; distance *= 2) {
        __syncthreads();
        if (threadIdx.x % (2 * distance) == 0 &&
            vp_is_better_split(&shared[threadIdx.x + distance], &shared[threadIdx.x], &all))
            shared[threadIdx.x] = shared[threadIdx.x + distance];
    }
}

KERNEL {
    __shared__ vp_split shared[THREADS];
    const int row = (int)blockIdx.x;
    vp_bins bins;
    const vp_counted counted = counted_in_row(args, VP_OTSU_BINS, own_args<u64>(args), bins);
    const int run = (counted.bin_count + THREADS - 1) / THREADS;
    const int first = smaller((int)threadIdx.x * run, counted.bin_count),
              end = smaller(first + run, counted.bin_count);
    add_up(shared, vp_class_of(&counted, first, end));
    const vp_class all = shared[THREADS - 1].below,
                   before = threadIdx.x ? shared[threadIdx.x - 1].below : vp_class{};
    choose(shared, vp_best_split(&counted, first, end, before, &all), all);
    if (threadIdx.x == 0)
        store(address_of(args.out, 0, args.out.y0 + row, 0),
              rounded_down<A>(vp_otsu_level(&bins, shared[0].bin)));
}

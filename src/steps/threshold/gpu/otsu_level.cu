/* Each channel's level. A thread takes a run of bins.
 *
 * PARTS: if more than 1, that many blocks share a channel's bins, and `run` is the launch's stage. The own
 * argument is a vp_otsu_args. */
#include "prelude.cuh"

#include "rounding.cuh"
#include "ruler.h"

#include "otsu_split.h"

#include "otsu_args.h"

#include "counted.cuh"

DEVICE vp_class sum_of(const vp_class &a, const vp_class &b) {
    return {a.count + b.count, a.low_moment + b.low_moment, a.high_moment + b.high_moment};
}

/* Leaves in each thread's place the sum of the classes up to its own. */
DEVICE void add_up(vp_split *shared, vp_class sum) {
    shared[threadIdx.x].below = sum;
    for (u32 distance = 1; distance < THREADS; distance *= 2) {
        __syncthreads();
        const vp_class more = threadIdx.x >= distance ? shared[threadIdx.x - distance].below : vp_class{};
        sum = sum_of(sum, more);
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

/* Those of 16 bits are not cut to their range, which would take another pass. The level is the same. */
DEVICE vp_counted all_counts(const vp_kernel_args &args, int row, u64 ignored, vp_bins &bins) {
    if constexpr (sizeof(A) != 2)
        return counted_in_row(args, row, VP_OTSU_BINS, ignored, bins);
    bins = vp_otsu_bins({least<A>, greatest<A>}, true, 0);
    return {row_of(args.a, row), ignored, vp_bin_count(&bins)};
}

KERNEL {
    __shared__ vp_split shared[THREADS];
    const vp_otsu_args &own = own_args<vp_otsu_args>(args);
    const int stage = PARTS > 1 ? args.run : VP_SPLIT_PARTS, blocks = stage == VP_CHOOSE_PART ? 1 : PARTS,
              row = (int)blockIdx.x / blocks, part = (int)blockIdx.x % blocks, thread = (int)threadIdx.x;
    vp_otsu_part *const parts = reinterpret_cast<vp_otsu_part *>(own.parts) +
                                (own_plane() * (args.out.y1 - args.out.y0) + row) * PARTS;
    vp_bins bins;
    const vp_counted counted = all_counts(args, row, own.ignored, bins);
    const int run = (counted.bin_count - 1) / (PARTS * THREADS) + 1,
              first = smaller((part * THREADS + thread) * run, counted.bin_count),
              end = smaller(first + run, counted.bin_count);
    vp_class all = {}, before = {};
    if (PARTS > 1 && stage != VP_SUM_PARTS) {
        add_up(shared, thread < PARTS ? parts[thread].sum : vp_class{});
        all = shared[THREADS - 1].below;
        before = part ? shared[part - 1].below : before;
        __syncthreads();
    }
    vp_split split = {all, -1, 0, 0};
    if (stage == VP_CHOOSE_PART) {
        split = thread < PARTS ? parts[thread].best : split;
    } else {
        add_up(shared, vp_class_of(&counted, first, end));
        all = PARTS > 1 ? all : shared[THREADS - 1].below;
        if (stage == VP_SUM_PARTS) {
            if (thread == 0)
                parts[part].sum = shared[THREADS - 1].below;
            return;
        }
        split = vp_best_split(&counted, first, end,
                              thread ? sum_of(before, shared[thread - 1].below) : before, &all);
    }
    choose(shared, split, all);
    if (thread == 0 && blocks > 1)
        parts[part].best = shared[0];
    else if (thread == 0)
        store(address_of(args.out, 0, args.out.y0 + row, 0),
              rounded_down<A>(sizeof(A) == 2 && !all.count ? (own.ignored ? 0 : INFINITY)
                                                           : vp_otsu_level(&bins, shared[0].bin)));
}

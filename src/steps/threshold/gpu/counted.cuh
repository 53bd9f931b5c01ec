/* The bins and the counts of the row that a block finds the level of. `a` has the counts, and `b` the ranges
 * of i32 and floats. A_TYPE. WHOLE_NUMBERS is as in vp_threshold_params. It follows otsu_split.h. */

using A = SampleType<A_TYPE>;

/* Of the counts of every 16-bit value. */
DEVICE vp_range occupied_range(const u64 *counts) {
    __shared__ i32 ends[2];
    constexpr int VALUES = 65536;
    if (threadIdx.x < 2)
        ends[threadIdx.x] = -VALUES;
    __syncthreads();
    i32 first = VALUES, last = -VALUES;
#pragma unroll 16
    for (int turn = 0; turn < VALUES / THREADS; turn++) {
        const int bin = turn * THREADS + (int)threadIdx.x;
        const bool is_occupied = counts[bin];
        first = is_occupied ? smaller(first, bin) : first;
        last = is_occupied ? bin : last;
    }
    atomicMax(&ends[0], -first);
    atomicMax(&ends[1], last);
    __syncthreads();
    return ends[1] < 0 ? vp_range{INFINITY, -INFINITY}
                       : vp_range{(f64)(least<A> - ends[0]), (f64)(least<A> + ends[1])};
}

/* Every thread of the block calls this. */
DEVICE vp_counted counted_in_row(const vp_kernel_args &args, int row, int real_bins, u64 ignored,
                                 vp_bins &bins) {
    const u64 *counts = row_of(args.a, row);
    const vp_range range = same<A, u8>      ? vp_range{0, 255}
                           : sizeof(A) == 2 ? occupied_range(counts)
                                            : vp_range_of(row_of(args.b, row));
    bins = vp_otsu_bins(range, WHOLE_NUMBERS, real_bins);
    if (sizeof(A) == 2 && range.low <= range.high)
        counts += (i32)range.low - least<A>;
    return {counts, ignored, vp_bin_count(&bins)};
}

/* A block finishes one row of a pass of selection.h: `a` has its counts, and `b` what the pass before has
 * left, unless this IS_FIRST. After the last digit it gives a level or a range. A_TYPE. */
#include "prelude.cuh"

#include "rounding.cuh"
#include "selection.h"

using A = SampleType<A_TYPE>;

DEVICE f64 sample_of(u64 key) {
    const u64 bits = vp_bits_of_key(key, 1ULL << (8 * sizeof(A) - 1), is_real<A>, (A)-1 < 0);
    return same<A, f64>   ? __longlong_as_double((i64)bits)
           : same<A, f32> ? __int_as_float((i32)bits)
                          : to_f64((A)(i32)bits);
}

KERNEL {
    __shared__ vp_selected after;
    const vp_selecting how = own_args<vp_selecting>(args);
    const int row = (int)blockIdx.x, rank = (int)threadIdx.x;
    if (rank < how.ranks)
        vp_select_digit(&how, row_of(args.a, row),
                        IS_FIRST ? nullptr : reinterpret_cast<const vp_selected *>(row_of(args.b, row)), rank,
                        &after);
    __syncthreads();
    u64 *out = row_of(args.out, row);
    if (how.bits_below && rank == 0)
        *reinterpret_cast<vp_selected *>(out) = after;
    if (how.bits_below || rank >= how.ranks || rank % 2)
        return;
    const f64 value = vp_percentile_between(sample_of(after.keys[rank]), sample_of(after.keys[rank + 1]),
                                            how.percents[rank / 2], after.count);
    if (how.ranks == 2)
        *reinterpret_cast<f64 *>(out) = after.count ? rounded_down<A>(value) : INFINITY;
    else
        out[rank / 2] = !after.count ? 0 : rank ? vp_order_key(value) : ~vp_order_key(value);
}

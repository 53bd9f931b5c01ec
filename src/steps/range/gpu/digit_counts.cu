/* One pass of selection.h. `b` has what the pass before has left, unless this IS_FIRST. */
#include "scan.cuh"

#include "selection.h"

struct Counter {
    const vp_kernel_args &args;
    vp_selecting how;
    vp_selected before;
    u32 *shared, copies;

    DEVICE void add(A sample, u32) const {
        if (!is_finite(sample) || (SKIPS && is_skipped(args, sample)))
            return;
        const u64 bits = same<A, f64>   ? __double_as_longlong((f64)sample)
                         : same<A, f32> ? (u32)__float_as_int((f32)sample)
                                        : (u32)(i32)sample & ALL_LANES >> (32 - 8 * sizeof(A)) % 32;
        const u64 digits =
            vp_key_of_bits(bits, 1ULL << (8 * sizeof(A) - 1), is_real<A>, (A)-1 < 0) >> how.bits_below;
        const int rank = IS_FIRST ? 0 : vp_rank_starting(&before, how.ranks, digits >> how.digit_bits);
        if (rank >= 0)
            atomicAdd(&shared[((rank << how.digit_bits) + (u32)digits % (1U << how.digit_bits)) * copies],
                      1U);
    }
};

KERNEL {
    constexpr u32 ROOM = VP_MOST_RANKS << VP_MOST_DIGIT_BITS;
    __shared__ u32 shared[ROOM];
    const vp_selecting how = own_args<vp_selecting>(args);
    const int channel = own_channel(args);
    const u32 bins = (IS_FIRST ? 1 : how.ranks) << how.digit_bits,
              copies = 0x80000000U >> __clz((int)(ROOM / bins | 1));
    for (u32 i = threadIdx.x; i < ROOM; i += THREADS)
        shared[i] = 0;
    __syncthreads();
    const Counter counter = {
        args, how, IS_FIRST ? vp_selected{} : *reinterpret_cast<const vp_selected *>(row_of(args.b, channel)),
        &shared[threadIdx.x % copies], copies};
    add_all(args, counter);
    sum_copies(shared, bins, copies,
               [&](u32 bin, u64 total) { atomicAdd(row_of(args.out, channel) + bin, total); });
}

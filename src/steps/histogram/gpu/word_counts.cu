/* A count for each value of u16 or i16. A block has them all in shared memory, in 16 bits each, and passes on
 * what overflows. Where the GPU has too little of that memory, SLICES blocks read the same samples, and each
 * counts its own slice of the values. */
#include "large_shared.cuh"
#include "scan.cuh"

/* A word counts two bins that lie WORDS apart, so that neighbouring values use different banks. */
constexpr u32 BINS = 65536 / SLICES, WORDS = BINS / 2, MOST_IN_FIELD = 0xFFFF;
constexpr u32 SIGNS = same<A, i16> ? 0x80008000 : 0;

/* A value that has come twice in a row is counted in a register, so that the threads do not queue on a
 * background. Values count from the type's least. */
struct Counter {
    const vp_kernel_args &args;
    u32 *pairs;
    u64 *counts; /* of the slice */
    u32 first_bin;
    u32 favourite = 0, run = 0;

    DEVICE void pass_on(u32 bin, u64 count) const {
        if (!(SKIPS && is_skipped(args, (A)((i32)(first_bin + bin) + least<A>))))
            atomicAdd(&counts[bin], count);
    }

    /* Gives the word as it was. To add nothing, a lane takes a word in its own bank, which spares a branch.
     */
    DEVICE u32 add_to_field(u32 value, u32 count) const {
        const u32 bin = SLICES > 1 ? value - first_bin : value;
        return atomicAdd(&pairs[count ? bin % WORDS : threadIdx.x], bin & WORDS ? count << 16 : count);
    }

    DEVICE u32 if_own(u32 value, u32 count) const {
        return SLICES == 1 || value - first_bin < BINS ? count : 0;
    }

    DEVICE void carry(u32 value, u32 count, u32 before) const {
        const u32 bin = value - first_bin;
        if ((bin & WORDS ? before >> 16 : before & MOST_IN_FIELD) + count <= MOST_IN_FIELD)
            return;
        pass_on(bin, MOST_IN_FIELD + 1ULL);
        /* The lower field has carried into the upper one, which may have overflowed in turn. */
        if (bin < WORDS)
            pass_on(bin + WORDS, before >> 16 == MOST_IN_FIELD ? (u64)MOST_IN_FIELD : ~0ULL);
    }

    DEVICE void favour(u32 value) {
        carry(favourite, if_own(favourite, run), add_to_field(favourite, if_own(favourite, run)));
        favourite = value;
        run = 0;
    }

    DEVICE void add(A sample, u32 /* channel */) {
        const u32 value = (i32)sample - least<A>;
        if (value != favourite || run >= MOST_IN_FIELD / 2)
            favour(value);
        run++;
    }

    DEVICE void add_vector(uint4 vector) {
        const u32 words[4] = {vector.x ^ SIGNS, vector.y ^ SIGNS, vector.z ^ SIGNS, vector.w ^ SIGNS};
        const auto value_at = [&](int i) { return i % 2 ? words[i / 2] >> 16 : words[i / 2] & 0xFFFF; };
        if ((words[0] == words[1] && value_at(0) != favourite) || run >= MOST_IN_FIELD / 2)
            favour(value_at(0));
        const auto count_at = [&](int i) { return if_own(value_at(i), value_at(i) != favourite); };
        u32 before[8], fullest = 0;
        UNROLLED
        for (int i = 0; i < 8; i++) {
            before[i] = add_to_field(value_at(i), count_at(i));
            run += value_at(i) == favourite;
        }
        UNROLLED
        for (const u32 word : before)
            fullest = __vmaxu2(fullest, word);
        if (fullest >> 16 < MOST_IN_FIELD && (fullest & MOST_IN_FIELD) < MOST_IN_FIELD)
            return;
        UNROLLED
        for (int i = 0; i < 8; i++)
            carry(value_at(i), count_at(i), before[i]);
    }
};

KERNEL {
    u32 *const pairs = large_shared<u32[WORDS]>();
    for (u32 i = threadIdx.x; i < WORDS / 4; i += THREADS)
        reinterpret_cast<uint4 *>(pairs)[i] = {};
    __syncthreads();
    const u32 first_bin = blockIdx.x / args.channels % SLICES * BINS;
    Counter counter = {args, pairs, row_of(args.out, own_channel(args)) + first_bin, first_bin};
    add_all<3>(args, counter, SLICES);
    counter.favour(0);
    __syncthreads();
#pragma unroll 4
    for (u32 bin = threadIdx.x; bin < WORDS; bin += THREADS) {
        const u32 both = pairs[bin];
        if (both & MOST_IN_FIELD)
            counter.pass_on(bin, both & MOST_IN_FIELD);
        if (both >> 16)
            counter.pass_on(bin + WORDS, both >> 16);
    }
}

/* Medians in three dimensions by bit planes. A block has `run` outputs of one row and channel. Each thread
 * takes the slice of WINDOW_HEIGHT x WINDOW_DEPTH samples at its x, and turns it into words that hold one bit
 * of 32 samples, for HELD_BITS bits at a time. A window is WINDOW_WIDTH slices side by side. Its result is
 * found from the top bit down, by counting the candidates that have each. A_TYPE. */
#include "prelude.cuh"

using A = SampleType<A_TYPE>;

#include "volume.cuh"

constexpr int SLICE = WINDOW_HEIGHT * WINDOW_DEPTH, WORDS = (SLICE + 31) / 32;
/* More candidates than fit in registers are looped over. */
constexpr int SLICES_AT_ONCE = WINDOW_WIDTH * WORDS <= 64 ? WINDOW_WIDTH : 1,
              WORDS_AT_ONCE = WORDS <= 4 ? WORDS : 1;

/* In each half of the words, bit j of word i becomes bit i of word j. */
DEVICE void transpose_halves(u32 *words) {
    UNROLLED
    for (int distance = 8; distance; distance /= 2) {
        const u32 low = 0x00010001 * (0xFFFF / ((1U << distance) + 1));
        UNROLLED
        for (int i = 0; i < 16; i++) {
            if (i & distance)
                continue;
            const u32 first = words[i], second = words[i + distance];
            words[i] = (first & low) | (second << distance & ~low);
            words[i + distance] = (first >> distance & low) | (second & ~low);
        }
    }
}

constexpr int RADIUS = WINDOW_WIDTH / 2, FAR = 1 << 30;

/* From the middle of a ball, squared. */
DEVICE int distance_in_slice(int sample) {
    const int dy = sample % WINDOW_HEIGHT - RADIUS, dz = sample / WINDOW_HEIGHT - RADIUS;
    return ROUND ? dy * dy + dz * dz : 0;
}

DEVICE bool is_in_window(int slice, int distance) {
    return ROUND ? distance + (slice - RADIUS) * (slice - RADIUS) <= RADIUS * RADIUS : distance < FAR;
}

struct Slices {
    u32 bits[HELD_BITS][WORDS][THREADS], counted[WORDS][THREADS];
    int nearest_nan[THREADS]; /* as distance_in_slice gives it; FAR without one */
    u32 ball[ROUND ? WINDOW_WIDTH : 1][WORDS];
    /* From the thread's column; NO_PLANE beyond the array. There is room for whole words, because the
     * compiler loads two entries at once, before it tests the second's index. */
    i64 rows[32 * WORDS];
};

/* `column` is 0 beyond the array. */
DEVICE void cut_slice(const vp_kernel_args &args, Slices &slices, u64 column, int shift) {
    const Sample beyond = args.border == CONSTANT ? classify((A)args.border_value) : Sample{};
    int nearest_nan = FAR;
#pragma unroll WORDS_AT_ONCE
    for (int word = 0; word < WORDS; word++) {
        u32 keys[16] = {}, counted = 0;
        UNROLLED
        for (int i = 0; i < 32; i++) {
            if (32 * word + i >= SLICE)
                continue;
            const i64 row = slices.rows[32 * word + i];
            const Sample sample = column && row != NO_PLANE ? classify(load<A>(column + row)) : beyond;
            keys[i % 16] |= ((u32)(sample.key >> shift) & 0xFFFF) << i / 16 * 16;
            counted |= (u32)sample.counts << i;
            nearest_nan =
                sample.is_nan ? smaller(nearest_nan, distance_in_slice(32 * word + i)) : nearest_nan;
        }
        transpose_halves(keys);
        UNROLLED
        for (int bit = 0; bit < HELD_BITS; bit++)
            slices.bits[bit][word][threadIdx.x] = keys[bit];
        slices.counted[word][threadIdx.x] = counted;
    }
    slices.nearest_nan[threadIdx.x] = nearest_nan;
}

#define FOR_EACH_WORD(slice, word) \
    _Pragma("unroll SLICES_AT_ONCE") for (int slice = 0; (slice) < WINDOW_WIDTH; (slice)++) UNROLLED \
    for (int word = 0; (word) < WORDS; (word)++)

KERNEL {
    __shared__ Slices slices;
    const vp_plane &a = args.a, &out = args.out;
    const int channel = (int)(blockIdx.x % args.channels), first = smaller((int)threadIdx.x, args.run - 1);
    const u32 across = ((u32)(out.x1 - out.x0) + args.run - 1) / args.run, place = blockIdx.x / args.channels;
    const i64 x = out.x0 + (i64)(place % across) * args.run + threadIdx.x, y = out.y0 + place / across;
    for (int i = (int)threadIdx.x; i < SLICE; i += THREADS) {
        const i64 row = border_index(args.row_border, y + args.window_y + i % WINDOW_HEIGHT, args.height);
        const i64 planes = planes_to(args, own_z(args) + args.volume.window_z + i / WINDOW_HEIGHT);
        slices.rows[i] =
            row < 0 || planes == NO_PLANE ? NO_PLANE : (row - a.y0) * a.row_stride + planes * a.z_stride;
    }
    for (int i = (int)threadIdx.x; ROUND && i < WINDOW_WIDTH * WORDS; i += THREADS) {
        u32 mask = 0;
        for (int bit = 0; bit < 32; bit++)
            mask |= (u32)is_in_window(i / WORDS, distance_in_slice(i % WORDS * 32 + bit)) << bit;
        slices.ball[i / WORDS][i % WORDS] = mask;
    }
    const auto counted = [&](int slice, int word) {
        return slices.counted[word][first + slice] & (ROUND ? slices.ball[slice][word] : ~0U);
    };
    const i64 source =
        border_index(args.border, smaller(x, out.x1 + WINDOW_WIDTH - 2) + args.window_x, args.width);
    const u64 column = source < 0 ? 0 : address_of(a, source, a.y0, channel);
    int held = -1; /* the lowest bit of the slices */
    auto hold = [&](int shift) {
        if (shift == held)
            return;
        __syncthreads();
        cut_slice(args, slices, column, held = shift);
        __syncthreads();
    };
    hold(KEY_BITS - HELD_BITS);
    int count = 0;
    bool has_nan = false;
    FOR_EACH_WORD(slice, word) {
        count += __popc(counted(slice, word));
        has_nan |= is_real<A> && is_in_window(slice, slices.nearest_nan[first + slice]);
    }
    const A result = pick_result(args, count, has_nan, [&](int rank) {
        u32 candidates[WINDOW_WIDTH][WORDS];
        FOR_EACH_WORD(slice, word)
        candidates[slice][word] = counted(slice, word);
        K found = 0;
        /* Counting from the greatest, only the candidates that have a bit matter. */
        int above = count - 1 - rank;
#pragma unroll 1
        for (int bit = KEY_BITS - 1; bit >= 0; bit--) {
            if (KEY_BITS > HELD_BITS)
                hold(bit / HELD_BITS * HELD_BITS);
            const auto &plane = slices.bits[bit % HELD_BITS];
            int ones = 0;
            FOR_EACH_WORD(slice, word)
            ones += __popc(candidates[slice][word] & plane[word][first + slice]);
            const bool is_set = above < ones;
            above -= is_set ? 0 : ones;
            found = 2 * found + is_set;
            FOR_EACH_WORD(slice, word)
            candidates[slice][word] &= plane[word][first + slice] ^ (is_set ? 0 : ~0U);
        }
        return found;
    });
    if ((int)threadIdx.x < args.run && x < out.x1)
        store<A>(address_of(out, x, y, channel), is_blank(args, x, y) ? 0 : result);
}

/* Middle windows. The region is turned into bit planes. A thread keeps a window as a mask of candidates, and
 * settles its result a bit at a time, by counting the candidates that have a 0 there.
 *
 * In a plane, BAND_ROWS rows are woven into one band, column by column, so that narrow windows fill their
 * words. A window has ROW_WORDS words in each of BANDS bands. PAIRS: a thread has two windows, one below the
 * other, which share their loads. ONLY_NAN: leave a tile or a warp alone unless one of its outputs is NaN
 * now. */
#include "order.cuh"

constexpr int WORDS = BANDS * ROW_WORDS, SEARCHES = 1 + PAIRS;
constexpr int TILE_WORDS = (TILE_WIDTH - 1) * BAND_ROWS / 32 + ROW_WORDS + 1;
constexpr int TILE_BANDS = (TILE_HEIGHT - 1 - PAIRS) / BAND_ROWS + BANDS;
/* The planes of one word lie together; an odd number of them keeps neighbouring words in different banks. */
constexpr int COUNTS_PLANE = KEY_BITS, NAN_PLANE = KEY_BITS + 1, PLANES = KEY_BITS + 3;

struct TileBits {
    K ones, zeros; /* the bits in which some key has a 1, or a 0 */
    bool has_gaps; /* some sample does not count */
};

DEVICE TileBits make_planes(const Region &region, u32 *planes) {
    K ones = 0, zeros = 0;
    bool has_gaps = false;
#pragma unroll 2
    for (int word = warp(); word < TILE_BANDS * TILE_WORDS; word += WARPS) {
        const int dx = (word % TILE_WORDS * 32 + lane()) / BAND_ROWS,
                  dy = word / TILE_WORDS * BAND_ROWS + lane() % BAND_ROWS;
        const Sample sample = region.at(dx, dy);
        ones |= sample.counts ? sample.key : 0;
        zeros |= sample.counts ? ~sample.key : 0;
        has_gaps |= !sample.counts && dx < region.width && dy < region.height;
        u32 *to = planes + word * PLANES + lane();
        if constexpr (KEY_BITS < 32) {
            const u32 plane = transpose_bits((u32)sample.key | (u32)sample.counts << COUNTS_PLANE);
            if (lane() <= COUNTS_PLANE)
                *to = plane;
        } else {
            for (int part = 0; part < KEY_BITS; part += 32)
                to[part] = transpose_bits((u32)(sample.key >> part));
            const u32 counts = __ballot_sync(ALL_LANES, sample.counts),
                      nans = __ballot_sync(ALL_LANES, sample.is_nan);
            if (lane() < 2)
                to[COUNTS_PLANE] = lane() ? nans : counts;
        }
    }
    const auto either = [](K a, K b) { return a | b; };
    return {across_block(ones, either), across_block(zeros, either), __syncthreads_or(has_gaps) != 0};
}

/* A thread's place in the planes. */
struct Window {
    const u32 *first;
    int shift;

    DEVICE u32 word(int plane, int index) const {
        const u32 *at = first + plane + (index / ROW_WORDS * TILE_WORDS + index % ROW_WORDS) * PLANES;
        return __funnelshift_r(at[0], at[PLANES], shift);
    }
};

struct Search {
    u32 candidates[WORDS];
    int count, rank; /* of the candidates, and the wanted one among them */
    K key;
};

constexpr u32 EACH_COLUMN = ~0U / (~0U >> (32 - BAND_ROWS));

/* A disc's candidates, for each row of its first band that it can start in. */
__shared__ u32 discs[ROUND ? (BAND_ROWS + 1) * WORDS : 1];

DEVICE void make_discs(const vp_kernel_args &args) {
    for (int i = (int)threadIdx.x; i < (BAND_ROWS + 1) * WORDS; i += THREADS) {
        const int word = i % WORDS, before = word % ROW_WORDS * 32;
        u32 mask = 0;
        for (int row = 0; row < BAND_ROWS; row++) {
            const Chord chord = chord_of(args, word / ROW_WORDS * BAND_ROWS + row - i / WORDS);
            mask |= EACH_COLUMN << row &
                    bits_between(chord.first * BAND_ROWS - before, chord.end * BAND_ROWS - before);
        }
        discs[i] = mask;
    }
}

/* `top` is the window's first row in its first band. */
DEVICE void cover_window(const vp_kernel_args &args, int top, Search &search) {
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        const int first = top - i / ROW_WORDS * BAND_ROWS;
        search.candidates[i] =
            ROUND ? discs[top * WORDS + i]
                  : bits_between(first, smaller(first + args.window_height, BAND_ROWS)) * EACH_COLUMN &
                        bits_between(0, args.window_width * BAND_ROWS - i % ROW_WORDS * 32);
    }
    search.count = full_count(args);
}

/* Returns whether there was a NaN. */
DEVICE bool leave_out_gaps(const Window &window, Search &search) {
    u32 nans = 0;
    search.count = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        nans |= is_real<A> ? search.candidates[i] & window.word(NAN_PLANE, i) : 0;
        search.candidates[i] &= window.word(COUNTS_PLANE, i);
        search.count += __popc(search.candidates[i]);
    }
    return nans;
}

DEVICE void settle_bit(const u32 (&plane)[WORDS], int bit, Search &search) {
    /* Counting bits is slow, so three words are first added into two. */
    int zeros = 0, pairs = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        const u32 a = search.candidates[i] & ~plane[i];
        if (i >= WORDS / 3 * 3) {
            zeros += __popc(a);
        } else if (i % 3 == 2) {
            const u32 b = search.candidates[i - 1] & ~plane[i - 1],
                      c = search.candidates[i - 2] & ~plane[i - 2];
            zeros += __popc(a ^ b ^ c);
            pairs += __popc((a & b) | (c & (a | b)));
        }
    }
    zeros += 2 * pairs;
    const bool is_set = search.rank >= zeros;
    const u32 flip = is_set ? 0 : ~0U;
    search.rank -= is_set ? zeros : 0;
    search.count = is_set ? search.count - zeros : zeros;
    search.key |= (K)is_set << bit;
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        search.candidates[i] &= plane[i] ^ flip;
}

/* (dx, dy) is the corner of the window's first band. */
DEVICE K key_of_last_candidate(const Region &region, int dx, int dy, const Search &search) {
    u32 word = 1;
    int index = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        index = search.candidates[i] ? i : index;
        word = search.candidates[i] ? search.candidates[i] : word;
    }
    const int bit = index % ROW_WORDS * 32 + __ffs((i32)word) - 1;
    return region.at(dx + bit / BAND_ROWS, dy + index / ROW_WORDS * BAND_ROWS + bit % BAND_ROWS).key;
}

struct Found {
    A value;
    bool is_nan, takes_mean;
};

/* Finds the wanted sample of each window; with `lower`, the one before it where two are averaged. */
DEVICE void search_at(const Region &region, const Tile &tile, const u32 *planes, TileBits bits, int dx,
                      int dy, bool lower, Found (&found)[SEARCHES]) {
    const vp_kernel_args &args = region.args;
    const Window window = {planes + (dy / BAND_ROWS * TILE_WORDS + dx * BAND_ROWS / 32) * PLANES,
                           dx * BAND_ROWS % 32};
    Search searches[SEARCHES];
#pragma unroll
    for (int i = 0; i < SEARCHES; i++) {
        Search &search = searches[i];
        cover_window(args, dy % BAND_ROWS + i, search);
        const bool has_nan = bits.has_gaps && leave_out_gaps(window, search);
        found[i].is_nan = gives_nan(args, search.count, has_nan);
        found[i].takes_mean = averages(search.count) && !found[i].is_nan;
        search.rank = wanted_rank(args, search.count) - (lower && found[i].takes_mean);
        search.key = bits.ones & ~bits.zeros;
    }
    K open = bits.ones & bits.zeros;
    while (open) {
        const int bit = top_bit(open);
        open ^= (K)1 << bit;
        u32 plane[WORDS];
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            plane[i] = window.word(bit, i);
#pragma unroll
        for (int i = 0; i < SEARCHES; i++)
            settle_bit(plane, bit, searches[i]);
        /* Long keys are usually down to one candidate well before their last bit. */
        if (KEY_BITS >= 32 && __all_sync(ALL_LANES, (searches[0].count | searches[SEARCHES - 1].count) <= 1 ||
                                                        dx >= tile.width))
            break;
    }
#pragma unroll
    for (int i = 0; i < SEARCHES; i++) {
        const A value = sample_of(KEY_BITS >= 32 && open
                                      ? key_of_last_candidate(region, dx, dy - dy % BAND_ROWS, searches[i])
                                      : searches[i].key);
        found[i].value = lower && found[i].takes_mean ? middle_mean(value, found[i].value) : value;
    }
}

/* A warp searches a second time only if it has an even count. */
DEVICE void filter_at(const Region &region, const Tile &tile, const u32 *planes, TileBits bits, int dx,
                      int dy) {
    Found found[SEARCHES] = {};
#pragma unroll 1
    for (int round = 0; round <= AVERAGES; round++) {
        search_at(region, tile, planes, bits, dx, dy, round, found);
        if (AVERAGES && !__any_sync(ALL_LANES, found[0].takes_mean || found[PAIRS].takes_mean))
            break;
    }
#pragma unroll
    for (int i = 0; i < SEARCHES; i++)
        if (dx < tile.width && dy + i < tile.height)
            put_result(region.args, tile, dx, dy + i,
                       found[i].is_nan ? stored<A>(quiet_nan<f32>()) : found[i].value);
}

DEVICE bool is_nan_output(const vp_kernel_args &args, const Tile &tile, int dx, int dy) {
    return dx < tile.width && dy < tile.height && classify(*output_at(args, tile, dx, dy)).is_nan;
}

DEVICE bool has_nan_output(const vp_kernel_args &args, const Tile &tile) {
    bool found = false;
#pragma unroll
    for (int i = 0; i < TILE_WIDTH * TILE_HEIGHT; i += THREADS)
        found |= is_nan_output(args, tile, (i + (int)threadIdx.x) % TILE_WIDTH,
                               (i + (int)threadIdx.x) / TILE_WIDTH);
    return __syncthreads_or(found);
}

KERNEL {
    __shared__ u32 planes[TILE_BANDS * TILE_WORDS * PLANES];
    const Tile tile = this_tile(args);
    if (ONLY_NAN && !has_nan_output(args, tile))
        return;
    const Region region = region_of(args, tile);
    if (ROUND)
        make_discs(args);
    const TileBits bits = make_planes(region, planes);
#pragma unroll 1
    for (int i = (int)threadIdx.x; i < TILE_WIDTH * TILE_HEIGHT / (1 + PAIRS); i += THREADS) {
        const int dx = i % TILE_WIDTH, dy = i / TILE_WIDTH * (1 + PAIRS);
        if (ONLY_NAN && !__any_sync(ALL_LANES, is_nan_output(args, tile, dx, dy) ||
                                                   is_nan_output(args, tile, dx, dy + PAIRS)))
            continue;
        if (dx - lane() < tile.width && dy < tile.height)
            filter_at(region, tile, planes, bits, dx, dy);
    }
}

/* Long windows along a row, by a wavelet matrix that is used while it is built. For each bit of the keys,
 * from the top, the samples are split stably into those with a 0 and those with a 1. A window is a range of
 * them, and stays one as it follows the half that holds its result.
 *
 * The block holds THREADS * ITEMS samples. HAS_CORE: the windows are longer than that allows. Of the core
 * that they all share, only a tile's length of ranks can be a result, so those stand in for it. */
#include "survey.cuh"

constexpr int LENGTH = THREADS * ITEMS, BLOCK_OUTPUTS = TILE_WIDTH / THREADS, SEARCHES = AVERAGES ? 2 : 1;

struct Shared {
    union {
        K keys[LENGTH];
        int bins[BINS + 1];
    };
    uint2 words[LENGTH / 32 + 1]; /* a bit of 32 samples, and how many ones come before them */
    int warp_ones[WARPS];
    int gathered;
};

/* A warp has a run of samples. */
DEVICE int own_position(int item) {
    return (warp() * ITEMS + item) * 32 + lane();
}

DEVICE int ones_before(const Shared &shared, int position) {
    const uint2 word = shared.words[position / 32];
    return (int)word.y + __popc(word.x & ~(~0U << position % 32));
}

/* Fills shared.words with is_set(item), and calls placed(item, is it set, the ones before it, all ones). The
 * results can be read on return. Returns the number of ones. */
template <class IsSet, class Placed> DEVICE int index_bits(Shared &shared, IsSet is_set, Placed placed) {
    u32 bits[ITEMS];
    int ones = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        ones += __popc(bits[i] = __ballot_sync(ALL_LANES, is_set(i)));
    if (lane() == 0)
        shared.warp_ones[warp()] = ones;
    __syncthreads();
    const int sums = running_sum(lane() < WARPS ? shared.warp_ones[lane()] : 0),
              total = __shfl_sync(ALL_LANES, sums, 31);
    int before = __shfl_sync(ALL_LANES, sums, warp()) - ones;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        if (lane() == 0)
            shared.words[own_position(i) / 32] = {bits[i], (u32)before};
        placed(i, is_set(i), before + __popc(bits[i] & ~(~0U << lane())), total);
        before += __popc(bits[i]);
    }
    if (threadIdx.x == 0)
        shared.words[LENGTH / 32] = {0, (u32)total};
    __syncthreads();
    return total;
}

struct Found {
    K key;
    int below, ties;
};

DEVICE Found find_rank(const Region &region, const Survey &all, int rank, Shared &shared) {
    Found found = {all.least, 0, 0};
    for (K high = all.most;;) {
        const Histogram histogram = make_histogram(region, found.key, high, shared.bins);
        const int bin = histogram.locate(rank - found.below);
        found = {histogram.first_key(bin), found.below + shared.bins[bin],
                 shared.bins[bin + 1] - shared.bins[bin]};
        if (!histogram.shift)
            return found;
        high = histogram.last_key(bin);
    }
}

struct Core {
    int first_rank = 0, count = 0; /* of its stand-ins; of its samples that count */
    bool has_nan = false;
};

/* Puts tile.width + 1 stand-ins after the first tile.width - 1 keys. Ranks that the core lacks get extreme
 * keys. */
DEVICE Core shrink_core(const Region &region, const Tile &tile, Shared &shared) {
    const vp_kernel_args &args = region.args;
    const Region core = {
        args, region.x + tile.width - 1, region.y, args.window_width - tile.width + 1, 1, tile.channel};
    const Survey all = survey(core);
    const int last = wanted_rank(args, all.count + tile.width - 1), first = last - tile.width;
    Found low = {}, high = {};
    if (all.count) {
        low = find_rank(core, all, clamp(first, 0, all.count - 1), shared);
        high = find_rank(core, all, clamp(last, 0, all.count - 1), shared);
    }
    K *const stand_ins = shared.keys + tile.width - 1;
    __syncthreads();
    for (int rank = first + (int)threadIdx.x; rank <= last; rank += THREADS)
        stand_ins[rank - first] = rank < 0            ? 0
                                  : rank >= all.count ? LAST_KEY
                                  : rank < high.below ? low.key
                                                      : high.key;
    if (threadIdx.x == 0)
        shared.gathered = low.below + low.ties - first;
    __syncthreads();
    core.for_each([&](Sample sample, int, int) {
        if (sample.counts && sample.key > low.key && sample.key < high.key)
            stand_ins[atomicAdd(&shared.gathered, 1)] = sample.key;
    });
    __syncthreads();
    return {first, all.count, all.has_nan};
}

struct Search {
    int start, end, rank;
};

KERNEL {
    __shared__ Shared shared;
    const Tile tile = this_tile(args);
    const Region region = region_of(args, tile);
    const Core core = HAS_CORE ? shrink_core(region, tile, shared) : Core{};
    const int window = HAS_CORE ? 2 * tile.width : args.window_width;

    /* Samples that do not count go last. */
    K keys[ITEMS], ones = 0, zeros = 0;
    u32 counted = 0, nans = 0;
    bool has_gaps = HAS_CORE;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int position = own_position(i);
        const bool is_stand_in = HAS_CORE && position >= tile.width - 1 && position < window;
        const Sample sample =
            is_stand_in ? Sample{}
                        : region.at(position + (position < window ? 0 : args.window_width - window), 0);
        keys[i] = is_stand_in ? shared.keys[position] : sample.counts ? sample.key : LAST_KEY;
        counted |= (u32)sample.counts << i;
        nans |= (u32)sample.is_nan << i;
        if (position < window + tile.width - 1) {
            ones |= keys[i];
            zeros |= ~keys[i];
            has_gaps |= !sample.counts;
        }
    }
    const auto either = [](K a, K b) { return a | b; };
    K open = across_block(ones, either) & across_block(zeros, either);
    has_gaps = __syncthreads_or(has_gaps);

    const auto own_output = [&](int i) { return smaller(i * THREADS + (int)threadIdx.x, tile.width - 1); };
    const auto ones_in_window = [&](int i) {
        return ones_before(shared, own_output(i) + window) - ones_before(shared, own_output(i));
    };
    const auto nothing = [](int, bool, int, int) {};
    u32 with_nan = 0, means = 0;
    if (is_real<A> && has_gaps) {
        index_bits(
            shared, [&](int i) { return nans >> i & 1; }, nothing);
        for (int i = 0; i < BLOCK_OUTPUTS; i++)
            with_nan |= (u32)(core.has_nan || ones_in_window(i)) << i;
    }
    if (has_gaps)
        index_bits(
            shared, [&](int i) { return counted >> i & 1; }, nothing);
    Search searches[BLOCK_OUTPUTS][SEARCHES];
#pragma unroll
    for (int i = 0; i < BLOCK_OUTPUTS; i++) {
        const int count = has_gaps ? core.count + ones_in_window(i) : window;
        const bool is_nan = gives_nan(args, count, with_nan >> i & 1);
        with_nan = (with_nan & ~(1U << i)) | (u32)is_nan << i;
        means |= (u32)averages(count) << i;
        for (int k = 0; k < SEARCHES; k++)
            searches[i][k] = {own_output(i), own_output(i) + window,
                              is_nan ? 0
                                     : wanted_rank(args, count) - core.first_rank - (k && averages(count))};
    }

    /* At least one round, which leaves the keys in shared memory. */
    for (open = open ? open : 1; open;) {
        const K bit = (K)1 << top_bit(open);
        open ^= bit;
        const int all_zeros =
            LENGTH - index_bits(
                         shared, [&](int i) { return (keys[i] & bit) != 0; },
                         [&](int i, bool is_set, int before, int total) {
                             shared.keys[is_set ? LENGTH - total + before : own_position(i) - before] =
                                 keys[i];
                         });
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            keys[i] = shared.keys[own_position(i)];
#pragma unroll
        for (int i = 0; i < BLOCK_OUTPUTS * SEARCHES; i++) {
            Search &search = searches[i / SEARCHES][i % SEARCHES];
            const int first = ones_before(shared, search.start), last = ones_before(shared, search.end);
            const Search low = {search.start - first, search.end - last, search.rank};
            const int zeros_within = low.end - low.start;
            search = search.rank < zeros_within
                         ? low
                         : Search{all_zeros + first, all_zeros + last, search.rank - zeros_within};
        }
    }
#pragma unroll
    for (int i = 0; i < BLOCK_OUTPUTS; i++) {
        A value = sample_of(shared.keys[searches[i][0].start]);
        if (AVERAGES && means >> i & 1)
            value = middle_mean(sample_of(shared.keys[searches[i][SEARCHES - 1].start]), value);
        if (i * THREADS + (int)threadIdx.x < tile.width)
            put_result(args, tile, own_output(i), 0, with_nan >> i & 1 ? stored<A>(quiet_nan<f32>()) : value);
    }
}

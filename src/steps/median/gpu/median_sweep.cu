/* Large windows. A threshold sweeps up through the region's keys, and each output knows how many more samples
 * of its window must pass before its result. The sweep leaps over keys that are nobody's result, by counting.
 * It takes the others in sorted chunks, so neither the memory nor the work for a chunk depends on the window.
 */
#include "large_shared.cuh"
#include "sweep_discs.cuh"
#include "sweep_rectangles.cuh"

/* Both tell where a thread's outputs lie, add the wanted samples of each window to counts of 0, and pass a
 * chunk. Their members are the shared memory for that. */
using Windows = Choose<ROUND, Discs, Rectangles>;

struct Shared {
    union {
        Entry chunk[CHUNK];
        Counts counts;
    };
    union {
        Windows windows;
        int chunk_bins[BINS + 1];
    };
    int bins[BINS + 1];
};

/* Sets shared.counts to each window's number of keys from `low` to `high`, or with `of_nans` of NaNs. */
static __device__ __noinline__ void count_in_windows(const Region &given, K low, K high, bool of_nans,
                                                     Shared &shared) {
    const Region region = given;
    const auto is_wanted = [&](Sample sample) {
        return of_nans ? is_real<A> && sample.is_nan : sample.counts && sample.key - low <= high - low;
    };
    __syncthreads();
#pragma unroll 1
    for (int i = (int)threadIdx.x; i < TILE_WIDTH * TILE_HEIGHT; i += THREADS)
        shared.counts[i / TILE_WIDTH][i % TILE_WIDTH] = 0;
    __syncthreads();
    shared.windows.count(region, is_wanted, shared.counts);
    __syncthreads();
}

/* Takes the `count` keys from `low` to `high`, in order. The histogram tells each one's place, as far as its
 * bins can; that uses up those bins. */
static __device__ __noinline__ void gather_chunk(const Region &given, Histogram histogram, K low, K high,
                                                 int count, Shared &shared) {
    const Region region = given;
    const int first = shared.bins[histogram.bin_of(low)];
    __syncthreads();
    region.for_each([&](Sample sample, int dx, int dy) {
        if (sample.counts && sample.key - low <= high - low)
            shared.chunk[atomicAdd(&shared.bins[histogram.bin_of(sample.key)], 1) - first] = {
                sample.key, (u32)(dx | dy << 16)};
    });
    if (KEY_BITS > BIN_BITS && histogram.shift)
        sort_chunk(shared.chunk, count, low, high, shared.chunk_bins);
}

/* Fails, and changes nothing, if there are several keys and one of them is a result. */
DEVICE bool leap(const Region &region, const Tile &tile, K low, K high, Shared &shared, Outputs &outputs) {
    count_in_windows(region, low, high, false, shared);
    int counts[OWN];
    bool too_far = false;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        counts[i] = shared.counts[Windows::own_y(i)][Windows::own_x(i)];
        too_far |= 2 * counts[i] > outputs.states[i];
    }
    if (low < high && __syncthreads_or(too_far))
        return false;
    outputs.pass(counts, [&](int index, int state, bool is_mean) {
        take_result(region.args, tile, Windows::own_x(index), Windows::own_y(index), low, state == -1,
                    is_mean && state % 2 == 0);
    });
    return true;
}

static __device__ __noinline__ int first_state(const vp_kernel_args &args, const Tile &tile, int index,
                                               int count, bool has_nan) {
    if (Windows::own_x(index) >= tile.width || Windows::own_y(index) >= tile.height)
        return DONE;
    if (!gives_nan(args, count, has_nan))
        return 2 * wanted_rank(args, count) - averages(count);
    put_result(args, tile, Windows::own_x(index), Windows::own_y(index), stored<A>(quiet_nan<f32>()));
    return DONE;
}

DEVICE Outputs start_outputs(const Region &region, const Tile &tile, const Survey &all, Shared &shared) {
    const vp_kernel_args &args = region.args;
    Outputs outputs = {};
    u32 with_nan = 0;
    if (all.has_nan && !omits_nan(args)) {
        count_in_windows(region, 0, 0, true, shared);
#pragma unroll 1
        for (int i = 0; i < OWN; i++)
            with_nan |= (u32)(shared.counts[Windows::own_y(i)][Windows::own_x(i)] > 0) << i;
    }
    const bool has_gaps = all.count < region.width * region.height;
    if (has_gaps)
        count_in_windows(region, 0, LAST_KEY, false, shared);
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        const int count = has_gaps ? shared.counts[Windows::own_y(i)][Windows::own_x(i)] : full_count(args);
        outputs.states[i] = first_state(args, tile, i, count, with_nan >> i & 1);
        outputs.means |= (u32)averages(count) << i;
    }
    return outputs;
}

/* The keys from the sweep's threshold up to `high`. */
struct Stretch {
    K high;
    int count;
    bool is_one_key;
};

/* Up to `wanted` keys from `low` on, and mostly at least half as many; but more if they are all the same. It
 * may move `low` past keys that do not occur, and replaces the histogram if that is used up or too coarse. */
DEVICE Stretch next_stretch(const Region &region, K most, int wanted, K &low, Histogram &histogram) {
    while (true) {
        K high;
        if (low > histogram.high) {
            /* Keys that follow a dense part are likely to be dense too. */
            high = low + smaller((most - low) / 8, histogram.high - histogram.low + 1) * 8;
            high = (most - high) / 8 ? high : most;
        } else {
            const int *before = histogram.before, first = histogram.bin_of(low), passed = before[first];
            if (before[BINS] == passed) {
                low = histogram.high + 1;
                continue;
            }
            if (before[BINS] - passed <= wanted)
                return {histogram.high, before[BINS] - passed, false};
            const int bin = histogram.locate(passed + wanted), count = before[bin] - passed;
            if (count && (!histogram.shift || 2 * count >= wanted || bin - first >= BINS / 4))
                return {histogram.first_key(bin) - 1, count, false};
            if (!count)
                low = histogram.first_key(bin);
            if (!histogram.shift)
                return {low, before[bin + 1] - passed, true};
            high = histogram.last_key(bin);
        }
        histogram = make_histogram(region, low, high, histogram.before);
    }
}

KERNEL {
    Shared &shared = large_shared<Shared>();
    const Tile tile = this_tile(args);
    const Region region = region_of(args, tile);
    const Survey all = survey(region);
    Outputs outputs = start_outputs(region, tile, all, shared);
    if (!all.count)
        return;
    Histogram histogram = make_histogram(region, all.least, all.most, shared.bins);
    /* If keys were spread evenly, this many would pass for each one in a window. A failed leap lowers it. */
    f32 spread = (f32)(region.width * region.height) / (f32)full_count(args);
    for (K low = all.least;;) {
        const int to_pass = across_block(outputs.least_to_pass(), [](int a, int b) { return smaller(a, b); });
        if (!is_waiting(to_pass))
            return;
        const int distance = larger((int)((f32)to_pass * spread) - CHUNK / 2, to_pass);
        const bool leaps = distance > CHUNK / 2;
        const Stretch stretch = next_stretch(region, all.most, leaps ? distance : CHUNK, low, histogram);
        if (!leaps && !stretch.is_one_key) {
            gather_chunk(region, histogram, low, stretch.high, stretch.count, shared);
            shared.windows.pass_chunk(args, tile, shared.chunk, stretch.count, outputs);
        } else if (!leap(region, tile, low, stretch.high, shared, outputs)) {
            spread /= 2;
            continue;
        }
        low = stretch.high + 1;
    }
}

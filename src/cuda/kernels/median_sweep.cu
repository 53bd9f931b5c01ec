/* Large windows. A threshold sweeps up through the region's keys, and each output knows how many more samples
 * of its window must pass before its result. The sweep leaps over keys that are nobody's result, by counting.
 * It takes the others in sorted chunks: of 32 such samples, a window holds those that lie in both its columns
 * and its rows, which is the AND of two masks. So neither the memory nor the work for a chunk depends on the
 * window. */
#include "select.cuh"

constexpr int CHUNK = 2048, BATCH_WORDS = 16, SIDE = 4, OWN = SIDE * SIDE;
constexpr int ROW_MASKS = (TILE_HEIGHT + 31) / 32 * 32, MASKS = TILE_WIDTH + ROW_MASKS;
constexpr int DONE = 1 << 30; /* more samples than will ever pass */
static_assert(TILE_WIDTH * TILE_HEIGHT == THREADS * OWN, "a thread has a square of outputs");

struct Shared {
    K keys[CHUNK];
    u32 places[CHUNK]; /* dx, and dy above it */
    union alignas(16) {
        int bins[BINS];
        int counts[TILE_HEIGHT + 1][TILE_WIDTH];
        u32 masks[BATCH_WORDS][MASKS]; /* for each column of outputs, then each row */
    };
    int gathered;
};

DEVICE int own_x(int index) {
    return (int)threadIdx.x % (TILE_WIDTH / SIDE) * SIDE + index % SIDE;
}

DEVICE int own_y(int index) {
    return (int)threadIdx.x / (TILE_WIDTH / SIDE) * SIDE + index / SIDE;
}

/* Sets shared.counts to each window's number of keys from `low` to `high`, or with `of_nans` of NaNs. */
static __device__ __noinline__ void count_in_windows(const Region &given, K low, K high, bool of_nans,
                                                     Shared &shared) {
    constexpr int GROUPS = TILE_WIDTH / 32, AT_ONCE = 4;
    const Region region = given;
    const int width = region.args.window_width, height = region.args.window_height;
    const auto is_counted = [&](A value, int dx, int dy) {
        const Sample sample = region.finish(value, dx, dy);
        return of_nans ? sample.is_nan : sample.counts && sample.key - low <= high - low;
    };
    __syncthreads();
    for (int i = (int)threadIdx.x; i < TILE_WIDTH * TILE_HEIGHT; i += THREADS)
        shared.counts[i / TILE_WIDTH][i % TILE_WIDTH] = 0;
    __syncthreads();
    for (int dy = warp(); dy < region.height; dy += WARPS) {
        A leaving[GROUPS], entering[GROUPS];
#pragma unroll
        for (int i = 0; i < GROUPS; i++) {
            leaving[i] = region.start(32 * i + lane(), dy);
            entering[i] = region.start(32 * i + lane() + width, dy);
        }
        int count = 0; /* in the row's first window */
        for (int start = lane(); start - lane() < width; start += 32 * AT_ONCE) {
            A values[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                values[i] = region.start(start + 32 * i, dy);
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                count += start + 32 * i < width && is_counted(values[i], start + 32 * i, dy);
        }
        count = __shfl_sync(ALL_LANES, running_sum(count), 31);
        /* The row joins the windows at one row of outputs, and leaves them at another. */
#pragma unroll
        for (int i = 0; i < GROUPS; i++) {
            const int dx = 32 * i + lane();
            const u32 out = __ballot_sync(ALL_LANES, is_counted(leaving[i], dx, dy));
            const u32 in = __ballot_sync(ALL_LANES, is_counted(entering[i], dx + width, dy));
            const int own =
                count + __popc(in & bits_between(0, lane())) - __popc(out & bits_between(0, lane()));
            atomicAdd(&shared.counts[larger(dy - height + 1, 0)][dx], own);
            if (dy + 1 < TILE_HEIGHT)
                atomicAdd(&shared.counts[dy + 1][dx], -own);
            count += __popc(in) - __popc(out);
        }
    }
    __syncthreads();
    if (threadIdx.x < TILE_WIDTH)
        for (int dy = 0, sum = 0; dy < TILE_HEIGHT; dy++)
            shared.counts[dy][threadIdx.x] = sum += shared.counts[dy][threadIdx.x];
    __syncthreads();
}

/* Takes the `count` keys from `low` to `high`, and sorts them with a bitonic network. */
static __device__ __noinline__ void gather_chunk(const Region &given, K low, K high, int count,
                                                 Shared &shared) {
    const Region region = given;
    __syncthreads();
    if (threadIdx.x == 0)
        shared.gathered = 0;
    __syncthreads();
    region.for_each([&](Sample sample, int dx, int dy) {
        if (sample.counts && sample.key - low <= high - low) {
            const int slot = atomicAdd(&shared.gathered, 1);
            shared.keys[slot] = sample.key;
            shared.places[slot] = dx | dy << 16;
        }
    });
    /* Each merge starts by mirroring, so all pairs point one way, and the missing end needs no padding. */
    for (int size = 2; size < 2 * count && low < high; size *= 2) {
        for (int distance = size / 2; distance; distance /= 2) {
            __syncthreads();
#pragma unroll
            for (int turn = 0; turn < CHUNK / 2; turn += THREADS) {
                const int pair = turn + (int)threadIdx.x, i = 2 * pair - (pair & (distance - 1));
                const int j = i ^ (distance == size / 2 ? size - 1 : distance);
                if (j >= count)
                    continue;
                const K first = shared.keys[i], second = shared.keys[j];
                if (first > second) {
                    const u32 place = shared.places[i];
                    shared.keys[i] = second, shared.keys[j] = first;
                    shared.places[i] = shared.places[j], shared.places[j] = place;
                }
            }
        }
    }
}

/* For the samples of the chunk from `start` on. */
DEVICE void make_masks(const vp_kernel_args &args, int start, int count, Shared &shared) {
    __syncthreads();
    for (int word = warp(); word < BATCH_WORDS; word += WARPS) {
        const int slot = start + 32 * word + lane();
        const u32 place = slot < count ? shared.places[slot] : ~0U;
        for (int first = 0; first < MASKS; first += 32) {
            const bool is_row = first >= TILE_WIDTH;
            const int end = (is_row ? (int)(place >> 16) + TILE_WIDTH : (int)(place & 0xFFFF)) + 1 - first;
            shared.masks[word][first + lane()] =
                transpose_bits(bits_between(end - (is_row ? args.window_height : args.window_width), end));
        }
    }
    __syncthreads();
}

/* An output's state is the number of samples that must still pass, doubled; 1 more means that the next one
 * after those is averaged with it. In between, that first one waits in the output. Returns the new state. */
static __device__ __noinline__ int take_result(const vp_kernel_args &args, const Tile &tile, int index, K key,
                                               int state, bool is_mean) {
    A *const output = output_at(args, tile, own_x(index), own_y(index));
    if (AVERAGES && state % 2) {
        *output = sample_of(key);
        return 0;
    }
    put_result(args, tile, own_x(index), own_y(index),
               AVERAGES && is_mean ? middle_mean(*output, sample_of(key)) : sample_of(key));
    return DONE;
}

DEVICE int position_of_bit(u32 word, int rank) {
    int position = 0;
#pragma unroll
    for (int width = 16; width; width /= 2) {
        const int passed = __popc(word >> position & ((1U << width) - 1));
        position += passed <= rank ? width : 0;
        rank -= passed <= rank ? passed : 0;
    }
    return position;
}

/* For an output whose result is in the batch. */
static __device__ __noinline__ int find_in_batch(const vp_kernel_args &args, const Tile &tile,
                                                 const Shared &shared, int start, int index, int state,
                                                 bool is_mean) {
    const int column = own_x(index), row = TILE_WIDTH + own_y(index);
    u32 members = 0;
    for (int word = -1; state < DONE;) {
        while (__popc(members) <= state / 2) {
            state -= 2 * __popc(members);
            if (++word == BATCH_WORDS)
                return state;
            members = shared.masks[word][column] & shared.masks[word][row];
        }
        const int bit = position_of_bit(members, state / 2);
        members &= ~1U << bit;
        state = take_result(args, tile, index, shared.keys[start + 32 * word + bit], state, is_mean);
    }
    return state;
}

struct Outputs {
    int states[OWN];
    u32 means; /* a bit for each whose result is a mean */

    DEVICE int least_to_pass() const {
        int least = DONE;
#pragma unroll
        for (int i = 0; i < OWN; i++)
            least = smaller(least, states[i]);
        return least / 2;
    }
};

DEVICE bool is_waiting(int to_pass) {
    return to_pass < DONE / 4;
}

DEVICE void pass_batch(const vp_kernel_args &args, const Tile &tile, const Shared &shared, int start,
                       Outputs &outputs) {
    int counts[OWN] = {};
#pragma unroll 2
    for (int word = 0; word < BATCH_WORDS; word++) {
        const uint4 x = *reinterpret_cast<const uint4 *>(&shared.masks[word][own_x(0)]);
        const uint4 y = *reinterpret_cast<const uint4 *>(&shared.masks[word][TILE_WIDTH + own_y(0)]);
        const u32 columns[SIDE] = {x.x, x.y, x.z, x.w}, rows[SIDE] = {y.x, y.y, y.z, y.w};
#pragma unroll
        for (int i = 0; i < OWN; i++)
            counts[i] += __popc(columns[i % SIDE] & rows[i / SIDE]);
    }
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        int &state = outputs.states[i];
        state = 2 * counts[i] > state
                    ? find_in_batch(args, tile, shared, start, i, state, outputs.means >> i & 1)
                    : state - 2 * counts[i];
    }
}

DEVICE void pass_chunk(const Region &region, const Tile &tile, K low, K high, int count, Shared &shared,
                       Outputs &outputs) {
    gather_chunk(region, low, high, count, shared);
    for (int start = 0; start < count && __syncthreads_or(is_waiting(outputs.least_to_pass()));
         start += 32 * BATCH_WORDS) {
        make_masks(region.args, start, count, shared);
        if (is_waiting(outputs.least_to_pass()))
            pass_batch(region.args, tile, shared, start, outputs);
    }
}

/* Fails, and changes nothing, if there are several keys and one of them is a result. */
DEVICE bool leap(const Region &region, const Tile &tile, K low, K high, Shared &shared, Outputs &outputs) {
    count_in_windows(region, low, high, false, shared);
    bool too_far = false;
#pragma unroll
    for (int i = 0; i < OWN; i++)
        too_far |= 2 * shared.counts[own_y(i)][own_x(i)] > outputs.states[i];
    if (low < high && __syncthreads_or(too_far))
        return false;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        int &state = outputs.states[i], count = shared.counts[own_y(i)][own_x(i)];
        while (2 * count > state) {
            count -= state / 2 + 1;
            state = take_result(region.args, tile, i, low, state, outputs.means >> i & 1);
        }
        state -= 2 * count;
    }
    return true;
}

static __device__ __noinline__ int first_state(const vp_kernel_args &args, const Tile &tile, int index,
                                               int count, bool has_nan) {
    if (own_x(index) >= tile.width || own_y(index) >= tile.height)
        return DONE;
    if (!gives_nan(args, count, has_nan))
        return 2 * wanted_rank(args, count) - averages(count);
    put_result(args, tile, own_x(index), own_y(index), stored<A>(quiet_nan<f32>()));
    return DONE;
}

DEVICE Outputs start_outputs(const Region &region, const Tile &tile, const Survey &all, Shared &shared) {
    const vp_kernel_args &args = region.args;
    Outputs outputs = {};
    u32 with_nan = 0;
    if (all.has_nan && !args.omits_nan) {
        count_in_windows(region, 0, 0, true, shared);
        for (int i = 0; i < OWN; i++)
            with_nan |= (u32)(shared.counts[own_y(i)][own_x(i)] > 0) << i;
    }
    const bool has_gaps = all.count < region.width * region.height;
    if (has_gaps)
        count_in_windows(region, 0, LAST_KEY, false, shared);
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        const int count =
            has_gaps ? shared.counts[own_y(i)][own_x(i)] : args.window_width * args.window_height;
        outputs.states[i] = first_state(args, tile, i, count, with_nan >> i & 1);
        outputs.means |= (u32)averages(count) << i;
    }
    return outputs;
}

KERNEL {
    __shared__ Shared shared;
    const Tile tile = this_tile(args);
    const Region region = region_of(args, tile);
    const Survey all = survey(region);
    Outputs outputs = start_outputs(region, tile, all, shared);
    /* If keys were spread evenly, this many would pass for each one in a window. A failed leap lowers it. */
    f32 spread = (f32)(region.width * region.height) / (f32)(args.window_width * args.window_height);
    K low = all.least;
    for (int left = all.count;;) {
        const int to_pass = across_block(outputs.least_to_pass(), [](int a, int b) { return smaller(a, b); });
        if (!is_waiting(to_pass))
            return;
        const int distance = smaller(larger((int)((f32)to_pass * spread) - CHUNK / 2, to_pass), left - 1);
        const bool leaps = distance > CHUNK / 2 && left > CHUNK;
        Split split = {all.most + 1, left, 0};
        if (left > CHUNK)
            split = find_rank(region, low, all.most, leaps ? distance : CHUNK, CHUNK / 8, shared.bins);
        /* More samples than a chunk holds may have one key; they need no sorting. */
        const bool is_tie = !split.below;
        const K high = is_tie ? split.key : split.key - 1;
        if (!is_tie && !leaps) {
            pass_chunk(region, tile, low, high, split.below, shared, outputs);
        } else if (!leap(region, tile, is_tie ? high : low, high, shared, outputs)) {
            spread /= 2;
            continue;
        }
        left -= is_tie ? split.ties : split.below;
        low = high + 1;
    }
}

/* Large windows. A threshold sweeps up through the region's keys, and each output knows how many more samples
 * of its window must pass before its result. The sweep leaps over keys that are nobody's result, by counting.
 * It takes the others in sorted chunks: of 32 such samples, a window holds those that lie in both its columns
 * and its rows, which is the AND of two masks, and matrix units count those bits. So neither the memory nor
 * the work for a chunk depends on the window. A disc has no such masks, so there each warp finds the members
 * of its own windows. */
#include "chunk.cuh"
#include "matrix.cuh"

constexpr int BATCH_WORDS = 16, SIDE = 4, OWN = SIDE * SIDE;
constexpr int MOST_SIDE = 1023;
constexpr int MASKS = TILE_WIDTH + TILE_HEIGHT;
constexpr int THREADS_X = TILE_WIDTH / SIDE, THREADS_Y = TILE_HEIGHT / SIDE;
constexpr int DONE = 1 << 30; /* more samples than will ever pass */
static_assert(THREADS_X * THREADS_Y == THREADS, "a thread has a square of outputs");
static_assert(!ROUND || THREADS_X == 16, "a warp has two rows of outputs at a time");

struct Shared {
    union {
        Entry chunk[CHUNK];
        int counts[TILE_HEIGHT][TILE_WIDTH + 4];
    };
    union {
        /* For the columns of outputs, then the rows; a thread's together. */
        u32 masks[BATCH_WORDS][MASKS + 1];
        int chunk_bins[BINS + 1];
        u16 before[WARPS]
                  [ROUND ? TILE_WIDTH + MOST_SIDE + 1 : 1]; /* the counts in a row, up to each column */
    };
    int bins[BINS + 1];
};

/* Threads lie as the sums of a matrix do, except for discs. */
DEVICE int thread_x() {
    return ROUND ? (int)threadIdx.x % THREADS_X : warp() % (THREADS_X / 4) * 4 + lane() % 4;
}

DEVICE int thread_y() {
    return ROUND ? (int)threadIdx.x / THREADS_X : warp() / (THREADS_X / 4) * 8 + lane() / 4;
}

/* A thread's outputs lie far apart, so that their results turn up at different times, and all threads stay
 * busy. */
DEVICE int own_x(int index) {
    return thread_x() + index % SIDE * THREADS_X;
}

DEVICE int own_y(int index) {
    return thread_y() + index / SIDE * THREADS_Y;
}

DEVICE int column_mask(int dx) {
    return dx % THREADS_X * SIDE + dx / THREADS_X;
}

DEVICE int row_mask(int dy) {
    return TILE_WIDTH + dy % THREADS_Y * SIDE + dy / THREADS_Y;
}

template <class Test> DEVICE void count_in_discs(const Region &region, Test is_counted, Shared &shared) {
    u16 *const before = shared.before[warp()];
#pragma unroll 1
    for (int dy = warp(); dy < region.height; dy += WARPS) {
        __syncwarp();
#pragma unroll 1
        for (int dx = lane(), count = 0; dx - lane() < TILE_WIDTH + region.args.window_width; dx += 32) {
            const u32 counted = __ballot_sync(ALL_LANES, is_counted(region.start(dx, dy), dx, dy));
            before[dx] = (u16)(count + __popc(counted & bits_between(0, lane())));
            count += __popc(counted);
        }
        __syncwarp();
#pragma unroll 1
        for (int y = larger(dy - region.args.window_height + 1, 0); y <= smaller(dy, TILE_HEIGHT - 1); y++) {
            const Chord chord = chord_of(region.args, dy - y);
#pragma unroll
            for (int x = 0; x < TILE_WIDTH; x += 32)
                atomicAdd(&shared.counts[y][x + lane()],
                          before[x + lane() + chord.end] - before[x + lane() + chord.first]);
        }
    }
    __syncthreads();
}

/* Adds one row of the region to the changes from each row of windows to the next. */
template <class Start, class Test>
DEVICE void count_in_row(int dy, int width, int height, Start start, Test is_counted, Shared &shared) {
    constexpr int GROUPS = TILE_WIDTH / 32;
    A leaving[GROUPS], entering[GROUPS];
#pragma unroll
    for (int i = 0; i < GROUPS; i++) {
        leaving[i] = start(32 * i + lane());
        entering[i] = start(smaller(32 * i + lane(), TILE_WIDTH - 2) + width);
    }
    int count = 0; /* in the row's first window */
#pragma unroll 1
    for (int first = lane(); first - lane() < width; first += 32 * AT_ONCE) {
        A values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            values[i] = start(smaller(first + 32 * i, width));
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            count += first + 32 * i < width && is_counted(values[i], first + 32 * i);
    }
    count = __shfl_sync(ALL_LANES, running_sum(count), 31);
    /* The row joins the windows at one row of outputs, and leaves them at another. */
#pragma unroll
    for (int i = 0; i < GROUPS; i++) {
        const int dx = 32 * i + lane();
        const u32 out = __ballot_sync(ALL_LANES, is_counted(leaving[i], dx));
        const u32 in = __ballot_sync(ALL_LANES, is_counted(entering[i], dx + width));
        const int own = count + __popc(in & bits_between(0, lane())) - __popc(out & bits_between(0, lane()));
        atomicAdd(&shared.counts[larger(dy - height + 1, 0)][dx], own);
        if (dy + 1 < TILE_HEIGHT)
            atomicAdd(&shared.counts[dy + 1][dx], -own);
        count += __popc(in) - __popc(out);
    }
}

/* Sets shared.counts to each window's number of keys from `low` to `high`, or with `of_nans` of NaNs. */
static __device__ __noinline__ void count_in_windows(const Region &given, K low, K high, bool of_nans,
                                                     Shared &shared) {
    const Region region = given;
    const int width = region.args.window_width, height = region.args.window_height;
    const auto is_wanted = [&](Sample sample) {
        return of_nans ? is_real<A> && sample.is_nan : sample.counts && sample.key - low <= high - low;
    };
    const auto is_counted = [&](A value, int dx, int dy) { return is_wanted(region.finish(value, dx, dy)); };
    __syncthreads();
#pragma unroll 1
    for (int i = (int)threadIdx.x; i < TILE_WIDTH * TILE_HEIGHT; i += THREADS)
        shared.counts[i / TILE_WIDTH][i % TILE_WIDTH] = 0;
    __syncthreads();
    if (ROUND) {
        count_in_discs(region, is_counted, shared);
        return;
    }
#pragma unroll 1
    for (int dy = warp(); dy < region.height; dy += WARPS) {
        const u64 row = region.address + dy * region.row_stride;
        if (region.is_inner(0, dy) && region.is_inner(TILE_WIDTH + width - 2, dy))
            count_in_row(
                dy, width, height, [&](int dx) { return load<A>(row + (u32)dx * region.x_stride); },
                [&](A value, int) { return is_wanted(classify(value)); }, shared);
        else
            count_in_row(
                dy, width, height, [&](int dx) { return region.start(dx, dy); },
                [&](A value, int dx) { return is_counted(value, dx, dy); }, shared);
    }
    __syncthreads();
    if (threadIdx.x < TILE_WIDTH)
#pragma unroll 8
        for (int dy = 0, sum = 0; dy < TILE_HEIGHT; dy++)
            shared.counts[dy][threadIdx.x] = sum += shared.counts[dy][threadIdx.x];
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

/* For the samples of the chunk from `start` on. */
DEVICE void make_masks(const vp_kernel_args &args, int start, int count, Shared &shared) {
    __syncthreads();
#pragma unroll 1
    for (int word = warp(); word < BATCH_WORDS; word += WARPS) {
        const int slot = start + 32 * word + lane();
        const u32 place = slot < count ? shared.chunk[slot].place : ~0U;
        for (int first = 0; first < MASKS; first += 32) {
            const bool is_row = first >= TILE_WIDTH;
            const int end = (is_row ? (int)(place >> 16) + TILE_WIDTH : (int)(place & 0xFFFF)) + 1 - first;
            shared.masks[word][is_row ? row_mask(first - TILE_WIDTH + lane()) : column_mask(first + lane())] =
                transpose_bits(bits_between(end - (is_row ? args.window_height : args.window_width), end));
        }
    }
    __syncthreads();
}

/* An output's state is the number of samples that must still pass, doubled; 1 more means that the next one
 * after those is averaged with it. In between, that first one waits in the output. */
DEVICE int state_after(int state, int passed) {
    return 2 * passed > state + 1 ? DONE : larger(state - 2 * passed, 0);
}

DEVICE void take_result(const vp_kernel_args &args, const Tile &tile, int index, K key, bool waits,
                        bool is_mean) {
    A *const output = output_at(args, tile, own_x(index), own_y(index));
    if (AVERAGES && waits)
        *output = sample_of(key);
    else
        put_result(args, tile, own_x(index), own_y(index),
                   AVERAGES && is_mean ? middle_mean(*output, sample_of(key)) : sample_of(key));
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

/* For an output that wants a sample of the batch. */
DEVICE void find_in_batch(const vp_kernel_args &args, const Tile &tile, const Shared &shared, int start,
                          int index, int state, bool is_mean) {
    const int column = column_mask(own_x(index)), row = row_mask(own_y(index));
#pragma unroll 1
    for (int turn = 0; turn <= (AVERAGES ? state % 2 : 0); turn++) {
        int rank = state / 2 + turn, found = 0;
        u32 members = 0;
#pragma unroll
        for (int word = 0, left = rank; word < BATCH_WORDS; word++) {
            const u32 here = shared.masks[word][column] & shared.masks[word][row];
            if (left >= 0)
                members = here, rank = left, found = word;
            left -= __popc(here);
        }
        if (rank < __popc(members))
            take_result(args, tile, index,
                        shared.chunk[start + 32 * found + position_of_bit(members, rank)].key,
                        turn < state % 2, is_mean);
    }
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

    /* Calls take(index, state, is it a mean) for each output that wants one of the samples that pass. */
    template <class Take> DEVICE void pass(const int (&counts)[OWN], Take take) {
        u32 wanting = 0;
#pragma unroll
        for (int i = 0; i < OWN; i++)
            wanting |= (u32)(2 * counts[i] > states[i]) << i;
        for (; wanting; wanting &= wanting - 1) {
            const int index = __ffs((i32)wanting) - 1;
            int state = 0;
#pragma unroll
            for (int i = 0; i < OWN; i++)
                state = i == index ? states[i] : state;
            take(index, state, means >> index & 1);
        }
#pragma unroll
        for (int i = 0; i < OWN; i++)
            states[i] = state_after(states[i], counts[i]);
    }
};

DEVICE bool is_waiting(int to_pass) {
    return to_pass < DONE / 4;
}

/* The samples of the batch in each of the thread's windows. A matrix has two rows, or two columns, of the
 * outputs of each of the warp's threads. */
DEVICE void count_members(const Shared &shared, int (&counts)[OWN]) {
    const int first_row = row_mask(thread_y() - lane() / 4),
              first_column = column_mask(thread_x() - lane() % 4);
    u32 sums[2][2][4] = {};
#pragma unroll
    for (int first = 0; first < BATCH_WORDS; first += MATRIX_WORDS) {
        MatrixRows rows[2];
        MatrixColumns columns[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            rows[half].read([&](int row, int word) {
                return shared.masks[first + word][first_row + row % 8 * SIDE + 2 * half + row / 8];
            });
            columns[half].read([&](int column, int word) {
                return shared.masks[first + word][first_column + column / 2 * SIDE + 2 * half + column % 2];
            });
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            add_common_bits(sums[i / 2][i % 2], rows[i / 2], columns[i % 2]);
    }
#pragma unroll
    for (int i = 0; i < OWN; i++)
        counts[i] = (int)sums[i / SIDE / 2][i % SIDE / 2][i / SIDE % 2 * 2 + i % 2];
}

DEVICE void pass_chunk(const vp_kernel_args &args, const Tile &tile, int count, Shared &shared,
                       Outputs &outputs) {
    for (int start = 0; start < count && __syncthreads_or(is_waiting(outputs.least_to_pass()));
         start += 32 * BATCH_WORDS) {
        make_masks(args, start, count, shared);
        int counts[OWN];
        count_members(shared, counts);
        outputs.pass(counts, [&](int index, int state, bool is_mean) {
            find_in_batch(args, tile, shared, start, index, state, is_mean);
        });
    }
}

/* A lane takes one sample of 32, and marks the outputs of its warp that hold it: two rows of 16 at a time.
 * Transposed, the marks are each thread's members. */
DEVICE void pass_chunk_to_discs(const vp_kernel_args &args, const Tile &tile, int count, const Shared &shared,
                                Outputs &outputs) {
    __syncthreads();
#pragma unroll 1
    for (int start = 0; start < count && __any_sync(ALL_LANES, is_waiting(outputs.least_to_pass()));
         start += 32) {
        const u32 place = start + lane() < count ? shared.chunk[start + lane()].place : ~0U;
        const int after = (int)(place & 0xFFFF) + 1;
        u32 members[OWN];
        int counts[OWN];
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const int row = (int)(place >> 16) - 2 * warp() - i / SIDE * THREADS_Y,
                      end = after - i % SIDE * THREADS_X;
            const Chord upper = chord_of(args, row), lower = chord_of(args, row - 1);
            members[i] = transpose_bits((bits_between(end - upper.end, end - upper.first) & 0xFFFF) |
                                        bits_between(end - lower.end, end - lower.first) << 16);
            counts[i] = __popc(members[i]);
        }
        outputs.pass(counts, [&](int index, int state, bool is_mean) {
            u32 own = 0;
#pragma unroll
            for (int i = 0; i < OWN; i++)
                own = i == index ? members[i] : own;
            for (int turn = 0; turn <= (AVERAGES ? state % 2 : 0) && state / 2 + turn < __popc(own); turn++)
                take_result(args, tile, index,
                            shared.chunk[start + position_of_bit(own, state / 2 + turn)].key,
                            turn < state % 2, is_mean);
        });
    }
}

/* Fails, and changes nothing, if there are several keys and one of them is a result. */
DEVICE bool leap(const Region &region, const Tile &tile, K low, K high, Shared &shared, Outputs &outputs) {
    count_in_windows(region, low, high, false, shared);
    int counts[OWN];
    bool too_far = false;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        counts[i] = shared.counts[own_y(i)][own_x(i)];
        too_far |= 2 * counts[i] > outputs.states[i];
    }
    if (low < high && __syncthreads_or(too_far))
        return false;
    outputs.pass(counts, [&](int index, int state, bool is_mean) {
        const bool is_done = state_after(state, shared.counts[own_y(index)][own_x(index)]) == DONE;
        take_result(region.args, tile, index, low, !is_done, is_mean && state % 2 == 0);
    });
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
    if (all.has_nan && !omits_nan(args)) {
        count_in_windows(region, 0, 0, true, shared);
#pragma unroll 1
        for (int i = 0; i < OWN; i++)
            with_nan |= (u32)(shared.counts[own_y(i)][own_x(i)] > 0) << i;
    }
    const bool has_gaps = all.count < region.width * region.height;
    if (has_gaps)
        count_in_windows(region, 0, LAST_KEY, false, shared);
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        const int count = has_gaps ? shared.counts[own_y(i)][own_x(i)] : full_count(args);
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
    static_assert(sizeof(Shared) <= SHARED_BYTES, "the host has given enough");
    LARGE_SHARED(memory, SHARED_BYTES / 4);
    Shared &shared = *reinterpret_cast<Shared *>(memory);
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
            if (ROUND)
                pass_chunk_to_discs(args, tile, stretch.count, shared, outputs);
            else
                pass_chunk(args, tile, stretch.count, shared, outputs);
        } else if (!leap(region, tile, low, stretch.high, shared, outputs)) {
            spread /= 2;
            continue;
        }
        low = stretch.high + 1;
    }
}

/* The windows of median_sweep.cu. Of 32 samples, a rectangle holds those that lie in both its columns and its
 * rows, which is the AND of two masks, and matrix units count those bits. */
#include "matrix.cuh"
#include "sweep_outputs.cuh"

struct Rectangles {
    static constexpr int BATCH_WORDS = 16, SIDE = 4, MASKS = TILE_WIDTH + TILE_HEIGHT;
    static constexpr int THREADS_X = TILE_WIDTH / SIDE, THREADS_Y = TILE_HEIGHT / SIDE;

    /* For the columns of outputs, then the rows; a thread's together. */
    u32 masks[BATCH_WORDS][MASKS + 1];

    /* Threads lie as the sums of a matrix do. */
    static DEVICE int thread_x() {
        return warp() % (THREADS_X / 4) * 4 + lane() % 4;
    }

    static DEVICE int thread_y() {
        return warp() / (THREADS_X / 4) * 8 + lane() / 4;
    }

    /* A thread's outputs lie far apart, so that their results turn up at different times, and all threads
     * stay busy. */
    static DEVICE int own_x(int index) {
        return thread_x() + index % SIDE * THREADS_X;
    }

    static DEVICE int own_y(int index) {
        return thread_y() + index / SIDE * THREADS_Y;
    }

    static DEVICE int column_mask(int dx) {
        return dx % THREADS_X * SIDE + dx / THREADS_X;
    }

    static DEVICE int row_mask(int dy) {
        return TILE_WIDTH + dy % THREADS_Y * SIDE + dy / THREADS_Y;
    }

    /* Adds one row of the region to the changes from each row of windows to the next. */
    template <class Start, class Test>
    static DEVICE void count_in_row(int dy, int width, int height, Start start, Test is_counted,
                                    Counts &counts) {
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
            const int own =
                count + __popc(in & bits_between(0, lane())) - __popc(out & bits_between(0, lane()));
            atomicAdd(&counts[larger(dy - height + 1, 0)][dx], own);
            if (dy + 1 < TILE_HEIGHT)
                atomicAdd(&counts[dy + 1][dx], -own);
            count += __popc(in) - __popc(out);
        }
    }

    template <class Test> static DEVICE void count(const Region &region, Test is_wanted, Counts &counts) {
        const int width = region.args.window_width, height = region.args.window_height;
#pragma unroll 1
        for (int dy = warp(); dy < region.height; dy += WARPS) {
            const u64 row = region.address + dy * region.row_stride;
            if (region.is_inner(0, dy) && region.is_inner(TILE_WIDTH + width - 2, dy))
                count_in_row(
                    dy, width, height, [&](int dx) { return load<A>(row + (u32)dx * region.x_stride); },
                    [&](A value, int) { return is_wanted(classify(value)); }, counts);
            else
                count_in_row(
                    dy, width, height, [&](int dx) { return region.start(dx, dy); },
                    [&](A value, int dx) { return is_wanted(region.finish(value, dx, dy)); }, counts);
        }
        __syncthreads();
        if (threadIdx.x < TILE_WIDTH)
#pragma unroll 8
            for (int dy = 0, sum = 0; dy < TILE_HEIGHT; dy++)
                counts[dy][threadIdx.x] = sum += counts[dy][threadIdx.x];
    }

    /* For the samples of the chunk from `start` on. */
    DEVICE void make_masks(const vp_kernel_args &args, const Entry *chunk, int start, int count) {
        __syncthreads();
#pragma unroll 1
        for (int word = warp(); word < BATCH_WORDS; word += WARPS) {
            const int slot = start + 32 * word + lane();
            const u32 place = slot < count ? chunk[slot].place : ~0U;
            for (int first = 0; first < MASKS; first += 32) {
                const bool is_row = first >= TILE_WIDTH;
                const int end =
                    (is_row ? (int)(place >> 16) + TILE_WIDTH : (int)(place & 0xFFFF)) + 1 - first;
                masks[word][is_row ? row_mask(first - TILE_WIDTH + lane()) : column_mask(first + lane())] =
                    transpose_bits(
                        bits_between(end - (is_row ? args.window_height : args.window_width), end));
            }
        }
        __syncthreads();
    }

    /* For an output that wants a sample of the batch. */
    DEVICE void find_in_batch(const vp_kernel_args &args, const Tile &tile, const Entry *chunk, int start,
                              int index, int state, bool is_mean) const {
        const int column = column_mask(own_x(index)), row = row_mask(own_y(index));
        for_each_wanted(state, [&](int later, bool waits) {
            int rank = 0, found = 0;
            u32 members = 0;
#pragma unroll
            for (int word = BATCH_WORDS - 1; word >= 0; word--) {
                const u32 here = masks[word][column] & masks[word][row];
                const bool is_unfound = later >= 0;
                later -= __popc(here);
                if (is_unfound)
                    members = here, rank = ~later, found = word;
            }
            take_result(args, tile, own_x(index), own_y(index),
                        chunk[start + 32 * found + position_of_bit(members, rank)].key, waits, is_mean);
        });
    }

    /* The samples of the batch in each of the thread's windows. A matrix has two rows, or two columns, of the
     * outputs of each of the warp's threads. */
    DEVICE void count_members(int (&counts)[OWN]) const {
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
                    return masks[first + word][first_row + row % 8 * SIDE + 2 * half + row / 8];
                });
                columns[half].read([&](int column, int word) {
                    return masks[first + word][first_column + column / 2 * SIDE + 2 * half + column % 2];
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

    DEVICE void pass_chunk(const vp_kernel_args &args, const Tile &tile, const Entry *chunk, int count,
                           Outputs &outputs) {
        for (int start = 0; start < count && __syncthreads_or(is_waiting(outputs.least_to_pass()));
             start += 32 * BATCH_WORDS) {
            make_masks(args, chunk, start, count);
            int counts[OWN];
            count_members(counts);
            outputs.pass(counts, [&](int index, int state, bool is_mean) {
                find_in_batch(args, tile, chunk, start, index, state, is_mean);
            });
        }
    }
};

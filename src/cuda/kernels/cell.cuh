/* The skeleton of every filter whose window fits in registers. A step supplies only `compute`.
 *
 * A thread owns a cell of CELL_SAMPLES x CELL_ROWS outputs, and holds the cell's inputs as packed words.
 * Inner cells move whole vectors and check nothing. Rim cells, which touch an edge, check everything; they
 * have blocks of their own, so that no warp does both.
 *
 * x counts samples. With STEP samples to a pixel, a row of interleaved channels is one long row. With PLANAR,
 * a cell has one channel, x counts pixels, and every cell is on the rim.
 *
 *   A_TYPE, B_TYPE, OUT_TYPE   A_SPAN: input samples for each output, 0 without input   HAS_B
 *   LEFT, RIGHT, UP, DOWN      the halo in pixels
 *   LOADS_ALIGNED, STORES_ALIGNED   whether every inner cell starts on a vector boundary
 *   NEEDS_WHOLE_CELL           an output may depend on any sample of its cell
 *   SHARED_COMPUTE             inner and rim cells share one copy of `compute`, which compiles faster */
#include "tile.cuh"

#ifndef CELL_SKELETON
#define CELL_SKELETON

template <int count> DEVICE void load_vector(u32 *words, u64 address) {
    if constexpr (count == 4) {
        uint4 vector = load<uint4>(address);
        words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
    } else if constexpr (count == 2) {
        uint2 vector = load<uint2>(address);
        words[0] = vector.x, words[1] = vector.y;
    } else {
        words[0] = load<u32>(address);
    }
}

template <int count> DEVICE void store_vector(u64 address, const u32 *words) {
    if constexpr (count == 4)
        store(address, uint4{words[0], words[1], words[2], words[3]});
    else if constexpr (count == 2)
        store(address, uint2{words[0], words[1]});
    else
        store(address, words[0]);
}

/* `body` is the address of the cell's first sample in this row. */
template <class T> DEVICE void load_aligned_row(u32 *words, u64 body) {
    constexpr int V = T::VECTOR, FIRST = -T::BEFORE, END = T::WORDS - T::BEFORE;
    UNROLLED
    for (int start = -((T::BEFORE + V - 1) / V * V); start < END; start += V) {
        int from = larger(start, FIRST), to = smaller(start + V, END);
        u32 vector[V];
        if (to - from == 1)
            load_vector<1>(&vector[from - start], body + 4LL * from);
        else
            load_vector<V>(vector, body + 4LL * start);
        UNROLLED
        for (int i = 0; i < V; i++)
            if (start + i >= from && start + i < to)
                words[start + i - FIRST] = vector[i];
    }
}

/* Word loads need no branch on the misalignment, and the L1 cache absorbs their poor coalescing. */
template <class T> DEVICE void load_unaligned_row(u32 *words, u64 body) {
    u64 first = (body & ~3ULL) - 4 * T::BEFORE;
    UNROLLED
    for (int i = 0; i < T::WORDS; i++)
        words[i] = load<u32>(first + 4LL * i);
    if constexpr (T::SIZE < 4) {
        u32 last = load<u32>(first + 4LL * T::WORDS);
        UNROLLED
        for (int i = 0; i < T::WORDS; i++)
            words[i] = __funnelshift_r(words[i], i + 1 < T::WORDS ? words[i + 1] : last, 8 * (u32)body);
    }
}

template <class T> DEVICE u64 inner_address(const vp_plane &plane, i64 x, i64 y) {
    return origin_of(plane) + (y - T::ABOVE - plane.y0) * plane.row_stride + (x - plane.x0) * T::SIZE;
}

template <class T> DEVICE void load_inner(T &tile, const vp_plane &plane, i64 x, i64 y) {
    u64 body = inner_address<T>(plane, x, y);
    UNROLLED
    for (int row = 0; row < T::ROWS; row++, body += plane.row_stride) {
        if constexpr (LOADS_ALIGNED)
            load_aligned_row<T>(tile.words[row], body);
        else
            load_unaligned_row<T>(tile.words[row], body);
    }
}

/* Both words are read first: a choice between two addresses would move the array to local memory. */
template <int by, int count> DEVICE void shift_words(u32 *words, bool shifts) {
    UNROLLED
    for (int i = 0; i < count; i++) {
        u32 near = words[i], far = words[i + by];
        words[i] = shifts ? far : near;
    }
}

/* Unaligned, a thread writes from its first vector boundary to the next cell's, with words from the next
 * lane. */
DEVICE void store_inner(const TileOut &tile, const vp_plane &plane, const Cell &cell, bool writes) {
    constexpr int V = TileOut::VECTOR, WORDS = TileOut::WORDS;
    u64 body = inner_address<TileOut>(plane, cell.x, cell.y);
    UNROLLED
    for (int row = 0; row < CELL_ROWS; row++, body += plane.row_stride) {
        u32 words[WORDS + V], skipped = STORES_ALIGNED ? 0 : -(u32)body % (4 * V);
        UNROLLED
        for (int i = 0; i < WORDS; i++)
            words[i] = tile.words[row][i];
        if constexpr (!STORES_ALIGNED) {
            UNROLLED
            for (int i = 0; i < V; i++)
                words[WORDS + i] = __shfl_down_sync(ALL_LANES, words[i], 1);
            if constexpr (V == 4)
                shift_words<2, WORDS + 2>(words, skipped & 8);
            if constexpr (V >= 2 && TileOut::SIZE <= 4)
                shift_words<1, WORDS + 1>(words, skipped & 4);
            if constexpr (TileOut::SIZE < 4)
                UNROLLED
            for (int i = 0; i < WORDS; i++)
                words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skipped);
        }
        UNROLLED
        for (int i = 0; i < WORDS; i += V)
            if (writes)
                store_vector<V>(body + skipped + 4LL * i, &words[i]);
    }
}

/* `position` as an index into a cell that starts at `start`, cut to the cell. */
DEVICE int within_cell(i64 position, i64 start, int length) {
    return (int)clamp<i64>(position - start, 0, length);
}

/* A tile in local memory, where a loop can index it. */
template <class T> union Spilled {
    typename T::Sample samples[T::ROWS][T::COLUMNS];
    u32 words[T::ROWS][T::WORDS];
};

/* Loads the words of a row that lie wholly between `start` and `end`, which count bytes from `first`; the
 * others become arbitrary. */
template <class T> DEVICE void load_rim_words(u32 *words, u64 first, int start, int end) {
    const u64 aligned = first & ~3ULL;
    const int from = (start + (int)(first & 3) + 3) >> 2, to = (end + (int)(first & 3)) >> 2;
    u32 loaded[T::WORDS + 1];
    UNROLLED
    for (int i = 0; i < T::WORDS + (T::SIZE < 4); i++)
        loaded[i] = i >= from && i < to ? load<u32>(aligned + 4LL * i) : 0;
    UNROLLED
    for (int i = 0; i < T::WORDS; i++)
        words[i] = T::SIZE < 4 ? __funnelshift_r(loaded[i], loaded[i + 1], 8 * (u32)first) : loaded[i];
}

/* Whole words first, then sample by sample whatever lies near or beyond the ends of the plane. Of the cell's
 * samples only the first `wanted` matter. A sample that only unwanted outputs need may lie outside the plane;
 * it reads the nearest one. */
template <class T>
DEVICE void load_rim(T &tile, const vp_kernel_args &args, const vp_plane &plane, f64 border_value, i64 x,
                     const Cell &cell, int wanted) {
    using Sample = typename T::Sample;
    constexpr int IN_WORD = T::SIZE < 4 ? 4 / T::SIZE : 1;
    const auto constant = (Sample)border_value;
    const i64 left = x - T::BEFORE * 4 / T::SIZE;
    Spilled<T> spilled;
    u64 rows[T::ROWS]; /* 0 for a row of constants */
    bool by_words = !PLANAR;
    constexpr int BEYOND = 4 * T::WORDS + 8;
    [[maybe_unused]] const int first_byte = (int)clamp<i64>((plane.x0 - left) * T::SIZE, -BEYOND, BEYOND),
                               end_byte = (int)clamp<i64>((plane.x1 - left) * T::SIZE, -BEYOND, BEYOND);
    /* Unrolled, a small tile's loads are all in flight at once; a large one would take seconds to compile. On
     * a small image the whole launch waits for these loads. */
    constexpr int MOST_ROWS = SHARED_COMPUTE ? 8 : 10;
    constexpr int ROWS_AT_ONCE = T::ROWS <= MOST_ROWS && T::ROWS * T::WORDS <= 80 ? T::ROWS
                                 : T::WORDS <= 10                                 ? 4
                                                                                  : 1;
#pragma unroll ROWS_AT_ONCE
    for (int row = 0; row < T::ROWS; row++) {
        i64 y =
            T::HAS_HALO ? border_index(args.row_border, cell.y + row - T::ABOVE, args.height) : cell.y + row;
        u64 start = address_of(plane, plane.x0, clamp(y, plane.y0, plane.y1 - 1), cell.channel);
        if constexpr (!PLANAR)
            load_rim_words<T>(spilled.words[row], start + (left - plane.x0) * T::SIZE, first_byte, end_byte);
        rows[row] = T::HAS_HALO && y < 0 ? 0 : start;
        by_words = by_words && rows[row];
    }
    const int end = T::END - T::SAMPLES + wanted;
    const int ragged =
        (origin_of(plane) | plane.row_stride | (plane.x1 - plane.x0) * T::SIZE) % 4 ? IN_WORD - 1 : 0;
    const int skip_from = by_words ? larger(within_cell(plane.x0 + ragged, left, end), T::FIRST) : end;
    const int skipped = larger(within_cell(plane.x1 - ragged, left, end) - skip_from, 0);
    constexpr int AT_ONCE = PLANAR && T::ROWS <= 2 ? 4 : 1;
#pragma unroll AT_ONCE
    for (int turn = T::FIRST; turn < end - skipped; turn++) {
        int column = turn < skip_from ? turn : turn + skipped;
        i64 source = left + column;
        bool exists = true;
        /* Before gray, the halo is for a later stage of its chain, which applies its own border. */
        if (T::HAS_HALO && T::SAMPLES == CELL_SAMPLES && (u64)source >= (u64)(args.width * STEP)) {
            i64 pixel = (source < 0 ? source - (STEP - 1) : source) / STEP;
            i64 stand_in = border_index(args.border, pixel, args.width);
            exists = stand_in >= 0;
            source += (stand_in - pixel) * STEP;
        }
        i64 offset = (clamp(source, plane.x0, plane.x1 - 1) - plane.x0) * plane.x_stride;
#pragma unroll ROWS_AT_ONCE
        for (int row = 0; row < T::ROWS; row++)
            spilled.samples[row][column] = exists && rows[row] ? load<Sample>(rows[row] + offset) : constant;
    }
    UNROLLED
    for (int row = 0; row < T::ROWS; row++)
        UNROLLED
    for (int i = 0; i < T::WORDS; i++)
        tile.words[row][i] = spilled.words[row][i];
    if constexpr (WATCHES) {
        Lookout<Sample> lookout = {(Sample)args.b_border_value};
#pragma unroll 1
        for (int column = T::FIRST; column < end; column++)
#pragma unroll ROWS_AT_ONCE
            for (int row = 0; row < T::ROWS; row++)
                lookout.see(spilled.samples[row][column]);
        lookout.report(args);
    }
}

template <class T> DEVICE void watch_inner(const T &tile, const vp_kernel_args &args) {
    Lookout<typename T::Sample> lookout = {(typename T::Sample)args.b_border_value};
    UNROLLED
    for (const auto &row : tile.words)
        lookout.see_words(row);
    lookout.report(args);
}

DEVICE void store_rim(const TileOut &tile, const vp_kernel_args &args, const Cell &cell) {
    constexpr int SIZE = TileOut::SIZE, IN_WORD = SIZE < 4 && !PLANAR ? 4 / SIZE : 1;
    Spilled<TileOut> spilled;
    UNROLLED
    for (int row = 0; row < CELL_ROWS; row++)
        UNROLLED
    for (int i = 0; i < TileOut::WORDS; i++)
        spilled.words[row][i] = tile.words[row][i];
    const vp_plane &out = args.out;
    const int first = within_cell(out.x0, cell.x, CELL_SAMPLES),
              end = within_cell(out.x1, cell.x, CELL_SAMPLES);
    const int left = within_cell((i64)args.blank_x * STEP, cell.x, CELL_SAMPLES);
    const int right = within_cell((args.width - args.blank_x) * STEP, cell.x, CELL_SAMPLES);
#pragma unroll 1
    for (int row = within_cell(out.y0, cell.y, CELL_ROWS); row < within_cell(out.y1, cell.y, CELL_ROWS);
         row++) {
        const bool blank = cell.y + row < args.blank_y || cell.y + row >= args.height - args.blank_y;
        const u64 start = address_of(out, cell.x, cell.y + row, cell.channel);
        if (!PLANAR && end - first == CELL_SAMPLES && start % (4 * TileOut::VECTOR) == 0) {
#pragma unroll 1
            for (int column = 0; column < (blank ? CELL_SAMPLES : left); column++)
                spilled.samples[row][column] = 0;
#pragma unroll 1
            for (int column = right; column < CELL_SAMPLES; column++)
                spilled.samples[row][column] = 0;
            UNROLLED
            for (int i = 0; i < TileOut::WORDS; i += TileOut::VECTOR)
                store_vector<TileOut::VECTOR>(start + 4LL * i, &spilled.words[row][i]);
            continue;
        }
        int column = first;
        auto store_samples = [&](int until) {
#pragma unroll 1
            for (; column < until; column++)
                store<Out>(start + column * out.x_stride,
                           blank || column < left || column >= right ? 0 : spilled.samples[row][column]);
        };
        if constexpr (IN_WORD > 1) {
            const int from = larger(first, left);
            store_samples(smaller(from + (int)(-((u32)start + from * SIZE) % 4) / SIZE, end));
#pragma unroll 1
            for (; column + IN_WORD <= smaller(end, right); column += IN_WORD) {
                const u32 *words = spilled.words[row];
                u32 word = __funnelshift_r(words[column / IN_WORD], words[(column + IN_WORD - 1) / IN_WORD],
                                           8 * SIZE * column);
                store<u32>(start + (u64)column * SIZE, blank ? 0 : word);
            }
        }
        store_samples(end);
    }
}

DEVICE Cell cell_at(const vp_cell_grid &grid, u32 column, u32 row, int channel) {
    return {grid.origin_x + (i64)column * CELL_SAMPLES, grid.origin_y + (i64)row * CELL_ROWS, channel};
}

/* The rim in row order: whole rows above the filled cells, the two sides, whole rows below. */
DEVICE Cell rim_cell(const vp_kernel_args &args, u32 index) {
    const vp_cell_grid &grid = args.grid;
    int channel = PLANAR ? (int)(index % args.channels) : 0;
    index = PLANAR ? index / args.channels : index;
    u32 above = grid.filled_y * grid.columns, beside = grid.columns - grid.filled_columns;
    if (index >= above && index - above < beside * grid.filled_rows) {
        u32 column = (index - above) % beside;
        return cell_at(grid, column < grid.filled_x ? column : column + grid.filled_columns,
                       grid.filled_y + (index - above) / beside, channel);
    }
    if (index >= above)
        index += grid.filled_columns * grid.filled_rows;
    return cell_at(grid, index % grid.columns, index / grid.columns, channel);
}

template <bool may_be_rim> DEVICE void run_cell(const vp_kernel_args &args, bool rim, u32 thread) {
    const vp_cell_grid &grid = args.grid;
    TileA a;
    TileB b;
    TileOut out = {};
    Cell cell;
    bool writes = true;
    if (rim) {
        if (thread >= grid.rim_count)
            return;
        cell = rim_cell(args, thread);
        const int wanted = NEEDS_WHOLE_CELL ? CELL_SAMPLES : within_cell(args.out.x1, cell.x, CELL_SAMPLES);
        if constexpr (A_SPAN > 0)
            load_rim(a, args, args.a, args.border_value, cell.x * A_SPAN, cell, wanted * A_SPAN);
        if constexpr (HAS_B)
            load_rim(b, args, args.b, args.b_border_value, cell.x, cell, wanted);
    } else {
        /* Unaligned, the last lane of a warp only serves the one before it, and the next warp repeats it. */
        u32 index = STORES_ALIGNED ? thread : thread - thread / 32;
        if (STORES_ALIGNED && index >= grid.inner_count)
            return;
        index = smaller(index, grid.inner_count - 1);
        u32 row = index / grid.inner_columns, column = index - row * grid.inner_columns;
        writes = STORES_ALIGNED || (thread % 32 != 31 && column + 1 < grid.inner_columns);
        cell = cell_at(grid, grid.inner_x + column, grid.inner_y + row, 0);
        if constexpr (A_SPAN > 0)
            load_inner(a, args.a, cell.x * A_SPAN, cell.y);
        if constexpr (HAS_B)
            load_inner(b, args.b, cell.x, cell.y);
        if constexpr (WATCHES)
            watch_inner(a, args);
    }
    compute<may_be_rim>(args, cell, a, b, out);
    if (rim)
        store_rim(out, args, cell);
    else
        store_inner(out, args.out, cell, writes);
}

KERNEL {
    /* Rim blocks mostly wait for memory, so they are spread among the others, but not to the very end. */
    const u32 spacing = args.grid.rim_spacing, turn = blockIdx.x >> spacing;
    const bool rim = PLANAR || (turn << spacing == blockIdx.x && turn < args.grid.rim_blocks);
    const u32 thread =
        (rim ? turn : blockIdx.x - smaller(turn + 1, args.grid.rim_blocks)) * THREADS + threadIdx.x;
    if constexpr (SHARED_COMPUTE)
        run_cell<true>(args, rim, thread);
    else if (rim)
        run_cell<true>(args, true, thread);
    else
        run_cell<false>(args, false, thread);
}

#endif

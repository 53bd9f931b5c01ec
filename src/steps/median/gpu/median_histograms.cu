/* Large windows on bytes. A block is one warp, which marches down a strip. A thread has two neighbouring
 * outputs, and their histograms in the halves of 256 words, so one addition counts a sample for both. Each
 * output remembers its last result and how many samples lie below that, so the next is a few bins away.
 *
 * The rows above a block's first window count as zeros, so that its histograms fill as they slide.
 *
 * ROUND: the window is a disc. AVERAGES: the count is even. PITCH_BYTES: of a row in shared memory.
 * SHARED_ROWS: for a disc, at least its height and a BAND; else two bands, of rows that leave and that enter.
 * `run` is a block's rows, and the own arguments are the wanted rank and a window's samples. */
#include "chord.cuh"
#include "large_shared.cuh"
#include "middle.cuh"

constexpr int BAND = 8, LOADS = PITCH_BYTES / 32, AT_ONCE = 8,
              MOST_EDGES = (ROUND ? 2 : 1) * (PITCH_BYTES - 64) + AT_ONCE;
constexpr u32 FIRST = 1, SECOND = 1 << 16;

/* Where a sample enters and one leaves a column of the windows, from the thread's place in the band. */
struct alignas(8) Edge {
    u16 enters, leaves;
    u32 windows; /* FIRST, SECOND or both */
};

struct Shared {
    u32 counts[256][32];
    alignas(16) u8 rows[SHARED_ROWS][PITCH_BYTES];
    Edge edges[MOST_EDGES];
};

/* The same for both outputs only if their columns have one height. */
DEVICE Edge edge_of(const vp_kernel_args &args, int column, u32 window) {
    const int own = column - (window == SECOND);
    if (own < 0 || own >= args.window_width)
        return {};
    const int skipped = ROUND ? chord_of(args, own).first : 0;
    return {(u16)((ROUND ? args.window_height - skipped : BAND) * PITCH_BYTES + column),
            (u16)(skipped * PITCH_BYTES + column), window};
}

/* Returns their number. Edges of no window follow them. */
DEVICE int list_edges(const vp_kernel_args &args, Edge *edges) {
    const int lane = (int)threadIdx.x;
    int count = 0;
    for (int column = lane; column - lane <= args.window_width; column += 32) {
        Edge both[2] = {edge_of(args, column, FIRST), edge_of(args, column, SECOND)};
        if (both[0].enters == both[1].enters) {
            both[0].windows |= both[1].windows;
            both[1].windows = 0;
        }
        UNROLLED
        for (const Edge &edge : both) {
            const u32 listing = __ballot_sync(ALL_LANES, edge.windows != 0);
            if (edge.windows)
                edges[count + __popc(listing & ((1U << threadIdx.x % 32) - 1))] = edge;
            count += __popc(listing);
        }
    }
    if (lane < AT_ONCE - 1)
        edges[count + lane] = {};
    return count;
}

/* A band of rows on its way from memory. */
struct Band {
    u8 samples[BAND][LOADS];
    u32 constant_rows, zero_rows; /* a bit for each */
};

/* Every load is of a sample that exists, so that none waits for a branch. */
struct Strip {
    const vp_kernel_args &args;
    i64 y;
    int rows;
    u64 starts[LOADS]; /* of the lane's columns in row y */
    u32 constant_columns = 0;

    DEVICE Strip(const vp_kernel_args &args, i64 x, i64 y, int channel)
        : args(args), y(y), rows((int)smaller<i64>(args.run, args.out.y1 - y) + args.window_height - 1) {
        UNROLLED
        for (int k = 0; k < LOADS; k++) {
            const i64 wanted = smaller(x + (k * 32 + (int)threadIdx.x), args.out.x1 + args.window_width - 2) +
                               args.window_x,
                      column = border_index(args.border, wanted, args.width);
            starts[k] = address_of(args.a, column < 0 ? x : column, y, channel);
            constant_columns |= (u32)(column < 0) << k;
        }
    }

    /* Rows count from the top of the first window. */
    DEVICE void fetch(int first, Band &band) const {
        const int own = first + (int)threadIdx.x % BAND;
        const i64 place =
                      border_index(args.row_border, y + args.window_y + clamp(own, 0, rows - 1), args.height),
                  own_offset = place < 0 ? 0 : (place - y) * args.a.row_stride;
        band.constant_rows = __ballot_sync(ALL_LANES, place < 0);
        band.zero_rows = __ballot_sync(ALL_LANES, own < 0);
        UNROLLED
        for (int row = 0; row < BAND; row++) {
            const i64 offset = __shfl_sync(ALL_LANES, own_offset, row);
            UNROLLED
            for (int k = 0; k < LOADS; k++)
                band.samples[row][k] = load<u8>(starts[k] + offset);
        }
    }

    DEVICE void keep(const Band &band, u8 (*to)[PITCH_BYTES]) const {
        UNROLLED
        for (int i = 0; i < BAND * LOADS; i++)
            to[i / LOADS][i % LOADS * 32 + threadIdx.x] = band.samples[i / LOADS][i % LOADS];
        if (!(band.constant_rows | band.zero_rows | constant_columns))
            return;
#pragma unroll 1
        for (int row = 0; row < BAND; row++) {
            const bool is_zero = band.zero_rows >> row & 1;
            const u32 replaced = is_zero || band.constant_rows >> row & 1 ? ~0U : constant_columns;
            const u8 value = is_zero ? 0 : (u8)args.border_value;
            UNROLLED
            for (int k = 0; k < LOADS; k++)
                if (replaced >> k & 1)
                    to[row][k * 32 + threadIdx.x] = value;
        }
    }
};

/* A vector lands a band before its place, where the warp has read already. */
DEVICE void move_up(Shared &shared, int rows) {
    uint4 *const vectors = reinterpret_cast<uint4 *>(shared.rows);
    constexpr int IN_BAND = BAND * PITCH_BYTES / 16;
    for (int i = (int)threadIdx.x, count = rows * PITCH_BYTES / 16; i - (int)threadIdx.x < count; i += 32) {
        if (i < count)
            vectors[i] = vectors[i + IN_BAND];
        __syncwarp();
    }
}

struct Output {
    int value = 0, below = 0;

    /* `counts` is the thread's half of bin 0. */
    DEVICE u8 find(const u16 *counts, int rank) {
        constexpr int AHEAD = 4;
        const auto count_of = [&](int bin) -> int { return counts[(bin & 255) * 64]; };
        int near[AHEAD];
        while (below > rank) {
            UNROLLED
            for (int k = 0; k < AHEAD; k++)
                near[k] = count_of(value - 1 - k);
            UNROLLED
            for (const int count : near)
                if (below > rank)
                    below -= count, value--;
        }
        for (bool rises = below + count_of(value) <= rank; rises;) {
            UNROLLED
            for (int k = 0; k < AHEAD; k++)
                near[k] = count_of(value + k);
            UNROLLED
            for (const int count : near)
                if ((rises &= below + count <= rank))
                    below += count, value++;
        }
        int lower = value;
        while (AVERAGES && below == rank && !count_of(--lower)) {
        }
        return AVERAGES ? middle_mean((u8)lower, (u8)value) : (u8)value;
    }
};

/* Subtracting a sample from a half of `limits` leaves its top bit set if the sample is below that output. */
DEVICE void slide(Shared &shared, int edge_count, const u8 *samples, Output (&outputs)[2]) {
    constexpr u32 BOTH = FIRST | SECOND;
    const u32 limits = outputs[0].value * FIRST + outputs[1].value * SECOND + 0x7FFF * BOTH;
    u32 entered = 0, left = 0;
#pragma unroll 1
    for (int first = 0; first < edge_count; first += AT_ONCE) {
        u32 windows[AT_ONCE], entering[AT_ONCE], leaving[AT_ONCE];
        UNROLLED
        for (int k = 0; k < AT_ONCE; k++) {
            const uint2 edge = reinterpret_cast<const uint2 *>(shared.edges)[first + k];
            windows[k] = edge.y;
            entering[k] = samples[edge.x & 0xFFFF];
            leaving[k] = samples[edge.x >> 16];
        }
        UNROLLED
        for (int k = 0; k < AT_ONCE; k++) {
            atomicAdd(&shared.counts[entering[k]][threadIdx.x], windows[k]);
            atomicAdd(&shared.counts[leaving[k]][threadIdx.x], 0 - windows[k]);
            entered += (limits - entering[k] * BOTH) >> 15 & windows[k];
            left += (limits - leaving[k] * BOTH) >> 15 & windows[k];
        }
    }
    outputs[0].below += (int)(entered % SECOND) - (int)(left % SECOND);
    outputs[1].below += (int)(entered / SECOND) - (int)(left / SECOND);
}

KERNEL {
    Shared &shared = large_shared<Shared>();
    const vp_plane &out = args.out;
    const int lane = (int)threadIdx.x, height = args.window_height,
              channel = (int)(blockIdx.x % args.channels);
    const u32 across = (u32)(out.x1 - out.x0 - 1) / 64 + 1, place = blockIdx.x / args.channels;
    const i64 left = out.x0 + (i64)(place % across) * 64, top = out.y0 + (i64)(place / across) * args.run;
    const Strip strip(args, left, top, channel);
    const int edge_count = list_edges(args, shared.edges);
    for (int bin = 0; bin < 256; bin++)
        shared.counts[bin][lane] = bin ? 0 : args.own.i32[1] * (FIRST | SECOND);
    for (int i = lane; i < SHARED_ROWS * PITCH_BYTES / 16; i += 32)
        reinterpret_cast<uint4 *>(shared.rows)[i] = {};
    Output outputs[2];
    Band entering = {}, leaving = {};
    /* The first turn only fetches. */
#pragma unroll 1
    for (int first = -BAND; first < strip.rows; first += BAND) {
        __syncwarp();
        if (ROUND)
            move_up(shared, height);
        else
            strip.keep(leaving, shared.rows);
        if (first >= 0)
            strip.keep(entering, shared.rows + (ROUND ? height : BAND));
        __syncwarp();
        strip.fetch(first + BAND, entering);
        if (!ROUND)
            strip.fetch(first + BAND - height, leaving);
#pragma unroll 1
        for (int row = larger(first, 0); row < smaller(first + BAND, strip.rows); row++) {
            slide(shared, edge_count, shared.rows[row - first] + 2 * threadIdx.x, outputs);
            const i64 y = top + (row - height + 1);
            UNROLLED
            for (int i = 0; i < 2; i++) {
                const i64 x = left + (2 * lane + i);
                if (y < top || x >= out.x1)
                    continue;
                const u8 result = outputs[i].find(reinterpret_cast<const u16 *>(&shared.counts[0][lane]) + i,
                                                  args.own.i32[0]);
                store<u8>(address_of(out, x, y, channel),
                          args.border == BLANK && is_blank(args, x, y) ? 0 : result);
            }
        }
    }
}

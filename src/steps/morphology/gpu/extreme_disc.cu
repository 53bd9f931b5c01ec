/* As extreme_chords.cu, for an image's disc or cross that fits shared memory. A block copies its tile there,
 * and each warp then takes whole rows. A lane has RUN neighbours in registers, so widening needs no barrier.
 * Where terms hold two samples, the second belongs to the tile on the right.
 *
 * SHARED_ROWS: a row for each warp's results, and then the tile's. `run` is the rows of its outputs. */
#include "extreme_terms.cuh"
#include "large_shared.cuh"

constexpr int RUN = 8, COLUMNS = 32 * RUN, WARPS = THREADS / 32, TILES = PAIRED ? 2 : 1;
constexpr i32 OUTSIDE = least<i32>;

struct alignas(16) Four {
    Term at[4];
};

/* A lane's first four terms lie in the first half, so that lanes read neighbouring vectors. */
struct Row {
    Four halves[2][32];

    DEVICE Term &at(int column) {
        return halves[column / 4 % 2][column / RUN].at[column % 4];
    }
};

/* `left` and `top` are those of the outputs. Every load is of a sample that exists, so that none waits for a
 * branch. */
DEVICE void copy_tile(const vp_kernel_args &args, i64 left, i64 top, int channel, int count, Row *rows) {
    constexpr int APART = THREADS / COLUMNS, AT_ONCE = 8;
    __shared__ i32 places[SHARED_ROWS];
    const int radius = -args.window_x, column = (int)threadIdx.x % COLUMNS;
    if ((int)threadIdx.x < count) {
        const i64 y = border_index(args.row_border, top - radius + threadIdx.x, args.height);
        places[threadIdx.x] = y < 0 ? OUTSIDE : (i32)(y - top);
    }
    u64 tops[TILES];
    u32 constant_bits = 0; /* of the terms in this column */
    UNROLLED
    for (int i = 0; i < TILES; i++) {
        const i64 wanted = left + (i * (COLUMNS - 2 * radius) + column - radius),
                  x = border_index(args.border, smaller(wanted, args.out.x1 + radius - 1), args.width);
        tops[i] = address_of(args.a, x < 0 ? left : x, top, channel);
        constant_bits |= x < 0 ? ~0U >> (PAIRED ? 16 : 0) << 16 * i : 0;
    }
    const auto constant = (u32)term_of((A)args.border_value);
    __syncthreads();
#pragma unroll 1
    for (int first = (int)threadIdx.x / COLUMNS; first < count; first += AT_ONCE * APART) {
        A samples[AT_ONCE][TILES];
        u32 replaced[AT_ONCE];
        UNROLLED
        for (int k = 0; k < AT_ONCE; k++) {
            const i32 place = places[smaller(first + k * APART, count - 1)];
            replaced[k] = place == OUTSIDE ? ~0U : constant_bits;
            UNROLLED
            for (int i = 0; i < TILES; i++)
                samples[k][i] = load<A>(tops[i] + (place == OUTSIDE ? 0 : place) * args.a.row_stride);
        }
        UNROLLED
        for (int k = 0; k < AT_ONCE; k++) {
            const u32 term = PAIRED ? __byte_perm((u32)samples[k][0], (u32)samples[k][TILES - 1], 0x5410)
                                    : (u32)term_of(samples[k][0]);
            if (first + k * APART < count)
                rows[first + k * APART].at(column) = (Term)((term & ~replaced[k]) | (constant & replaced[k]));
        }
    }
    __syncthreads();
}

DEVICE void join(Term (&best)[RUN], const Row &row, int lane) {
    const Four terms[2] = {row.halves[0][lane], row.halves[1][lane]};
    UNROLLED
    for (int i = 0; i < RUN; i++)
        best[i] = combined(best[i], terms[i / 4].at[i % 4]);
}

/* By one column on each side. */
DEVICE void widen(Term (&best)[RUN]) {
    const Term last = __shfl_down_sync(ALL_LANES, best[0], 1);
    Term before = __shfl_up_sync(ALL_LANES, best[RUN - 1], 1);
    UNROLLED
    for (int i = 0; i < RUN; i += 2) {
        const Term both = combined(best[i], best[i + 1]);
        best[i] = combined(before, both);
        before = best[i + 1];
        best[i + 1] = combined(both, i + 2 < RUN ? best[(i + 2) % RUN] : last);
    }
}

KERNEL {
    Row *const shared = large_shared<Row[SHARED_ROWS]>();
    const vp_plane &out = args.out;
    const int radius = -args.window_x, width = COLUMNS - 2 * radius,
              channel = (int)(blockIdx.x % args.channels), lane = (int)threadIdx.x % 32,
              warp = (int)threadIdx.x / 32;
    const u32 across = (u32)(out.x1 - out.x0 - 1) / (TILES * width) + 1, place = blockIdx.x / args.channels;
    const i64 left = out.x0 + (i64)(place % across) * TILES * width,
              top = out.y0 + (i64)(place / across) * args.run;
    const int height = (int)smaller<i64>(args.run, out.y1 - top);
    Row &results = shared[warp], *const rows = shared + WARPS;
    copy_tile(args, left, top, channel, height + 2 * radius, rows);
    const int count = (int)smaller<i64>(out.x1 - left, (i64)TILES * width);
    for (int y = warp; y < height; y += WARPS) {
        Term best[RUN];
        UNROLLED
        for (Term &term : best)
            term = NO_TERM;
#pragma unroll 1
        for (int dy = 0, half = radius; dy <= radius; dy++) {
            join(best, rows[y + radius - dy], lane);
            join(best, rows[y + radius + dy], lane);
#pragma unroll 1
            for (; half > 0 && !holds(radius, half, dy + 1); half--)
                widen(best);
        }
        __syncwarp();
        UNROLLED
        for (int i = 0; i < RUN; i += 4)
            results.halves[i / 4][lane] = {{best[i], best[i + 1], best[i + 2], best[i + 3]}};
        __syncwarp();
        const u64 address = address_of(out, left, top + y, channel);
#pragma unroll 2
        for (int x = lane; x < width; x += 32) {
            const Term found = results.at(x + radius);
            UNROLLED
            for (int i = 0, at = x; i < TILES; i++, at += width)
                if (at < count)
                    store<A>(address + at * out.x_stride,
                             args.border == BLANK && is_blank(args, left + at, top + y)
                                 ? 0
                                 : output_of(args, found >> 16 * i));
        }
    }
}

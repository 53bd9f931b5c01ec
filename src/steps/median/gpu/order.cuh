/* What the kernels for large medians and percentiles share. A block has a tile of TILE_WIDTH x TILE_HEIGHT
 * outputs of one channel, and reads the region that their windows cover.
 *
 * A_TYPE. AVERAGES: an even count gives the mean of the middle two. ROUND: the window is a disc. numbers[0]
 * is the percentile. */
#pragma once

#include "chord.cuh"
#include "middle.cuh"

using A = SampleType<A_TYPE>;

#include "keys.cuh"

constexpr int WARPS = THREADS / 32;

/* The own arguments: the wanted rank in a full window, nan=omit, the samples of a full window, and where the
 * array starts. */
DEVICE int full_rank(const vp_kernel_args &args) {
    return args.own.i32[0];
}

DEVICE bool omits_nan(const vp_kernel_args &args) {
    return args.own.i32[1];
}

DEVICE int full_count(const vp_kernel_args &args) {
    return args.own.i32[2];
}

DEVICE int first_x(const vp_kernel_args &args) {
    return args.own.i32[3];
}

DEVICE int top_bit(K bits) {
    return same<K, u64> ? 63 - __clzll((i64)bits) : 31 - __clz((i32)bits);
}

DEVICE int lane() {
    return (int)(threadIdx.x % 32);
}

DEVICE int warp() {
    return (int)(threadIdx.x / 32);
}

/* The bits from `first` up to `end`, as far as they lie in a word. */
DEVICE u32 bits_between(int first, int end) {
    return __funnelshift_lc(0, ~0U, larger(first, 0)) & ~__funnelshift_lc(0, ~0U, larger(end, 0));
}

/* Bit j of lane i becomes bit i of lane j. */
DEVICE u32 transpose_bits(u32 word) {
#pragma unroll
    for (int distance = 16; distance; distance /= 2) {
        const u32 low = ~0U / ((1U << distance) + 1), other = shuffle_xor(word, distance);
        const bool upper = lane() & distance;
        const u32 kept = upper ? ~low : low;
        word = (word & kept) | (__funnelshift_l(other, other, upper ? 32 - distance : distance) & ~kept);
    }
    return word;
}

/* Every thread gets the result. */
template <class T, class Combine> DEVICE T across_block(T value, Combine combine) {
    __shared__ T parts[WARPS];
    for (int distance = 1; distance < 32; distance *= 2)
        value = combine(value, shuffle_xor(value, distance));
    __syncthreads();
    if (lane() == 0)
        parts[warp()] = value;
    __syncthreads();
    value = parts[lane() % WARPS];
    for (int distance = 1; distance < WARPS; distance *= 2)
        value = combine(value, shuffle_xor(value, distance));
    return value;
}

/* The sum over this lane and those before it that are a multiple of STEP away. */
template <int STEP = 1, class T> DEVICE T running_sum(T value) {
    for (int distance = STEP; distance < 32; distance *= 2) {
        T earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane() >= distance ? earlier : 0;
    }
    return value;
}

struct Tile {
    i64 x, y;
    int width, height, channel;
};

/* Blocks that follow each other lie side by side in memory. */
DEVICE Tile this_tile(const vp_kernel_args &args) {
    const vp_plane &out = args.out;
    const u32 index = blockIdx.x / args.channels;
    const u32 across = (u32)(out.x1 - out.x0 - 1) / TILE_WIDTH + 1,
              down = (u32)(out.y1 - out.y0 - 1) / TILE_HEIGHT + 1;
    const bool transposed = absolute(out.row_stride) < absolute(out.x_stride);
    const i64 x = out.x0 + (i64)(transposed ? index / down : index % across) * TILE_WIDTH;
    const i64 y = out.y0 + (i64)(transposed ? index % down : index / across) * TILE_HEIGHT;
    return {x, y, (int)smaller<i64>(out.x1 - x, TILE_WIDTH), (int)smaller<i64>(out.y1 - y, TILE_HEIGHT),
            (int)(blockIdx.x % args.channels)};
}

static __device__ __noinline__ Sample sample_beyond(const vp_kernel_args &args, i64 x, i64 y, int channel) {
    x = border_index(args.border, x, args.width);
    y = border_index(args.row_border, y, args.height);
    if (x >= first_x(args) && y >= 0)
        return classify(load<A>(address_of(args.a, x, y, channel)));
    return args.border == CONSTANT ? classify((A)args.border_value) : Sample{};
}

constexpr int AT_ONCE = 4; /* loads in flight */

/* A rectangle of the input, which may reach beyond the array. Positions count from its corner. */
struct Region {
    const vp_kernel_args &args;
    i64 x, y;
    int width, height, channel;
    u64 address;
    i64 row_stride, x_stride; /* a function that is not inlined reaches `args` slowly */
    int left, top;            /* of the part that is within the array */
    u32 inner_width, inner_height;

    DEVICE Region(const vp_kernel_args &args, i64 x, i64 y, int width, int height, int channel)
        : args(args), x(x), y(y), width(width), height(height), channel(channel),
          address(address_of(args.a, x, y, channel)), row_stride(args.a.row_stride),
          x_stride(args.a.x_stride), left((int)clamp<i64>(first_x(args) - x, 0, width)),
          top((int)clamp<i64>(-y, 0, height)),
          inner_width((u32)clamp<i64>(args.width - x, left, width) - left),
          inner_height((u32)clamp<i64>(args.height - y, top, height) - top) {
    }

    DEVICE bool is_inner(int dx, int dy) const {
        return (u32)(dx - left) < inner_width && (u32)(dy - top) < inner_height;
    }

    /* Reading has two halves, so that several loads can be in flight. Outside the region nothing counts. */
    DEVICE A start(int dx, int dy) const {
        return is_inner(dx, dy) ? load<A>(address + dy * row_stride + dx * x_stride) : (A)0;
    }

    DEVICE Sample finish(A value, int dx, int dy) const {
        if (is_inner(dx, dy))
            return classify(value);
        return dx < width && dy < height ? sample_beyond(args, x + dx, y + dy, channel) : Sample{};
    }

    DEVICE Sample at(int dx, int dy) const {
        return finish(start(dx, dy), dx, dy);
    }

    /* The threads share out the calls of visit(sample, dx, dy). A thread loads several at once: down a
     * column, or 32 apart if the region is a line. */
    template <class Visit> DEVICE void for_each(Visit visit) const {
        constexpr int DOWN = TILE_HEIGHT > 1, ALONG = DOWN ? 0 : 32, LOADS = DOWN ? 2 * AT_ONCE : AT_ONCE;
        constexpr int COLUMNS = DOWN ? 32 : 32 * LOADS, ROWS = DOWN ? LOADS : 1;
        const int across = (width + COLUMNS - 1) / COLUMNS, step_x = WARPS % across * COLUMNS,
                  step_y = WARPS / across * ROWS;
#pragma unroll 1
        for (int first = warp() % across * COLUMNS, dy = warp() / across * ROWS; dy < height;) {
            const int dx = first + lane();
            const int loads = DOWN ? smaller(height - dy, LOADS) : LOADS;
            if (is_inner(dx, dy) && is_inner(dx + (loads - 1) * ALONG, dy + (loads - 1) * DOWN)) {
                A values[LOADS];
                u64 next = address + (u32)dy * row_stride + (u32)dx * x_stride;
#pragma unroll
                for (int i = 0; i < LOADS; i++, next += i >= loads ? 0 : DOWN ? row_stride : ALONG * x_stride)
                    values[i] = load<A>(next);
#pragma unroll
                for (int i = 0; i < LOADS; i++)
                    visit(i < loads ? classify(values[i]) : Sample{}, dx + i * ALONG, dy + i * DOWN);
            } else {
#pragma unroll 1
                for (int i = 0, x = dx, y = dy; i < LOADS && x < width && y < height;
                     i++, x += ALONG, y += DOWN)
                    visit(at(x, y), x, y);
            }
            const bool wraps = first + step_x >= width;
            first += wraps ? step_x - COLUMNS * across : step_x;
            dy += wraps ? step_y + ROWS : step_y;
        }
    }
};

DEVICE Region region_of(const vp_kernel_args &args, const Tile &tile) {
    return {args,
            tile.x - args.window_width / 2,
            tile.y - args.window_height / 2,
            tile.width + args.window_width - 1,
            tile.height + args.window_height - 1,
            tile.channel};
}

/* Of the wanted sample among `count`, from 0; of the upper one if two are averaged. As vp_wanted_rank. */
DEVICE int wanted_rank(const vp_kernel_args &args, int count) {
    if (count == full_count(args))
        return full_rank(args);
    return smaller(count - 1, (int)(count * args.numbers[0] / 100));
}

DEVICE bool averages(int count) {
    return AVERAGES && count % 2 == 0;
}

DEVICE bool gives_nan(const vp_kernel_args &args, int count, bool has_nan) {
    return is_real<A> && (!count || (has_nan && !omits_nan(args)));
}

DEVICE A *output_at(const vp_kernel_args &args, const Tile &tile, int dx, int dy) {
    return reinterpret_cast<A *>(address_of(args.out, tile.x + dx, tile.y + dy, tile.channel));
}

DEVICE void put_result(const vp_kernel_args &args, const Tile &tile, int dx, int dy, A value) {
    const i64 x = tile.x + dx, y = tile.y + dy;
    const bool blank = x < args.blank_x || x >= args.width - args.blank_x || y < args.blank_y ||
                       y >= args.height - args.blank_y;
    *output_at(args, tile, dx, dy) = blank ? 0 : value;
}

/* The skeleton of filters with a small window in three dimensions. A block marches along z through a brick of
 * one channel. It keeps the planes that it needs, with their halo and by the border rule, in a ring in shared
 * memory, and fetches the next ones while it computes. In each of TURNS, a thread computes a cell of
 * CELL_ROWS x CELL_PLANES outputs at one x. Its offsets are constants, so the compiler shares what outputs
 * have in common.
 *
 * A step passes `run_bricks` a type with `Lane`, `lane_of(first, second)` and `compute(cell)`. With HALVES of
 * 2, a lane holds the samples at x in both halves of the brick.
 *
 *   A_TYPE, OUT_TYPE   ROW_THREADS: threads along x   LEFT, RIGHT, UP, DOWN, FRONT, BACK: the halo
 *   NEAR: the offsets within a plane of a brick fit 32 bits */
#pragma once

#include "prelude.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;

constexpr int BRICK_WIDTH = ROW_THREADS * HALVES, BRICK_ROWS = THREADS / ROW_THREADS * CELL_ROWS,
              BRICK_PLANES = TURNS * CELL_PLANES;
constexpr int PITCH = LEFT + ROW_THREADS + RIGHT, PLANE_LANES = PITCH * (UP + BRICK_ROWS + DOWN);
constexpr int RING = FRONT + CELL_PLANES + BACK;

/* Rows and planes count from the cell's first output. */
template <class Lane> struct BrickCell {
    const Lane *planes[RING];
    Out results[CELL_PLANES][CELL_ROWS][HALVES];

    DEVICE Lane at(int dx, int row, int plane) const {
        return planes[FRONT + plane][row * PITCH + dx];
    }

    DEVICE void set(int row, int plane, Out first, Out second = 0) {
        results[plane][row][HALVES - 1] = second;
        results[plane][row][0] = first;
    }
};

#define FOR_EACH_OUTPUT(row, plane) \
    UNROLLED \
    for (int plane = 0; (plane) < CELL_PLANES; (plane)++) \
        UNROLLED \
    for (int row = 0; (row) < CELL_ROWS; (row)++)

struct Brick {
    i64 x, y;
    int channel, first_plane, planes; /* the first counts from that of the launch */
};

/* A thread's share of each plane. What only unwanted outputs need may lie outside the operand, so it is read
 * at the last place that is needed. */
struct PlaneShare {
    static constexpr int EACH = (PLANE_LANES + THREADS - 1) / THREADS;
    using Offset = Choose<NEAR, u32, u64>;
    static constexpr u32 BIAS = 1U << 31; /* an offset without a sign takes one register */
    using Samples = A[EACH][HALVES];
    Offset offsets[EACH][HALVES]; /* from the brick's first output */
    u64 outside;                  /* a bit for each that is a constant */

    DEVICE PlaneShare(const vp_kernel_args &args, const Brick &brick) : outside(0) {
        UNROLLED
        for (int k = 0; k < EACH; k++) {
            const int place = smaller(k * THREADS + (int)threadIdx.x, PLANE_LANES - 1);
            const i64 y = border_index(
                args.row_border, smaller(brick.y + place / PITCH - UP, args.out.y1 - 1 + DOWN), args.height);
            UNROLLED
            for (int half = 0; half < HALVES; half++) {
                const i64 x = border_index(
                    args.border,
                    smaller(brick.x + (place % PITCH - LEFT + half * ROW_THREADS), args.out.x1 - 1 + RIGHT),
                    args.width);
                offsets[k][half] = BIAS + ((x | y) < 0 ? 0
                                                       : (Offset)(y - brick.y) * (Offset)args.a.row_stride +
                                                             (Offset)(x - brick.x) * (Offset)args.a.x_stride);
                outside |= (u64)((x | y) < 0) << (k * HALVES + half);
            }
        }
    }

    /* `start` is the address of the brick's first output in that plane. */
    DEVICE void fetch(u64 start, Samples &samples) const {
        UNROLLED
        for (int k = 0; k < EACH; k++)
            UNROLLED
        for (int half = 0; half < HALVES; half++)
            samples[k][half] = load<A>(start - BIAS + offsets[k][half]);
    }

    /* `lanes` has what was fetched in the place of constants. */
    template <class Step>
    DEVICE void put_constants(A constant, bool is_outside, typename Step::Lane *lanes) const {
#pragma unroll 1
        for (int k = 0; k * THREADS + threadIdx.x < PLANE_LANES; k++) {
            const u32 bits = is_outside ? 3 : (u32)(outside >> k * HALVES);
            auto &lane = lanes[k * THREADS + threadIdx.x];
            if constexpr (HALVES == 2)
                lane = __byte_perm(lane, Step::lane_of(constant, constant),
                                   (bits & 2 ? 0x7600 : 0x3200) | (bits & 1 ? 0x54 : 0x10));
            else if (bits & 1)
                lane = Step::lane_of(constant, constant);
        }
    }

    template <class Step> DEVICE void keep(const Samples &samples, typename Step::Lane *lanes) const {
        UNROLLED
        for (int k = 0; k < EACH; k++)
            if (k + 1 < EACH || k * THREADS + threadIdx.x < PLANE_LANES)
                lanes[k * THREADS + threadIdx.x] = Step::lane_of(samples[k][0], samples[k][HALVES - 1]);
    }
};

/* The planes that a brick needs, from the first of its halo. Of an address, 0 is for constants. */
struct PlaneList {
    u64 starts[RING + BRICK_PLANES],
        any; /* with room for a turn after the last, which the compiler may load early */

    DEVICE void fill(const vp_kernel_args &args, const Brick &brick) {
        const u64 own = address_of(args.a, brick.x, brick.y, brick.channel);
        for (int i = (int)threadIdx.x; i < FRONT + BRICK_PLANES + BACK; i += THREADS) {
            const i64 distance = planes_to(args, args.volume.z + brick.first_plane +
                                                     smaller(i - FRONT, brick.planes + BACK - 1));
            starts[i] = distance == NO_PLANE ? 0 : own + distance * args.a.z_stride;
        }
        if (threadIdx.x == 0)
            any = own;
    }
    DEVICE u64 readable(int index) const {
        return starts[index] ? starts[index] : any;
    }
};

template <class Lane>
DEVICE void store_cell(const vp_kernel_args &args, const BrickCell<Lane> &cell, u64 start, i64 x, i64 y,
                       int planes) {
    const vp_plane &out = args.out;
    const bool is_whole = args.border != BLANK && x + (HALVES - 1) * ROW_THREADS < out.x1 &&
                          y + CELL_ROWS <= out.y1 && planes >= CELL_PLANES;
    auto address = [&](int half, int row, int plane) {
        return start + plane * out.z_stride + row * out.row_stride + (i64)half * ROW_THREADS * out.x_stride;
    };
    if (is_whole) {
        FOR_EACH_OUTPUT(row, plane) {
            UNROLLED
            for (int half = 0; half < HALVES; half++)
                store<Out>(address(half, row, plane), cell.results[plane][row][half]);
        }
        return;
    }
    FOR_EACH_OUTPUT(row, plane) {
        UNROLLED
        for (int half = 0; half < HALVES; half++)
            if (plane < planes && y + row < out.y1 && x + (i64)half * ROW_THREADS < out.x1)
                store<Out>(address(half, row, plane), is_blank(args, x + (i64)half * ROW_THREADS, y + row)
                                                          ? 0
                                                          : cell.results[plane][row][half]);
    }
}

template <class Step> DEVICE void run_bricks(const vp_kernel_args &args) {
    using Lane = typename Step::Lane;
    __shared__ Lane ring[RING][PLANE_LANES];
    __shared__ PlaneList list;
    const vp_plane &out = args.out;
    const u32 across = (u32)(out.x1 - out.x0 - 1) / BRICK_WIDTH + 1, place = blockIdx.x / args.channels;
    const int first_plane = (int)blockIdx.y * BRICK_PLANES;
    const Brick brick = {out.x0 + (i64)(place % across) * BRICK_WIDTH,
                         out.y0 + (i64)(place / across) * BRICK_ROWS, (int)(blockIdx.x % args.channels),
                         first_plane, smaller(args.volume.planes - first_plane, BRICK_PLANES)};
    list.fill(args, brick);
    const PlaneShare share(args, brick);
    __syncthreads();
    PlaneShare::Samples next[CELL_PLANES];
#pragma unroll 2
    for (int i = 0; i < FRONT + BACK; i++) {
        share.fetch(list.readable(i), next[0]);
        share.keep<Step>(next[0], ring[i]);
    }
    UNROLLED
    for (int i = 0; i < CELL_PLANES; i++)
        share.fetch(list.readable(FRONT + BACK + i), next[i]);

    const int column = (int)threadIdx.x % ROW_THREADS, row = (int)threadIdx.x / ROW_THREADS * CELL_ROWS;
    const i64 x = brick.x + column, y = brick.y + row;
    u64 address = address_of(out, x, y, brick.channel) + (first_plane - (i64)blockIdx.y) * out.z_stride;
#pragma unroll 1
    for (int plane = 0, oldest = 0; plane < brick.planes;
         plane += CELL_PLANES, address += CELL_PLANES * out.z_stride) {
        auto slot = [&](int i) { return oldest + i < RING ? oldest + i : oldest + i - RING; };
        UNROLLED
        for (int i = 0; i < CELL_PLANES; i++)
            share.keep<Step>(next[i], ring[slot(FRONT + BACK + i)]);
        if (args.border == CONSTANT || args.row_border == CONSTANT) {
#pragma unroll 1
            for (int i = plane ? FRONT + BACK : 0; i < RING; i++)
                share.put_constants<Step>((A)args.border_value, !list.starts[plane + i], ring[slot(i)]);
        }
        if (plane + CELL_PLANES < brick.planes) {
            UNROLLED
            for (int i = 0; i < CELL_PLANES; i++)
                share.fetch(list.readable(RING + plane + i), next[i]);
        }
        __syncthreads();
        if (x < out.x1 && y < out.y1) {
            BrickCell<Lane> cell;
            UNROLLED
            for (int i = 0; i < RING; i++)
                cell.planes[i] = &ring[slot(i)][(UP + row) * PITCH + LEFT + column];
            Step::compute(cell);
            store_cell(args, cell, address, x, y, brick.planes - plane);
        }
        oldest = slot(CELL_PLANES);
        __syncthreads();
    }
}

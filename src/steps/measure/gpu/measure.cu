/* A thread goes down a column and adds up what it finds of one object. When it meets another, it hands that
 * to its block's table in shared memory; and the block hands its table to the rows. So even an object that
 * fills the image costs few global atomics. What finds no room in the table goes to the rows at once.
 *
 * LABEL_TYPE. SHAPES are measured, with OUTLINES or without. INTENSITIES: `b` has one channel of A_TYPE. */
#include "prelude.cuh"

using A = SampleType<A_TYPE>;
using Label = SampleType<LABEL_TYPE>;

#include "block_sums.cuh"

#include "objects.cuh"

/* The words of a row of moments that are added. */
constexpr int LIMBS = !INTENSITIES ? 1 : same<A, f64> ? 3 * VP_MOST_SUM_LIMBS : same<A, f32> ? 66 : 18;
constexpr u32 OBJECT_SLOTS = same<A, f64> ? 16 : 64, PROBES = 4, BATCH = 8;

/* In positions from the block's first. The lower bounds are inverted, so that all words start as 0. */
enum {
    SIZE,
    SUM_X,
    SUM_Y,
    SUM_XX,
    SUM_XY,
    SUM_YY,
    STRAIGHT,
    DIAGONAL,
    LOW_X,
    HIGH_X,
    LOW_Y,
    HIGH_Y,
    SHAPE_WORDS
};

constexpr Key<A> MOST_KEY = same<A, f64> ? (Key<A>)0x7FFFFFFFFFFFFFFFLL : (Key<A>)0x7FFFFFFF;

struct Shared {
    u32 rows[OBJECT_SLOTS]; /* the index of each plus 1; or 0 */
    u32 shapes[SHAPE_WORDS][OBJECT_SLOTS];
    i32 limbs[OBJECT_SLOTS][LIMBS];
    Key<A> lows[OBJECT_SLOTS], highs[OBJECT_SLOTS];
};

struct Origin {
    u64 x, y, z;
};

DEVICE void add_shape_to_row(const vp_measure_args &own, u32 index, const u32 *words, Origin at) {
    const u64 size = words[SIZE], sum_x = words[SUM_X] + size * at.x, sum_y = words[SUM_Y] + size * at.y;
    vp_shape_sums sums = {size,
                          {},
                          {words[STRAIGHT], words[DIAGONAL]},
                          {{sum_x, 0}, {sum_y, 0}, {size * at.z, 0}},
                          {vp_long_times(at.x, words[SUM_X] + sum_x), vp_long_times(at.x, sum_y),
                           vp_long_times(at.y, words[SUM_Y] + sum_y)}};
    vp_long_add(&sums.products[0], {words[SUM_XX], 0});
    vp_long_add(&sums.products[1], {words[SUM_XY] + at.y * words[SUM_X], 0});
    vp_long_add(&sums.products[2], {words[SUM_YY], 0});
    if (size) {
        sums.bounds[0][0] = ~(at.x + ~words[LOW_X]);
        sums.bounds[0][1] = at.x + words[HIGH_X];
        sums.bounds[1][0] = ~(at.y + ~words[LOW_Y]);
        sums.bounds[1][1] = at.y + words[HIGH_Y];
        sums.bounds[2][0] = ~at.z;
        sums.bounds[2][1] = at.z;
    }
    vp_add_shape(row_at(own, index), &own.of, &sums);
}

DEVICE u64 *moments_of(const vp_measure_args &own, u32 index) {
    return row_at(own, index) + vp_first_channel_word(&own.of, own.channel);
}

DEVICE void add_range_to_row(u64 *moments, Key<A> low, Key<A> high) {
    if (low > high)
        return;
    atomicMax(&moments[layout().range_word], ~vp_order_key((f64)from_key<A>(low)));
    atomicMax(&moments[layout().range_word + 1], vp_order_key((f64)from_key<A>(high)));
}

/* For samples of up to 16 bits. */
struct ColumnSums {
    i32 sum = 0;
    u64 squares = 0;

    DEVICE void add(vp_row /* row */, A sample) {
        sum += (i32)sample;
        squares += (u64)((u32)(i32)sample * (u32)(i32)sample);
    }

    DEVICE void finish(vp_row row) const {
        vp_add_to_word(row, VP_SUM_WORD, sum);
        vp_add_to_word(row, layout().square_word, (int)(squares & VP_LIMB_MASK));
        vp_add_to_word(row, layout().square_word + 1, (int)(squares >> VP_LIMB_BITS));
    }
};

/* What a thread has of one object. */
struct Piece {
    u32 index = 0, slot = 0;
    u32 size = 0, sum_y = 0, sum_yy = 0, straight = 0, diagonal = 0, first = 0, last = 0, missing = 0;
    Key<A> low = MOST_KEY, high = -MOST_KEY - 1;
    Choose<sizeof(A) <= 2, ColumnSums, FramedSums> sums;

    DEVICE void start(const vp_measure_args &own, Shared &shared, Label label) {
        *this = {};
        index = (u32)vp_find_row(reinterpret_cast<const i64 *>(own.keys), own.count, (i64)label);
        slot = OBJECT_SLOTS;
        for (u32 probe = 0; probe < PROBES && slot == OBJECT_SLOTS; probe++) {
            const u32 place = (index + probe * 7) % OBJECT_SLOTS,
                      found = atomicCAS(&shared.rows[place], 0U, index + 1);
            slot = !found || found == index + 1 ? place : slot;
        }
    }

    DEVICE vp_row moments(const vp_measure_args &own, Shared &shared) const {
        return {slot < OBJECT_SLOTS ? shared.limbs[slot] : nullptr, moments_of(own, index)};
    }

    DEVICE void add(const vp_measure_args &own, Shared &shared, u32 row, A sample) {
        first = size++ ? first : row;
        last = row;
        sum_y += row;
        sum_yy += row * row;
        if (INTENSITIES && is_not_a_number(sample)) {
            missing++;
        } else if (INTENSITIES) {
            low = smaller(low, to_key(sample));
            high = larger(high, to_key(sample));
            sums.add(moments(own, shared), sample);
        }
    }

    DEVICE void finish(const vp_measure_args &own, Shared &shared, Origin origin) {
        const u32 x = threadIdx.x;
        const u32 words[SHAPE_WORDS] = {size,     size * x, sum_y, size * x * x, sum_y * x, sum_yy, straight,
                                        diagonal, ~x,       x,     ~first,       last};
        if (SHAPES && slot == OBJECT_SLOTS)
            add_shape_to_row(own, index, words, origin);
        UNROLLED
        for (int i = 0; i < SHAPE_WORDS; i++) {
            if (!SHAPES || slot == OBJECT_SLOTS || (!OUTLINES && i >= SUM_XX && i <= DIAGONAL))
                continue;
            if (i < LOW_X)
                atomicAdd(&shared.shapes[i][slot], words[i]);
            else if (size)
                atomicMax(&shared.shapes[i][slot], words[i]);
        }
        if (!INTENSITIES || !size)
            return;
        sums.finish(moments(own, shared));
        if (missing)
            vp_add_to_word(moments(own, shared), VP_MISSING_WORD, (int)missing);
        if (slot == OBJECT_SLOTS) {
            add_range_to_row(moments_of(own, index), low, high);
        } else {
            atomicMin(&shared.lows[slot], low);
            atomicMax(&shared.highs[slot], high);
        }
    }
};

/* Four bits for each of a batch's labels: how many equal ones touch it straight, and diagonally, to the right
 * and below. A warp's first and last thread have the column that lies `beside` it. */
DEVICE u32 pairs_of(const Label *labels, const Label *besides, bool is_own) {
    const u32 lane = threadIdx.x % 32;
    u32 pairs = 0;
    Label right = 0;
    UNROLLED
    for (int i = 0; i <= (int)BATCH; i++) {
        const Label before = __shfl_up_sync(ALL_LANES, labels[i], 1),
                    after = __shfl_down_sync(ALL_LANES, labels[i], 1);
        const Label above = labels[i ? i - 1 : 0], above_right = right;
        right = lane == 31 ? besides[i] : after;
        const u32 own = is_own ? (above == labels[i]) + (above == above_right) + 4 * (above == right) : 0;
        pairs |= i ? (own + 4 * (above == (lane ? before : besides[i]))) << 4 * (i - 1) % 32 : 0;
    }
    return pairs;
}

DEVICE void go_down(const vp_kernel_args &args, const Column<Label, VP_MEASURED_ROWS> &column, Shared &shared,
                    Origin origin) {
    const vp_measure_args &own = own_args<vp_measure_args>(args);
    const int rows = smaller<int>(VP_MEASURED_ROWS, own.owned_height - column.top);
    const bool is_own = column.x < own.owned_width;
    const u64 intensities = args.b.address + column.z * args.b.z_stride + column.top * args.b.row_stride +
                            column.x * args.b.x_stride;
    const int outwards = (threadIdx.x % 32 == 31) - (threadIdx.x % 32 == 0);
    Piece piece;
    Label current = 0;
    /* One turn after the last row finishes the last piece. */
#pragma unroll 1
    for (int top = 0; top <= rows; top += BATCH) {
        Label labels[BATCH + 1], besides[BATCH + 1];
        A samples[BATCH];
        u32 members = 0;
        UNROLLED
        for (int i = 0; i <= (int)BATCH; i++) {
            labels[i] = top < rows ? column.at(0, top + i) : 0;
            besides[i] = OUTLINES && outwards && top < rows ? column.at(outwards, top + i) : 0;
        }
        UNROLLED
        for (int i = 0; i < (int)BATCH; i++) {
            const Label label = labels[i];
            const bool is_member = label != 0 && top + i < rows;
            members |= (u32)is_member << i;
            samples[i] =
                INTENSITIES && is_member && is_own ? load<A>(intensities + (top + i) * args.b.row_stride) : 0;
        }
        const u32 pairs =
            OUTLINES && __ballot_sync(ALL_LANES, members != 0) ? pairs_of(labels, besides, is_own) : 0;
        /* Each turn takes all of the batch that the first object has, so that finishing is compiled once. */
        for (bool is_last = top + (int)BATCH > rows; members || (is_last && current != 0);) {
            Label label = 0;
            UNROLLED
            for (int i = (int)BATCH - 1; i >= 0; i--)
                label = members >> i & 1 ? labels[i] : label;
            if (label != current) {
                if (current != 0)
                    piece.finish(own, shared, origin);
                if ((current = label) != 0)
                    piece.start(own, shared, label);
            }
            UNROLLED
            for (int i = 0; i < (int)BATCH; i++) {
                if (!(members >> i & 1) || labels[i] != label)
                    continue;
                members ^= 1U << i;
                piece.straight += pairs >> 4 * i & 3;
                piece.diagonal += pairs >> (4 * i + 2) & 3;
                if (is_own)
                    piece.add(own, shared, top + i, samples[i]);
            }
        }
    }
}

KERNEL {
    __shared__ Shared shared;
    const vp_measure_args &own = own_args<vp_measure_args>(args);
    const Column<Label, VP_MEASURED_ROWS> column(args.a, own);
    const Origin origin = {(u64)(args.a.x0 + column.x - threadIdx.x), (u64)(args.a.y0 + column.top),
                           (u64)(own.z + column.z)};
    for (u32 i = threadIdx.x; i < OBJECT_SLOTS * LIMBS; i += THREADS)
        shared.limbs[i / LIMBS][i % LIMBS] = 0;
    if (threadIdx.x < OBJECT_SLOTS) {
        shared.rows[threadIdx.x] = 0;
        shared.lows[threadIdx.x] = MOST_KEY;
        shared.highs[threadIdx.x] = -MOST_KEY - 1;
        for (u32 *words : shared.shapes)
            words[threadIdx.x] = 0;
    }
    __syncthreads();
    go_down(args, column, shared, origin);
    __syncthreads();
    if (const u32 row = threadIdx.x < OBJECT_SLOTS ? shared.rows[threadIdx.x] : 0) {
        u32 words[SHAPE_WORDS];
        UNROLLED
        for (int i = 0; i < SHAPE_WORDS; i++)
            words[i] = shared.shapes[i][threadIdx.x];
        if (SHAPES)
            add_shape_to_row(own, row - 1, words, origin);
        if (INTENSITIES)
            add_range_to_row(moments_of(own, row - 1), shared.lows[threadIdx.x], shared.highs[threadIdx.x]);
    }
    for (u32 i = threadIdx.x; INTENSITIES && i < OBJECT_SLOTS * LIMBS; i += THREADS)
        if (const i32 limb = shared.limbs[i / LIMBS][i % LIMBS])
            atomicAdd(moments_of(own, shared.rows[i / LIMBS] - 1) + i % LIMBS, (u64)(i64)limb);
}

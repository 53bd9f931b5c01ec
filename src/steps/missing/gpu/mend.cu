/* The warps share out the pieces that search.cu has listed, and a lane has a column of a piece. The own
 * argument is a vp_mend_args. `a` has the samples and `b` their marker, which with OWN_MARKER is the same.
 *
 * RANKS is the samples of a percentile's window. It is 0 for a mean, which is WEIGHTED or not; for the least
 * and the greatest sample, whose EXTREME_END is -1 and 1; and for a mend that SPREADS. WINDOW_WIDTH is 0 for
 * a wide window, and WINDOW_HEIGHT is a percentile's. */
#include "middle.cuh"

#include "mending.h"

using A = SampleType<A_TYPE>;
using Marker = SampleType<B_TYPE>;
using Out = SampleType<OUT_TYPE>;
/* A warp takes so many rows at once. The rows of a mean share their sums. */
constexpr int ROWS = RANKS > 9 ? 2
                     : RANKS   ? 4
                               : VP_MEND_PIECE_ROWS,
              SHARES = VP_MEND_PIECE_ROWS / ROWS, WIDTH = WINDOW_WIDTH;

struct Sample {
    A value;
    bool is_hole, counts; /* beyond a shrinking border, it does not */
};

/* Rows count from `top`. */
struct Column {
    const vp_kernel_args &args;
    const vp_mending &mending;
    const i64 x, top;
    const u64 samples, markers, outputs;
    const Marker low, high;
    i32 places[WIDTH + 1]; /* of the window's columns, in samples from this one */
    u64 outside = 0;       /* a bit for each that is a constant */

    DEVICE Column(const vp_kernel_args &all, i64 left, i64 y, int channel)
        : args(all), mending(own_args<vp_mend_args>(all).mending), x(left), top(y),
          samples(address_of(all.a, left, y, channel)),
          markers(OWN_MARKER ? samples : address_of(all.b, left, y, channel)),
          outputs(address_of(all.out, left, y, channel)), low((Marker)mending.low),
          high((Marker)mending.high) {
        const bool is_inner = x + args.window_x >= 0 && x + args.window_x + WIDTH <= args.width;
        UNROLLED
        for (int tap = 0; tap < WIDTH; tap++)
            places[tap] = (args.window_x + tap) * args.channels;
        if (is_inner)
            return;
        UNROLLED
        for (int tap = 0; tap < WIDTH; tap++)
            outside |= (u64)!find_place(tap, places[tap]) << tap;
    }

    DEVICE bool find_place(int tap, i32 &place) const {
        const i64 column = border_index(args.border, x + args.window_x + tap, args.width);
        place = column < 0 ? 0 : (i32)(column - x) * args.channels;
        return column >= 0;
    }

    DEVICE bool is_hole(Marker marker) const {
        return !(marker < low || marker > high);
    }

    DEVICE f64 weight(int axis, int offset) const {
        const int index =
            (axis > 0 ? 1 - args.window_x : 0) + (axis > 1 ? 1 - args.window_y : 0) + absolute(offset);
        return !WEIGHTED                            ? 1
               : (axis || !WIDTH) && args.constants ? load<f64>(args.constants + 8ULL * index)
                                                    : mending.weights[index];
    }

    /* Calls `take` with each tap and its Sample. */
    template <class Take> DEVICE void for_row(int y, int dz, Take take) const {
        const i64 row = border_index(args.row_border, top + y, args.height),
                  planes = dz ? planes_to(args, own_z(args) + dz) : 0;
        const bool exists = row >= 0 && planes != NO_PLANE;
        const i64 down = exists ? row - top : 0, back = exists ? planes : 0;
        const u64 row_of_samples = samples + down * args.a.row_stride + back * args.a.z_stride,
                  row_of_markers = markers + down * args.b.row_stride + back * args.b.z_stride;
        const Sample constant = {(A)args.border_value, false, args.border != SHRINK};
        auto at = [&](i32 place) {
            const A value = load<A>(row_of_samples + (i64)place * (i64)sizeof(A));
            return Sample{value,
                          is_hole(OWN_MARKER
                                      ? (Marker)value
                                      : load<Marker>(row_of_markers + (i64)place * (i64)sizeof(Marker))),
                          true};
        };
        if (exists && !outside) {
            UNROLLED
            for (int tap = 0; tap < WIDTH; tap++)
                take(tap, at(places[tap]));
        } else {
            UNROLLED
            for (int tap = 0; tap < WIDTH; tap++)
                take(tap, exists && !(outside >> tap & 1) ? at(places[tap]) : constant);
        }
#pragma unroll 4
        for (int tap = 0, place; tap < (WIDTH ? 0 : args.window_width); tap++)
            take(tap, find_place(tap, place) && exists ? at(place) : constant);
    }

    DEVICE bool is_hole_at(int y) const {
        return is_hole(load<Marker>(markers + y * args.b.row_stride));
    }

    DEVICE void mark(int y) const {
        if (mending.marks)
            store(outputs + y * args.out.row_stride, stored<Out>(mending.no_data));
    }

    /* As vp_settle_output. */
    DEVICE void settle(int y, bool is_hole, bool has_holes, f64 mended) const {
        const u64 out = outputs + y * args.out.row_stride;
        if (is_hole && (!mending.fills || mended != mended))
            return mark(y);
        const Out result = has_holes ? stored<Out>(mended) : *reinterpret_cast<const Out *>(out);
        if (mending.marks && result >= mending.no_data_low && result <= mending.no_data_high)
            store(out, stored<Out>(mending.beside_no_data));
        else if (has_holes)
            store(out, result);
    }
};

/* `holes` has a bit for each row. The weights down the column move along with the rows. */
DEVICE void mend_means(const Column &column, int rows, u32 holes) {
    const vp_kernel_args &args = column.args;
    f64 sums[ROWS] = {}, totals[ROWS] = {}, weights[ROWS] = {};
    u32 with_holes = 0;
    for (int dz = args.volume.window_z; dz < args.volume.window_z + args.volume.window_depth; dz++) {
        const f64 along_z = column.weight(2, dz);
        u32 reached = 0;
        for (int y = args.window_y; y < args.window_y + args.window_height + rows - 1; y++) {
            f64 sum = 0, total = 0;
            bool has_holes = false;
            column.for_row(y, dz, [&](int tap, Sample sample) {
                const f64 weight = column.weight(0, WIDTH ? tap - WIDTH / 2 : tap + args.window_x);
                if (!sample.is_hole) {
                    sum += weight * to_f64(sample.value);
                    total += weight;
                }
                has_holes |= sample.is_hole;
            });
            const bool reaches_first = y < args.window_y + args.window_height;
            reached = 2 * reached + reaches_first;
            with_holes |= has_holes ? reached : 0;
            UNROLLED
            for (int i = ROWS - 1; i >= 0; i--) {
                weights[i] = !WEIGHTED ? 1
                             : i       ? weights[larger(i - 1, 0)]
                                       : along_z * column.weight(1, reaches_first ? y : 0);
                if (reached >> i & 1) {
                    sums[i] += weights[i] * sum;
                    totals[i] += weights[i] * total;
                }
            }
        }
    }
    UNROLLED
    for (int i = 0; i < ROWS; i++)
        if (i < rows)
            column.settle(i, holes >> i & 1, with_holes >> i & 1,
                          with_holes >> i & 1 ? sums[i] / totals[i] : 0);
}

/* The same for the least or the greatest sample, or to find only the holes. */
DEVICE void mend_extremes(const Column &column, int rows, u32 holes) {
    constexpr auto LAST = (Key<A>)(~0ULL >> (65 - 8 * sizeof(Key<A>))),
                   WORST = EXTREME_END < 0 ? LAST : -LAST - 1;
    const vp_kernel_args &args = column.args;
    auto better = [](Key<A> a, Key<A> b) { return EXTREME_END < 0 ? smaller(a, b) : larger(a, b); };
    Key<A> bests[ROWS];
    UNROLLED
    for (Key<A> &best : bests)
        best = WORST;
    u32 with_holes = 0, with_samples = 0;
    for (int dz = args.volume.window_z; dz < args.volume.window_z + args.volume.window_depth; dz++) {
        u32 reached = 0;
#pragma unroll 4
        for (int y = args.window_y; y < args.window_y + args.window_height + rows - 1; y++) {
            Key<A> best = WORST;
            reached = 2 * reached + (y < args.window_y + args.window_height);
            column.for_row(y, dz, [&](int, Sample sample) {
                const bool counts = sample.counts && !sample.is_hole && !is_nan_key<A>(to_key(sample.value));
                best = counts ? better(best, to_key(sample.value)) : best;
                with_samples |= counts ? reached : 0;
                with_holes |= sample.is_hole ? reached : 0;
            });
            UNROLLED
            for (int i = 0; i < ROWS; i++)
                bests[i] = reached >> i & 1 ? better(bests[i], best) : bests[i];
        }
    }
    UNROLLED
    for (int i = 0; i < ROWS; i++) {
        if (i < rows && SPREADS && with_holes >> i & 1)
            column.mark(i);
        else if (i < rows && !SPREADS)
            column.settle(i, holes >> i & 1, with_holes >> i & 1,
                          with_samples >> i & 1 ? (f64)from_key<A>(bests[i]) : quiet_nan<f64>());
    }
}

/* Batcher's merges, without the exchanges that would reach beyond the keys. */
template <int run = 1, int gap = 1, class T, int count> DEVICE void sort(T (&keys)[count]) {
    UNROLLED
    for (int i = gap % run; i + gap < count; i++) {
        if ((i - gap % run) / gap % 2 == 0 && i / (2 * run) == (i + gap) / (2 * run)) {
            const T low = smaller(keys[i], keys[i + gap]);
            keys[i + gap] = larger(keys[i], keys[i + gap]);
            keys[i] = low;
        }
    }
    if constexpr (gap > 1)
        sort<run, gap / 2>(keys);
    else if constexpr (2 * run < count)
        sort<2 * run, 2 * run>(keys);
}

/* What does not count is sorted to the end. */
DEVICE void mend_rank(const Column &column, int y, bool is_hole) {
    constexpr auto LAST = (Key<A>)(~0ULL >> (65 - 8 * sizeof(Key<A>)));
    const vp_kernel_args &args = column.args;
    Key<A> keys[RANKS ? RANKS : 1], upper = 0, lower = 0;
    int count = 0;
    bool has_holes = false;
    UNROLLED
    for (int row = 0; row * WIDTH < RANKS; row++)
        column.for_row(y + args.window_y + row % WINDOW_HEIGHT, args.volume.window_z + row / WINDOW_HEIGHT,
                       [&](int tap, Sample sample) {
                           const bool counts =
                               sample.counts && !sample.is_hole && !is_nan_key<A>(to_key(sample.value));
                           keys[row * WIDTH + tap] = counts ? to_key(sample.value) : LAST;
                           count += counts;
                           has_holes |= sample.is_hole;
                       });
    if (has_holes && count) {
        const int wanted = smaller(count - 1, (int)(count * column.mending.q / 100));
        sort(keys);
        UNROLLED
        for (int i = 0; i < RANKS; i++) {
            upper = i == wanted ? keys[i] : upper;
            lower = i == count / 2 - 1 ? keys[i] : lower;
        }
    }
    const A middle = count % 2 || !column.mending.averages
                         ? from_key<A>(upper)
                         : middle_mean(from_key<A>(lower), from_key<A>(upper));
    column.settle(y, is_hole, has_holes, count ? (f64)middle : quiet_nan<f64>());
}

KERNEL {
    const vp_mend_args &own = own_args<vp_mend_args>(args);
    const u32 count = load<u32>(own.counts + 4ULL * own_plane());
    for (u32 i = blockIdx.x * (THREADS / 32) + threadIdx.x / 32; i < count * SHARES;
         i += gridDim.x * (THREADS / 32)) {
        const u32 piece = load<u32>(own.lists + 4 * ((u64)own_plane() * own.room + i / SHARES)),
                  row = piece / own.across;
        const u32 sample = (piece - row * own.across) * VP_MEND_PIECE_SAMPLES + threadIdx.x % 32,
                  pixel = args.channels == 1 ? sample : sample / args.channels;
        const i64 top = args.out.y0 + (i64)row * VP_MEND_PIECE_ROWS + (i64)(i % SHARES) * ROWS;
        const int rows = (int)smaller<i64>(ROWS, args.out.y1 - top);
        if (args.out.x0 + pixel >= args.out.x1 || rows < 1)
            continue;
        const Column column(args, args.out.x0 + pixel, top, (int)(sample - pixel * args.channels));
        u32 holes = 0;
        UNROLLED
        for (int y = 0; y < ROWS; y++)
            holes |= (u32)column.is_hole_at(smaller(y, rows - 1)) << y;
        if (RANKS == 0 && (own.mending.fills || holes != (1U << ROWS) - 1)) {
            if constexpr (EXTREME_END != 0 || SPREADS)
                mend_extremes(column, rows, holes);
            else
                mend_means(column, rows, holes);
            continue;
        }
#pragma unroll 1
        for (int y = 0; y < rows; y++) {
            if (RANKS > 0 && (own.mending.fills || !(holes >> y & 1)))
                mend_rank(column, y, holes >> y & 1);
            else
                column.mark(y);
        }
    }
}

/* The own argument is a vp_mending. `a` has the samples and `b` their marker, which with OWN_MARKER is the
 * same. RANKS is the samples of a percentile's window, or 0 for a mean.
 *
 * A block searches its region of `run` samples by REGION_ROWS, of which `count` lie side by side, and nearly
 * always finds nothing. Otherwise its warps share out the pieces of that. A lane has a column of a piece. */
#include "middle.cuh"

#include "mending.h"

using A = SampleType<A_TYPE>;
using Marker = SampleType<B_TYPE>;
using Out = SampleType<OUT_TYPE>;
constexpr int REGION_ROWS = 64, PIECE_ROWS = 8, MARKER_BYTES = sizeof(Marker);

/* Of outputs. x counts samples from the output's first column. */
struct Area {
    u32 x0, x1;
    i64 y0, y1;
};

DEVICE bool is_suspect(Marker marker, Marker limit) {
    return LOOKS_ABOVE ? !(marker < limit) : !(marker > limit);
}

/* Narrow integers are turned so that the suspects are the least, and taken as the top bits of pairs. */
DEVICE bool holds_suspects(uint4 vector, Marker limit) {
    if constexpr (MARKER_BYTES <= 2) {
        constexpr u32 TURN = (LOOKS_ABOVE ? ~0U : 0) ^ (same<Marker, i16> ? 0x80008000U : 0);
        const u32 words[] = {vector.x ^ TURN, vector.y ^ TURN, vector.z ^ TURN, vector.w ^ TURN};
        u32 least = __vminu2(__vminu2(words[0], words[1]), __vminu2(words[2], words[3]));
        if constexpr (MARKER_BYTES == 1)
            least = __vminu2(least, __vminu2(__vminu2(words[0] << 8, words[1] << 8),
                                             __vminu2(words[2] << 8, words[3] << 8)));
        return smaller(least >> 16, least & 0xFFFF) >> (16 - 8 * MARKER_BYTES) <=
               (((u32)limit ^ TURN) & ((1U << 8 * MARKER_BYTES) - 1));
    } else {
        const union {
            uint4 vector;
            Marker markers[16 / MARKER_BYTES];
        } all = {vector};
        bool found = false;
        UNROLLED
        for (const Marker marker : all.markers)
            found |= is_suspect(marker, limit);
        return found;
    }
}

/* A team's member looks at its share of the aligned vectors that the area's windows touch. */
template <int TEAM> DEVICE bool finds_suspects(const vp_kernel_args &args, const Area &area, u32 member) {
    const vp_plane &plane = args.b;
    const auto limit = (Marker)own_args<vp_mending>(args).limit;
    const i64 row_bytes = (plane.x1 - plane.x0) * plane.x_stride,
              skipped = (args.out.x0 - plane.x0) * plane.x_stride;
    const i64 reach = -args.window_x * plane.x_stride;
    const i64 from = larger<i64>(skipped + (i64)area.x0 * MARKER_BYTES - reach, 0),
              to = smaller(skipped + (i64)area.x1 * MARKER_BYTES + reach, row_bytes);
    const i64 top = larger(area.y0 + args.window_y, plane.y0),
              bottom = smaller(area.y1 - args.window_y, plane.y1);
    const u32 vectors = (u32)(to - from + 30) / 16, count = vectors * (u32)(bottom - top);
    const i64 z = own_z(args);
    bool found = false;
    for (i64 dz = larger<i64>(args.volume.window_z, -z);
         dz <= -args.volume.window_z && z + dz < args.volume.depth; dz++) {
        const u64 corner = address_of(plane, plane.x0, top, 0) + dz * plane.z_stride;
#pragma unroll 4
        for (u32 i = member; i < count; i += TEAM) {
            const u32 row = i / vectors;
            const u64 start = corner + row * plane.row_stride,
                      address = ((start + from) & ~15ULL) + 16ULL * (i - row * vectors);
            if (address >= start && address + 16 <= start + row_bytes) {
                found |= holds_suspects(load<uint4>(address), limit);
                continue;
            }
#pragma unroll 1
            for (u64 at = larger(address, start); at < smaller(address + 16, start + to); at += MARKER_BYTES)
                found |= is_suspect(load<Marker>(at), limit);
        }
    }
    return found;
}

struct Column {
    const vp_kernel_args &args;
    const vp_mending &mending;
    i64 x;
    int channel;

    DEVICE bool is_hole(Marker marker) const {
        if constexpr (is_real<Marker>)
            return !(marker < (Marker)mending.low || marker > (Marker)mending.high);
        else
            return marker >= (Marker)mending.low && marker <= (Marker)mending.high;
    }

    DEVICE f64 weight(int axis, int offset) const {
        const int index =
            (axis > 0 ? 1 - args.window_x : 0) + (axis > 1 ? 1 - args.window_y : 0) + absolute(offset);
        return !mending.weighs  ? 1
               : args.constants ? load<f64>(args.constants + 8ULL * index)
                                : mending.weights[index];
    }

    /* Calls `take` with each dx, its sample, and whether that is a hole. Beyond a shrinking border there is
     * none. */
    template <class Take> DEVICE void for_row(i64 y, int dz, Take take) const {
        const i64 row = border_index(args.row_border, y, args.height),
                  planes = dz ? planes_to(args, own_z(args) + dz) : 0;
        const bool exists = row >= 0 && planes != NO_PLANE;
        const u64 samples = address_of(args.a, x, row, channel) + (u64)planes * args.a.z_stride;
        const u64 markers = address_of(args.b, x, row, channel) + (u64)planes * args.b.z_stride;
        auto take_at = [&](int dx, i64 offset) {
            const A sample = load<A>(samples + offset * args.a.x_stride);
            take(dx, sample,
                 is_hole(OWN_MARKER ? (Marker)sample : load<Marker>(markers + offset * args.b.x_stride)));
        };
        if (exists && x + args.window_x >= 0 && x + args.window_x + args.window_width <= args.width) {
#pragma unroll 4
            for (int dx = args.window_x; dx < args.window_x + args.window_width; dx++)
                take_at(dx, dx);
            return;
        }
#pragma unroll 1
        for (int dx = args.window_x; dx < args.window_x + args.window_width; dx++) {
            const i64 column = exists ? border_index(args.border, x + dx, args.width) : -1;
            if (column >= 0)
                take_at(dx, column - x);
            else if (args.border != SHRINK)
                take(dx, (A)args.border_value, false);
        }
    }

    DEVICE bool is_hole_at(i64 y) const {
        return is_hole(load<Marker>(address_of(args.b, x, y, channel)));
    }

    /* As vp_settle_output. */
    DEVICE void settle(i64 y, bool has_holes, f64 mended) const {
        const u64 out = address_of(args.out, x, y, channel);
        if (is_hole_at(y) && (!mending.fills || mended != mended)) {
            if (mending.marks)
                store(out, stored<Out>(mending.no_data));
            return;
        }
        const Out result = has_holes ? stored<Out>(mended) : *reinterpret_cast<const Out *>(out);
        if (mending.marks && result >= mending.no_data_low && result <= mending.no_data_high)
            store(out, stored<Out>(mending.beside_no_data));
        else if (has_holes)
            store(out, result);
    }
};

DEVICE void mend_means(const Column &column, i64 top, int rows, bool is_wanted) {
    const vp_kernel_args &args = column.args;
    f64 sums[PIECE_ROWS] = {}, totals[PIECE_ROWS] = {};
    u32 with_holes = 0;
    for (int dz = args.volume.window_z; is_wanted && dz < args.volume.window_z + args.volume.window_depth;
         dz++) {
        for (int y = args.window_y; y < args.window_y + args.window_height + rows - 1; y++) {
            f64 sum = 0, total = 0;
            bool has_holes = false;
            column.for_row(top + y, dz, [&](int dx, A sample, bool is_hole) {
                const f64 weight = is_hole ? 0 : column.weight(0, dx);
                sum += weight * to_f64(is_hole ? (A)0 : sample);
                total += weight;
                has_holes |= is_hole;
            });
            const f64 along_z = column.weight(2, dz);
            UNROLLED
            for (int i = 0; i < PIECE_ROWS; i++) {
                if ((u32)(y - i - args.window_y) < (u32)args.window_height) {
                    const f64 weight = along_z * column.weight(1, y - i);
                    sums[i] += weight * sum;
                    totals[i] += weight * total;
                    with_holes |= (u32)has_holes << i;
                }
            }
        }
    }
    UNROLLED
    for (int i = 0; i < PIECE_ROWS; i++)
        if (i < rows)
            column.settle(top + i, with_holes >> i & 1, sums[i] / totals[i]);
}

/* A key's rank is the number of those below it, and of the equal ones before it. */
DEVICE void mend_rank(const Column &column, i64 y) {
    const vp_kernel_args &args = column.args;
    Key<A> keys[RANKS + 1];
    int count = 0;
    bool has_holes = false;
    const bool is_wanted = column.mending.fills || !column.is_hole_at(y);
    for (int dz = args.volume.window_z; is_wanted && dz < args.volume.window_z + args.volume.window_depth;
         dz++)
        for (int dy = args.window_y; dy < args.window_y + args.window_height; dy++)
            column.for_row(y + dy, dz, [&](int /* dx */, A sample, bool is_hole) {
                keys[count] = to_key(sample);
                count += !is_hole && sample == sample;
                has_holes |= is_hole;
            });
    const int wanted = smaller(count - 1, (int)(count * column.mending.q / 100));
    Key<A> upper = 0, lower = 0;
    for (int i = 0; has_holes && i < count; i++) {
        int rank = 0;
        for (int k = 0; k < count; k++)
            rank += keys[k] < keys[i] || (keys[k] == keys[i] && k < i);
        upper = rank == wanted ? keys[i] : upper;
        lower = rank == count / 2 - 1 ? keys[i] : lower;
    }
    const A middle = count % 2 || !column.mending.averages
                         ? from_key<A>(upper)
                         : middle_mean(from_key<A>(lower), from_key<A>(upper));
    column.settle(y, has_holes, count ? (f64)middle : quiet_nan<f64>());
}

static __device__ __noinline__ void mend_region(const vp_kernel_args &args, Area region) {
    const u32 lane = threadIdx.x % 32, across = (region.x1 - region.x0 + 31) / 32;
    const u32 count = across * (((u32)(region.y1 - region.y0) + PIECE_ROWS - 1) / PIECE_ROWS);
    const vp_mending &mending = own_args<vp_mending>(args);
    for (u32 i = threadIdx.x / 32; i < count; i += THREADS / 32) {
        /* Each row of pieces is shifted, so that the warps share an upright edge too. */
        const u32 row = i / across, left = region.x0 + (i + row) % across * 32, sample = left + lane;
        const i64 top = region.y0 + (i64)row * PIECE_ROWS;
        const Area piece = {left, smaller(left + 32, region.x1), top, smaller(top + PIECE_ROWS, region.y1)};
        if (!__any_sync(ALL_LANES, finds_suspects<32>(args, piece, lane)) || sample >= piece.x1)
            continue;
        const Column column = {args, mending, args.out.x0 + sample / args.channels,
                               (int)(sample % args.channels)};
        bool is_wanted = mending.fills;
        for (i64 y = top; y < piece.y1; y++) {
            if constexpr (RANKS > 0)
                mend_rank(column, y);
            else
                is_wanted |= !column.is_hole_at(y);
        }
        if constexpr (RANKS == 0)
            mend_means(column, top, (int)(piece.y1 - top), is_wanted);
    }
}

KERNEL {
    const u32 row = blockIdx.x / args.count, left = (blockIdx.x - row * args.count) * args.run;
    const i64 top = args.out.y0 + (i64)row * REGION_ROWS,
              blank = args.border == BLANK ? -args.volume.window_z : 0;
    const Area region = {left, smaller(left + args.run, (u32)(args.out.x1 - args.out.x0) * args.channels),
                         top, smaller(top + REGION_ROWS, args.out.y1)};
    if (own_z(args) >= blank && own_z(args) < args.volume.depth - blank &&
        __syncthreads_or(finds_suspects<THREADS>(args, region, threadIdx.x)))
        mend_region(args, region);
}

/* The distance to the nearest zero of a row, in one channel. It is found in a tree of bitmaps, so that its
 * time hardly grows with the distance. A_TYPE, OUT_TYPE. PART is one of distance_args.h's. */
#include "marks.cuh"

#include "passes.h"

#include "distance_args.h"

using Out = SampleType<OUT_TYPE>;

struct Row {
    const vp_distance_args &own;
    u32 *words;

    DEVICE i64 words_in(int level) const {
        return own.level_starts[level + 1] - own.level_starts[level];
    }

    DEVICE u32 &word(int level, i64 index) const {
        return words[own.level_starts[level] + index];
    }

    /* The nearest zero after a word, or before it; or one that is far away. */
    template <bool after> DEVICE i64 nearest_beyond(i64 index) const {
        auto nearest = [](u32 bits) { return after ? __ffs((int)bits) - 1 : 31 - __clz((int)bits); };
        int level = 1;
        for (u32 bits = 0; !bits; level++, index >>= 5) {
            if (level >= own.level_count)
                return after ? VP_FAR : -VP_FAR;
            const u32 bit = 1U << (index & 31);
            bits = word(level, index >> 5) & (after ? ~(2 * bit - 1) : bit - 1);
            if (bits) {
                index = (index & ~31LL) + nearest(bits);
                break;
            }
        }
        while (level--)
            index = 32 * index + nearest(word(level, index));
        return index;
    }
};

DEVICE Out distance_as_output(const vp_distance_args &own, i64 distance) {
    if constexpr (is_real<Out>)
        return (Out)vp_last_distance(&own.pass, distance > own.halo ? INFINITY : (f64)distance);
    else
        return (Out)(distance <= own.halo ? distance
                     : same<Out, u16>     ? (i64)VP_FAR_SHORT
                                          : (i64)VP_FAR_WHOLE);
}

/* A thread has the outputs of one byte of the row's bits. */
DEVICE void write_distances(const vp_kernel_args &args, const Row &row, u32 piece, u32 y) {
    const i64 offset = args.out.x0 - args.a.x0, first = (offset / VP_ROW_SAMPLES + piece) * VP_ROW_SAMPLES,
              end = offset + args.out.x1 - args.out.x0;
    const u32 zeros = row.word(0, first >> 5), shift = first & 31;
    const u32 earlier = zeros & ((2U << shift) - 1), later = zeros >> (shift + VP_ROW_SAMPLES - 1);
    const i64 before = earlier ? (first & ~31LL) + 31 - __clz((int)earlier)
                               : row.nearest_beyond<false>(first >> 5),
              after = later ? first + VP_ROW_SAMPLES - 2 + __ffs((int)later)
                            : row.nearest_beyond<true>(first >> 5);
    /* Distances to the left and to the right. Integers need no more than 32 bits for those that matter. */
    using Distance = Choose<is_real<Out>, i64, i32>;
    const i64 most = is_real<Out> ? VP_FAR : (i64)VP_FAR_WHOLE;
    Distance left[VP_ROW_SAMPLES] = {(Distance)smaller(first - before, most)},
             right = (Distance)smaller(after - first - VP_ROW_SAMPLES, most);
    UNROLLED
    for (int i = 1; i < VP_ROW_SAMPLES; i++)
        left[i] = zeros >> (shift + i) & 1 ? 0 : left[i - 1] + 1;
    union {
        Out samples[VP_ROW_SAMPLES];
        uint4 vectors[VP_ROW_SAMPLES * sizeof(Out) / 16];
    } results;
    UNROLLED
    for (int i = VP_ROW_SAMPLES - 1; i >= 0; i--) {
        right = zeros >> (shift + i) & 1 ? 0 : right + 1;
        results.samples[i] = distance_as_output(row.own, smaller(left[i], right));
    }
    const u64 address = address_of(args.out, args.a.x0 + first, args.out.y0 + y, 0);
    if (args.out.x_stride == sizeof(Out) && address % 16 == 0 && first >= offset &&
        first + VP_ROW_SAMPLES <= end) {
        UNROLLED
        for (int i = 0; i < (int)(sizeof results / 16); i++)
            store(address + 16LL * i, results.vectors[i]);
        return;
    }
    UNROLLED
    for (int i = 0; i < VP_ROW_SAMPLES; i++)
        if (first + i >= offset && first + i < end)
            store(address + i * args.out.x_stride, results.samples[i]);
}

KERNEL {
    const vp_distance_args &own = own_args<vp_distance_args>(args);
    const u32 thread = blockIdx.x * THREADS + threadIdx.x, y = thread / own.across,
              index = thread - y * own.across;
    if (thread >= args.count)
        return;
    const Row row = {own, reinterpret_cast<u32 *>(own.scratch + own_plane() * own.plane_bytes) +
                              y * own.level_starts[own.level_count]};
    if constexpr (PART == VP_MARK_ZEROS) {
        const i64 left = args.a.x1 - args.a.x0 - 32LL * index;
        row.word(0, index) =
            ~load_marks(args.a, index, y, 0).region & (left < 32 ? (1U << left) - 1 : ALL_LANES);
    } else if constexpr (PART == VP_MARK_WORDS) {
        u32 bits = 0;
        for (int i = 0; i < smaller<i64>(32, row.words_in(own.level - 1) - 32LL * index); i++)
            bits |= (u32)(row.word(own.level - 1, 32LL * index + i) != 0) << i;
        row.word(own.level, index) = bits;
    } else {
        write_distances(args, row, index, y);
    }
}

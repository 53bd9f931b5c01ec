/* The least squared distances along columns, whose channels are further columns. A thread looks at ever
 * further rows until none of those can be nearer. If that takes too long it marks its column, which then gets
 * its envelope instead.
 *
 * A_TYPE, OUT_TYPE. SHORT_SQUARES: they fit i32. PLAIN: the operand is distances along x. PART is one of
 * distance_args.h's. A plane's scratch has a mark for each column, and then the two stacks of each. */
#include "prelude.cuh"

#include "passes.h"

#include "distance_args.h"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;
using Square = Choose<SHORT_SQUARES, i32, i64>;

constexpr int MOST_SEARCHED_ROWS = 48;
constexpr Square FAR_SQUARE = SHORT_SQUARES ? (Square)VP_FAR_WHOLE : (Square)VP_FAR;

struct vp_line {
    u64 address;
    i64 stride;
    Square first_weight;

    DEVICE Square square_of(A sample) const {
        if constexpr (is_real<A>)
            return sample == INFINITY ? FAR_SQUARE : (Square)sample;
        else if (!PLAIN)
            return sample;
        else
            return sample == (same<A, u16> ? (A)VP_FAR_SHORT : (A)VP_FAR_WHOLE)
                       ? FAR_SQUARE
                       : first_weight * sample * sample;
    }

    DEVICE A at(i64 position) const {
        return load<A>(address + position * stride);
    }
};

DEVICE i64 vp_square_at(const vp_line *line, i64 position) {
    const Square square = line->square_of(line->at(position));
    return square < FAR_SQUARE ? (i64)square : VP_FAR;
}

#include "envelope.h"

DEVICE Out square_as_output(const vp_distance_pass &pass, Square square) {
    if constexpr (same<Out, f32>)
        return square ? (Out)vp_last_distance(&pass, square < FAR_SQUARE ? sqrt((f64)square) : INFINITY) : 0;
    else if constexpr (same<Out, f64>)
        return (Out)(square < FAR_SQUARE ? (f64)square : INFINITY);
    else
        return (Out)square;
}

/* The rows at each distance serve all of a thread's outputs. False if it gives up. */
DEVICE bool search(const vp_kernel_args &args, const vp_line &line, u64 out, int top) {
    const vp_distance_args &own = own_args<vp_distance_args>(args);
    const int first = top + (int)(args.out.y0 - args.a.y0), last = (int)(args.a.y1 - args.a.y0) - 1;
    const auto weight = (Square)own.pass.weight;
    const int furthest = (int)smaller<i64>(own.halo, larger(first, last - first));
    auto square_of_gap = [&](int apart) { return apart <= own.halo ? weight * apart * apart : FAR_SQUARE; };
    Square best[VP_COLUMN_SAMPLES], own_squares[VP_COLUMN_SAMPLES], gaps[VP_COLUMN_SAMPLES], worst = 0;
    UNROLLED
    for (int i = 0; i < VP_COLUMN_SAMPLES; i++) {
        own_squares[i] = first + i <= last ? line.square_of(line.at(first + i)) : FAR_SQUARE;
        best[i] = first + i <= last ? own_squares[i] : 0;
        gaps[i] = square_of_gap(i);
        worst = larger(worst, best[i]);
    }
    UNROLLED
    for (int i = 0; i < (worst ? VP_COLUMN_SAMPLES * VP_COLUMN_SAMPLES : 0); i++)
        best[i / VP_COLUMN_SAMPLES] = smaller(
            best[i / VP_COLUMN_SAMPLES], own_squares[i % VP_COLUMN_SAMPLES] +
                                             gaps[absolute(i / VP_COLUMN_SAMPLES - i % VP_COLUMN_SAMPLES)]);
    for (int apart = 1; worst && apart <= furthest; apart++) {
        if (apart > MOST_SEARCHED_ROWS)
            return false;
        const int below = first + VP_COLUMN_SAMPLES - 1 + apart;
        const Square up = apart <= first ? line.square_of(line.at(first - apart)) : FAR_SQUARE,
                     down = below <= last ? line.square_of(line.at(below)) : FAR_SQUARE;
        UNROLLED
        for (int i = 0; i < VP_COLUMN_SAMPLES; i++)
            gaps[i] =
                i + 1 < VP_COLUMN_SAMPLES ? gaps[(i + 1) % VP_COLUMN_SAMPLES] : square_of_gap(apart + i);
        worst = 0;
        UNROLLED
        for (int i = 0; i < VP_COLUMN_SAMPLES; i++) {
            const Square from_above = gaps[i], from_below = gaps[VP_COLUMN_SAMPLES - 1 - i];
            best[i] = smaller(best[i], smaller(up + from_above, down + from_below));
            worst |= best[i] > smaller(from_above, from_below);
        }
    }
    UNROLLED
    for (int i = 0; i < VP_COLUMN_SAMPLES; i++)
        if (top + i < args.out.y1 - args.out.y0)
            store(out + (top + i) * args.out.row_stride, square_as_output(own.pass, best[i]));
    return true;
}

KERNEL {
    const vp_distance_args &own = own_args<vp_distance_args>(args);
    const u32 band = blockIdx.x / own.across, x = (blockIdx.x - band * own.across) * THREADS + threadIdx.x,
              width = args.count;
    if (x >= width)
        return;
    i32 *const mark = reinterpret_cast<i32 *>(own.scratch + own_plane() * own.plane_bytes) + x;
    const vp_line line = {origin_of(args.a) + x * sizeof(A), args.a.row_stride,
                          (Square)own.pass.first_weight};
    [[maybe_unused]] const u64 out = origin_of(args.out) + x * sizeof(Out);
    if constexpr (PART == VP_CLEAR_COLUMNS) {
        *mark = 0;
    } else if constexpr (PART == VP_SEARCH_COLUMNS) {
        if (!search(args, line, out, (int)band * VP_COLUMN_SAMPLES))
            *mark = 1;
    } else if (*mark) {
        const i64 length = args.a.y1 - args.a.y0, first = args.out.y0 - args.a.y0;
        vp_envelope stack = {mark + width, mark + width * (1 + length), width, 0};
        vp_find_envelope(&line, length, own.pass.weight, &stack);
        for (i64 y = args.out.y1 - args.out.y0 - 1; y >= 0; y--)
            store(out + y * args.out.row_stride,
                  square_as_output(
                      own.pass, (Square)smaller<i64>(vp_lowest_at(&line, first + y, own.pass.weight, &stack),
                                                     FAR_SQUARE)));
    }
}

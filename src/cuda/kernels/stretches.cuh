/* The skeleton of lines that are summed by stretches; see op/stretch.h. Before this, a step defines A, Out,
 * Term and NO_TERM, and the functions term_of, combined and output_of. A sum is whatever `combined` makes.
 *
 * A thread has one item: up to `run` outputs whose windows start in one stretch. HORIZONTAL. STAGED_TERMS: 0
 * if threads read their own samples, which suits columns. Otherwise a block takes whole stretches of one row
 * through shared memory. PAIRS: a term holds the samples of two lines, in its 16-bit halves; 2 if one load
 * can take both. BLANKS: the border is blank. */
#include "stretch_args.h"

/* A thread holds this many terms at a time, and remembers the backward sum at each such batch's end. */
constexpr int BATCH = 16, MOST_BATCHES = VP_LONGEST_RUN / BATCH;

/* A line of samples and outputs, or two. Positions count along it, and an output has that of its window's
 * first sample. */
struct Line {
    const vp_kernel_args &args;
    u64 samples, outputs;           /* the addresses of position 0 */
    i64 next_samples, next_outputs; /* from there to the second line, which may be the first again */
    i64 first_unblank, end_of_unblank;

    static DEVICE i64 stride_of(const vp_plane &plane) {
        return HORIZONTAL ? plane.x_stride : plane.row_stride;
    }

    DEVICE u64 start_of(const vp_plane &plane, u32 number) const {
        const i64 across = (HORIZONTAL ? args.out.y0 : args.out.x0) + number / args.channels;
        return address_of(plane, HORIZONTAL ? 0 : across, HORIZONTAL ? across : 0,
                          (int)(number % args.channels));
    }

    DEVICE Line(const vp_kernel_args &args, u32 index) : args(args) {
        const u32 number = PAIRS ? 2 * index : index,
                  second = smaller(number + 1, own_args<vp_stretch_args>(args).lines - 1);
        const i64 offset = HORIZONTAL ? args.window_x : args.window_y,
                  blank = HORIZONTAL ? args.blank_x : args.blank_y,
                  across = (HORIZONTAL ? args.out.y0 : args.out.x0) + number / args.channels;
        samples = start_of(args.a, number);
        outputs = start_of(args.out, number);
        next_samples = (i64)(start_of(args.a, second) - samples);
        next_outputs = (i64)(start_of(args.out, second) - outputs);
        outputs -= offset * stride_of(args.out);
        first_unblank = blank + offset;
        end_of_unblank = is_blank(args, HORIZONTAL ? blank : across, HORIZONTAL ? across : blank)
                             ? first_unblank
                             : length() - blank + offset;
    }

    DEVICE i64 length() const {
        return HORIZONTAL ? args.width : args.height;
    }

    DEVICE Term term_at(u64 address) const {
        if constexpr (PAIRS == 2) {
            const u32 both = load<Choose<sizeof(A) == 1, u16, u32>>(address);
            return (Term)(sizeof(A) == 1 ? __byte_perm(both, 0, 0x4140) : both);
        } else if constexpr (PAIRS == 1) {
            return (Term)__byte_perm((u32)load<A>(address), (u32)load<A>(address + next_samples), 0x5410);
        } else {
            return term_of(load<A>(address));
        }
    }

    DEVICE Term term_anywhere(i64 position) const {
        position = border_index(args.border, position, length());
        return position < 0 ? term_of((A)args.border_value) : term_at(samples + position * stride_of(args.a));
    }

    /* Takes `count` terms from `first` on, and NO_TERM after them. */
    DEVICE void fetch(i64 first, int count, Term (&terms)[BATCH]) const {
        if (first >= 0 && first + count <= length()) {
            u64 address = samples + first * stride_of(args.a);
            UNROLLED
            for (int k = 0; k < BATCH; k++, address += stride_of(args.a))
                terms[k] = k < count ? term_at(address) : NO_TERM;
            return;
        }
        Term found[BATCH];
#pragma unroll 4
        for (int k = 0; k < BATCH; k++)
            found[k] = k < count ? term_anywhere(first + k) : NO_TERM;
        UNROLLED
        for (int k = 0; k < BATCH; k++)
            terms[k] = found[k];
    }

    /* Paired lines have no blank frame. */
    DEVICE void put(u64 address, i64 position, Term sum) const {
        if constexpr (PAIRS == 2) {
            store(address,
                  (Choose<sizeof(A) == 1, u16, u32>)__byte_perm((u32)sum, 0, sizeof(A) == 1 ? 0x20 : 0x3210));
        } else if constexpr (PAIRS == 1) {
            store(address, (Out)(u32)sum);
            store(address + next_outputs, (Out)((u32)sum >> 16));
        } else {
            const bool is_blank = BLANKS && (position < first_unblank || position >= end_of_unblank);
            store<Out>(address, is_blank ? 0 : output_of(args, sum));
        }
    }
};

/* Sums the windows that start at the places `first` to before `end` of a stretch, and hands each batch to
 * put(place, count, sums). Places count on into the next stretch, and fetch(place, count, terms) gives
 * NO_TERM after the `count` that are wanted. */
template <class Fetch, class Put>
DEVICE void sum_windows(int side, int first, int end, Fetch fetch, Put put) {
    Term terms[BATCH], beyond[MOST_BATCHES], sum = NO_TERM;
    const int batches = (end - first + BATCH - 1) / BATCH;
#pragma unroll 1
    for (int batch = (side - first - 1) / BATCH; batch > 0; batch--) {
        if (batch < batches)
            beyond[batch] = sum;
        fetch(first + batch * BATCH, side - first - batch * BATCH, terms);
        UNROLLED
        for (int k = BATCH - 1; k >= 0; k--)
            sum = combined(sum, terms[k]);
    }
    beyond[0] = sum;
    /* Window k ends with place k - 1 of the next stretch. */
    Term forwards = NO_TERM;
#pragma unroll 1
    for (int place = 0; place < first; place += BATCH) {
        fetch(side + place, first - place, terms);
        UNROLLED
        for (const Term term : terms)
            forwards = combined(forwards, term);
    }
#pragma unroll 1
    for (int batch = 0, place = first; place < end; batch++, place += BATCH) {
        Term later[BATCH];
        fetch(place, side - place, terms);
        fetch(side + place, end - 1 - place, later);
        sum = beyond[batch];
        UNROLLED
        for (int k = BATCH - 1; k >= 0; k--)
            terms[k] = sum = combined(sum, terms[k]);
        UNROLLED
        for (int k = 0; k < BATCH; k++) {
            terms[k] = combined(terms[k], forwards);
            forwards = combined(forwards, later[k]);
        }
        put(place, end - place, terms);
    }
}

/* The positions of the wanted outputs. */
struct Span {
    i64 first, end;

    /* As a place in the stretch at `start`, or the nearest that is. */
    static DEVICE int place_of(i64 position, i64 start, int side) {
        return (int)clamp<i64>(position - start, 0, side);
    }
};

DEVICE void sum_own_item(const vp_kernel_args &args, Span span, int side) {
    const vp_stretch_args &own = own_args<vp_stretch_args>(args);
    const u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= args.count)
        return;
    const u32 across = HORIZONTAL ? own.in_line : args.count / own.in_line;
    const Line line(args, HORIZONTAL ? index / across : index % across);
    const u32 item = own.skipped / args.run + (HORIZONTAL ? index % across : index / across),
              parts = (side + args.run - 1) / args.run;
    const i64 start = span.first - own.skipped + (i64)(item / parts) * side,
              stride = Line::stride_of(args.out);
    const int part = (int)(item % parts) * args.run;
    sum_windows(
        side, larger(Span::place_of(span.first, start, side), part),
        smaller(Span::place_of(span.end, start, side), part + args.run),
        [&](int place, int count, Term(&terms)[BATCH]) {
            line.fetch(start + place, smaller(count, BATCH), terms);
        },
        [&](int place, int count, const Term(&sums)[BATCH]) {
            u64 address = line.outputs + (start + place) * stride;
            UNROLLED
            for (int k = 0; k < BATCH; k++, address += stride)
                if (k < count)
                    line.put(address, start + place + k, sums[k]);
        });
}

/* Stretches lie an odd number of terms apart in shared memory, so that their threads use different banks. */
DEVICE void sum_staged_row(const vp_kernel_args &args, Span span, int side) {
    __shared__ Term staged[STAGED_TERMS + THREADS], sums[STAGED_TERMS + 1];
    const vp_stretch_args &own = own_args<vp_stretch_args>(args);
    const Line line(args, blockIdx.x / own.in_line);
    const int thread = (int)threadIdx.x, most = own.in_block * side, pitch = side | 1;
    const i64 start = span.first - own.skipped + (i64)(blockIdx.x % own.in_line) * most;
    const int first = Span::place_of(span.first, start, most), end = Span::place_of(span.end, start, most);
    const auto slot_of = [&](int place) { return place + (int)((u64)(u32)place * own.gaps >> 32); };
    const int last = end + side - 2, first_inside = larger(first, Span::place_of(0, start, last + 1)),
              last_inside = Span::place_of(line.length(), start, last + 1) - 1;
    /* The last sample stands in for those after it, so that no load waits for a branch. */
#pragma unroll 1
    for (int place = first_inside + thread; place <= last_inside; place += BATCH * THREADS) {
        const u64 address = line.samples + start * Line::stride_of(args.a);
        Term terms[BATCH];
        UNROLLED
        for (int k = 0; k < BATCH; k++)
            terms[k] = line.term_at(address +
                                    (u32)smaller(place + k * THREADS, last_inside) * Line::stride_of(args.a));
        UNROLLED
        for (int k = 0; k < BATCH; k++)
            staged[place + k * THREADS <= last_inside ? slot_of(place + k * THREADS)
                                                      : STAGED_TERMS + thread] = terms[k];
    }
#pragma unroll 1
    for (int k = THREADS - 1 - thread; k < first_inside - first + last - last_inside; k += THREADS) {
        const int place = first + k < first_inside ? first + k : last - (first + k - first_inside);
        staged[slot_of(place)] = line.term_anywhere(start + place);
    }
    __syncthreads();
#pragma unroll 1
    for (int stretch = thread; stretch * side < end; stretch += THREADS)
        sum_windows(
            side, larger(first - stretch * side, 0), smaller(end - stretch * side, side),
            [&](int place, int count, Term(&terms)[BATCH]) {
                const Term *from = &staged[stretch * pitch + place + (place >= side ? pitch - side : 0)];
                UNROLLED
                for (int k = 0; k < BATCH; k++)
                    terms[k] = k < count ? from[k] : NO_TERM;
            },
            [&](int place, int count, const Term(&found)[BATCH]) {
                UNROLLED
                for (int k = 0; k < BATCH; k++)
                    if (k < count)
                        sums[stretch * pitch + place + k] = found[k];
            });
    __syncthreads();
    const i64 stride = Line::stride_of(args.out);
    u64 address = line.outputs + (start + first + thread) * stride;
#pragma unroll 4
    for (int place = first + thread; place < end; place += THREADS, address += THREADS * stride)
        line.put(address, start + place, sums[slot_of(place)]);
}

KERNEL {
    const vp_plane &out = args.out;
    const Span span = HORIZONTAL ? Span{out.x0 + args.window_x, out.x1 + args.window_x}
                                 : Span{out.y0 + args.window_y, out.y1 + args.window_y};
    if constexpr (STAGED_TERMS > 0)
        sum_staged_row(args, span, args.window_width);
    else
        sum_own_item(args, span, args.window_width * args.window_height);
}

/* The skeleton of lines that are summed by stretches; see op/stretch.h. Before this, a step defines A,
 * Out, Term and NO_TERM, and the functions term_of, combined and output_of. A sum is whatever `combined`
 * makes.
 *
 * A work item is up to `run` outputs whose windows start in one stretch. A block has ITEMS of them. All its
 * threads copy the terms to shared memory; then one thread sums an item's own stretch backwards, and another
 * the next stretch forwards. A stretch that is longer than `run` has several items, and passes through shared
 * memory in turns. HORIZONTAL. PITCH_WORDS: an odd number, at least `run`. The own arguments are the items in
 * a line, and the place of its first window. */

constexpr int ITEM_THREADS = THREADS / ITEMS;
enum { BACKWARDS, FORWARDS };

/* Places count from the first sample of its stretch. The window that starts at place k is that of output k.
 */
struct Item {
    i64 across, start; /* the line; and along it, the position of the stretch */
    int channel;
    int part;       /* of the stretch, in runs */
    int first, end; /* the outputs that are wanted */
};

DEVICE Item item_at(const vp_kernel_args &args, u32 index, int side, int parts) {
    const vp_plane &out = args.out;
    const u32 place = index / args.channels, across = (u32)(HORIZONTAL ? args.own.i32[0] : out.x1 - out.x0);
    const i64 low = HORIZONTAL ? out.x0 + args.window_x : out.y0 + args.window_y,
              high = HORIZONTAL ? out.x1 + args.window_x : out.y1 + args.window_y;
    const int skipped = args.own.i32[1];
    const u32 number = skipped / args.run + (HORIZONTAL ? place % across : place / across);
    const i64 start = low - skipped + (i64)(number / parts) * side;
    const int part = (int)(number % parts);
    return {HORIZONTAL ? out.y0 + place / across : out.x0 + place % across,
            start,
            (int)(index % args.channels),
            part,
            (int)larger<i64>(low - start, (i64)part * args.run),
            index < args.count ? (int)smaller<i64>(high - start, smaller((part + 1) * args.run, side)) : 0};
}

/* The places of an item's stretch that a direction takes in a turn. Forwards, place k stands for the last
 * sample of window k, which lies in the next stretch. Each direction ends with the item's own part. */
struct Span {
    int base, first, end;
};

DEVICE Span span_of(const vp_kernel_args &args, const Item &item, int direction, int turns_left, int side) {
    const int base = (item.part + (direction == BACKWARDS ? turns_left : -turns_left)) * args.run;
    if (item.first >= item.end)
        return {};
    return {base, larger(base, direction == BACKWARDS ? item.first : 1),
            smaller(base + args.run, direction == BACKWARDS ? side : item.end)};
}

DEVICE void copy_span(const vp_kernel_args &args, const Item &item, Span span, i64 start, int member,
                      Term *to) {
    const vp_plane &a = args.a;
    const i64 length = HORIZONTAL ? args.width : args.height, stride = HORIZONTAL ? a.x_stride : a.row_stride;
    const u64 line = address_of(a, HORIZONTAL ? 0 : item.across, HORIZONTAL ? item.across : 0, item.channel);
    if (start + span.first >= 0 && start + span.end <= length) {
#pragma unroll 4
        for (int k = span.first + member; k < span.end; k += ITEM_THREADS)
            to[k - span.base] = term_of(load<A>(line + (start + k) * stride));
        return;
    }
#pragma unroll 1
    for (int k = span.first + member; k < span.end; k += ITEM_THREADS) {
        const i64 position = border_index(args.border, start + k, length);
        to[k - span.base] = term_of(position < 0 ? (A)args.border_value : load<A>(line + position * stride));
    }
}

/* Turns `count` terms that lie STEP apart into their running sums. */
template <int STEP> DEVICE Term accumulate(Term sum, Term *terms, int count) {
#pragma unroll 8
    for (int k = 0; k < count; k++)
        terms[k * STEP] = sum = combined(sum, terms[k * STEP]);
    return sum;
}

KERNEL {
    __shared__ Term sums[2][ITEMS][PITCH_WORDS];
    const int side = args.window_width * args.window_height, parts = (side + args.run - 1) / args.run;
    /* Neighbouring threads read neighbouring samples. */
    const int thread = (int)threadIdx.x, own = HORIZONTAL ? thread / ITEM_THREADS : thread % ITEMS,
              member = HORIZONTAL ? thread % ITEM_THREADS : thread / ITEMS;
    const Item item = item_at(args, blockIdx.x * ITEMS + own, side, parts);
    /* The first warp sums backwards, and the second forwards, with a lane for each item. */
    const int direction = thread / 32, lane = thread % 32;
    const bool sums_up = direction <= FORWARDS && lane < ITEMS;
    const Item summed = sums_up ? item_at(args, blockIdx.x * ITEMS + lane, side, parts) : Item{};
    Term carried = NO_TERM;
    for (int left = parts - 1; left >= 0; left--) {
        copy_span(args, item, span_of(args, item, BACKWARDS, left, side), item.start, member,
                  sums[BACKWARDS][own]);
        copy_span(args, item, span_of(args, item, FORWARDS, left, side), item.start + side - 1, member,
                  sums[FORWARDS][own]);
        __syncthreads();
        const Span span = span_of(args, summed, direction, left, side);
        if (span.first < span.end && direction == BACKWARDS)
            carried = accumulate<-1>(carried, &sums[BACKWARDS][lane][span.end - 1 - span.base],
                                     span.end - span.first);
        else if (span.first < span.end)
            carried =
                accumulate<1>(carried, &sums[FORWARDS][lane][span.first - span.base], span.end - span.first);
        __syncthreads();
    }
    const int base = item.part * args.run;
    const i64 origin = item.start - (HORIZONTAL ? args.window_x : args.window_y),
              stride = HORIZONTAL ? args.out.x_stride : args.out.row_stride;
    const u64 address = address_of(args.out, HORIZONTAL ? origin : item.across,
                                   HORIZONTAL ? item.across : origin, item.channel);
    for (int k = item.first + member; k < item.end; k += ITEM_THREADS) {
        const Term sum =
            combined(sums[BACKWARDS][own][k - base], k ? sums[FORWARDS][own][k - base] : NO_TERM);
        const bool blank = args.border == BLANK && is_blank(args, HORIZONTAL ? origin + k : item.across,
                                                            HORIZONTAL ? item.across : origin + k);
        store<Out>(address + k * stride, blank ? 0 : output_of(args, sum));
    }
}

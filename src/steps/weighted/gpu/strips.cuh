/* How the kernels for long lines of weights move their samples. A block has 32 strips of STRIP outputs, each
 * a piece of one line. Shared memory has a row of words for each place along them, and a column for each
 * strip.
 *
 * Before this, a kernel defines A, Out and Word; `pack`, which makes a word of PACK samples; and the words of
 * a strip that it copies in one go, from LEAST_COPIED to MOST_COPIED.
 *
 * HORIZONTAL. STEP: the channels, if they are few and the lines are rows; else 0. `run` is the strips in a
 * line, and `count` all of them. */

constexpr int WARPS = THREADS / 32, RUN = STRIP / WARPS, PITCH = 33;
using SharedOutput = Choose<(sizeof(Out) < 4), i32, Out>;

/* Of a strip's first output. */
struct Strip {
    i64 x, y;
    int channel;

    /* The address that position 0 of its line would have. */
    DEVICE u64 line(const vp_plane &plane) const {
        return address_of(plane, HORIZONTAL ? 0 : x, HORIZONTAL ? y : 0, channel);
    }

    /* The position of its first window. */
    DEVICE i64 first(const vp_kernel_args &args) const {
        return HORIZONTAL ? x + args.window_x : y + args.window_y;
    }
};

DEVICE Strip strip_of_lane(const vp_kernel_args &args) {
    const u32 index = smaller(blockIdx.x * 32 + threadIdx.x % 32, args.count - 1),
              place = index / args.channels,
              across = HORIZONTAL ? args.run : (u32)(args.out.x1 - args.out.x0);
    return {args.out.x0 + (i64)(place % across) * (HORIZONTAL ? STRIP : 1),
            args.out.y0 + (i64)(place / across) * (HORIZONTAL ? 1 : STRIP), (int)(index % args.channels)};
}

template <class T> DEVICE i64 stride_of(const vp_plane &plane) {
    return STEP ? STEP * (i64)sizeof(T) : HORIZONTAL ? plane.x_stride : plane.row_stride;
}

/* A thread's share of a strip's `count` words: every APART-th, from the `own`th. `line` is the address that
 * position 0 would have, and `first` the position of word 0. */
template <int APART> struct Share {
    static constexpr int MOST = (MOST_COPIED + APART - 1) / APART;
    /* Then a word beyond the last is fetched as the thread's first, which spares a branch. */
    static constexpr bool IS_ALWAYS_FULL = LEAST_COPIED == MOST_COPIED && LEAST_COPIED >= APART;
    u64 line;
    i64 first;
    int own, count;

    DEVICE bool has(int i) const {
        return (i + 1) * APART <= LEAST_COPIED || own + i * APART < count;
    }

    DEVICE bool is_inside(const vp_plane &a) const {
        return first >= (HORIZONTAL ? a.x0 : a.y0) && first + (i64)count * PACK <= (HORIZONTAL ? a.x1 : a.y1);
    }

    DEVICE void fetch(const vp_plane &a, Word (&words)[MOST]) const {
        const i64 stride = stride_of<A>(a);
        u64 address = line + (first + (i64)own * PACK) * stride;
        UNROLLED
        for (int i = 0; i < MOST; i++, address += APART * PACK * stride)
            words[i] = has(i) || IS_ALWAYS_FULL ? pack([&](int k) {
                return load<A>(address - (has(i) ? 0 : i * APART * PACK * stride) + k * stride);
            })
                                                : Word{};
    }

    DEVICE void keep(Word (*shared)[PITCH], int strip, const Word (&words)[MOST]) const {
        UNROLLED
        for (int i = 0; i < MOST; i++)
            if (has(i))
                shared[own + i * APART][strip] = words[i];
    }

    /* A sample that no wanted output needs may lie outside the plane; it reads the nearest one. */
    DEVICE void copy_from_anywhere(const vp_kernel_args &args, Word (*shared)[PITCH], int strip) const {
        constexpr int WORDS = 4 / PACK;
        const vp_plane &a = args.a;
#pragma unroll 1
        for (int word = own; word < count; word += WORDS * APART) {
            i64 places[4];
            UNROLLED
            for (int i = 0; i < 4; i++)
                places[i] = border_index(args.border, first + ((word + i / PACK * APART) * PACK + i % PACK),
                                         HORIZONTAL ? args.width : args.height);
            A samples[4];
            UNROLLED
            for (int i = 0; i < 4; i++) {
                const i64 place = clamp(places[i], HORIZONTAL ? a.x0 : a.y0, (HORIZONTAL ? a.x1 : a.y1) - 1);
                samples[i] = places[i] < 0 ? (A)args.border_value : load<A>(line + place * stride_of<A>(a));
            }
            UNROLLED
            for (int i = 0; i < WORDS; i++)
                if (word + i * APART < count)
                    shared[word + i * APART][strip] = pack([&](int k) { return samples[i * PACK + k]; });
        }
    }
};

template <class T> DEVICE T of_lane(T value, int lane) {
    return __shfl_sync(ALL_LANES, value, lane);
}

/* Neighbouring lanes read neighbouring samples: of one strip if it is a row, and else of their own. All of a
 * thread's loads are in flight at once. */
DEVICE void copy_words(const vp_kernel_args &args, Word (*shared)[PITCH], u64 line, i64 first, int count) {
    using Part = Share<HORIZONTAL ? 32 : WARPS>;
    constexpr int PARTS = HORIZONTAL ? 32 / WARPS : 1;
    const int warp = (int)threadIdx.x / 32, lane = (int)threadIdx.x % 32;
    auto strip_of = [&](int i) { return HORIZONTAL ? warp + i * WARPS : lane; };
    auto part_of = [&](int strip) {
        return HORIZONTAL ? Part{of_lane(line, strip), of_lane(first, strip), lane, count}
                          : Part{line, first, warp, count};
    };
    const u32 inside = __ballot_sync(ALL_LANES, Part{line, first, 0, count}.is_inside(args.a));
    if (HORIZONTAL ? inside : inside >> lane & 1) {
        /* A branch would make each part wait for the one before, so one at an edge first gets another's
         * words. */
        Word words[PARTS][Part::MOST];
        UNROLLED
        for (int i = 0; i < PARTS; i++)
            part_of(inside >> strip_of(i) & 1 ? strip_of(i) : __ffs((int)inside) - 1).fetch(args.a, words[i]);
        UNROLLED
        for (int i = 0; i < PARTS; i++)
            Part{0, 0, HORIZONTAL ? lane : warp, count}.keep(shared, strip_of(i), words[i]);
    }
#pragma unroll 1
    for (int i = 0; inside != ALL_LANES && i < PARTS; i++)
        if (!(inside >> strip_of(i) & 1))
            part_of(strip_of(i)).copy_from_anywhere(args, shared, strip_of(i));
}

/* The outputs of a strip that are written, and those of them that are not blank. */
struct Extent {
    int count, first, end;
};

DEVICE Extent extent_of(const vp_kernel_args &args, const Strip &strip) {
    const bool exists = blockIdx.x * 32 + threadIdx.x % 32 < args.count;
    auto within = [&](i64 position) {
        return (int)clamp<i64>(position - (HORIZONTAL ? strip.x : strip.y), 0, STRIP);
    };
    const int blank = HORIZONTAL ? args.blank_x : args.blank_y;
    const bool is_blank_line =
        is_blank(args, HORIZONTAL ? args.blank_x : strip.x, HORIZONTAL ? strip.y : args.blank_y);
    return {exists ? within(HORIZONTAL ? args.out.x1 : args.out.y1) : 0, within(blank),
            is_blank_line ? 0 : within((HORIZONTAL ? args.width : args.height) - blank)};
}

/* `count` outputs that lie APART, from the `own`th. */
template <int APART, int count, class Value>
DEVICE void put(const vp_kernel_args &args, u64 address, Extent extent, int own, Value value_at) {
    const i64 stride = stride_of<Out>(args.out);
    const bool is_plain = extent.count == STRIP && extent.first == 0 && extent.end == STRIP;
    address += own * stride;
    if (is_plain) {
        UNROLLED
        for (int i = 0; i < count; i++, address += APART * stride)
            store<Out>(address, value_at(i));
        return;
    }
    UNROLLED
    for (int i = 0, k = own; i < count; i++, k += APART, address += APART * stride)
        if (k < extent.count)
            store<Out>(address, k >= extent.first && k < extent.end ? value_at(i) : 0);
}

/* Lane s of every warp has strip s, and each warp RUN of its outputs. */
template <class Value>
DEVICE void put_columns(const vp_kernel_args &args, const Strip &strip, Value value_at) {
    put<1, RUN>(args, address_of(args.out, strip.x, strip.y, strip.channel), extent_of(args, strip),
                (int)threadIdx.x / 32 * RUN, value_at);
}

DEVICE void put_rows(const vp_kernel_args &args, const Strip &strip, const SharedOutput (*outputs)[PITCH]) {
    const int lane = (int)threadIdx.x % 32;
    const Extent extent = extent_of(args, strip);
    const u64 address = address_of(args.out, strip.x, strip.y, strip.channel);
#pragma unroll 1
    for (int s = (int)threadIdx.x / 32; s < 32; s += WARPS)
        put<32, STRIP / 32>(args, of_lane(address, s),
                            {of_lane(extent.count, s), of_lane(extent.first, s), of_lane(extent.end, s)},
                            lane, [&](int i) { return (Out)outputs[lane + 32 * i][s]; });
}

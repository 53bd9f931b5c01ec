/* gaussian and convolve along a line that is too long for registers, and a short line of box on many
 * channels.
 *
 * A block has 32 strips of STRIP outputs, each a piece of one line. It copies their samples to shared memory,
 * PACK to a word, for a chunk of the window at a time. Lane s of every warp then works on strip s, and keeps
 * RUN sums in registers, which get their products in the window's order.
 *
 * HORIZONTAL. STEP: the channels, if they are few and the lines are rows; else 0. WEIGHTED: there is a
 * `constants`. SKIPS_ZEROS: a weight of 0 hides even a NaN. `run` is the strips in a line, `count` all of
 * them. DIGITS: packed samples are multiplied by bytes, so weights of two bytes have a sum for each.
 */
#include "sums.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;
using Word = Choose<(PACK > 1), u32, Sum>;

constexpr int WARPS = THREADS / 32, RUN = STRIP / WARPS, PITCH = 33;
/* A group is PACK taps. Packed, output p of a word sees them p places late, so a group has PACK weights. */
constexpr int CHUNK_GROUPS = sizeof(Word) == 8 ? 32 : 64, GROUPS_AT_ONCE = PACK > 1 ? 4 : 8;

static_assert(CHUNK_GROUPS * PACK <= THREADS, "a thread fetches one word of weights");

struct Shared {
    alignas(16) Word weights[DIGITS][CHUNK_GROUPS * PACK];
    union {
        Word words[STRIP / PACK + CHUNK_GROUPS][PITCH];
        Choose<(sizeof(Out) < 4), i32, Out> outputs[HORIZONTAL ? STRIP : 1][PITCH];
    };
};

/* Of a strip's first output. */
struct Strip {
    i64 x, y;
    int channel;
};

DEVICE Strip strip_at(const vp_kernel_args &args, u32 index) {
    index = smaller(index, args.count - 1);
    const u32 place = index / args.channels,
              across = HORIZONTAL ? args.run : (u32)(args.out.x1 - args.out.x0);
    return {args.out.x0 + (i64)(place % across) * (HORIZONTAL ? STRIP : 1),
            args.out.y0 + (i64)(place / across) * (HORIZONTAL ? 1 : STRIP), (int)(index % args.channels)};
}

template <class T> DEVICE i64 stride_of(const vp_plane &plane) {
    return STEP ? STEP * (i64)sizeof(T) : HORIZONTAL ? plane.x_stride : plane.row_stride;
}

template <class Read> DEVICE Word pack(Read sample_at) {
    if constexpr (PACK == 1)
        return widened<Sum>(sample_at(0));
    else if constexpr (PACK == 2)
        return __byte_perm(sample_at(0), sample_at(1), 0x5410);
    else
        return __byte_perm(__byte_perm(sample_at(0), sample_at(1), 0x40),
                           __byte_perm(sample_at(2), sample_at(3), 0x40), 0x5410);
}

/* A thread's share of a strip's `count` words: every APART-th, from the `own`th. `line` is the address that
 * position 0 would have, and `first` the position of word 0. */
template <int APART> struct Share {
    static constexpr int MOST = (STRIP / PACK + CHUNK_GROUPS + APART - 1) / APART;
    u64 line;
    i64 first;
    int own, count;

    DEVICE bool has(int i) const {
        return (i + 1) * APART <= STRIP / PACK || own + i * APART < count;
    }

    DEVICE bool is_inside(const vp_plane &a) const {
        return first >= (HORIZONTAL ? a.x0 : a.y0) && first + (i64)count * PACK <= (HORIZONTAL ? a.x1 : a.y1);
    }

    DEVICE void fetch(const vp_plane &a, Word (&words)[MOST]) const {
        const i64 stride = stride_of<A>(a);
        u64 address = line + (first + (i64)own * PACK) * stride;
        UNROLLED
        for (int i = 0; i < MOST; i++, address += APART * PACK * stride)
            words[i] = has(i) ? pack([&](int k) { return load<A>(address + k * stride); }) : 0;
    }

    DEVICE void keep(Shared &shared, int strip, const Word (&words)[MOST]) const {
        UNROLLED
        for (int i = 0; i < MOST; i++)
            if (has(i))
                shared.words[own + i * APART][strip] = words[i];
    }

    /* A sample that no wanted output needs may lie outside the plane; it reads the nearest one. */
    DEVICE void copy_from_anywhere(const vp_kernel_args &args, Shared &shared, int strip) const {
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
                    shared.words[word + i * APART][strip] =
                        pack([&](int k) { return samples[i * PACK + k]; });
        }
    }
};

template <class T> DEVICE T of_lane(T value, int lane) {
    return __shfl_sync(ALL_LANES, value, lane);
}

/* Neighbouring lanes read neighbouring samples: of one strip if it is a row, and else of their own. All of a
 * thread's loads are in flight at once. */
DEVICE void copy_chunk(const vp_kernel_args &args, Shared &shared, u64 line, i64 first, int count) {
    using Part = Share<HORIZONTAL ? 32 : WARPS>;
    constexpr int PARTS = HORIZONTAL ? 32 / WARPS : 1;
    const int warp = (int)threadIdx.x / 32, lane = (int)threadIdx.x % 32;
    auto strip_of = [&](int i) { return HORIZONTAL ? warp + i * WARPS : lane; };
    auto part = [&](int i) {
        return HORIZONTAL ? Part{of_lane(line, strip_of(i)), of_lane(first, strip_of(i)), lane, count}
                          : Part{line, first, warp, count};
    };
    const u32 inside = __ballot_sync(ALL_LANES, Part{line, first, 0, count}.is_inside(args.a));
    Word words[PARTS][Part::MOST];
    UNROLLED
    for (int i = 0; i < PARTS; i++)
        if (inside >> strip_of(i) & 1)
            part(i).fetch(args.a, words[i]);
    UNROLLED
    for (int i = 0; i < PARTS; i++)
        if (inside >> strip_of(i) & 1)
            Part{0, 0, HORIZONTAL ? lane : warp, count}.keep(shared, strip_of(i), words[i]);
#pragma unroll 1
    for (int i = 0; inside != ALL_LANES && i < PARTS; i++)
        if (!(inside >> strip_of(i) & 1))
            part(i).copy_from_anywhere(args, shared, strip_of(i));
}

DEVICE void weights_from(const vp_kernel_args &args, int tap, int window, Word (&weights)[DIGITS]) {
    UNROLLED
    for (int k = 0; k < PACK; k++) {
        const Sum weight = (u32)(tap + k) >= (u32)window ? 0
                           : WEIGHTED                    ? load<Sum>(args.constants + (tap + k) * sizeof(Sum))
                                                         : 1;
        UNROLLED
        for (int digit = 0; digit < DIGITS; digit++)
            weights[digit] =
                PACK == 1 ? (Word)weight : weights[digit] + (Word)(((u32)weight >> 8 * digit & 255) << 8 * k);
    }
}

DEVICE Sum add_products(Sum sum, Word samples, Word weights) {
    if constexpr (PACK == 4)
        return (Sum)add_four_products((u32)sum, (u32)samples, (u32)weights);
    else if constexpr (PACK == 2)
        return (Sum)add_two_products((u32)sum, (u32)samples, (u32)weights);
    else
        return sum + (WEIGHTED ? weights * samples : samples);
}

constexpr int TURN_WORDS = RUN / PACK + GROUPS_AT_ONCE - 1;

/* Packed samples are whole numbers, so weights of 0 can fill the last turn. */
DEVICE void add_turn(const Word (&words)[TURN_WORDS], const Word *shared_weights, int groups,
                     Sum (&sums)[RUN]) {
    Word weights[GROUPS_AT_ONCE * PACK];
    UNROLLED
    for (int i = 0; i < GROUPS_AT_ONCE * PACK; i++)
        weights[i] = shared_weights[i];
    UNROLLED
    for (int g = 0; g < GROUPS_AT_ONCE; g++) {
        if (PACK == 1 && g >= groups)
            break;
        if (SKIPS_ZEROS && weights[g] == 0)
            continue;
        UNROLLED
        for (int i = 0; i < RUN; i++)
            sums[i] = add_products(sums[i], words[i / PACK + g], weights[g * PACK + i % PACK]);
    }
}

DEVICE void add_chunk(const Shared &shared, int warp, int lane, int groups, Sum (&sums)[DIGITS][RUN]) {
#pragma unroll 1
    for (int group = 0; group < groups; group += GROUPS_AT_ONCE) {
        Word words[TURN_WORDS];
        UNROLLED
        for (int i = 0; i < TURN_WORDS; i++)
            words[i] = shared.words[warp * (RUN / PACK) + group + i][lane];
        UNROLLED
        for (int digit = 0; digit < DIGITS; digit++)
            add_turn(words, &shared.weights[digit][group * PACK], groups - group, sums[digit]);
    }
}

/* The outputs of a strip that are written, and those of them that are not blank. */
struct Extent {
    int count, first, end;
};

DEVICE Extent extent_of(const vp_kernel_args &args, const Strip &strip, bool exists) {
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

KERNEL {
    __shared__ Shared shared;
    const int warp = (int)threadIdx.x / 32, lane = (int)threadIdx.x % 32;
    const int window = args.window_width * args.window_height, groups = (window + 2 * PACK - 2) / PACK;
    const Strip strip = strip_at(args, blockIdx.x * 32 + lane);
    const u64 line = address_of(args.a, HORIZONTAL ? 0 : strip.x, HORIZONTAL ? strip.y : 0, strip.channel);
    Sum sums[DIGITS][RUN];
    UNROLLED
    for (int i = 0; i < DIGITS * RUN; i++)
        sums[i / RUN][i % RUN] = NO_SUM;
    for (int done = 0; done < groups; done += CHUNK_GROUPS) {
        const int chunk = smaller(groups - done, CHUNK_GROUPS), words = STRIP / PACK + chunk - 1;
        const i64 first = (HORIZONTAL ? strip.x + args.window_x : strip.y + args.window_y) + (i64)done * PACK;
        const int own = (int)threadIdx.x;
        const bool has_weights = own < (chunk + GROUPS_AT_ONCE) * PACK && own < CHUNK_GROUPS * PACK;
        Word weights[DIGITS] = {};
        if (has_weights)
            weights_from(args, (done + own / PACK) * PACK - own % PACK, window, weights);
        copy_chunk(args, shared, line, first, words);
        UNROLLED
        for (int digit = 0; digit < DIGITS; digit++)
            if (has_weights)
                shared.weights[digit][own] = weights[digit];
        __syncthreads();
        add_chunk(shared, warp, lane, chunk, sums);
        __syncthreads();
    }
    const Extent extent = extent_of(args, strip, blockIdx.x * 32 + lane < args.count);
    const u64 address = address_of(args.out, strip.x, strip.y, strip.channel);
    Out results[RUN];
    UNROLLED
    for (int i = 0; i < RUN; i++)
        results[i] = finish<Out>(args, DIGITS == 1 ? sums[0][i] : sums[0][i] + 256 * sums[DIGITS - 1][i]);
    if constexpr (HORIZONTAL) {
        UNROLLED
        for (int i = 0; i < RUN; i++)
            shared.outputs[warp * RUN + i][lane] = results[i];
        __syncthreads();
#pragma unroll 1
        for (int s = warp; s < 32; s += WARPS)
            put<32, STRIP / 32>(args, of_lane(address, s),
                                {of_lane(extent.count, s), of_lane(extent.first, s), of_lane(extent.end, s)},
                                lane, [&](int i) { return (Out)shared.outputs[lane + 32 * i][s]; });
    } else {
        put<1, RUN>(args, address, extent, warp * RUN, [&](int i) { return results[i]; });
    }
}

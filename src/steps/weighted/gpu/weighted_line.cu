/* gaussian and convolve along a line that is too long for registers, and a short line of box on many
 * channels.
 *
 * A block copies the samples for a chunk of the window at a time. Each thread keeps RUN sums in registers,
 * which get their products in the window's order.
 *
 * WEIGHTED: there is a `constants`. SKIPS_ZEROS: a weight of 0 hides even a NaN. */
#include "sums.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;
using Word = Sum;

constexpr int CHUNK_TAPS = sizeof(Word) == 8 ? 32 : 64, TAPS_AT_ONCE = 8;
constexpr int PACK = 1, LEAST_COPIED = STRIP, MOST_COPIED = STRIP + CHUNK_TAPS;

template <class Read> DEVICE Word pack(Read sample_at) {
    return widened<Sum>(sample_at(0));
}

#include "strips.cuh"

struct Shared {
    alignas(16) Word weights[CHUNK_TAPS];
    union {
        Word words[MOST_COPIED][PITCH];
        SharedOutput outputs[HORIZONTAL ? STRIP : 1][PITCH];
    };
};

DEVICE void add_chunk(const Shared &shared, int warp, int lane, int taps, Sum (&sums)[RUN]) {
#pragma unroll 1
    for (int tap = 0; tap < taps; tap += TAPS_AT_ONCE) {
        Word words[RUN + TAPS_AT_ONCE - 1], weights[TAPS_AT_ONCE];
        UNROLLED
        for (int i = 0; i < RUN + TAPS_AT_ONCE - 1; i++)
            words[i] = shared.words[warp * RUN + tap + i][lane];
        UNROLLED
        for (int k = 0; k < TAPS_AT_ONCE; k++)
            weights[k] = shared.weights[tap + k];
        UNROLLED
        for (int k = 0; k < TAPS_AT_ONCE; k++) {
            if (k >= taps - tap)
                break;
            if (SKIPS_ZEROS && weights[k] == 0)
                continue;
            UNROLLED
            for (int i = 0; i < RUN; i++)
                sums[i] += WEIGHTED ? weights[k] * words[i + k] : words[i + k];
        }
    }
}

KERNEL {
    __shared__ Shared shared;
    const int thread = (int)threadIdx.x, warp = thread / 32, lane = thread % 32,
              window = args.window_width * args.window_height;
    const Strip strip = strip_of_lane(args);
    Sum sums[RUN];
    UNROLLED
    for (Sum &sum : sums)
        sum = NO_SUM;
    for (int done = 0; done < window; done += CHUNK_TAPS) {
        const int taps = smaller(window - done, CHUNK_TAPS);
        const Word weight =
            WEIGHTED && thread < taps ? load<Sum>(args.constants + (done + thread) * sizeof(Sum)) : 0;
        copy_words(args, shared.words, strip.line(args.a), strip.first(args) + done, STRIP + taps - 1);
        if (thread < CHUNK_TAPS)
            shared.weights[thread] = weight;
        __syncthreads();
        add_chunk(shared, warp, lane, taps, sums);
        __syncthreads();
    }
    Out results[RUN];
    UNROLLED
    for (int i = 0; i < RUN; i++)
        results[i] = finish<Out>(args, sums[i]);
    if constexpr (HORIZONTAL) {
        UNROLLED
        for (int i = 0; i < RUN; i++)
            shared.outputs[warp * RUN + i][lane] = results[i];
        __syncthreads();
        put_rows(args, strip, shared.outputs);
    } else {
        put_columns(args, strip, [&](int i) { return results[i]; });
    }
}

/* A long line of a Gaussian with whole taps, as a product of matrices. A row of the first has the taps of one
 * output, and a column of the second the samples of one strip. Matrix units multiply bytes, so both are cut
 * into digits, and the products of each place value have a sum of their own.
 *
 * SAMPLE_DIGITS, TAP_DIGITS. TURNS: a warp's windows together cover at most this many times 32 samples. */
#if __CUDA_ARCH__ < 800
#undef MAX_REGISTERS
#endif
#include "large_shared.cuh"
#include "matrix.cuh"
#include "sums.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;

/* Of four samples. */
struct Word {
    u32 digits[SAMPLE_DIGITS];
};

constexpr int PACK = 4, PLACES_OF_SUM = SAMPLE_DIGITS + TAP_DIGITS - 1, TURN_SAMPLES = PACK * MATRIX_WORDS;
constexpr int WORDS = (STRIP - MATRIX_ROWS) / PACK + TURNS * MATRIX_WORDS, COPIES_MADE = (WORDS + 63) / 64;
constexpr int MOST_COPIED = (WORDS + COPIES_MADE - 1) / COPIES_MADE, LEAST_COPIED = MOST_COPIED;

/* Digits have no sign. The taps add up to 1, so what is added to the samples is added to the results. */
template <class T>
constexpr u32 BIAS = same<A, i16> || same<Out, i16> ? (same<T, i16> ? 1 << 15 : 1 << 23) : 0;

template <class Read> DEVICE Word pack(Read sample_at) {
    const auto biased = [&](int k) { return (u32)sample_at(k) + BIAS<A>; };
    const u32 samples[PACK] = {biased(0), biased(1), biased(2), biased(3)};
    Word word;
    UNROLLED
    for (int digit = 0; digit < SAMPLE_DIGITS; digit++) {
        const u32 two_digits = digit < 2 ? 0x5140 : 0x7362;
        word.digits[digit] =
            __byte_perm(__byte_perm(samples[0], samples[1], two_digits),
                        __byte_perm(samples[2], samples[3], two_digits), digit % 2 ? 0x7632 : 0x5410);
    }
    return word;
}

#include "strips.cuh"

static_assert(RUN == MATRIX_ROWS, "a warp has one matrix of outputs down the strips");
constexpr int GROUPS = 32 / MATRIX_COLUMNS, GROUPS_AT_ONCE = PLACES_OF_SUM > 3 ? 2 : GROUPS;
constexpr int TURNS_AT_ONCE = TURNS <= 4 ? TURNS : 2;
constexpr int TAP_WORDS = TURNS * TURN_SAMPLES + MATRIX_ROWS;

struct Shared {
    u32 taps[TAP_DIGITS][TAP_WORDS]; /* word k has four, from tap k - MATRIX_ROWS on */
    union {
        Word words[COPIES_MADE * MOST_COPIED][PITCH];
        SharedOutput outputs[STRIP][PITCH];
    };
};

DEVICE void copy_taps(const vp_kernel_args &args, Shared &shared) {
    const u32 window = args.window_width * args.window_height;
#pragma unroll 1
    for (int word = (int)threadIdx.x; word < TAP_WORDS; word += THREADS) {
        u32 digits[TAP_DIGITS] = {};
        UNROLLED
        for (int k = 0; k < PACK; k++) {
            const u32 index = word - MATRIX_ROWS + k,
                      tap = index < window ? (u32)load<Sum>(args.constants + index * sizeof(Sum)) : 0;
            UNROLLED
            for (int digit = 0; digit < TAP_DIGITS; digit++)
                digits[digit] |= (tap >> 8 * digit & 255) << 8 * k;
        }
        UNROLLED
        for (int digit = 0; digit < TAP_DIGITS; digit++)
            shared.taps[digit][word] = digits[digit];
    }
}

/* A group's strips lie GROUPS apart, so that its lanes read different banks. */
DEVICE void multiply(const Shared &shared, int first_group, u32 (&sums)[GROUPS_AT_ONCE][PLACES_OF_SUM][4]) {
    const int first_word = (int)threadIdx.x / 32 * (RUN / PACK);
#pragma unroll TURNS_AT_ONCE
    for (int turn = 0; turn < TURNS; turn++) {
        MatrixRows taps[TAP_DIGITS];
        UNROLLED
        for (int digit = 0; digit < TAP_DIGITS; digit++)
            taps[digit].read([&](int row, int word) {
                return shared.taps[digit][turn * TURN_SAMPLES + PACK * word + MATRIX_ROWS - row];
            });
        UNROLLED
        for (int i = 0; i < GROUPS_AT_ONCE * SAMPLE_DIGITS; i++) {
            const int group = i % GROUPS_AT_ONCE, digit = i / GROUPS_AT_ONCE;
            MatrixColumns samples;
            samples.read([&](int column, int word) {
                return shared
                    .words[first_word + turn * MATRIX_WORDS + word][GROUPS * column + first_group + group]
                    .digits[digit];
            });
            UNROLLED
            for (int k = 0; k < TAP_DIGITS; k++)
                add_byte_products(sums[group][digit + k], taps[k], samples);
        }
    }
}

DEVICE i32 result_of(const u32 (&sums)[PLACES_OF_SUM][4], int index) {
    using Total = Choose<same<Sum, f64>, u64, u32>;
    Total total = (Total)1 << SHIFT >> 1;
    UNROLLED
    for (int place = 0; place < PLACES_OF_SUM; place++)
        total += (Total)sums[place][index] << 8 * place;
    return (i32)((u32)(total >> SHIFT) - BIAS<Out>);
}

KERNEL {
    Shared &shared = large_shared<Shared>();
    const Strip strip = strip_of_lane(args);
    copy_taps(args, shared);
#pragma unroll 1
    for (int word = 0; word < WORDS; word += MOST_COPIED)
        copy_words(args, shared.words + word, strip.line(args.a), strip.first(args) + (i64)word * PACK,
                   MOST_COPIED);
    __syncthreads();
    i32 results[GROUPS][4];
    UNROLLED
    for (int first = 0; first < GROUPS; first += GROUPS_AT_ONCE) {
        u32 sums[GROUPS_AT_ONCE][PLACES_OF_SUM][4] = {};
        __syncwarp(); /* keeps the compiler from holding all taps in registers for the next groups */
        multiply(shared, first, sums);
        UNROLLED
        for (int i = 0; i < 4 * GROUPS_AT_ONCE; i++)
            results[first + i / 4][i % 4] = result_of(sums[i / 4], i % 4);
    }
    __syncthreads();
    SharedOutput(*const own_outputs)[PITCH] = shared.outputs + threadIdx.x / 32 * RUN;
    UNROLLED
    for (int i = 0; i < 4 * GROUPS; i++)
        own_outputs[row_of_sum(i % 4)][GROUPS * column_of_sum(i % 4) + i / 4] = results[i / 4][i % 4];
    __syncthreads();
    if constexpr (HORIZONTAL)
        put_rows(args, strip, shared.outputs);
    else
        put_columns(args, strip, [&](int i) { return (Out)own_outputs[i][threadIdx.x % 32]; });
}

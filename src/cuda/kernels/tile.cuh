/* A cell's inputs and outputs in registers, as a step's `compute` sees them; cell.cuh lists the defines.
 *
 * Each stage of a chain includes this in a namespace of its own, and so whatever else depends on those
 * defines. Such files have no `#pragma once`. */
#include "suspects.cuh"

using A = SampleType<A_TYPE>;
using B = SampleType<B_TYPE>;
using Out = SampleType<OUT_TYPE>;

constexpr __device__ int vector_words(int words) {
    return words % 4 == 0 ? 4 : words % 2 == 0 ? 2 : 1;
}

/* Row 0 and sample 0 are the cell's first. Every index must be a constant once loops are unrolled. */
template <class T, int samples, int left = 0, int right = 0, int up = 0, int down = 0> struct Tile {
    using Sample = T;
    static constexpr int SIZE = sizeof(T), BODY = samples * SIZE / 4, BEFORE = (left * SIZE + 3) / 4;
    static constexpr int WORDS = BEFORE + BODY + (right * SIZE + 3) / 4, ABOVE = up,
                         ROWS = up + CELL_ROWS + down;
    static constexpr int VECTOR = vector_words(BODY), COLUMNS = WORDS * 4 / SIZE;
    static constexpr int SAMPLES = samples;
    static constexpr int FIRST = BEFORE * 4 / SIZE - left,
                         END = FIRST + left + samples + right; /* of the columns */
    static constexpr bool HAS_HALO = left + right + up + down > 0;
    u32 words[ROWS][WORDS];

    /* The word that holds the sample, and the sample's first byte in it. */
    DEVICE u32 home(int row, int sample) const {
        return words[row + up][clamp((BEFORE * 4 + sample * SIZE) >> 2, 0, WORDS - 1)];
    }
    static DEVICE int byte_in_home(int sample) {
        return sample * SIZE & 3;
    }

    /* The four bytes from a sample onward. Those beyond the halo are arbitrary. */
    DEVICE u32 word(int row, int sample) const {
        int byte = byte_in_home(sample);
        return byte ? __byte_perm(home(row, sample), home(row, sample + (SIZE < 4 ? 4 / SIZE : 1)),
                                  0x3210 + 0x1111 * byte)
                    : home(row, sample);
    }

    DEVICE T at(int row, int sample) const {
        u32 bits = home(row, sample);
        if constexpr (same<T, f64>)
            return __hiloint2double((i32)words[row + up][BEFORE + 2 * sample + 1], (i32)bits);
        else if constexpr (same<T, f32>)
            return __int_as_float((i32)bits);
        else if constexpr (same<T, u8>)
            return (T)__byte_perm(bits, 0, 0x4440 + byte_in_home(sample));
        else
            return (T)(bits >> 8 * byte_in_home(sample));
    }

    DEVICE void set_word(int row, int sample, u32 bits) {
        words[row][sample * SIZE / 4] = bits;
    }

    /* Takes the sample from the bytes of `bits` that start at `byte`. */
    DEVICE void set_bytes(int row, int sample, u32 bits, int byte) {
        int place = 4 * byte_in_home(sample), mask = (SIZE == 1 ? 0xF : 0xFF) << place;
        set_word(
            row, sample,
            __byte_perm(home(row, sample), bits, (0x3210 & ~mask) | ((0x54 + 0x11 * byte) << place & mask)));
    }

    DEVICE void set(int row, int sample, T value) {
        if constexpr (same<T, f64>) {
            words[row][2 * sample] = __double2loint(value);
            words[row][2 * sample + 1] = __double2hiint(value);
        } else if constexpr (same<T, f32>) {
            set_word(row, sample, __float_as_int(value));
        } else if constexpr (SIZE == 4) {
            set_word(row, sample, value);
        } else {
            set_bytes(row, sample, value, 0);
        }
    }
};

constexpr int SPAN = A_SPAN ? A_SPAN : 1;
using TileA = Tile<A, CELL_SAMPLES * SPAN, LEFT * STEP * SPAN, RIGHT * STEP * SPAN, UP, DOWN>;
using TileB = Tile<B, CELL_SAMPLES, LEFT * STEP, RIGHT * STEP, UP, DOWN>;
using TileOut = Tile<Out, CELL_SAMPLES>;

/* `sample` goes up by `samples`: 1, or as many as a word holds. */
#define FOR_EACH_OUTPUT(row, sample, samples) \
    UNROLLED \
    for (int row = 0; (row) < CELL_ROWS; (row)++) \
        UNROLLED \
    for (int sample = 0; (sample) < CELL_SAMPLES; (sample) += (samples))

/* `rim` is false only if the cell and its halo lie inside the array. */
template <bool rim>
DEVICE void compute(const vp_kernel_args &args, const Cell &cell, const TileA &a, const TileB &b,
                    TileOut &out);

#define COMPUTE \
    template <bool rim> \
    DEVICE void compute([[maybe_unused]] const vp_kernel_args &args, [[maybe_unused]] const Cell &cell, \
                        [[maybe_unused]] const TileA &a, [[maybe_unused]] const TileB &b, TileOut &out)

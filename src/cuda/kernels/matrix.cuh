/* Exact products of small matrices, by a warp's matrix units where the GPU has them.
 *
 * Each of 16 rows and 8 columns is 8 words, which a function word_at(row or column, word) gives. Every pair
 * of a row and a column has a sum, and a lane keeps four of those. All lanes must take part. */
#pragma once

#include "prelude.cuh"

constexpr int MATRIX_ROWS = 16, MATRIX_COLUMNS = 8, MATRIX_WORDS = 8;

DEVICE int row_of_sum(int index) {
    return (int)threadIdx.x % 32 / 4 + index / 2 * 8;
}

DEVICE int column_of_sum(int index) {
    return (int)threadIdx.x % 4 * 2 + index % 2;
}

#if __CUDA_ARCH__ >= 800

struct MatrixRows {
    u32 words[4];

    template <class Read> DEVICE void read(Read word_at) {
        UNROLLED
        for (int i = 0; i < 4; i++)
            words[i] = word_at(row_of_sum(i % 2 * 2), (int)threadIdx.x % 4 + i / 2 * 4);
    }
};

struct MatrixColumns {
    u32 words[2];

    template <class Read> DEVICE void read(Read word_at) {
        UNROLLED
        for (int i = 0; i < 2; i++)
            words[i] = word_at(row_of_sum(0), (int)threadIdx.x % 4 + i * 4);
    }
};

#define MULTIPLY_MATRICES(instruction) \
    asm volatile(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
                 : "r"(rows.words[0]), "r"(rows.words[1]), "r"(rows.words[2]), "r"(rows.words[3]), \
                   "r"(columns.words[0]), "r"(columns.words[1]))

DEVICE void add_byte_products(u32 (&sums)[4], const MatrixRows &rows, const MatrixColumns &columns) {
    MULTIPLY_MATRICES("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32");
}

DEVICE void add_common_bits(u32 (&sums)[4], const MatrixRows &rows, const MatrixColumns &columns) {
    MULTIPLY_MATRICES("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc");
}

#else

/* A lane reads all of its own two rows, or columns. */
template <bool are_rows> struct MatrixLines {
    u32 words[2][MATRIX_WORDS];

    template <class Read> DEVICE void read(Read word_at) {
        UNROLLED
        for (int i = 0; i < 2 * MATRIX_WORDS; i++)
            words[i % 2][i / 2] = word_at(are_rows ? row_of_sum(i % 2 * 2) : column_of_sum(i % 2), i / 2);
    }
};
using MatrixRows = MatrixLines<true>;
using MatrixColumns = MatrixLines<false>;

DEVICE void add_byte_products(u32 (&sums)[4], const MatrixRows &rows, const MatrixColumns &columns) {
    UNROLLED
    for (int i = 0; i < 4 * MATRIX_WORDS; i++)
        sums[i % 4] =
            add_four_products(sums[i % 4], rows.words[i % 4 / 2][i / 4], columns.words[i % 2][i / 4]);
}

DEVICE void add_common_bits(u32 (&sums)[4], const MatrixRows &rows, const MatrixColumns &columns) {
    UNROLLED
    for (int i = 0; i < 4 * MATRIX_WORDS; i++)
        sums[i % 4] += __popc(rows.words[i % 4 / 2][i / 4] & columns.words[i % 2][i / 4]);
}

#endif

/* Transposing in registers. */
#ifndef VP_TRANSPOSE_H
#define VP_TRANSPOSE_H

#include "cpu/kernels/vector.h"

/* A column of squares, one in each block of the vectors. Each round of interleaving rotates the bits of a
 * sample's position by one. */
INLINE void transpose_squares(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride,
                              int64_t size) {
    const int64_t side = 16 / size;
    vec rows[16], mixed[16];
    UNROLLED
    for (int64_t i = 0; i < side; i++)
        rows[i] = load_blocks(from + i * from_stride, side * from_stride);
    UNROLLED
    for (int round = 0; round < __builtin_ctzll(side); round++) {
        UNROLLED
        for (int64_t i = 0; i < side; i++)
            mixed[i] = interleave(size, i % 2, rows[i / 2], rows[i / 2 + side / 2]);
        UNROLLED
        for (int64_t i = 0; i < side; i++)
            rows[i] = mixed[i];
    }
    UNROLLED
    for (int64_t i = 0; i < side; i++)
        store(to + i * to_stride, rows[i]);
}

/* Samples have `size` bytes. The rows are rounded up to a vector of those, and the columns to 16 bytes. */
INLINE void transpose(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t rows,
                      int64_t columns, int64_t size) {
    for (int64_t y = 0; y < rows; y += VECTOR_BYTES / size)
        for (int64_t x = 0; x < columns; x += 16 / size)
            transpose_squares(to + x * to_stride + y * size, to_stride, from + y * from_stride + x * size,
                              from_stride, size);
}

#endif

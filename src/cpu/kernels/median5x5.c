/* The 5x5 median, straight from the rows, by networks that the build generates. */
#include "cpu/kernels/keys.h"

typedef vec Lane;
#define lower(a, b) minimum(key_kind(type), a, b)
#define higher(a, b) maximum(key_kind(type), a, b)
#define INPUT(x, y) \
    to_key(type, load(row.a + ((y)-2) * row.a_stride + (index + ((x)-2) * step) * size_of(type)))
#define OUTPUT(x, y, low, high, largest) \
    store(row.out + (y)*row.out_stride + index * size_of(type), \
          median_from_keys(type, false, low, high, largest))
#include "square_networks.inc"

enum { TILE_ROWS = 4 };

INLINE void filter_block(const vp_block *block, lane type) {
    const int64_t step = block->task->op->input.channels;
    vp_block row = *block;
    while (row.rows >= TILE_ROWS) {
        FOR_EACH_VECTOR(i, type, row.count) {
            prefetch_next_rows(&row, TILE_ROWS, type, type, i);
            square_tile_4(row, type, i, step);
        }
        skip_rows(&row, TILE_ROWS);
    }
    for (; row.rows; skip_rows(&row, 1)) {
        FOR_EACH_VECTOR(i, type, row.count) {
            square_tile_1(row, type, i, step);
        }
    }
}

void KERNEL(median5x5)(const vp_block *block) {
    WITH_CONSTANT_TYPE(block->task->op->input.type, filter_block(block, TYPE))
}

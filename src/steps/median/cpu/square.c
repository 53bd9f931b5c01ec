/* The 5x5 and 7x7 medians, straight from the rows, by networks that the build generates. */
#include "steps/median/cpu/generated.h"

/* One vector's width of a tile, from the corner of its first window. `step` is a pixel's bytes. */
typedef void (*square_tile)(const uint8_t *corner, int64_t stride, int64_t step, uint8_t *out,
                            int64_t out_stride);

#define INPUT(x, y) EXPAND_AND_JOIN(input, TYPE)(corner + (y)*stride + (x)*step)
#define OUTPUT(x, y, low, high, largest) \
    store(out + (y)*out_stride, median_from_keys(TYPE, false, low, high, largest))
#include "square_networks.inc"

void KERNEL(median_square)(const vp_block *block) {
    const vp_op *op = block->task->op;
    const lane_type type = (lane_type)vp_clamp(op->input.type, U8, F64);
    const int64_t step = vp_pixel_bytes(&op->input), size = size_of(type);
    const square_tile tile = square_tiles[op->params.size.width == 7][type];
    for (vp_block row = *block; row.rows > 0; skip_rows(&row, VP_SQUARE_TILE_ROWS)) {
        /* The last tile overlaps the one before it. */
        skip_rows(&row, vp_min(row.rows - VP_SQUARE_TILE_ROWS, 0));
        const uint8_t *corner = row.a - op->halo_y * row.a_stride - op->halo_x * step;
        FOR_EACH_VECTOR(i, type, row.count) {
            prefetch_next_rows(&row, VP_SQUARE_TILE_ROWS, type, type, i);
            tile(corner + i * size, row.a_stride, step, row.out + i * size, row.out_stride);
        }
    }
}

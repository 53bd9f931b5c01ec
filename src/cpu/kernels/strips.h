/* A block whose window is a line, cut into strips that fit the spare bytes. In a strip's copy, whether of a
 * row or of columns, the window's samples lie `step` apart, so one loop over a flat array serves both. */
#ifndef VP_STRIPS_H
#define VP_STRIPS_H

#include "cpu/kernels/vector.h"
#include "op/window.h"

/* A strip has about this many bytes, or what its window needs. */
enum { STRIP_BYTES = 8192, COLUMN_STRIP_BYTES = 32768 };

/* The spare bytes that the strips take, if a sample of the copy has `lane_bytes`. */
INLINE int64_t strip_spare_bytes(const vp_op *op, int64_t lane_bytes) {
    const vp_window size = op->params.size;
    const int64_t samples =
        size.width > 1 ? 4 * size.width * op->input.channels : 5 * size.height * VP_MAX_VECTOR;
    return COLUMN_STRIP_BYTES + samples * lane_bytes + 4 * (int64_t)VP_MAX_VECTOR;
}

/* Widths are in samples, and at least VP_MAX_VECTOR. The copy's rows are `in_width` apart. */
typedef struct {
    const uint8_t *a; /* the start of the first output's window */
    uint8_t *out;
    int64_t in_width, in_rows, out_width, out_rows;
    int64_t step;
} strip;

typedef void (*strip_kernel)(const vp_block *block, const strip *part);

/* Moves the start of a last, short piece back until it is as wide as a vector. */
INLINE int64_t widen_last(int64_t *start, int64_t length, int64_t count) {
    *start = vp_min(*start, count - VP_MAX_VECTOR);
    return vp_min(length, count - *start);
}

/* `lane_bytes` is the size of a sample in the copy. */
INLINE void for_each_strip(const vp_block *block, int64_t lane_bytes, strip_kernel kernel) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t in_size = vp_type_size(op->input.type), out_size = vp_type_size(op->output.type);
    const uint8_t *corner = block->a + window.y * block->a_stride + window.x * op->input.channels * in_size;
    int64_t step = window.height > 1 ? block->a_stride / in_size : op->input.channels;
    int64_t halo_x = (vp_window_area(op) - 1) * step, halo_y = 0;
    int64_t width = vp_max(STRIP_BYTES / lane_bytes, halo_x), height = 1;
    if (window.height > 1 && !block->is_flat) {
        halo_x = 0;
        halo_y = window.height - 1;
        height = vp_min(3 * window.height, block->rows);
        width =
            vp_max(COLUMN_STRIP_BYTES / lane_bytes / (height + halo_y) / VP_MAX_VECTOR, 1) * VP_MAX_VECTOR;
    }
    for (int64_t y = 0; y < block->rows; y += height) {
        for (int64_t next = 0; next < block->count; next += width) {
            int64_t x = next, columns = widen_last(&x, width, block->count),
                    rows = vp_min(height, block->rows - y);
            kernel(block, &(strip){corner + y * block->a_stride + x * in_size,
                                   block->out + y * block->out_stride + x * out_size, columns + halo_x,
                                   rows + halo_y, columns, rows, halo_y ? columns : step});
        }
    }
}

#endif

/* What lies beyond the edge of an array. */
#ifndef VP_BORDER_H
#define VP_BORDER_H

#include "op/step.h"

/* The position inside 0..length-1 that stands for `index`, or -1 for a constant or missing sample. */
int64_t vp_border_index(int border, int64_t index, int64_t length);

/* The same for a row. Above and below a signal lies the signal itself. */
static inline int64_t vp_border_row(const vp_op *op, int64_t y) {
    return op->input.is_signal ? 0 : vp_border_index(op->params.border, y, op->input.height);
}

/* The outputs that are at least the step's halo away from every edge. */
static inline vp_rect vp_interior(const vp_op *op) {
    return vp_grow(vp_whole(&op->input), -op->halo_x, -op->halo_y);
}

/* The outputs that border=blank does not set to 0. */
static inline vp_rect vp_unblanked(const vp_op *op) {
    return op->params.border == VP_BLANK ? vp_grow(vp_interior(op), -op->extra_blank_x, -op->extra_blank_y)
                                         : vp_whole(&op->input);
}

#endif

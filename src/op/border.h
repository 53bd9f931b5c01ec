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

/* Of a plane, the samples that do not lie beyond a border. */
static inline vp_rect vp_existing(const vp_op *op) {
    return (vp_rect){op->params.absent, 0, op->input.width - op->params.absent, op->input.height};
}

/* The outputs that are at least the step's halo away from every edge. */
static inline vp_rect vp_interior(const vp_op *op) {
    return vp_grow(vp_existing(op), -op->halo_x, -op->halo_y);
}

/* The plane that stands for the one `dz` beyond `z`, as a distance from `z`; VP_NO_PLANE for constant or
 * missing samples. */
#define VP_NO_PLANE INT64_MIN
static inline int64_t vp_border_plane(const vp_op *op, int64_t z, int64_t dz) {
    const int64_t plane = dz ? vp_border_index(op->params.border, z + dz, op->input.depth) : z;
    return plane < 0 ? VP_NO_PLANE : plane - z;
}

/* How many planes at each end border=blank sets to 0. The engine does that, so kernels never get them. */
static inline int64_t vp_blank_planes(const vp_op *op) {
    return op->params.border == VP_BLANK ? op->halo_z + op->extra_blank_z : 0;
}

/* Within a plane, the outputs that border=blank does not set to 0. */
static inline vp_rect vp_unblanked(const vp_op *op) {
    return op->params.border == VP_BLANK ? vp_grow(vp_interior(op), -op->extra_blank_x, -op->extra_blank_y)
                                         : vp_whole(&op->input);
}

#endif

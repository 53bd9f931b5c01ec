/* What the steps that have a window share. */
#ifndef VP_WINDOW_H
#define VP_WINDOW_H

#include "op/step.h"

enum { VP_MAX_SIGNAL_WINDOW = 1 << 20, VP_MAX_IMAGE_WINDOW = 1023 };

/* Gives params.size both sides, checks it against the limits, and sets the halo. */
vastpix_status vp_bind_window(vp_op *op, vastpix_error *error);
/* The same, for a window that needs a centre. Without size=, each side is `usual`, which follows from
 * `sigma`. */
vastpix_status vp_bind_odd_window(vp_op *op, double sigma, double usual, vastpix_error *error);

/* Cuts a separable step's window down to one of its rows, or one of its columns. */
void vp_keep_one_line(vp_op *op, bool row);

static inline void vp_set_halo_of_one(vp_op *op) {
    op->halo_x = 1;
    op->halo_y = !op->input.is_signal;
}

static inline int64_t vp_window_area(const vp_op *op) {
    return op->params.size.width * op->params.size.height;
}

static inline bool vp_is_line(const vp_op *op) {
    return op->params.size.width == 1 || op->params.size.height == 1;
}

/* The window, as offsets from its output. */
static inline vp_rect vp_window_rect(const vp_op *op) {
    vp_window size = op->params.size;
    return (vp_rect){-(size.width - op->is_mirrored) / 2, -(size.height - op->is_mirrored) / 2, size.width,
                     size.height};
}

#endif

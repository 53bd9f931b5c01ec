/* What the steps that have a window share. */
#ifndef VP_WINDOW_H
#define VP_WINDOW_H

#include "op/step.h"

enum { VP_MAX_SIGNAL_WINDOW = 1 << 20, VP_MAX_IMAGE_WINDOW = 1023, VP_MAX_VOLUME_WINDOW = 255 };

/* Gives params.size all three sides, checks it against the limits, and sets the halo. */
vastpix_status vp_bind_window(vp_op *op, vastpix_error *error);
/* The same, for a window that needs a centre. Without size=, its sides are `usual`, which follows from
 * `sigma`. Where that is 0 the side is 1, whatever was given. Both are by axis. */
vastpix_status vp_bind_odd_window(vp_op *op, const double sigma[VP_SPACE_AXES],
                                  const double usual[VP_SPACE_AXES], vastpix_error *error);

/* The error for a parameter that has a value along z, where the input has none. */
vastpix_status vp_refuse_depth(const char *what, vastpix_error *error);

/* Splits a separable step's window into its line along z, and what that leaves in each plane. */
void vp_split_off_depth(const vp_op *whole, vp_op *along_z, vp_op *in_plane);

/* Cuts a separable step's window down to one of its rows, or one of its columns. */
void vp_keep_one_line(vp_op *op, bool row);

static inline void vp_set_halo_of_one(vp_op *op) {
    op->halo_x = 1;
    op->halo_y = !op->input.is_signal;
    op->halo_z = op->input.depth && op->step->spans_planes;
}

static inline int64_t vp_window_area(const vp_op *op) {
    return op->params.size.width * op->params.size.height;
}

static inline int64_t vp_window_samples(const vp_op *op) {
    return vp_window_area(op) * op->params.size.depth;
}

/* The offset of the window's first plane from its output. */
static inline int64_t vp_window_front(const vp_op *op) {
    return -(op->params.size.depth - op->is_mirrored) / 2;
}

/* Within a plane. */
static inline bool vp_is_line(const vp_op *op) {
    return op->params.size.width == 1 || op->params.size.height == 1;
}

/* True only of a stage's op. Its nodes have centred windows. */
static inline bool vp_trails(const vp_op *op) {
    return op->params.align == VP_TRAILING;
}

/* How far a disc or a ball extends along x, at a squared distance from its centre across that; -1 beyond it.
 */
int64_t vp_half_of_chord(int64_t radius, int64_t squared_distance);

/* Fails unless the window suits a round shape. */
vastpix_status vp_check_round(const vp_op *op, const char *shapes, vastpix_error *error);

/* How many samples after its own, along x, an output far from the edges depends on. */
int64_t vp_reach_ahead(const vp_op *op);

/* A plane of the window, as offsets from its output. */
static inline vp_rect vp_window_rect(const vp_op *op) {
    vp_window size = op->params.size;
    return (vp_rect){vp_trails(op) ? 1 - size.width : -(size.width - op->is_mirrored) / 2,
                     -(size.height - op->is_mirrored) / 2, size.width, size.height};
}

#endif

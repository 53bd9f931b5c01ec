/* What the kernels of the gradients and of Canny's detector share with their references. */
#ifndef VP_GRADIENT_H
#define VP_GRADIENT_H

#include "op/reference.h"

/* A gradient's differences are weighed by (outer, middle, outer) across their direction. */
static inline int vp_outer_tap(const vp_op *op) {
    return op->step->id == VP_STEP_scharr ? 3 : 1;
}

static inline int vp_middle_tap(const vp_op *op) {
    return op->step->id == VP_STEP_scharr ? 10 : op->step->id == VP_STEP_prewitt ? 1 : 2;
}

/* The gradient along (dx, dy), which is (1, 0) or (0, 1). */
double vp_gradient_at(const vp_task *task, vp_point at, int dx, int dy);

/* canny is three steps. canny_gradient gives each sample's magnitude, squared for l2, with its direction in
 * the two lowest bits: beneath those of an integer for u8, and in the place of those of an f64 otherwise.
 * canny_ridges marks the local maxima as weak or strong, and hysteresis keeps what hangs on a strong one. */
enum { VP_ACROSS, VP_DOWNWARD, VP_FALLING, VP_RISING, VP_DIRECTION_BITS = 2 };
enum { VP_WEAK_EDGE = 1, VP_STRONG_EDGE = 255, VP_CANNY_PARTS = 3 };
/* tan 22.5 degrees, with as many binary places as OpenCV gives it. */
enum { VP_TANGENT = 13573, VP_TANGENT_ONE = 1 << 15 };

void vp_split_canny(const vp_op *canny, vp_op parts[VP_CANNY_PARTS]);

#endif

/* What the kernels of the gradients and of Canny's detector share with their references. */
#ifndef VP_GRADIENT_H
#define VP_GRADIENT_H

#include "op/reference.h"
#include "steps/regions/regions.h"

enum { VP_L2, VP_L1, VP_SUM, VP_ALONG_X = VP_SUM, VP_ALONG_Y };

typedef struct {
    int norm;
    double low, high; /* canny's thresholds */
} vp_gradient_params;
VP_OWN_PARAMS(vp_gradient_params, vp_gradient_of);

extern const vp_step vp_step_roberts, vp_step_sobel, vp_step_scharr, vp_step_prewitt, vp_step_laplacian;
VP_DECLARE_KERNELS(roberts);
VP_DECLARE_KERNELS(gradient);
VP_DECLARE_KERNELS(laplacian);
VP_DECLARE_KERNELS(canny_gradient);
VP_DECLARE_KERNELS(canny_ridges);

/* A gradient's differences are weighed by (outer, middle, outer) across their direction. */
static inline int vp_outer_tap(const vp_op *op) {
    return op->step == &vp_step_scharr ? 3 : 1;
}

static inline int vp_middle_tap(const vp_op *op) {
    return op->step == &vp_step_scharr ? 10 : op->step == &vp_step_prewitt ? 1 : 2;
}

/* The gradient along (dx, dy), which is (1, 0) or (0, 1). */
double vp_gradient_at(const vp_task *task, vp_point at, int dx, int dy);

/* canny is three steps. canny_gradient gives each sample's magnitude, squared for l2, with its direction in
 * the two lowest bits: beneath those of an integer for u8, and in the place of those of an f64 otherwise.
 * canny_ridges marks the local maxima as weak or strong, and hysteresis keeps what hangs on a strong one. */
enum { VP_ACROSS, VP_DOWNWARD, VP_FALLING, VP_RISING, VP_DIRECTION_BITS = 2 };
/* tan 22.5 degrees, with as many binary places as OpenCV gives it. */
enum { VP_TANGENT = 13573, VP_TANGENT_ONE = 1 << 15 };

#endif

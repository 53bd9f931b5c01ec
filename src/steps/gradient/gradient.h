/* What the kernels of the gradients and of Canny's detector share with their references. */
#ifndef VP_GRADIENT_H
#define VP_GRADIENT_H

#include "op/reference.h"
#include "steps/regions/regions.h"

enum { VP_L2, VP_L1, VP_SUM, VP_ALONG_X = VP_SUM, VP_ALONG_Y, VP_ALONG_Z };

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

/* What a gradient or the Laplacian of a volume is computed in. A length in i32 is right up to 16 bits. */
static inline vastpix_type vp_volume_gradient_type(const vp_op *op) {
    const vastpix_type from = op->input.type, to = op->output.type;
    const bool is_length = op->step != &vp_step_laplacian && vp_gradient_of(op)->norm == VP_L2;
    if (from < VASTPIX_I32 && (is_length ? to < VASTPIX_I32 : to <= VASTPIX_I32))
        return VASTPIX_I32;
    return from == VASTPIX_F32 && to == VASTPIX_F32 ? VASTPIX_F32 : VASTPIX_F64;
}

double vp_gradient_at(const vp_task *task, vp_point at, int axis);

/* canny is three steps. canny_gradient gives each sample's magnitude, squared for l2, with its direction in
 * the two lowest bits: beneath those of an integer for u8, and in the place of those of an f64 otherwise.
 * canny_ridges marks the local maxima as weak or strong, and hysteresis keeps what hangs on a strong one. */
enum { VP_ACROSS, VP_DOWNWARD, VP_FALLING, VP_RISING, VP_DIRECTION_BITS = 2 };
/* tan 22.5 degrees, with as many binary places as OpenCV gives it. */
enum { VP_TANGENT = 13573, VP_TANGENT_ONE = 1 << 15 };

#endif

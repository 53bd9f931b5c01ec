/* resize. An output is the weighted sum along x of weighted sums over z and y, in which the weights of those
 * two are multiplied first. */
#ifndef VP_RESIZE_H
#define VP_RESIZE_H

#include "op/reference.h"
#include "steps/geometry/geometry.h"

#include "steps/geometry/gpu/taps.h"

typedef struct {
    double scale[VP_SPACE_AXES]; /* as vp_parse_by_axis gives it; zeros if it was not given */
    const vp_resizing *resizing;
    const vp_resized_holes *holes; /* NULL unless NaN, and what the op skips, are left out */
    int method;                    /* 0 if it was not given, else 1 more than its number in taps.h */
    vastpix_type sum_type;         /* f32 or f64 */
} vp_resize_params;
VP_OWN_PARAMS(vp_resize_params, vp_resize_of);

VP_DECLARE_KERNELS(resize);

static inline const vp_resized_axis *vp_resized(const vp_op *op, int axis) {
    return &vp_resize_of(op)->resizing->axes[axis];
}

static inline int64_t vp_most_taps(const vp_resized_axis *axis) {
    static const int of_method[] = {
        [VP_LINEAR] = 2, [VP_CUBIC] = 4, [VP_NEAREST_SAMPLE] = 1, [VP_AREA_START] = 2};
    return axis->factor              ? axis->factor
           : axis->method == VP_AREA ? (int64_t)axis->shrink + 2
                                     : of_method[axis->method];
}

/* Replaces a plain output whose taps have a hole, as vp_resized_holes describes. */
void vp_mend_resized(const vp_task *task, vp_point at);

/* Over z and y. */
static inline int64_t vp_most_rows(const vp_op *op) {
    return vp_mul(vp_most_taps(vp_resized(op, VP_Y)), vp_most_taps(vp_resized(op, VP_Z)));
}

#endif

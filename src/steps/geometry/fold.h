/* A fold makes one sample of each group along an axis. project is made of folds. Sums are added in the axis's
 * order; from integers of up to 16 bits they are i32, and else f64. A median's group is the whole axis. */
#ifndef VP_FOLD_H
#define VP_FOLD_H

#include "steps/geometry/geometry.h"

#include "steps/geometry/gpu/folding.h"

VP_OWN_PARAMS(vp_folding, vp_folding_of);
VP_DECLARE_KERNELS(fold);

/* An axis of up to twice this length is one group. A longer one is folded again and again, so that a file's
 * planes are wanted a few at a time. */
enum { VP_FOLD_GROUP = 64 };

static inline int64_t vp_fold_group(int method, int64_t length) {
    return method == VP_FOLD_MEDIAN || length <= 2 * (int64_t)VP_FOLD_GROUP ? length : VP_FOLD_GROUP;
}

/* Folds until one sample is left along the axis, which stays. `centre` is for VP_FOLD_SQUARES. */
int vp_add_folds(vp_graph *graph, vp_folding folding, int array, int centre);

/* The reference's result for one group, whose samples it may reorder. */
double vp_fold_samples(const vp_folding *folding, double *samples, int64_t count, double centre);

/* The bytes between two neighbours along the axis. */
static inline int64_t vp_fold_stride(const vp_folding *folding, const vp_view *view) {
    const int64_t strides[] = {view->pixel_stride, view->row_stride, view->z.stride, view->batch.stride,
                               view->channel_stride};
    return strides[folding->axis] * folding->inner;
}

/* Where the group of an output starts in the first operand, or its centre lies in the second. */
const uint8_t *vp_fold_source(const vp_task *task, int operand, int64_t x, int64_t y, int channel,
                              int64_t *count);

#endif

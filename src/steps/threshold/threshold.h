/* What threshold shares with wavelet_edges and with its kernels. */
#ifndef VP_THRESHOLD_H
#define VP_THRESHOLD_H

#include "op/reference.h"
#include "steps/threshold/otsu.h"

#define VP_LEVEL_PARAM \
    VP_PARAM(level, VP_PARAM_LEVEL, "otsu|NUMBER", "otsu", "a number, or Otsu's choice for each channel")

/* Writes 255 where measure(task, point) is above the step's level, else 0; NaN is never above or counted.
 * For level=otsu the task must cover the whole array. False if memory ran out. */
bool vp_threshold_reference(const vp_task *task, double (*measure)(const vp_task *task, vp_point at));

/* `level` as a sample of `type` that splits the type's values in the same way. An integer type has none for a
 * level below its least value; then the result is that least value minus 1. */
double vp_level_in_type(vastpix_type type, double level);

/* Otsu's level for a channel of the op's input, in three steps. The range is ignored for u8. */
int64_t vp_most_otsu_bins(const vp_op *op);
vp_bins vp_otsu_bins_for(const vp_op *op, vp_range range);
/* Changes `counts`. */
double vp_otsu_level_for(const vp_op *op, const vp_bins *bins, uint64_t *counts);

#endif

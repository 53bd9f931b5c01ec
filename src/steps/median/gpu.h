/* The GPU's median and percentile. */
#ifndef VP_CUDA_MEDIAN_H
#define VP_CUDA_MEDIAN_H

#include "cuda/cells.h"
#include "steps/median/choice.h"

/* As vp_describe_cells. */
bool vp_describe_median_cells(vp_cell_kernel *kernel, const vp_task *task);

vastpix_status vp_launch_median(const vp_launcher *launcher, const vp_task *task, vastpix_error *error);

/* By a method that is no plain network, for a part of the task. With `only_nan`, tiles that have no NaN
 * output yet are left as they are; only bit planes can do that. */
vastpix_status vp_launch_median_tiles(const vp_launcher *launcher, const vp_task *task,
                                      vp_median_method method, vp_rect rect, bool only_nan,
                                      vastpix_error *error);

#endif

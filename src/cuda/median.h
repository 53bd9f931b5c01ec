/* The GPU's median: a selection network where the window fits in registers, and bisection elsewhere. */
#ifndef VP_CUDA_MEDIAN_H
#define VP_CUDA_MEDIAN_H

#include "cuda/cells.h"

/* False if the window is too large for a network. */
bool vp_median_cell_kernel(vp_cell_kernel *kernel, const vp_task *task);

vastpix_status vp_launch_median(const vp_launcher *launcher, const vp_task *task, vastpix_error *error);
double vp_gpu_median_nanoseconds(const vp_op *op);

#endif

/* Several steps in one kernel; kernels/chain.cu says how. */
#ifndef VP_CUDA_CHAIN_H
#define VP_CUDA_CHAIN_H

#include "cuda/launch.h"

/* As in vp_backend_model. */
bool vp_gpu_fuses(const vp_op *const *ops, int count, vp_fusion policy);

/* For two or more tasks that it accepts. */
vastpix_status vp_launch_chain(const vp_launcher *launcher, const vp_task *tasks, int count,
                               vastpix_error *error);

#endif

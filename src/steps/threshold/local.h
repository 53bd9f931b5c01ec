/* local_threshold is smoothing steps, and a formula that compares each sample with what they give. For the
 * mean and for Sauvola's level of short integers, one node that keeps running sums can stand for all of them.
 */
#ifndef VP_LOCAL_H
#define VP_LOCAL_H

#include "base/both.h"
#include "op/window.h"

#include "steps/threshold/gpu/local_level.h"

VP_OWN_PARAMS(vp_local_params, vp_local_of);
VP_DECLARE_KERNELS(local_sums);

/* The `joins` of both devices. */
bool vp_can_sum_locally(const vp_op *op);

#endif

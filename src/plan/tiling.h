/* The planner's second half: block and tile sizes for one pass. */
#ifndef VP_TILING_H
#define VP_TILING_H

#include "plan/plan.h"

/* Sizes `pass` to fit the memory that is left on the host and on the GPU. `sizes` is scratch for each item
 * and `slot_ends` for each slot. False if even the smallest useful tile does not fit. */
bool vp_size_pass(const vp_plan_request *request, vp_pass *pass, int64_t host_bytes, int64_t gpu_bytes,
                  vp_rect *sizes, int64_t *slot_ends);

#endif

/* despeckle and Canny's hysteresis. A region is a set of non-zero samples of one channel that touch at sides
 * or corners. It is kept if its weight reaches params.min: for despeckle every sample weighs 1, and for
 * hysteresis only the strong ones do. */
#ifndef VP_REGIONS_H
#define VP_REGIONS_H

#include "op/step.h"

static inline bool vp_weighs_regions(const vp_op *op) {
    return op->step->id == VP_STEP_despeckle || op->step->id == VP_STEP_hysteresis;
}

#endif

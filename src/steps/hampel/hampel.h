/* hampel is a median in floats, and a node that compares each sample with it. That node's operands are the
 * samples and their medians, and it leaves NaN out of its windows.
 *
 * Its kernels never select the median of the deviations. They count the deviations that would make the sample
 * an outlier, if they were that median. Only if that is just half of them do they look for the middle two. */
#ifndef VP_HAMPEL_H
#define VP_HAMPEL_H

#include "op/window.h"

typedef struct {
    double k;
    double factor;    /* of the deviations, in the node's type */
    int64_t tested_x; /* where the sample lies from the middle of its window */
} vp_hampel_params;
VP_OWN_PARAMS(vp_hampel_params, vp_hampel_of);

VP_DECLARE_KERNELS(outliers);

#endif

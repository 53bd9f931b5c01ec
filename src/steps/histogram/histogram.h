/* histogram: a reduction whose state is the result. What its users call a cell is a zone. */
#ifndef VP_HISTOGRAM_H
#define VP_HISTOGRAM_H

#include "steps/range/range.h"

#include "steps/histogram/gpu/binning.h"

typedef struct {
    vp_window cell;
    vp_bin_choice choice;
} vp_histogram_params;
VP_OWN_PARAMS(vp_histogram_params, vp_histogram_of);

VP_DECLARE_KERNELS(histogram);

static inline bool vp_needs_range(const vp_bin_choice *choice) {
    return choice->limits.low > choice->limits.high;
}

#endif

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
VP_DECLARE_KERNELS(value_counts);

/* Adds a vector with a row for each channel of u8, u16 or i16, and a count for each value of the type from
 * its least on. It heeds the op's `over` and what that skips. */
int vp_add_value_counts(vp_graph *graph, const vp_op *op, int source);

static inline int vp_value_count(vastpix_type type) {
    return type == VASTPIX_U8 ? 1 << 8 : 1 << 16;
}

static inline bool vp_needs_range(const vp_bin_choice *choice) {
    return choice->limits.low > choice->limits.high;
}

#endif

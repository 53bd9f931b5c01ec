/* A mend follows a smoothing that ran as if nothing were missing, and computes again the few results whose
 * window has a hole. So samples far from any hole cost one more look at the marker, and have the plain step's
 * bits.
 *
 * Its operands are that step's result, its input, and the input's marker; its op has that step's window and
 * border. A mean is in f64: each row of the window is summed from the left, and those sums are added in their
 * order, each times the product of its weights along z and y. The weights of the valid samples are summed
 * likewise, and divide that. */
#ifndef VP_MEND_H
#define VP_MEND_H

#include "op/reference.h"
#include "op/window.h"
#include "steps/missing/missing.h"

#include "steps/missing/gpu/mending.h"

typedef struct {
    const vp_mending *mending;
    vastpix_type marker_type;
} vp_mend_params;
VP_OWN_PARAMS(vp_mend_params, vp_mend_of);
VP_DECLARE_KERNELS(mend);

/* These are `lower_holed` of a weighted mean and of a percentile. `sigma` is by axis, or NULL for equal
 * weights. */
vp_holed vp_mended_mean(vp_graph *graph, const vp_holed_op *holed, const double *sigma);
vp_holed vp_mended_rank(vp_graph *graph, const vp_holed_op *holed, double q, bool averages);

/* Writes NaN, or 0 into integers, wherever the op's window has a hole of `in`. */
int vp_add_blanking(vp_graph *graph, const vp_op *op, vp_holed in, int result);

static inline double vp_mend_weight(const vp_op *op, int axis, int64_t offset) {
    const int64_t before = (axis > VP_X ? op->halo_x + 1 : 0) + (axis > VP_Y ? op->halo_y + 1 : 0);
    return op->constants ? ((const double *)op->constants)[before + (offset < 0 ? -offset : offset)] : 1;
}

static inline bool vp_is_hole(const vp_mending *mending, double marker) {
    return vp_is_within((vp_interval){mending->low, mending->high}, marker);
}

/* The percentile of `count` valid samples, which it sorts; NaN of none. */
double vp_rank_among(const vp_mending *mending, double *samples, int count);

/* Settles one output. `mended` counts only if the window has holes, and is NaN if it has nothing else. */
void vp_settle_output(const vp_mending *mending, vastpix_type type, bool is_hole, bool has_holes,
                      double mended, uint8_t *out);

#endif

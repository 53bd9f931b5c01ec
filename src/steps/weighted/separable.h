/* What gaussian and box share: a window that is summed along one axis at a time. */
#ifndef VP_SEPARABLE_H
#define VP_SEPARABLE_H

#include "op/reference.h"
#include "steps/weighted/weighted.h"

/* The type for sums that are not exact. */
vastpix_type vp_real_sum_type(const vp_op *op);

/* Adds a node for each axis. */
int vp_lower_separable(vp_graph *graph, const vp_op *op, vp_operands operands);

/* Sums along z, then along the rows, then down the columns, each in the window's order. */
bool vp_separable_reference(const vp_task *task);

/* The output that the sum of a whole window gives. */
double vp_finished_sum(const vp_task *task, vp_point at, double sum);

static inline double vp_add_product(const vp_op *op, double sum, double weight, double sample) {
    const bool single = vp_sums_of(op)->type == VASTPIX_F32;
    return vp_rounded(single, sum + vp_rounded(single, weight * sample));
}

#endif

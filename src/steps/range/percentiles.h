/* Exact percentiles of the finite samples. Each pass of gpu/selection.h is a reduction, and a node that
 * finishes it. */
#ifndef VP_PERCENTILES_H
#define VP_PERCENTILES_H

#include "steps/range/range.h"

#include "steps/range/gpu/selection.h"

VP_OWN_PARAMS(vp_selecting, vp_selecting_of);
VP_DECLARE_KERNELS(digit_counts);
VP_DECLARE_KERNELS(digit);

/* Both pool and skip as `user` does. The first gives a level for each channel, as a sample of their type in
 * an f64. The second gives one range for all, as vp_add_range does. */
int vp_add_percentile_levels(vp_graph *graph, const vp_op *user, int source, double percent);
int vp_add_percentile_range(vp_graph *graph, const vp_op *user, int source, vp_range percents);

static inline vp_word vp_top_bit(vastpix_type type) {
    return (vp_word)1 << (8 * vp_type_size(type) - 1);
}

/* NULL in the first pass. */
static inline const vp_selected *vp_selected_before(const vp_task *task, int64_t row) {
    return task->in[1].data ? (const vp_selected *)(task->in[1].data + row * task->in[1].row_stride) : NULL;
}

bool vp_select_digits(const vp_task *task);

/* For references. It sorts the finite samples to the front. Infinity if there are none. */
double vp_plain_percentile(double *samples, int64_t count, double percent);

#endif

/* A level for each channel that its samples decide. Most methods count the samples in bins, which is a
 * reduction, and a further node finishes that. Types of up to 16 bits have a bin for each value; the others
 * need their range first. */
#ifndef VP_LEVELS_H
#define VP_LEVELS_H

#include "steps/stats/stats.h"
#include "steps/threshold/threshold.h"

#include "expr/functions.h"
#include "steps/threshold/gpu/otsu_split.h"

#include "steps/threshold/gpu/splits.h"

VP_DECLARE_KERNELS(otsu_counts);
VP_DECLARE_KERNELS(otsu_level);
VP_DECLARE_KERNELS(level);

/* Returns a vector of f64 with a row for each channel. Each level is a sample of the input's type. */
int vp_add_levels(vp_graph *graph, const vp_op *threshold, int source);

/* The count of vp_bins. scikit-image's Li has no bins for floats, so ours are fine. */
static inline int vp_real_bins(vp_level level) {
    return level.method == VP_LI ? VP_LI_BINS : VP_OTSU_BINS;
}

/* The bins of a row, for a task whose second operand is the range. */
static inline vp_bins vp_bins_in_range(const vp_task *task, int64_t row) {
    const vp_threshold_params *params = vp_threshold_of(task->op);
    return vp_otsu_bins(vp_range_in_row(&task->in[1], row), params->whole_numbers,
                        vp_real_bins(params->level));
}

/* The last bin of the lower class: the first maximum of the between-class variance. With one occupied bin,
 * that bin; with none, the last. */
int vp_otsu_split(const vp_counted *counted);

bool vp_find_levels(const vp_task *task);

/* The scalar reference. It may reorder the samples. False if memory ran out. */
bool vp_plain_level(vp_level how, double *samples, int64_t count, bool whole_numbers, double *level);

#endif

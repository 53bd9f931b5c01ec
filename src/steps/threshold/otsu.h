/* Otsu's level for each channel, as three nodes: the range, unless the samples are bytes; the counts in its
 * bins, which is a reduction; and the level, which finishes that. */
#ifndef VP_OTSU_H
#define VP_OTSU_H

#include "steps/range/range.h"
#include "steps/threshold/threshold.h"

#include "steps/threshold/gpu/otsu_split.h"

VP_DECLARE_KERNELS(otsu_counts);
VP_DECLARE_KERNELS(otsu_level);

/* Returns a vector of f64 with a row for each channel. Each level is a sample of the input's type. */
int vp_add_otsu_levels(vp_graph *graph, const vp_op *threshold, int source);

/* The bins of a row of the task, for either of the last two nodes. */
static inline vp_bins vp_bins_in_row(const vp_task *task, int64_t row) {
    const vp_range of_bytes = {.low = 0, .high = UINT8_MAX};
    return vp_otsu_bins(task->in[1].data ? vp_range_in_row(&task->in[1], row) : of_bytes,
                        vp_threshold_of(task->op)->whole_numbers);
}

/* The last bin of the lower class: the first maximum of the between-class variance. With one occupied bin,
 * that bin; with none, the last. */
int vp_otsu_split(const vp_counted *counted);

bool vp_find_otsu_levels(const vp_task *task);

/* The scalar reference, on `count` samples: each becomes 1 if it is above the split, else 0; NaN stays. False
 * if memory ran out. */
bool vp_otsu_classify(double *samples, int64_t count, bool whole_numbers);

/* Scans u8 into a state with 256 counts for each channel. */
struct vp_launcher;
vastpix_status vp_launch_byte_counts(const struct vp_launcher *launcher, const vp_task *task,
                                     vastpix_error *error);

#endif

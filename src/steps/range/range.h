/* The range of the finite samples, which is a reduction, and normalize. */
#ifndef VP_RANGE_H
#define VP_RANGE_H

#include "op/reduce.h"

#include <math.h>

#include "steps/range/gpu/ruler.h"

VP_DECLARE_KERNELS(range);
VP_DECLARE_KERNELS(normalize);

/* Returns a vector with a row for each channel, or one for all; vp_range_of reads a row. It pools and skips
 * as `user` does. */
int vp_add_range(vp_graph *graph, const vp_op *user, int source, bool for_each_channel);

/* Returns a vector that fails the job with this message if any sample of `faults` is above 0. It is only made
 * if a node has it as an operand. */
int vp_add_check(vp_graph *graph, int faults, const char *message);

/* The `explain` of a vector of ranges, and of one of levels. */
void vp_explain_range(const vp_op *op, const vp_view *rows, const vastpix_options *options);
void vp_explain_levels(const vp_op *op, const vp_view *rows, const vastpix_options *options);

/* The samples as the kernels of `range` take them: as one channel if they share a row. */
static inline vp_view vp_ranged_samples(const vp_task *task) {
    return task->op->state.zone_rows > 1 ? task->in[0] : vp_as_one_channel(task->in[0]);
}

static inline vp_range vp_range_in_row(const vp_view *ranges, int64_t row) {
    return vp_range_of((const vp_word *)(ranges->data + row * ranges->row_stride));
}

/* For references: the range that is the task's second operand, or without one that of its first. */
vp_range vp_reference_range(const vp_task *task);

/* What normalize stretches the range to. */
static inline vp_range vp_normal_range(vastpix_type type) {
    return (vp_range){.low = vp_is_float(type) ? 0 : vp_type_min(type), .high = vp_full_scale(type)};
}

#endif

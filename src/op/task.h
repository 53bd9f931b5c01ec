/* Tasks of several planes, and their parts. */
#ifndef VP_TASK_H
#define VP_TASK_H

#include "op/step.h"

/* The planes that a task goes through. A state has fewer than its operand, and a summary has no result. */
static inline const vp_view *vp_leading_view(const vp_task *task) {
    return task->op->step->work == VP_WINDOW ? task->out : &task->in[0];
}

/* The tile of a seam step or a tally. Its operands may reach further. */
static inline vp_box vp_tile_of(const vp_task *task) {
    vp_box tile = vp_view_box(&task->in[0]);
    vp_set_plane(&tile, task->out->rect);
    return tile;
}

/* A task that holds its own views. It must not be copied. */
typedef struct {
    vp_task task;
    vp_view in[VP_MAX_OPERANDS], out[VP_MAX_RESULTS];
} vp_task_part;

/* Makes `part` the task for the planes of `box`. */
void vp_cut_task(const vp_task *task, const vp_box *box, vp_task_part *part);

#endif

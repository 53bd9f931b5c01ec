#include "op/task.h"

void vp_cut_task(const vp_task *task, const vp_box *box, vp_task_part *part) {
    part->task = *task;
    for (int k = 0; k < vp_max(task->op->operand_count, 2); k++) {
        part->in[k] = task->in[k];
        vp_cut_to_planes(&part->in[k], box);
    }
    for (int k = 0; k <= task->op->more_output_count; k++) {
        part->out[k] = task->out[k];
        vp_cut_to_planes(&part->out[k], box);
    }
    part->task.in = part->in;
    part->task.out = part->out;
}

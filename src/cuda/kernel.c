#include "cuda/kernel.h"

#include <stdio.h>

bool vp_describe_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    vp_clear_cells(kernel);
    if (!op->step->gpu->cells || !op->step->gpu->cells(kernel, task))
        return false;
    /* Flat rows cannot tell where a blank frame is. */
    if (!kernel->step && op->params.border == VP_BLANK && (op->extra_blank_x || op->extra_blank_y))
        vp_choose_channel_layout(kernel, op);
    return true;
}

vastpix_status vp_launch_task(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    vp_cell_kernel kernel;
    return vp_describe_cells(&kernel, task) ? vp_launch_cells(launcher, &kernel, task, error)
                                            : task->op->step->gpu->launch(launcher, task, error);
}

vp_phrase vp_describe_gpu_kernel(const vp_op *op) {
    const vp_gpu_kernel *record = op->step->gpu;
    const vp_view none[2] = {{0}};
    vp_cell_kernel kernel;
    const bool has_cells = vp_describe_cells(&kernel, &(vp_task){.op = op, .in = none, .out = none});
    vp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s",
             record->method ? record->method(op)
             : has_cells    ? kernel.launch.spec.file
                            : record->file,
             has_cells && kernel.planar ? ", a channel at a time" : "");
    return phrase;
}

#include "cuda/kernel.h"

#include "cuda/chain.h"
#include "op/task.h"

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

static vastpix_status launch_plane(const vp_launcher *launcher, const vp_task *tasks, int count,
                                   vastpix_error *error) {
    if (count > 1)
        return vp_launch_chain(launcher, tasks, count, error);
    vp_cell_kernel kernel;
    if (!vp_describe_cells(&kernel, tasks))
        return tasks->op->step->gpu->launch(launcher, tasks, error);
    kernel.launch.can_watch = tasks->op->operand_count == 1;
    return vp_launch_cells(launcher, &kernel, tasks, error);
}

static vastpix_status launch_planes(const vp_launcher *launcher, const vp_task *tasks, int count,
                                    vastpix_error *error) {
    const vp_op *op = tasks[count - 1].op;
    const vp_view *leading = vp_leading_view(&tasks[count - 1]);
    if (vp_view_planes(leading) == 1)
        return launch_plane(launcher, tasks, count, error);
    const vp_box whole = vp_view_box(leading);
    vp_extent most = vp_launch_planes(launcher, &whole, leading->channels, vp_gpu_cost(op));
    /* The planner has limited such a tile. */
    if (vp_takes_solid_tiles(op))
        most.length[VP_Z] = whole.extent.length[VP_Z];
    for (int64_t i = 0; i < vp_part_count(&whole.extent, &most); i++) {
        const vp_box box = vp_part(&whole, &most, i);
        const vp_plane_launcher planes = vp_launcher_for(launcher, &box.extent);
        vp_task_part parts[VP_MAX_CHAIN];
        vp_task cut[VP_MAX_CHAIN];
        for (int k = 0; k < count; k++) {
            vp_cut_task(&tasks[k], &box, &parts[k]);
            cut[k] = parts[k].task;
        }
        VP_TRY(launch_plane(&planes.launcher, cut, count, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_launch_tasks(const vp_launcher *launcher, const vp_task *tasks, int count,
                               vastpix_error *error) {
    if (!tasks->watch || tasks->op->step->amends)
        return launch_planes(launcher, tasks, count, error);
    bool has_lapsed = false;
    const vp_watching_launcher watching = vp_watching(launcher, tasks, &has_lapsed);
    VP_TRY(launch_planes(&watching.launcher, tasks, count, error));
    tasks->watch->is_kept &= !has_lapsed;
    return VASTPIX_OK;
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

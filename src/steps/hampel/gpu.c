#include "cuda/windows.h"
#include "steps/hampel/hampel.h"

static vastpix_status launch_outliers(const vp_launcher *launcher, const vp_task *task,
                                      vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch launch;
    vp_begin_launch(&launch, "outliers.cu", VP_WINDOW_THREADS);
    launch.args.numbers[0] = vp_hampel_of(op)->factor;
    launch.args.own.i32[0] = (int)vp_hampel_of(op)->tested_x;
    return vp_launch_windows(launcher, task, vp_window_rect(op), &launch, vp_divide_windows, error);
}

static double nanoseconds(const vp_op *op) {
    return 0.0003 * (double)vp_window_area(op);
}

const vp_gpu_kernel vp_gpu_outliers = {
    .launch = launch_outliers, .file = "outliers.cu", .nanoseconds = nanoseconds};

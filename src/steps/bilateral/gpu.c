#include "cuda/windows.h"
#include "steps/bilateral/bilateral.h"

static vastpix_status launch_bilateral(const vp_launcher *launcher, const vp_task *task,
                                       vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch launch;
    vp_begin_launch(&launch, "bilateral.cu", VP_WINDOW_THREADS);
    vp_define(&launch.spec, "SUM_TYPE", vp_bilateral_of(op)->sum_type);
    launch.args.numbers[0] = vp_bilateral_of(op)->scale;
    return vp_launch_windows(launcher, task, vp_window_rect(op), &launch, vp_divide_windows, error);
}

static double nanoseconds(const vp_op *op) {
    return 0.0006 * (double)vp_window_area(op);
}

static int64_t constant_bytes(const vp_op *op) {
    return op->constant_bytes;
}

const vp_gpu_kernel vp_gpu_bilateral = {.launch = launch_bilateral,
                                        .file = "bilateral.cu",
                                        .nanoseconds = nanoseconds,
                                        .constant_bytes = constant_bytes};

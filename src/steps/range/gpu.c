#include "cuda/scan.h"
#include "steps/range/percentiles.h"

static vastpix_status launch_range(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    vp_launch launch;
    vp_begin_launch(&launch, "range.cu", VP_SCAN_THREADS);
    vp_describe_skipped(task->op, &launch);
    return vp_launch_scan(launcher, &launch, vp_ranged_samples(task), task->out,
                          (vp_scan_layout){.interleaved = 1, .most_slices = 1, .nanoseconds = 0.005}, error);
}

static void begin_pass(vp_launch *launch, const vp_task *task, const char *file, int threads) {
    vp_begin_launch(launch, file, threads);
    vp_define(&launch->spec, "IS_FIRST", !task->in[1].data);
    launch->args.b = vp_pixel_plane(&task->in[1]);
    VP_SET_OWN_ARGS(launch, *vp_selecting_of(task->op));
}

static vastpix_status launch_digit_counts(const vp_launcher *launcher, const vp_task *task,
                                          vastpix_error *error) {
    vp_launch launch;
    begin_pass(&launch, task, "digit_counts.cu", VP_SCAN_THREADS);
    vp_describe_skipped(task->op, &launch);
    return vp_launch_scan(launcher, &launch, vp_ranged_samples(task), task->out,
                          (vp_scan_layout){.interleaved = 1, .most_slices = 1, .nanoseconds = 0.005}, error);
}

static vastpix_status launch_digit(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    vp_launch launch;
    begin_pass(&launch, task, "digit.cu", 32);
    return vp_launch_finish(launcher, &launch, task, error);
}

static bool normalize_cells(vp_cell_kernel *kernel, const vp_task *task) {
    vp_begin_pointwise(kernel, task->op, "normalize.cu", 25, 25);
    vp_describe_skipped(task->op, &kernel->launch);
    kernel->launch.args.b = vp_pixel_plane(&task->in[1]);
    return true;
}

const vp_gpu_kernel vp_gpu_range = {.launch = launch_range, .file = "range.cu"};
const vp_gpu_kernel vp_gpu_digit_counts = {.launch = launch_digit_counts, .file = "digit_counts.cu"};
const vp_gpu_kernel vp_gpu_digit = {.launch = launch_digit, .file = "digit.cu"};
const vp_gpu_kernel vp_gpu_normalize = {.cells = normalize_cells};

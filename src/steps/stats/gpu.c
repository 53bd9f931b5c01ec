#include "cuda/scan.h"
#include "steps/stats/stats.h"

static vastpix_status launch_moments(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    vp_launch launch;
    vp_begin_launch(&launch, "moments.cu", VP_SCAN_THREADS);
    return vp_launch_scan(launcher, &launch, task->in[0], task->out,
                          (vp_scan_layout){.interleaved = 1, .most_slices = 1, .nanoseconds = 0.01}, error);
}

static vastpix_status launch_stats(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_word samples = vp_channel_samples(task->op);
    vp_launch launch;
    vp_begin_launch(&launch, "stats.cu", 32);
    VP_SET_OWN_ARGS(&launch, samples);
    return vp_launch_finish(launcher, &launch, task, error);
}

const vp_gpu_kernel vp_gpu_moments = {.launch = launch_moments, .file = "moments.cu"};
const vp_gpu_kernel vp_gpu_stats = {.launch = launch_stats, .file = "stats.cu"};

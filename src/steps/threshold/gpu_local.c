#include "cuda/kernel.h"
#include "steps/threshold/local.h"

enum { THREADS = 512, LEAST_BAND_ROWS = 32, BLOCKS_PER_MULTIPROCESSOR = 16 };

static vastpix_status launch_sums(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_rect rect = task->out->rect, window = vp_window_rect(op);
    vp_launch launch;
    vp_begin_launch(&launch, "local_sums.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", op->input.type);
    vp_define(&launch.spec, "IS_SAUVOLA", vp_local_of(op)->method == VP_SAUVOLA);
    vp_describe_borders(op, &launch.args);
    VP_SET_OWN_ARGS(&launch, *vp_local_of(op));
    vp_kernel_args *args = &launch.args;
    args->a = vp_pixel_plane(task->in);
    args->window_x = (int)window.x;
    args->window_y = (int)window.y;
    args->window_width = (int)window.width;
    args->window_height = (int)window.height;
    const vp_window most = vp_launch_piece(launcher, rect, task->out->channels, vp_gpu_cost(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        args->out = vp_pixel_plane(&out);
        args->run = (int)vp_ceil_div(out.rect.width, THREADS + 1 - window.width);
        const int64_t across = (int64_t)args->run * out.channels,
                      bands =
                          vp_max((int64_t)launcher->multiprocessors * BLOCKS_PER_MULTIPROCESSOR / across, 1);
        args->count = vp_max(vp_ceil_div(out.rect.height, bands), LEAST_BAND_ROWS);
        launch.blocks = across * vp_ceil_div(out.rect.height, args->count);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

static double nanoseconds(const vp_op *op) {
    return vp_local_of(op)->method == VP_SAUVOLA ? 0.01 : 0.006;
}

const vp_gpu_kernel vp_gpu_local_sums = {
    .launch = launch_sums, .file = "local_sums.cu", .nanoseconds = nanoseconds, .joins = vp_can_sum_locally};

#include "cuda/kernel.h"
#include "steps/missing/mend.h"

/* A block searches a region, and its warps the pieces of that. */
enum { THREADS = 256, REGION_BYTES = 32768, REGION_ROWS = 64, PIECE_SAMPLES = 32 };

static int64_t constant_bytes(const vp_op *op) {
    return op->constant_bytes > VP_FEW_WEIGHTS * (int64_t)sizeof(double) ? op->constant_bytes : 0;
}

/* As if every tenth piece had holes. */
static double nanoseconds(const vp_op *op) {
    return 0.0001 * (double)(op->params.size.width * (1 + op->halo_y / 4) * op->params.size.depth);
}

static vastpix_status launch_mend(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_mending *mending = vp_mend_of(op)->mending;
    const vp_rect rect = vp_intersect(task->out->rect, vp_unblanked(op)), window = vp_window_rect(op);
    if (vp_is_empty(rect))
return VASTPIX_OK;
vp_launch launch;
    vp_begin_launch(&launch, "mend.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", op->input.type);
    vp_define(&launch.spec, "B_TYPE", vp_mend_of(op)->marker_type);
    vp_define(&launch.spec, "OUT_TYPE", op->output.type);
    vp_define(&launch.spec, "RANKS", mending->ranks ? vp_window_samples(op) : 0);
    vp_define(&launch.spec, "LOOKS_ABOVE", mending->looks_above);
    vp_define(&launch.spec, "OWN_MARKER",
              task->in[1].data == task->in[2].data && op->input.type == vp_mend_of(op)->marker_type);
    VP_SET_OWN_ARGS(&launch, *mending);
    vp_kernel_args *args = &launch.args;
    vp_describe_borders(op, args);
    args->a = vp_pixel_plane(&task->in[1]);
    args->b = vp_pixel_plane(&task->in[2]);
    args->constants = (uintptr_t)task->constants;
    args->volume = vp_describe_volume(task, vp_window_front(op), op->params.size.depth);
    args->window_x = (int)window.x;
    args->window_y = (int)window.y;
    args->window_width = (int)window.width;
    args->window_height = (int)window.height;
    const vp_window most = vp_launch_piece(launcher, rect, 2 * args->channels, vp_gpu_cost(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        const int64_t rows = vp_min(out.rect.height, REGION_ROWS);
        args->out = vp_pixel_plane(&out);
        args->run =
            (int)vp_round_up(REGION_BYTES / rows / vp_type_size(vp_mend_of(op)->marker_type), PIECE_SAMPLES);
        args->count = (unsigned)vp_ceil_div(out.rect.width * args->channels, args->run);
        launch.blocks = args->count * vp_ceil_div(out.rect.height, REGION_ROWS);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

const vp_gpu_kernel vp_gpu_mend = {
    .launch = launch_mend, .file = "mend.cu", .nanoseconds = nanoseconds, .constant_bytes = constant_bytes};

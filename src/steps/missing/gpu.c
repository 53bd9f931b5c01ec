#include "cuda/kernel.h"
#include "steps/missing/mend.h"

enum { THREADS = 128, WARPS = THREADS / 32, BLOCKS_A_MULTIPROCESSOR = 8, MOST_UNROLLED_WIDTH = 25 };
/* A warp searches two vectors a lane of each row. The watch's word starts the scratch. */
enum { SEARCHED_BYTES = 1024, WATCH_BYTES = 16 };

static int64_t pieces_across(const vp_op *op, int64_t width) {
    return vp_ceil_div(vp_mul(width, op->input.channels), VP_MEND_PIECE_SAMPLES);
}

static int64_t list_bytes(const vp_op *op, const vp_extent *tile) {
    const int64_t pieces =
        vp_mul(pieces_across(op, tile->length[VP_X]), vp_ceil_div(tile->length[VP_Y], VP_MEND_PIECE_ROWS));
    return vp_add(WATCH_BYTES, vp_mul(vp_plane_count(tile), vp_mul(1 + pieces, sizeof(uint32_t))));
}

static int64_t constant_bytes(const vp_op *op) {
    return op->constant_bytes > VP_FEW_WEIGHTS * (int64_t)sizeof(double) ? op->constant_bytes : 0;
}

/* As if every tenth piece had holes. */
static double nanoseconds(const vp_op *op) {
    return 0.0001 * (double)(op->params.size.width * op->params.size.depth) * (1 + (double)op->halo_y / 4);
}

static void describe_mend(const vp_task *task, vp_launch *launch) {
    const vp_op *op = task->op;
    const vp_mending *mending = vp_mend_of(op)->mending;
    const vp_rect window = vp_window_rect(op);
    vp_begin_launch(launch, "mend.cu", THREADS);
    vp_define(&launch->spec, "A_TYPE", op->input.type);
    vp_define(&launch->spec, "B_TYPE", vp_mend_of(op)->marker_type);
    vp_define(&launch->spec, "OUT_TYPE", op->output.type);
    const int end = !mending->ranks ? 0 : mending->q == 0 ? -1 : mending->q == 100;
    vp_define(&launch->spec, "RANKS", mending->ranks && !end ? vp_window_samples(op) : 0);
    vp_define(&launch->spec, "EXTREME_END", end);
    vp_define(&launch->spec, "SPREADS", mending->spreads);
    vp_define(&launch->spec, "WEIGHTED", mending->weighs);
    vp_define(&launch->spec, "WINDOW_WIDTH",
              mending->ranks || window.width <= MOST_UNROLLED_WIDTH ? window.width : 0);
    vp_define(&launch->spec, "WINDOW_HEIGHT", mending->ranks && !end ? window.height : 1);
    vp_define(&launch->spec, "OWN_MARKER",
              task->in[1].data == task->in[2].data && op->input.type == vp_mend_of(op)->marker_type);
    vp_kernel_args *args = &launch->args;
    vp_describe_borders(op, args);
    args->a = vp_pixel_plane(&task->in[1]);
    args->b = vp_pixel_plane(&task->in[2]);
    args->constants = (uintptr_t)task->constants;
    args->volume = vp_describe_volume(task, vp_window_front(op), op->params.size.depth);
    args->window_x = (int)window.x;
    args->window_y = (int)window.y;
    args->window_width = (int)window.width;
    args->window_height = (int)window.height;
}

static vastpix_status launch_search(const vp_launcher *launcher, const vp_op *op, const vp_kernel_args *args,
                                    int64_t across, vastpix_error *error) {
    const int64_t size = vp_type_size(vp_mend_of(op)->marker_type),
                  beside = 2 * op->halo_x * args->b.x_stride + 16;
    vp_launch launch;
    vp_begin_launch(&launch, "search.cu", THREADS);
    vp_define(&launch.spec, "B_TYPE", vp_mend_of(op)->marker_type);
    vp_define(&launch.spec, "LOOKS_ABOVE", op->suspects.lie_above);
    launch.args = *args;
    launch.args.b_border_value = op->suspects.limit;
    launch.args.run =
        (int)(beside > SEARCHED_BYTES / 2 ? 32 : (SEARCHED_BYTES - beside) / (VP_MEND_PIECE_SAMPLES * size));
    launch.args.count = (unsigned)vp_ceil_div(across, launch.args.run);
    launch.blocks = vp_ceil_div(
        launch.args.count * vp_ceil_div(args->out.y1 - args->out.y0, VP_MEND_SEARCHED_ROWS), WARPS);
    return launcher->launch(launcher, &launch, error);
}

static vastpix_status launch_mend(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_rect rect = vp_intersect(task->out->rect, vp_unblanked(op));
    if (vp_is_empty(rect))
        return VASTPIX_OK;
    const int64_t planes = vp_view_planes(task->out);
    uint8_t *counts = task->scratch + WATCH_BYTES;
    vp_mend_args own = {.mending = *vp_mend_of(op)->mending,
                        .counts = (uintptr_t)counts,
                        .lists = (uintptr_t)counts + planes * sizeof(uint32_t),
                        .watch = task->watch && task->watch->is_kept ? (uintptr_t)task->scratch : 0};
    vp_launch launch;
    describe_mend(task, &launch);
    const vp_window most = vp_launch_piece(launcher, rect, 2 * op->input.channels, vp_gpu_cost(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        own.across = (unsigned)pieces_across(op, out.rect.width);
        own.room = (unsigned)(own.across * vp_ceil_div(out.rect.height, VP_MEND_PIECE_ROWS));
        VP_SET_OWN_ARGS(&launch, own);
        launch.args.out = vp_pixel_plane(&out);
        launch.blocks = vp_min(vp_ceil_div(own.room, WARPS),
                               (int64_t)launcher->multiprocessors * BLOCKS_A_MULTIPROCESSOR);
        VP_TRY(vp_launch_zero_words(launcher, counts, planes, error));
        VP_TRY(launch_search(launcher, op, &launch.args, own.across, error));
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

const vp_gpu_kernel vp_gpu_mend = {.launch = launch_mend,
                                   .file = "mend.cu",
                                   .nanoseconds = nanoseconds,
                                   .constant_bytes = constant_bytes,
                                   .tile_scratch_bytes = list_bytes};

/* The host's side of gpu/outputs.cuh. */
#include "cuda/kernel.h"
#include "steps/geometry/fold.h"
#include "steps/geometry/resize.h"

enum { THREADS = 256, VECTOR_BYTES = 16, MOST_UNROLLED_FACTOR = 4 };
/* Of resize_few.cu. */
enum { MOST_COLUMN_TAPS = 8, MOST_ROW_TAPS = 16, BLOCK_ROWS = 32 };

/* Adds the defines for threads that have `pack` outputs each. */
typedef void describer(const vp_op *op, int pack, vp_launch *launch);

static vp_plane from_plane_zero(const vp_view *view) {
    vp_plane plane = vp_pixel_plane(view);
    plane.address -= view->z.start * view->z.stride + view->batch.start * view->batch.stride;
    return plane;
}

static void describe_task(const vp_task *task, const char *file, int threads, vp_launch *launch) {
    vp_begin_launch(launch, file, threads);
    vp_define(&launch->spec, "A_TYPE", task->op->input.type);
    vp_define(&launch->spec, "OUT_TYPE", task->op->output.type);
    launch->args.a = from_plane_zero(&task->in[0]);
    launch->args.b = from_plane_zero(&task->in[1]);
    launch->args.channels = task->out->channels;
    launch->args.volume.z = task->out->z.start;
    launch->args.numbers[0] = (double)task->out->batch.start;
}

static vastpix_status launch_rect(const vp_launcher *launcher, const vp_task *task, vp_rect rect, int pack,
                                  describer *describe, vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch launch;
    describe_task(task, op->step->gpu->file, THREADS, &launch);
    vp_define(&launch.spec, "PACK", pack);
    describe(op, pack, &launch);
    vp_kernel_args *args = &launch.args;
    const vp_window most = vp_launch_piece(launcher, rect, args->channels, vp_gpu_cost(op));
    const int64_t width = vp_round_up(most.width, pack);
    for (int64_t i = 0; i < vp_piece_count(rect, width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, width, most.height, i));
        args->out = vp_pixel_plane(&out);
        args->run = (int)(out.rect.width * args->channels / pack);
        args->count = (unsigned)(args->run * out.rect.height);
        launch.blocks = vp_ceil_div(args->count, THREADS);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

static bool is_aligned(const vp_view *view, int64_t x, int64_t bytes) {
    const int64_t offsets = (intptr_t)vp_at(view, x, view->rect.y) |
                            (view->rect.height > 1 ? view->row_stride : 0) | view->z.stride |
                            view->batch.stride;
    return offsets % vp_min(bytes, VECTOR_BYTES) == 0;
}

/* If the rows are aligned, a thread reads a vector of which `factor` samples make an output. The columns that
 * are left go one by one, as all do for a factor of 0. */
static vastpix_status launch_outputs(const vp_launcher *launcher, const vp_task *task, int64_t factor,
                                     describer *describe, vastpix_error *error) {
    vp_rect packed = task->out->rect, rest = packed;
    const int pack = factor ? (int)(VECTOR_BYTES / vp_type_size(task->in->type) / factor) : 0;
    const bool has_vectors = pack && is_aligned(task->in, packed.x * factor, VECTOR_BYTES) &&
                             is_aligned(task->out, packed.x, pack * vp_type_size(task->out->type));
    packed.width = has_vectors ? packed.width / pack * pack : 0;
    rest.x += packed.width;
    rest.width -= packed.width;
    if (packed.width)
        VP_TRY(launch_rect(launcher, task, packed, pack, describe, error));
    return rest.width ? launch_rect(launcher, task, rest, 1, describe, error) : VASTPIX_OK;
}

static void describe_sums(const vp_op *op, vp_launch *launch) {
    const vp_resize_params *params = vp_resize_of(op);
    const vp_resize_args own = {.resizing = *params->resizing,
                                .holes =
                                    params->holes ? *params->holes : (vp_resized_holes){.needs_cover = 0}};
    vp_define(&launch->spec, "SUM_TYPE", params->sum_type);
    vp_define(&launch->spec, "HOLES", params->holes != NULL);
    /* Mending is rare, so it may spill, and leave room for more threads. */
    vp_define(&launch->spec, "MAX_REGISTERS", params->holes ? 40 : 0);
    vp_describe_skipped(op, launch);
    VP_SET_OWN_ARGS(launch, own);
}

static void describe_resize(const vp_op *op, int pack, vp_launch *launch) {
    const int64_t y = vp_resized(op, VP_Y)->factor, z = vp_resized(op, VP_Z)->factor;
    describe_sums(op, launch);
    vp_define(&launch->spec, "FACTOR_X", pack > 1 ? vp_resized(op, VP_X)->factor : 0);
    vp_define(&launch->spec, "FACTOR_Y", y <= MOST_UNROLLED_FACTOR ? y : 0);
    vp_define(&launch->spec, "FACTOR_Z", z <= MOST_UNROLLED_FACTOR ? z : 0);
}

static vastpix_status launch_few_taps(const vp_launcher *launcher, const vp_task *task,
                                      vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_rect rect = task->out->rect;
    vp_launch launch;
    describe_task(task, "resize_few.cu", THREADS / 2, &launch);
    vp_define(&launch.spec, "PACK", 1);
    describe_sums(op, &launch);
    vp_define(&launch.spec, "COLUMN_TAPS", vp_most_taps(vp_resized(op, VP_X)));
    vp_define(&launch.spec, "ROW_TAPS", vp_most_rows(op));
    vp_define(&launch.spec, "MOST_ROWS", BLOCK_ROWS);

    const vp_window most = vp_launch_piece(launcher, rect, task->out->channels, vp_gpu_cost(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        launch.args.out = vp_pixel_plane(&out);
        launch.args.count = (unsigned)vp_ceil_div(out.rect.width * out.channels, launch.threads);
        launch.blocks = launch.args.count * vp_ceil_div(out.rect.height, BLOCK_ROWS);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

static vastpix_status launch_resize(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    const int64_t factor = vp_resized(op, VP_X)->factor;
    const bool fits_vectors = factor && !(factor & (factor - 1)) &&
                              (factor == 1 || task->out->channels == 1) &&
                              is_aligned(task->in, task->out->rect.x * factor, VECTOR_BYTES);
    const int64_t taps = vp_most_taps(vp_resized(op, VP_X));
    if (!fits_vectors && taps <= MOST_COLUMN_TAPS && vp_most_rows(op) <= MOST_ROW_TAPS)
        return launch_few_taps(launcher, task, error);
    return launch_outputs(launcher, task, fits_vectors ? factor : 0, describe_resize, error);
}

static double resize_nanoseconds(const vp_op *op) {
    return 0.002 * (double)vp_most_rows(op) * (double)vp_most_taps(vp_resized(op, VP_X));
}

const vp_gpu_kernel vp_gpu_resize = {
    .launch = launch_resize, .file = "resize.cu", .nanoseconds = resize_nanoseconds};

static void describe_fold(const vp_op *op, int pack, vp_launch *launch) {
    (void)pack;
    const vp_folding *folding = vp_folding_of(op);
    vp_define(&launch->spec, "METHOD", folding->method);
    vp_define(&launch->spec, "AXIS", folding->axis);
    vp_define(&launch->spec, "SKIPS_NAN", folding->skips_nan);
    VP_SET_OWN_ARGS(launch, *folding);
}

static vastpix_status launch_fold(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const int axis = vp_folding_of(task->op)->axis;
    return launch_outputs(launcher, task, axis != VP_X && axis != VP_CHANNEL_AXIS, describe_fold, error);
}

static double fold_nanoseconds(const vp_op *op) {
    return (double)vp_folding_of(op)->group * (double)vp_type_size(op->input.type) *
           (vp_folding_of(op)->method == VP_FOLD_MEDIAN ? 0.004 : 0.0004);
}

const vp_gpu_kernel vp_gpu_fold = {.launch = launch_fold, .file = "fold.cu", .nanoseconds = fold_nanoseconds};

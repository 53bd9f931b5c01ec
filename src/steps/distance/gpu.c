#include "cuda/kernel.h"
#include "steps/distance/distance.h"

#include "steps/distance/gpu/distance_args.h"

enum { THREADS = 256, ENVELOPE_THREADS = 32, WORD = 32 };

/* The last level is one word, and there are at least two. */
static vp_distance_args lay_out_levels(int64_t width) {
    vp_distance_args own = {0};
    for (int64_t words = width; own.level_count < 2 || words > 1; own.level_count++)
        own.level_starts[own.level_count + 1] =
            own.level_starts[own.level_count] + (words = vp_ceil_div(words, WORD));
    return own;
}

static int64_t bitmap_bytes(const vp_op *op, const vp_extent *tile) {
    const vp_distance_args own = lay_out_levels(vp_searched_extent(op, tile).length[VP_X]);
    return vp_mul(4 * own.level_starts[own.level_count], vp_mul(tile->length[VP_Y], vp_plane_count(tile)));
}

static vastpix_status launch_row_part(const vp_launcher *launcher, const vp_view *in, const vp_view *out,
                                      vp_distance_args own, int part, int64_t across, vastpix_error *error) {
    if (across > INT32_MAX)
        return vp_usage(
            error, "distance: a row of over 2^34 samples is too long for a GPU; give max=, or --device cpu");
    vp_launch launch;
    vp_begin_launch(&launch, "distance_rows.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", part == VP_MARK_ZEROS ? in->type : VASTPIX_U8);
    vp_define(&launch.spec, "OUT_TYPE", part == VP_WRITE_ROWS ? out->type : VASTPIX_U16);
    vp_define(&launch.spec, "PART", part);
    own.across = (unsigned)across;
    VP_SET_OWN_ARGS(&launch, own);
    launch.args.a = vp_pixel_plane(in);
    launch.args.out = vp_pixel_plane(out);
    launch.args.count = (unsigned)(across * out->rect.height);
    launch.blocks = vp_ceil_div(launch.args.count, THREADS);
    return launcher->launch(launcher, &launch, error);
}

static vastpix_status launch_band(const vp_launcher *launcher, const vp_task *task, const vp_view *in,
                                  const vp_view *out, vastpix_error *error) {
    vp_distance_args own = lay_out_levels(in->rect.width);
    own.pass = vp_axis_of(task->op)->pass;
    own.halo = task->op->halo_x;
    own.scratch = (uintptr_t)task->scratch;
    own.plane_bytes = 4 * own.level_starts[own.level_count] * out->rect.height;
    for (; own.level < own.level_count; own.level++)
        VP_TRY(launch_row_part(launcher, in, out, own, own.level ? VP_MARK_WORDS : VP_MARK_ZEROS,
                               own.level_starts[own.level + 1] - own.level_starts[own.level], error));
    const int64_t offset = out->rect.x - in->rect.x;
    return launch_row_part(launcher, in, out, own, VP_WRITE_ROWS,
                           vp_ceil_div(offset + out->rect.width, VP_ROW_SAMPLES) - offset / VP_ROW_SAMPLES,
                           error);
}

static vastpix_status launch_rows(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_view searched = vp_searched_view(task);
    const vp_rect rect = task->out->rect;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no task is empty */
    const int64_t most_rows = vp_max(VP_GIB / searched.rect.width, 1);
    for (int64_t i = 0; i / searched.channels < vp_ceil_div(rect.height, most_rows); i++) {
        const vp_rect band = vp_piece(rect, rect.width, most_rows, i / searched.channels);
        const vp_view in = vp_subview(&searched,
                                      (vp_rect){searched.rect.x, band.y, searched.rect.width, band.height}),
                      out = vp_subview(task->out, band),
                      own_in = vp_channel_view(&in, (int)(i % in.channels), 1),
                      own_out = vp_channel_view(&out, (int)(i % in.channels), 1);
        VP_TRY(launch_band(launcher, task, &own_in, &own_out, error));
    }
    return VASTPIX_OK;
}

const vp_gpu_kernel vp_gpu_distance_rows = {
    .launch = launch_rows, .file = "distance_rows.cu", .tile_scratch_bytes = bitmap_bytes};

static int64_t stack_bytes(const vp_op *op, const vp_extent *tile) {
    const vp_extent most = vp_searched_extent(op, tile);
    const int64_t samples = vp_mul(vp_pixel_count(&most), op->input.channels);
    return vp_add(vp_mul(samples, 8), 4 * (samples / vp_max(most.length[op->turned ? VP_Z : VP_Y], 1)));
}

static vastpix_status launch_columns(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_view in = vp_as_one_channel(vp_searched_view(task));
    const vp_axis_params *params = vp_axis_of(task->op);
    vp_distance_args own = {.pass = params->pass,
                            .halo = task->op->halo_y,
                            .scratch = (uintptr_t)task->scratch,
                            .plane_bytes = 4 * in.rect.width * (1 + 2 * in.rect.height)};
    for (int part = VP_CLEAR_COLUMNS; part <= VP_TAKE_ENVELOPES; part++) {
        vp_launch launch;
        vp_begin_launch(&launch, "distance_columns.cu",
                        part == VP_TAKE_ENVELOPES ? ENVELOPE_THREADS : THREADS);
        vp_define(&launch.spec, "A_TYPE", part == VP_CLEAR_COLUMNS ? VASTPIX_I32 : in.type);
        vp_define(&launch.spec, "OUT_TYPE", part == VP_CLEAR_COLUMNS ? VASTPIX_I32 : task->out->type);
        vp_define(&launch.spec, "SHORT_SQUARES", part == VP_CLEAR_COLUMNS || params->has_short_squares);
        vp_define(&launch.spec, "PLAIN", part != VP_CLEAR_COLUMNS && params->pass.first_weight);
        vp_define(&launch.spec, "PART", part);
        own.across = vp_ceil_div(in.rect.width, launch.threads);
        VP_SET_OWN_ARGS(&launch, own);
        launch.args.a = vp_pixel_plane(&in);
        launch.args.out = vp_pixel_plane(task->out);
        launch.args.count = (unsigned)in.rect.width;
        launch.blocks =
            own.across *
            (part == VP_SEARCH_COLUMNS ? vp_ceil_div(task->out->rect.height, VP_COLUMN_SAMPLES) : 1);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

static double nanoseconds(const vp_op *op) {
    (void)op;
    return 0.004;
}

const vp_gpu_kernel vp_gpu_distance_columns = {.launch = launch_columns,
                                               .file = "distance_columns.cu",
                                               .nanoseconds = nanoseconds,
                                               .tile_scratch_bytes = stack_bytes};

#include "cuda/kernel.h"
#include "steps/histogram/histogram.h"
#include "steps/threshold/levels.h"

enum { THREADS = 256, SHARED_COUNTS = 8192, PIECE_SAMPLES = 1 << 15, GROUP_SAMPLES = 1024 };

/* A single zone with a bin for each byte is what Otsu's method needs too, and that kernel is quicker. */
static bool counts_each_byte(const vp_task *task) {
    const vp_bin_choice *choice = &vp_histogram_of(task->op)->choice;
    return task->op->input.type == VASTPIX_U8 && choice->whole_numbers && choice->bins == VP_OTSU_BINS &&
           choice->limits.low == 0 && task->zones.width * task->zones.height == 1;
}

static vastpix_status count_piece(const vp_launcher *launcher, const vp_task *task, const vp_view *samples,
                                  vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_bin_choice *choice = &vp_histogram_of(op)->choice;
    vp_rect zones = vp_zones_of(op, samples->rect);
    int64_t channels = samples->channels, zone_counts = channels * choice->bins;
    int64_t width = vp_min(op->state.zone.width, samples->rect.width),
            height = vp_min(op->state.zone.height, samples->rect.height);
    int64_t wanted_row = vp_max(GROUP_SAMPLES, PIECE_SAMPLES / 8 / height);
    int64_t group =
        vp_clamp(vp_min(wanted_row / (width * channels), SHARED_COUNTS / zone_counts), 1, zones.width);
    int64_t piece_width =
        vp_clamp(vp_max(GROUP_SAMPLES, PIECE_SAMPLES / height) / channels, 1, group * width);
    int64_t piece_height = vp_clamp(PIECE_SAMPLES / (piece_width * channels), 1, height), span_shift = 0;
    while (1 << span_shift < vp_min(THREADS, piece_width * channels))
        span_shift++;

    vp_launch launch;
    vp_begin_launch(&launch, "histogram.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", samples->type);
    vp_define(&launch.spec, "WHOLE_NUMBERS",
              choice->whole_numbers && samples->type < VASTPIX_I32 && choice->limits.high < 0x1p31);
    vp_define(&launch.spec, "SHARED_COUNTS",
              group * zone_counts > SHARED_COUNTS ? 0
              : group * zone_counts > 2048        ? SHARED_COUNTS
                                                  : 2048);
    vp_kernel_args *args = &launch.args;
    args->a = vp_pixel_plane(samples);
    args->out = (vp_plane){.address = (uintptr_t)task->out->data,
                           .row_stride = task->out->row_stride,
                           .x0 = task->zones.x,
                           .y0 = task->zones.y,
                           .batch_stride = task->out->batch.stride};
    args->channels = (int)channels;
    args->b = vp_pixel_plane(&task->in[1]);
    const vp_histogram_args grid = {.choice = *choice,
                                    .zone_width = op->state.zone.width,
                                    .zone_height = op->state.zone.height,
                                    .first_column = zones.x,
                                    .first_row = zones.y,
                                    .columns_in_state = task->zones.width,
                                    .group_zones = group,
                                    .groups_across = vp_ceil_div(zones.width, group),
                                    .piece_width = piece_width,
                                    .piece_height = piece_height,
                                    .pieces_across = vp_ceil_div(group * width, piece_width),
                                    .pieces_down = vp_ceil_div(height, piece_height),
                                    .span_shift = span_shift};
    VP_SET_OWN_ARGS(&launch, grid);
    launch.blocks = zones.height * grid.groups_across * grid.pieces_across * grid.pieces_down;
    return launcher->launch(launcher, &launch, error);
}

static vastpix_status launch_histogram(const vp_launcher *launcher, const vp_task *task,
                                       vastpix_error *error) {
    const vp_view *samples = &task->in[0];
    if (counts_each_byte(task))
        return vp_launch_byte_counts(launcher, task, error);
    vp_window most = vp_launch_piece(launcher, samples->rect, samples->channels, 0.005);
    for (int64_t i = 0; i < vp_piece_count(samples->rect, most.width, most.height); i++) {
        vp_view piece = vp_subview(samples, vp_piece(samples->rect, most.width, most.height, i));
        VP_TRY(count_piece(launcher, task, &piece, error));
    }
    return VASTPIX_OK;
}

const vp_gpu_kernel vp_gpu_histogram = {.launch = launch_histogram, .file = "histogram.cu"};

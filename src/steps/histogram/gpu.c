#include "cuda/scan.h"
#include "steps/histogram/histogram.h"

enum { THREADS = 256, SHARED_COUNTS = 8192, PIECE_SAMPLES = 1 << 15, GROUP_SAMPLES = 1024 };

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
    vp_window most = vp_launch_piece(launcher, samples->rect, samples->channels, 0.005);
    for (int64_t i = 0; i < vp_piece_count(samples->rect, most.width, most.height); i++) {
        vp_view piece = vp_subview(samples, vp_piece(samples->rect, most.width, most.height, i));
        VP_TRY(count_piece(launcher, task, &piece, error));
    }
    return VASTPIX_OK;
}

/* A block has as many sets of counts as fit, up to one for each bank of shared memory. */
static vastpix_status count_bytes(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    enum { BANKS = 32 };
    const vp_view *samples = &task->in[0];
    const int interleaved =
        samples->channels <= VP_MAX_INTERLEAVED && vp_is_packed(samples) ? samples->channels : 1;
    int copies = BANKS;
    while (copies * interleaved * vp_value_count(VASTPIX_U8) * (int)sizeof(uint32_t) > VP_USUAL_SHARED_BYTES)
        copies /= 2;
    vp_launch launch;
    vp_begin_launch(&launch, "byte_counts.cu", VP_SCAN_THREADS);
    vp_define(&launch.spec, "COPIES", copies);
    vp_describe_skipped(task->op, &launch);
    return vp_launch_scan(
        launcher, &launch, *samples, task->out,
        (vp_scan_layout){.interleaved = interleaved, .most_slices = 1, .nanoseconds = 0.005}, error);
}

static vastpix_status count_words(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    enum { WORD_THREADS = 1024, COUNT_BYTES = 2 };
    const int values = vp_value_count(VASTPIX_U16);
    int slices = 1;
    while (values / slices > vp_max(launcher->shared_bytes, VP_USUAL_SHARED_BYTES) / COUNT_BYTES)
        slices *= 2;
    vp_launch launch;
    vp_begin_launch(&launch, "word_counts.cu", WORD_THREADS);
    vp_define(&launch.spec, "SLICES", slices);
    vp_give_large_shared(&launch.spec, values / slices * COUNT_BYTES);
    vp_describe_skipped(task->op, &launch);
    return vp_launch_scan(
        launcher, &launch, task->in[0], task->out,
        (vp_scan_layout){.interleaved = 1, .most_slices = slices, .nanoseconds = 0.005 * slices}, error);
}

static vastpix_status launch_value_counts(const vp_launcher *launcher, const vp_task *task,
                                          vastpix_error *error) {
    return (task->in->type == VASTPIX_U8 ? count_bytes : count_words)(launcher, task, error);
}

static const char *value_counts_file(const vp_op *op) {
    return op->input.type == VASTPIX_U8 ? "byte_counts.cu" : "word_counts.cu";
}

const vp_gpu_kernel vp_gpu_value_counts = {.launch = launch_value_counts, .method = value_counts_file};
const vp_gpu_kernel vp_gpu_histogram = {.launch = launch_histogram, .file = "histogram.cu"};

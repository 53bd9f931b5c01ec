/* The launches of the step histogram. */
#include "cuda/launch.h"

enum { THREADS = 256, SHARED_COUNTS = 8192, PIECE_SAMPLES = 1 << 15, GROUP_SAMPLES = 1024 };

/* A single cell with a bin for each byte is what Otsu's method needs too, and that kernel is quicker. */
static bool is_tally(const vp_counting *counting) {
    const vp_op *op = counting->op;
    return op->input.type == VASTPIX_U8 && op->whole_numbers && op->params.bins == VP_OTSU_BINS &&
           counting->binning.counted.low == 0 && counting->cells.width * counting->cells.height == 1 &&
           (op->input.channels == 1 || counting->row_stride == VP_OTSU_BINS * (int64_t)sizeof(int64_t));
}

static vastpix_status count_piece(const vp_launcher *launcher, const vp_counting *counting,
                                  const vp_view *samples, vastpix_error *error) {
    const vp_op *op = counting->op;
    vp_rect cells = vp_cells_of(op, samples->rect);
    int64_t channels = samples->channels, cell_counts = channels * op->params.bins;
    int64_t width = vp_min(op->params.cell.width, samples->rect.width),
            height = vp_min(op->params.cell.height, samples->rect.height);
    int64_t wanted_row = vp_max(GROUP_SAMPLES, PIECE_SAMPLES / 8 / height);
    int64_t group =
        vp_clamp(vp_min(wanted_row / (width * channels), SHARED_COUNTS / cell_counts), 1, cells.width);
    int64_t piece_width =
        vp_clamp(vp_max(GROUP_SAMPLES, PIECE_SAMPLES / height) / channels, 1, group * width);
    int64_t piece_height = vp_clamp(PIECE_SAMPLES / (piece_width * channels), 1, height), span_shift = 0;
    while (1 << span_shift < vp_min(THREADS, piece_width * channels))
        span_shift++;

    vp_launch launch;
    vp_begin_launch(&launch, "count.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", samples->type);
    vp_define(&launch.spec, "WHOLE_NUMBERS",
              op->whole_numbers && samples->type < VASTPIX_I32 && counting->binning.counted.high < 0x1p31);
    vp_define(&launch.spec, "SHARED_COUNTS",
              group * cell_counts > SHARED_COUNTS ? 0
              : group * cell_counts > 2048        ? SHARED_COUNTS
                                                  : 2048);
    vp_kernel_args *args = &launch.args;
    args->a = vp_pixel_plane(samples);
    args->out = (vp_plane){(uintptr_t)counting->counts, counting->row_stride, .x0 = counting->cells.x,
                           .y0 = counting->cells.y};
    args->channels = (int)channels;
    args->bin_count = op->params.bins;
    vp_describe_ruler(counting->binning.ruler, args);
    args->numbers[4] = counting->binning.counted.low;
    args->numbers[5] = counting->binning.counted.high;
    vp_count_args *grid = &args->own.counts;
    *grid = (vp_count_args){op->params.cell.width,
                            op->params.cell.height,
                            cells.x,
                            cells.y,
                            counting->cells.width,
                            group,
                            vp_ceil_div(cells.width, group),
                            piece_width,
                            piece_height,
                            vp_ceil_div(group * width, piece_width),
                            vp_ceil_div(height, piece_height),
                            span_shift};
    launch.blocks = cells.height * grid->groups_across * grid->pieces_across * grid->pieces_down;
    return launcher->launch(launcher, &launch, error);
}

vastpix_status vp_launch_count(const vp_launcher *launcher, const vp_counting *counting,
                               vastpix_error *error) {
    const vp_view *samples = &counting->samples;
    if (is_tally(counting))
        return vp_launch_tally(
            launcher,
            &(vp_tally){*samples, 0, samples->channels, VP_OTSU_BINS, NULL, (uint64_t *)counting->counts},
            error);
    vp_window most = vp_launch_piece(launcher, samples->rect, samples->channels, 0.005);
    for (int64_t i = 0; i < vp_piece_count(samples->rect, most.width, most.height); i++) {
        vp_view piece = vp_subview(samples, vp_piece(samples->rect, most.width, most.height, i));
        VP_TRY(count_piece(launcher, counting, &piece, error));
    }
    return VASTPIX_OK;
}

/* The host's side of gpu/median_histograms.cu. */
#include "cuda/windows.h"
#include "steps/median/gpu.h"

enum { STRIP = 64, BAND = 8, COUNT_BYTES = 256 * 4 * VP_WARP, EDGE_BYTES = 8, SPARE_EDGES = 8 };

static int64_t pitch_of(const vp_op *op) {
    return vp_round_up(STRIP + op->params.size.width, STRIP);
}

/* Rounded up, so that several sizes share a kernel. */
static int64_t rows_of(const vp_op *op) {
    return BAND + (vp_is_disk(op) ? vp_round_up(op->params.size.height, BAND) : BAND);
}

static int shared_bytes(const vp_op *op) {
    const int64_t edges = (vp_is_disk(op) ? 2 : 1) * (pitch_of(op) - STRIP) + SPARE_EDGES;
    return (int)(COUNT_BYTES + rows_of(op) * pitch_of(op) + edges * EDGE_BYTES);
}

bool vp_histograms_fit(const vp_launcher *launcher, const vp_op *op) {
    return shared_bytes(op) <= launcher->shared_bytes;
}

/* Each block fills its histograms first, so blocks are as tall as lets all of them run at once. */
static int64_t divide_strips(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    enum { RESERVED_BYTES = 1024, LEAST_ROWS = 16, MOST_ROWS = 1024 };
    const int64_t strips = vp_ceil_div(piece.width, STRIP) * op->input.channels,
                  at_once = (int64_t)launcher->multiprocessors *
                            ((launcher->shared_bytes + RESERVED_BYTES) / (shared_bytes(op) + RESERVED_BYTES)),
                  turns = vp_ceil_div(strips * piece.height, at_once * MOST_ROWS),
                  rows = vp_max(vp_ceil_div(piece.height, vp_max(turns * at_once / strips, 1)), LEAST_ROWS);
    launch->args.run = (int)rows;
    launch->args.count = (unsigned)(strips * vp_ceil_div(piece.height, rows));
    return 1;
}

vastpix_status vp_launch_histograms(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch launch;
    vp_begin_launch(&launch, "median_histograms.cu", VP_WARP);
    vp_define(&launch.spec, "ROUND", vp_is_disk(op));
    vp_define(&launch.spec, "AVERAGES", vp_median_averages(op));
    vp_define(&launch.spec, "PITCH_BYTES", pitch_of(op));
    vp_define(&launch.spec, "SHARED_ROWS", rows_of(op));
    vp_give_large_shared(&launch.spec, shared_bytes(op));
    launch.args.own.i32[0] = vp_full_rank(op);
    launch.args.own.i32[1] = (int)vp_ranked_samples(op);
    return vp_launch_windows(launcher, task, vp_window_rect(op), &launch, divide_strips, error);
}

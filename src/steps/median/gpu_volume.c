/* The launches of medians in three dimensions. */
#include "cuda/bricks.h"
#include "cuda/windows.h"
#include "steps/median/gpu.h"

/* The network's tile lies along y and z, so that a warp reads along x. */
static vastpix_status launch_network(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_window size = op->params.size;
    vp_brick brick =
        vp_brick_of_lanes(op, vp_window_samples(op) <= 45 && op->input.type != VASTPIX_F64 ? 4 : 2, 2);
    if (!vp_fit_brick(op, &brick))
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "a median's network does not fit; please report this fault");
    vp_launch launch;
    vp_begin_launch(&launch, "median_brick.cu", VP_BRICK_THREADS);
    vp_define(&launch.spec, "AVERAGES", vp_median_averages(op));
    vp_define(&launch.spec, "MAX_REGISTERS",
              vp_window_samples(op) <= 27 && op->input.type != VASTPIX_F64 ? 128 : 0);
    launch.spec.program = vp_network_text(&(vp_network_spec){.window_width = (int)size.height,
                                                             .window_height = (int)size.depth,
                                                             .window_depth = (int)size.width,
                                                             .tile_width = brick.cell_rows,
                                                             .tile_height = brick.cell_planes,
                                                             .rank = vp_full_rank(op),
                                                             .is_round = vp_is_disk(op),
                                                             .both_middles = vp_median_averages(op),
                                                             .with_largest = vp_is_float(op->input.type)});
    return vp_launch_bricks(launcher, task, &brick, &launch, error);
}

static int64_t divide_slices(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    (void)launcher;
    const vp_window size = op->params.size;
    int bits = (int)vp_min(8 * vp_type_size(op->input.type), 16);
    while (bits > 1 && (bits + 2) * vp_slice_words(op) > 3 * (int64_t)VP_MAX_SLICE_WORDS)
        bits /= 2;
    launch->args.run = (int)(VP_SLICE_THREADS - size.width + 1);
    launch->args.count =
        (unsigned)(vp_ceil_div(piece.width, launch->args.run) * piece.height * op->input.channels);
    vp_define(&launch->spec, "WINDOW_WIDTH", size.width);
    vp_define(&launch->spec, "WINDOW_HEIGHT", size.height);
    vp_define(&launch->spec, "WINDOW_DEPTH", size.depth);
    vp_define(&launch->spec, "HELD_BITS", bits);
    return 1;
}

vastpix_status vp_launch_volume_median(const vp_launcher *launcher, const vp_task *task,
                                       vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_median_method method = vp_choose_median(op, true);
    if (method == VP_TILED_NETWORK)
        return launch_network(launcher, task, error);
    const bool has_slices = method == VP_BIT_PLANES;
    vp_launch launch;
    vp_begin_launch(&launch, has_slices ? "median_slices.cu" : "median_bisection.cu",
                    has_slices ? VP_SLICE_THREADS : VP_WINDOW_THREADS);
    vp_define(&launch.spec, "AVERAGES", vp_may_average(op));
    vp_define(&launch.spec, "ROUND", vp_is_disk(op));
    launch.args.numbers[0] = vp_median_of(op)->q;
    launch.args.own.i32[0] = (int)op->params.size.depth;
    launch.args.own.i32[1] = vp_omits_nan(op);
    return vp_launch_windows(launcher, task, vp_window_rect(op), &launch,
                             has_slices ? divide_slices : vp_divide_long_windows, error);
}

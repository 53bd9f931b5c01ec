/* The host's side of gpu/order.cuh: the methods in which a block has a tile of outputs. Each wants a
 * window that is at least as wide as high, so for a tall one the axes are swapped. */
#include "steps/median/gpu.h"

enum { SHARED_BYTES = 44 << 10 };

/* `size` is the window's, and `extent` the array's. Each returns its tile. */
static vp_window bit_planes(vp_launch *launch, const vp_op *op, vp_window size, vp_window extent,
                            bool only_nan) {
    bool pairs = size.height > 1;
    vp_plane_layout layout = vp_lay_out_planes(size, pairs);
    vp_window tile = size.height > 1     ? (vp_window){.width = 64, .height = 32}
                     : extent.height > 1 ? (vp_window){.width = 256, .height = 8}
                                         : (vp_window){.width = 2048, .height = 1};
    int64_t band_bytes = ((tile.width - 1) * layout.band_rows / 32 + layout.row_words + 1) *
                         (8 * vp_type_size(op->input.type) + 3) * 4;
    while (((tile.height - 1 - pairs) / layout.band_rows + layout.bands) * band_bytes > SHARED_BYTES &&
           tile.height > 2)
        tile.height /= 2;
    vp_begin_launch(launch, "median_planes.cu", 256);
    vp_define(&launch->spec, "BAND_ROWS", layout.band_rows);
    vp_define(&launch->spec, "BANDS", layout.bands);
    vp_define(&launch->spec, "ROW_WORDS", layout.row_words);
    vp_define(&launch->spec, "PAIRS", pairs);
    vp_define(&launch->spec, "ONLY_NAN", only_nan);
    return tile;
}

static vp_window sorted_runs(vp_launch *launch, const vp_op *op, vp_window size, vp_window extent) {
    enum { RUN = 32 };
    bool averages = vp_median_averages(op);
    vp_begin_launch(launch, "median_runs.cu", extent.width > 2048 ? 128 : extent.width > 1024 ? 64 : 32);
    vp_define(&launch->spec, "RUNS", size.width / RUN);
    launch->spec.program = vp_network_text(&(vp_network_spec){.window_width = 2 * RUN - 1 + averages,
                                                              .window_height = 1,
                                                              .tile_width = RUN,
                                                              .tile_height = 1,
                                                              .rank = RUN - 1 + averages,
                                                              .both_middles = averages});
    return (vp_window){.width = (int64_t)launch->threads * RUN, .height = 1};
}

/* Of the two shapes, the one with the smallest region. A large window gets a tile of twice the size, if that
 * fits. */
static vp_window sorted_sweep(const vp_launcher *launcher, vp_launch *launch, const vp_op *op,
                              vp_window size) {
    enum { LARGE_BYTES = 54 << 10, DISC_BYTES = 95 << 9, THREAD_OUTPUTS = 16 };
    const bool is_large = size.height >= 100 && !vp_is_disk(op) && launcher->shared_bytes > LARGE_BYTES;
    vp_begin_launch(launch, "median_sweep.cu", is_large ? 512 : 256);
    vp_define(&launch->spec, "MAX_REGISTERS", 64);
    vp_give_large_shared(&launch->spec, is_large ? LARGE_BYTES : vp_is_disk(op) ? DISC_BYTES : SHARED_BYTES);
    const int64_t width = is_large || size.width > 2 * size.height ? 128 : 64;
    return (vp_window){.width = width, .height = (int64_t)launch->threads * THREAD_OUTPUTS / width};
}

static vp_window wavelet_matrix(vp_launch *launch, const vp_op *op, vp_window size, vp_window extent) {
    enum { THREADS = 512 };
    int64_t most_items = vp_type_size(op->input.type) == 8 ? 9 : 12,
            halo = vp_ceil_div(size.width - 1, THREADS);
    bool has_core = 3 * (most_items - halo) < most_items;
    int64_t outputs =
        has_core ? most_items / 3 : vp_min(most_items - halo, vp_ceil_div(extent.width, THREADS));
    vp_begin_launch(launch, "median_line.cu", THREADS);
    vp_define(&launch->spec, "HAS_CORE", has_core);
    vp_define(&launch->spec, "ITEMS", has_core ? most_items : outputs + halo);
    return (vp_window){.width = outputs * THREADS, .height = 1};
}

static vp_plane swap_axes(vp_plane plane) {
    return (vp_plane){.address = plane.address,
                      .row_stride = plane.x_stride,
                      .x_stride = plane.row_stride,
                      .channel_stride = plane.channel_stride,
                      .x0 = plane.y0,
                      .y0 = plane.x0,
                      .x1 = plane.y1,
                      .y1 = plane.x1,
                      .z_stride = plane.z_stride,
                      .batch_stride = plane.batch_stride};
}

vastpix_status vp_launch_median_tiles(const vp_launcher *launcher, const vp_task *task,
                                      vp_median_method method, vp_rect rect, bool only_nan,
                                      vastpix_error *error) {
    vp_op op = *task->op;
    bool swaps = op.params.size.height > op.params.size.width;
    if (swaps) {
        op.params.size = vp_widest_first(op.params.size);
        op.input.width = task->op->input.height;
        op.input.height = task->op->input.width;
        op.halo_x = task->op->halo_y;
        op.halo_y = task->op->halo_x;
    }
    vp_launch launch;
    vp_window size = op.params.size, extent = {.width = op.input.width, .height = op.input.height};
    vp_window tile = method == VP_BIT_PLANES     ? bit_planes(&launch, &op, size, extent, only_nan)
                     : method == VP_SORTED_RUNS  ? sorted_runs(&launch, &op, size, extent)
                     : method == VP_SORTED_SWEEP ? sorted_sweep(launcher, &launch, &op, size)
                                                 : wavelet_matrix(&launch, &op, size, extent);
    vp_define(&launch.spec, "A_TYPE", op.input.type);
    vp_define(&launch.spec, "AVERAGES",
              method == VP_SORTED_RUNS ? vp_median_averages(&op) : vp_may_average(&op));
    vp_define(&launch.spec, "ROUND", vp_is_disk(&op));
    vp_define(&launch.spec, "TILE_WIDTH", tile.width);
    vp_define(&launch.spec, "TILE_HEIGHT", tile.height);
    vp_kernel_args *args = &launch.args;
    vp_describe_borders(&op, args);
    args->a = swaps ? swap_axes(vp_pixel_plane(&task->in[0])) : vp_pixel_plane(&task->in[0]);
    args->window_width = (int)size.width;
    args->window_height = (int)size.height;
    args->own.i32[0] = vp_full_rank(&op);
    args->own.i32[1] = vp_omits_nan(&op);
    args->own.i32[2] = (int)vp_ranked_samples(&op);
    args->own.i32[3] = op.params.absent;
    args->numbers[0] = vp_median_of(&op)->q;
    vp_median_of(&op)->method = method;
    vp_window most = vp_launch_piece(launcher, rect, op.input.channels, vp_median_nanoseconds(&op, true));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        args->out = swaps ? swap_axes(vp_pixel_plane(&out)) : vp_pixel_plane(&out);
        launch.blocks = out.channels * vp_piece_count(out.rect, swaps ? tile.height : tile.width,
                                                      swaps ? tile.width : tile.height);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

#include "cuda/median.h"

#include "steps/border.h"
#include "steps/median.h"

#include <math.h>

/* Past these, registers spill and kernels take seconds to compile. */
enum { MAX_NETWORK_LINE = 127, MAX_NETWORK_AREA = 81, MAX_INTERLEAVED_REGISTERS = 128, WARP = 32 };

static bool fits_network(vp_window size) {
    return size.width * size.height <=
           (size.width == 1 || size.height == 1 ? MAX_NETWORK_LINE : MAX_NETWORK_AREA);
}

/* A longer tile shares more work between its windows, but holds more registers. */
static int line_tile(int64_t window, int64_t bytes) {
    return window <= 20 ? 8 : window <= 48 || bytes == 8 ? 16 : 32;
}

static void choose_network(vp_cell_kernel *kernel, const vp_op *op) {
    vp_window size = op->params.size;
    int64_t bytes = vp_type_size(op->input.type);
    int lanes = bytes <= 2 ? 2 : 1;
    vp_network_spec network = {
        (int)size.width,        (int)size.height,           4, size.width * size.height > 49 ? 2 : 4,
        vp_median_averages(op), vp_is_float(op->input.type)};
    if (size.height == 1) {
        network.tile_width = (int)vp_max(line_tile(size.width, bytes), vp_vector_samples(op) / lanes);
        network.tile_height = 1;
    } else if (size.width == 1) {
        network.tile_width = bytes == 1 ? 2 : 1;
        network.tile_height = (int)vp_min(line_tile(size.height, bytes), 16);
    } else if (size.width >= 4 * size.height) {
        network.tile_width = bytes == 8 ? 4 : 8;
        network.tile_height = 1;
    } else if (size.height >= 4 * size.width) {
        network.tile_width = bytes == 1 ? 2 : 1;
        network.tile_height = bytes == 8 ? 4 : 8;
    } else if (bytes == 8) {
        network.tile_width = network.tile_height = 2;
    }
    int64_t registers =
        (network.tile_width + size.width) * (network.tile_height + size.height - 1) * (bytes == 8 ? 2 : 1);
    if (kernel->step > 1 && registers * kernel->step > MAX_INTERLEAVED_REGISTERS) {
        kernel->planar = true;
        kernel->step = 1;
    }
    vp_begin_launch(&kernel->launch, "median_network.cu", 128);
    vp_define(&kernel->launch.spec, "AVERAGES", network.both_middles);
    kernel->launch.spec.network = network;
    kernel->samples = network.tile_width * lanes * kernel->step;
    kernel->rows = network.tile_height;
    kernel->shared_compute = true;
}

static void choose_3x3(vp_cell_kernel *kernel, const vp_task *task) {
    int64_t bytes = vp_type_size(task->op->input.type);
    bool tall = bytes == 1 && kernel->step == 1 && !vp_has_aligned_rows(task);
    vp_begin_launch(&kernel->launch, "median3x3.cu", 64);
    kernel->samples = vp_vector_samples(task->op);
    kernel->rows = bytes == 4 ? 8 : tall ? 6 : 4;
    kernel->max_registers = bytes >= 4 ? (kernel->step > 1 ? 128 : 96) : tall ? 96 : 72;
}

bool vp_median_cell_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    vp_window size = op->params.size;
    if (!fits_network(size))
        return false;
    vp_choose_channel_layout(kernel, op);
    kernel->left = (int)op->reach_x;
    kernel->up = (int)op->reach_y;
    kernel->right = (int)(size.width - 1 - op->reach_x);
    kernel->down = (int)(size.height - 1 - op->reach_y);
    if (size.width == 3 && size.height == 3) {
        choose_3x3(kernel, task);
    } else {
        choose_network(kernel, op);
    }
    return true;
}

static double select_nanoseconds(const vp_op *op) {
    double area = (double)(op->params.size.width * op->params.size.height);
    return 0.001 * area * fmin(8 * (double)vp_type_size(op->input.type), 4 + log2(area));
}

double vp_gpu_median_nanoseconds(const vp_op *op) {
    vp_window size = op->params.size;
    return fits_network(size) ? 0.0002 * (double)(size.width * size.height) : select_nanoseconds(op);
}

static vastpix_status launch_select(const vp_launcher *launcher, const vp_task *task, vp_rect rect,
                                    bool only_nan, vastpix_error *error) {
    const vp_op *op = task->op;
    int team = op->params.size.width >= 4 * (int64_t)WARP ? WARP : 1;
    vp_launch launch;
    vp_begin_launch(&launch, "median_select.cu", 256);
    vp_define(&launch.spec, "A_TYPE", op->input.type);
    vp_define(&launch.spec, "TEAM", team);
    vp_define(&launch.spec, "OMITS_NAN", op->params.nan == VP_NAN_OMIT && vp_is_float(op->input.type));
    vp_define(&launch.spec, "AVERAGES_EVEN", op->params.even == VP_EVEN_MEAN);
    vp_define(&launch.spec, "ONLY_NAN", only_nan);
    vp_describe_borders(op, &launch.args);
    launch.args.a = vp_pixel_plane(&task->a);
    launch.args.window_width = (int)op->params.size.width;
    launch.args.window_height = (int)op->params.size.height;
    vp_window most = vp_launch_piece(launcher, rect, op->input.channels, select_nanoseconds(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        vp_view out = vp_subview(&task->out, vp_piece(rect, most.width, most.height, i));
        launch.args.out = vp_pixel_plane(&out);
        launch.args.count = (unsigned)(out.rect.width * out.rect.height * out.channels);
        launch.blocks = vp_ceil_div(launch.args.count, launch.threads / team);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_launch_median(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    vp_rect rect = task->out.rect, frame[4];
    vp_cell_kernel kernel = {0};
    if (!vp_median_cell_kernel(&kernel, task))
        return launch_select(launcher, task, rect, false, error);
    VP_TRY(vp_launch_cells(launcher, &kernel, task, error));
    /* Networks know neither of these rules, so bisection redoes the outputs that they affect. */
    for (int i = 0, count = op->params.border == VP_SHRINK ? vp_frame(rect, vp_interior(op), frame) : 0;
         i < count; i++)
        VP_TRY(launch_select(launcher, task, frame[i], false, error));
    if (op->params.nan == VP_NAN_OMIT && vp_is_float(op->input.type))
        return launch_select(launcher, task, rect, true, error);
    return VASTPIX_OK;
}

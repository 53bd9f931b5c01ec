#include "steps/median/gpu.h"

#include "op/border.h"

enum { MAX_INTERLEAVED_REGISTERS = 128 };

static bool write_network(const int *numbers, vp_string *text) {
    const vp_network_spec spec = {.window_width = numbers[0],
                                  .window_height = numbers[1],
                                  .tile_width = numbers[2],
                                  .tile_height = numbers[3],
                                  .rank = numbers[4],
                                  .both_middles = numbers[5],
                                  .with_largest = numbers[6],
                                  .window_depth = numbers[7],
                                  .is_round = numbers[8]};
    return vp_write_network(&spec, text);
}

vp_program_text vp_network_text(const vp_network_spec *spec) {
    return (vp_program_text){.write = write_network,
                             .numbers = {spec->window_width, spec->window_height, spec->tile_width,
                                         spec->tile_height, spec->rank, spec->both_middles,
                                         spec->with_largest, spec->window_depth, spec->is_round}};
}

/* A longer tile shares more work between its windows, but holds more registers. */
static int line_tile(int64_t window, int64_t bytes) {
    return window <= 20 ? 8 : window <= 48 || bytes == 8 ? 16 : 32;
}

static void choose_network(vp_cell_kernel *kernel, const vp_op *op) {
    vp_window size = op->params.size;
    int64_t bytes = vp_type_size(op->input.type);
    int lanes = bytes <= 2 ? 2 : 1;
    vp_network_spec network = {.window_width = (int)size.width,
                               .window_height = (int)size.height,
                               .tile_width = 4,
                               .tile_height = size.width * size.height > 49 ? 2 : 4,
                               .rank = vp_full_rank(op),
                               .is_round = vp_is_disk(op),
                               .both_middles = vp_median_averages(op),
                               .with_largest = vp_is_float(op->input.type)};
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
        network.tile_height = bytes == 8                      ? 4
                              : bytes > 1                     ? 8
                              : size.width * size.height > 81 ? 2
                              : size.width * size.height > 48 ? 4
                                                              : 8;
    } else if (bytes == 8 || size.width * size.height > 81) {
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
    kernel->launch.spec.program = vp_network_text(&network);
    kernel->samples = network.tile_width * lanes * kernel->step;
    kernel->rows = network.tile_height;
    kernel->shared_compute = kernel->is_rigid = true;
    kernel->operations = (double)(size.height == 1 ? size.width + 4 : 3 * vp_window_area(op)) / lanes;
}

static void choose_3x3(vp_cell_kernel *kernel, const vp_task *task) {
    int64_t bytes = vp_type_size(task->op->input.type);
    vp_begin_launch(&kernel->launch, "median3x3.cu", 64);
    kernel->samples = vp_vector_samples(task->op);
    kernel->rows = bytes == 4 ? 8 : 4;
    kernel->operations = bytes <= 2 ? 10 : 4.5 * (double)bytes;
    kernel->max_registers = bytes >= 4 ? (kernel->step > 1 ? 128 : 96) : 72;
    vp_stretch_unaligned_cells(kernel, task, 8, 128);
}

/* False unless the method is a network. */
static bool describe_network(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    vp_median_method method = vp_choose_median(op, true);
    if (op->halo_z || (method != VP_DIRECT_NETWORK && method != VP_TILED_NETWORK))
        return false;
    vp_set_halo(kernel, vp_window_rect(op));
    vp_choose_channel_layout(kernel, op);
    if (method == VP_DIRECT_NETWORK)
        choose_3x3(kernel, task);
    else
        choose_network(kernel, op);
    return true;
}

static bool median_cells(vp_cell_kernel *kernel, const vp_task *task) {
    return !vp_may_have_gaps(task->op) && describe_network(kernel, task);
}

static vastpix_status launch_median(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    if (op->halo_z)
        return vp_launch_volume_median(launcher, task, error);
    vp_rect rect = task->out->rect, frame[4];
    vp_median_method method = vp_choose_median(op, true);
    if (method == VP_HISTOGRAMS && vp_histograms_fit(launcher, op))
        return vp_launch_histograms(launcher, task, error);
    method = method == VP_HISTOGRAMS ? VP_SORTED_SWEEP : method;
    vp_cell_kernel kernel = {0};
    bool is_network = describe_network(&kernel, task);
    VP_TRY(is_network ? vp_launch_cells(launcher, &kernel, task, error)
                      : vp_launch_median_tiles(launcher, task, method, rect, false, error));
    if (!is_network && method != VP_SORTED_RUNS)
        return VASTPIX_OK;
    /* These take only full windows, so bit planes redo the outputs that have others. */
    for (int i = 0, count = op->params.border == VP_SHRINK ? vp_frame(rect, vp_interior(op), frame) : 0;
         i < count; i++)
        VP_TRY(vp_launch_median_tiles(launcher, task, VP_BIT_PLANES, frame[i], false, error));
    return vp_omits_nan(op) ? vp_launch_median_tiles(launcher, task, VP_BIT_PLANES, rect, true, error)
                            : VASTPIX_OK;
}

static double nanoseconds(const vp_op *op) {
    return vp_median_nanoseconds(op, true);
}

static const char *method_name(const vp_op *op) {
    return vp_median_method_names[vp_choose_median(op, true)];
}

const vp_gpu_kernel vp_gpu_median = {
    .cells = median_cells, .launch = launch_median, .method = method_name, .nanoseconds = nanoseconds};

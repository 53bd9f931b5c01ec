/* Each step's kernel, and the shape of its cells. */
#include "cuda/windows.h"
#include "steps/gradient/gradient.h"
#include "steps/median/gpu.h"
#include "steps/regions/regions.h"

#include <stdio.h>

static void pointwise(vp_cell_kernel *kernel, const vp_op *op, const char *file) {
    vp_begin_launch(&kernel->launch, file, 512);
    kernel->samples = vp_vector_samples(op);
    kernel->rows = 2;
}

static void fill_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    pointwise(kernel, task->op, "fill.cu");
    kernel->launch.args.numbers[0] = task->op->params.value;
}

static void cast_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_params *params = &task->op->params;
    pointwise(kernel, task->op, "cast.cu");
    vp_define(&kernel->launch.spec, "SCALED", params->scale != 1 || params->offset != 0);
    kernel->launch.args.numbers[0] = params->scale;
    kernel->launch.args.numbers[1] = params->offset;
}

static void normalize_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    vp_stretch stretch = vp_make_stretch(task->op, task->range ? *task->range : (vp_range){0, 1});
    pointwise(kernel, task->op, "normalize.cu");
    vp_describe_ruler(stretch.ruler, &kernel->launch.args);
    kernel->launch.args.numbers[4] = stretch.least;
}

static void gray_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    pointwise(kernel, task->op, "gray.cu");
}

static void subtract_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    pointwise(kernel, op, "subtract.cu");
    /* Two whole vectors are enough loads in flight. A chain's stages have no arrays, and keep their shape. */
    if (task->b.data && op->input.type == VASTPIX_U8 && op->output.type == VASTPIX_U8 &&
        op->other_type == VASTPIX_U8) {
        vp_begin_launch(&kernel->launch, "subtract.cu", 1024);
        kernel->rows = 1;
    }
    vp_define(&kernel->launch.spec, "DISTANCE", task->op->params.mode == VP_ABS);
    kernel->launch.args.numbers[0] = task->op->other_number;
}

static void threshold_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    pointwise(kernel, task->op, "threshold.cu");
    vp_define(&kernel->launch.spec, "INVERT", task->op->params.invert);
    int channels = task->op->input.channels;
    vp_define(&kernel->launch.spec, "LEVELS",
              !task->levels                    ? 0
              : channels <= VP_MAX_INTERLEAVED ? channels
                                               : kernel->samples);
    kernel->launch.args.numbers[0] = task->level;
    kernel->launch.args.constants = (uintptr_t)task->levels;
}

static void stencil(vp_cell_kernel *kernel, const vp_op *op, const char *file, int rows) {
    vp_begin_launch(&kernel->launch, file, 128);
    vp_choose_channel_layout(kernel, op);
    kernel->samples = vp_vector_samples(op);
    kernel->rows = op->input.height == 1 ? 1 : rows;
    kernel->right = kernel->down = 1;
}

static void roberts_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    stencil(kernel, task->op, "roberts.cu", 4);
    kernel->max_registers =
        task->op->output.type == VASTPIX_U8 && task->op->input.type == VASTPIX_U8 ? 72 : 0;
    vp_define(&kernel->launch.spec, "NORM", task->op->params.norm);
}

static void around(vp_cell_kernel *kernel, const vp_op *op, const char *file) {
    stencil(kernel, op, file, 4);
    kernel->left = kernel->up = 1;
    vp_define(&kernel->launch.spec, "NORM", op->params.norm);
}

static void gradient_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    around(kernel, op, "gradient.cu");
    if (op->input.type == VASTPIX_U8 && op->output.type <= VASTPIX_I16) {
        kernel->max_registers = op->params.norm == VP_L2 ? 80 : 72;
        vp_stretch_unaligned_cells(kernel, task, op->output.type == VASTPIX_U8 ? 6 : 8, 96);
    }
    vp_define(&kernel->launch.spec, "OUTER", vp_outer_tap(task->op));
    vp_define(&kernel->launch.spec, "MIDDLE", vp_middle_tap(task->op));
}

static void laplacian_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    around(kernel, task->op, "laplacian.cu");
    if (task->op->output.type == VASTPIX_I16)
        vp_stretch_unaligned_cells(kernel, task, 8, 128);
}

static void canny_gradient_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    around(kernel, task->op, "canny_gradient.cu");
}

static void canny_ridges_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    around(kernel, task->op, "canny_ridges.cu");
    kernel->launch.args.numbers[0] = task->op->params.low;
    kernel->launch.args.numbers[1] = task->op->params.high;
}

static void lbp_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    int64_t bytes = vp_type_size(task->op->input.type);
    stencil(kernel, task->op, "lbp.cu", 4);
    kernel->max_registers = bytes == 1 ? 80 : bytes == 2 && kernel->step == 1 ? 64 : 0;
    vp_stretch_unaligned_cells(kernel, task, 8, 96);
    kernel->left = kernel->up = 1;
    vp_define(&kernel->launch.spec, "OR_EQUAL", task->op->params.compare == VP_GE);
}

static void wavelet_kernel(vp_cell_kernel *kernel, const vp_task *task) {
    enum { MAX_REGISTERS = 256 };
    const vp_op *op = task->op;
    int square = 1 << op->params.levels;
    vp_begin_launch(&kernel->launch, "wavelet.cu", 128);
    vp_choose_channel_layout(kernel, op);
    kernel->fixed_grid = kernel->is_rigid = true;
    kernel->right = 1;
    kernel->down = op->input.height > 1;
    /* Three channels make short, scattered vectors, so their cells are narrow and tall. Stored plainly, those
     * vectors saturate the L2 cache. */
    bool narrow =
        kernel->step == 3 && vp_type_size(op->input.type) <= (op->step->id == VP_STEP_ifsdwt ? 2 : 1);
    kernel->shuffles_stores = narrow;
    kernel->rows = kernel->down ? (int)vp_max(square, narrow ? 8 : 4) : 1;
    int pixels = (int)vp_max(square, kernel->step == 3 ? vp_min(vp_vector_samples(op), narrow ? 4 : 8)
                                                       : vp_vector_samples(op) / kernel->step);
    if (kernel->step > 1 &&
        (kernel->rows + 1) * (pixels + 1) * kernel->step * (op->input.type >= VASTPIX_I32 ? 2 : 1) >
            MAX_REGISTERS) {
        kernel->planar = true;
        kernel->step = 1;
        pixels = (int)vp_max(square, vp_vector_samples(op));
    }
    kernel->samples = pixels * kernel->step;
    vp_define(&kernel->launch.spec, "LEVELS", op->params.levels);
    vp_define(&kernel->launch.spec, "MODE",
              op->step->id == VP_STEP_fsdwt    ? 0
              : op->step->id == VP_STEP_ifsdwt ? 1
                                               : 2);
    vp_define(&kernel->launch.spec, "HAS_ANCHORS", task->b.data != NULL);
}

static void (*const cell_kernels[VP_STEP_COUNT])(vp_cell_kernel *kernel, const vp_task *task) = {
    [VP_STEP_fill] = fill_kernel,
    [VP_STEP_cast] = cast_kernel,
    [VP_STEP_gray] = gray_kernel,
    [VP_STEP_subtract] = subtract_kernel,
    [VP_STEP_roberts] = roberts_kernel,
    [VP_STEP_lbp] = lbp_kernel,
    [VP_STEP_threshold] = threshold_kernel,
    [VP_STEP_fsdwt] = wavelet_kernel,
    [VP_STEP_ifsdwt] = wavelet_kernel,
    [VP_STEP_wavelet_detail] = wavelet_kernel,
    [VP_STEP_normalize] = normalize_kernel,
    [VP_STEP_sobel] = gradient_kernel,
    [VP_STEP_scharr] = gradient_kernel,
    [VP_STEP_prewitt] = gradient_kernel,
    [VP_STEP_laplacian] = laplacian_kernel,
    [VP_STEP_canny_gradient] = canny_gradient_kernel,
    [VP_STEP_canny_ridges] = canny_ridges_kernel,
};

/* Instructions for an output: of u8, where that is less, and of other types. */
static const double operations[VP_STEP_COUNT][2] = {
    [VP_STEP_cast] = {5, 8},           [VP_STEP_normalize] = {25, 25}, [VP_STEP_gray] = {7, 7},
    [VP_STEP_subtract] = {3, 4},       [VP_STEP_threshold] = {1.5, 3}, [VP_STEP_roberts] = {6, 16},
    [VP_STEP_lbp] = {10, 20},          [VP_STEP_sobel] = {10, 18},     [VP_STEP_scharr] = {10, 18},
    [VP_STEP_prewitt] = {10, 18},      [VP_STEP_laplacian] = {8, 8},   [VP_STEP_canny_gradient] = {17, 45},
    [VP_STEP_canny_ridges] = {14, 14}, [VP_STEP_fsdwt] = {7, 7},       [VP_STEP_ifsdwt] = {12, 12},
    [VP_STEP_wavelet_detail] = {8, 8}};

bool vp_describe_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    vp_clear_cells(kernel);
    if (vp_is_rank_filter(op))
        return vp_describe_median_cells(kernel, task);
    if (vp_has_any_window(op))
        return vp_describe_window_cells(kernel, task);
    if (!cell_kernels[op->step->id])
        return false;
    cell_kernels[op->step->id](kernel, task);
    kernel->operations = operations[op->step->id][op->input.type != VASTPIX_U8];
    return true;
}

vastpix_status vp_launch_task(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    vp_cell_kernel kernel;
    if (vp_describe_cells(&kernel, task))
        return vp_launch_cells(launcher, &kernel, task, error);
    return (vp_is_rank_filter(task->op) ? vp_launch_median : vp_launch_window_step)(launcher, task, error);
}

double vp_gpu_nanoseconds(const vp_op *op) {
    double moving = 0.0005 * (double)(vp_type_size(op->input.type) + vp_type_size(op->output.type));
    if (vp_is_rank_filter(op))
        return moving + vp_median_nanoseconds(op, true);
    return moving + (vp_has_any_window(op) ? vp_window_nanoseconds(op) : vp_weighs_regions(op) ? 0.005 : 0);
}

vp_phrase vp_describe_gpu_kernel(const vp_op *op) {
    vp_cell_kernel kernel = {0};
    if (cell_kernels[op->step->id])
        cell_kernels[op->step->id](&kernel, &(vp_task){.op = op});
    const char *name = vp_is_rank_filter(op)   ? vp_median_method_names[vp_choose_median(op, true)]
                       : vp_has_any_window(op) ? vp_window_kernel_file(op)
                       : vp_weighs_regions(op) ? "regions.cu"
                                               : kernel.launch.spec.file;
    vp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s", name, kernel.planar ? ", a channel at a time" : "");
    return phrase;
}

#include "cuda/kernel.h"
#include "steps/pointwise/pointwise.h"

static bool fill_cells(vp_cell_kernel *kernel, const vp_task *task) {
    vp_begin_pointwise(kernel, task->op, "fill.cu", 0, 0);
    kernel->launch.args.numbers[0] = vp_fill_of(task->op)->value;
    return true;
}

static bool cast_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_cast_params *params = vp_cast_of(task->op);
    vp_begin_pointwise(kernel, task->op, "cast.cu", 5, 8);
    vp_define(&kernel->launch.spec, "SCALED", params->scale != 1 || params->offset != 0);
    kernel->launch.args.numbers[0] = params->scale;
    kernel->launch.args.numbers[1] = params->offset;
    return true;
}

static bool gray_cells(vp_cell_kernel *kernel, const vp_task *task) {
    vp_begin_pointwise(kernel, task->op, "gray.cu", 7, 7);
    return true;
}

static bool subtract_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    vp_begin_pointwise(kernel, op, "subtract.cu", 3, 4);
    /* Two whole vectors are enough loads in flight. A chain's stages have no arrays, and keep their shape. */
    if (task->in[1].data && op->input.type == VASTPIX_U8 && op->output.type == VASTPIX_U8 &&
        op->other_type == VASTPIX_U8 && op->params.border != VP_BLANK) {
        vp_begin_launch(&kernel->launch, "subtract.cu", 1024);
        kernel->rows = 1;
    }
    vp_define(&kernel->launch.spec, "DISTANCE", vp_subtract_of(op)->mode == VP_ABS);
    kernel->launch.args.numbers[0] = op->other_number;
    return true;
}

const vp_gpu_kernel vp_gpu_fill = {.cells = fill_cells};
const vp_gpu_kernel vp_gpu_cast = {.cells = cast_cells};
const vp_gpu_kernel vp_gpu_gray = {.cells = gray_cells};
const vp_gpu_kernel vp_gpu_subtract = {.cells = subtract_cells};

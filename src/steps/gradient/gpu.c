#include "cuda/bricks.h"
#include "steps/gradient/gradient.h"

static bool roberts_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    vp_begin_stencil(kernel, op, "roberts.cu", 6, 16);
    vp_set_halo(kernel, (vp_rect){0, 0, 2, 2});
    kernel->max_registers = op->output.type == VASTPIX_U8 && op->input.type == VASTPIX_U8 ? 72 : 0;
    vp_define(&kernel->launch.spec, "NORM", vp_gradient_of(op)->norm);
    return true;
}

static void begin_3x3(vp_cell_kernel *kernel, const vp_op *op, const char *file, double of_bytes,
                      double of_others) {
    vp_begin_stencil(kernel, op, file, of_bytes, of_others);
    vp_set_halo(kernel, (vp_rect){-1, -1, 3, 3});
    vp_define(&kernel->launch.spec, "NORM", vp_gradient_of(op)->norm);
}

static bool gradient_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    if (op->halo_z)
        return false;
    begin_3x3(kernel, op, "gradient.cu", 10, 18);
    if (op->input.type == VASTPIX_U8 && op->output.type <= VASTPIX_I16) {
        kernel->max_registers = vp_gradient_of(op)->norm == VP_L2 ? 80 : 72;
        vp_stretch_unaligned_cells(kernel, task, op->output.type == VASTPIX_U8 ? 6 : 8, 96);
    }
    vp_define(&kernel->launch.spec, "OUTER", vp_outer_tap(op));
    vp_define(&kernel->launch.spec, "MIDDLE", vp_middle_tap(op));
    return true;
}

static bool laplacian_cells(vp_cell_kernel *kernel, const vp_task *task) {
    if (task->op->halo_z)
        return false;
    begin_3x3(kernel, task->op, "laplacian.cu", 8, 8);
    if (task->op->output.type == VASTPIX_I16)
        vp_stretch_unaligned_cells(kernel, task, 8, 128);
    return true;
}

static vastpix_status launch_in_volume(const vp_launcher *launcher, const vp_task *task,
                                       vastpix_error *error) {
    const vp_op *op = task->op;
    const vastpix_type sums = vp_volume_gradient_type(op);
    vp_brick brick = {.cell_rows = 4, .cell_planes = 4, .halves = 1, .lane_bytes = (int)vp_type_size(sums)};
    vp_fit_brick(op, &brick);
    vp_launch launch;
    vp_begin_launch(&launch, "volume_gradient.cu", VP_BRICK_THREADS);
    vp_define(&launch.spec, "SUM_TYPE", sums);
    vp_define(&launch.spec, "NORM", op->step == &vp_step_laplacian ? -1 : vp_gradient_of(op)->norm);
    vp_define(&launch.spec, "OUTER", vp_outer_tap(op));
    vp_define(&launch.spec, "MIDDLE", vp_middle_tap(op));
    vp_define(&launch.spec, "MAX_REGISTERS", sums == VASTPIX_F64 ? 0 : 128);
    return vp_launch_bricks(launcher, task, &brick, &launch, error);
}

static bool canny_gradient_cells(vp_cell_kernel *kernel, const vp_task *task) {
    begin_3x3(kernel, task->op, "canny_gradient.cu", 17, 45);
    return true;
}

static bool canny_ridges_cells(vp_cell_kernel *kernel, const vp_task *task) {
    begin_3x3(kernel, task->op, "canny_ridges.cu", 14, 14);
    kernel->launch.args.numbers[0] = vp_gradient_of(task->op)->low;
    kernel->launch.args.numbers[1] = vp_gradient_of(task->op)->high;
    return true;
}

const vp_gpu_kernel vp_gpu_roberts = {.cells = roberts_cells};
const vp_gpu_kernel vp_gpu_gradient = {
    .cells = gradient_cells, .launch = launch_in_volume, .file = "volume_gradient.cu"};
const vp_gpu_kernel vp_gpu_laplacian = {
    .cells = laplacian_cells, .launch = launch_in_volume, .file = "volume_gradient.cu"};
const vp_gpu_kernel vp_gpu_canny_gradient = {.cells = canny_gradient_cells};
const vp_gpu_kernel vp_gpu_canny_ridges = {.cells = canny_ridges_cells};

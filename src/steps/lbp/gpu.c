#include "cuda/windows.h"
#include "steps/lbp/lbp.h"

static bool lbp_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const int64_t bytes = vp_type_size(task->op->input.type);
    vp_begin_stencil(kernel, task->op, "lbp.cu", 10, 20);
    vp_set_halo(kernel, (vp_rect){-1, -1, 3, 3});
    kernel->max_registers = bytes == 1 ? 80 : bytes == 2 && kernel->step == 1 ? 64 : 0;
    vp_stretch_unaligned_cells(kernel, task, 8, 96);
    vp_define(&kernel->launch.spec, "OR_EQUAL", vp_lbp_of(task->op)->compare == VP_GE);
    return true;
}

static int64_t circle_operations(const vp_op *op, int64_t samples, int64_t rows) {
    return samples * rows * vp_lbp_of(op)->points * (vp_lbp_of(op)->sum_type == VASTPIX_I32 ? 5 : 10);
}

/* The window has rows above and below a signal, which the op's halo has not. */
static vp_stencil circle_stencil(const vp_op *op) {
    vp_rect window = {0, 0, 1, 1};
    const vp_circle_point *points = op->constants;
    for (int i = 0; i < vp_lbp_of(op)->points; i++)
        for (int k = 0; k < 4; k++)
            if (points[i].weights[k] != 0)
                window = vp_hull(window, (vp_rect){points[i].dx + k % 2, points[i].dy + k / 2, 1, 1});
    return (vp_stencil){.window = window, .operations = circle_operations};
}

static bool fits_cells(const vp_op *op) {
    const vp_stencil stencil = circle_stencil(op);
    return vp_cell_rows(op, &stencil);
}

static void write_circle(const void *data, int64_t bytes, vp_string *text) {
    const vp_circle_point *points = data;
    for (int64_t i = 0; i < bytes / (int64_t)sizeof *points; i++) {
        const double *weights = points[i].weights;
        vp_append(text, " POINT(%d, %d, %.0f, %.0f, %.0f, %.0f, %.17g)", points[i].dx, points[i].dy,
                  weights[0], weights[1], weights[2], weights[3], points[i].total);
    }
}

static void define_circle(const vp_op *op, vp_kernel_spec *spec) {
    vp_define(spec, "SUM_TYPE", vp_lbp_of(op)->sum_type);
    vp_define(spec, "POINTS", vp_lbp_of(op)->points);
    vp_define(spec, "METHOD", vp_lbp_of(op)->method);
    spec->generated =
        (vp_generated){.data = op->constants, .bytes = op->constant_bytes, .write = write_circle};
}

static bool circle_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    const vp_stencil stencil = circle_stencil(op);
    if (!vp_begin_window_cells(kernel, task, &stencil, "circle.cu", 0))
        return false;
    define_circle(op, &kernel->launch.spec);
    return true;
}

static vastpix_status launch_circle(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    vp_launch launch;
    vp_begin_launch(&launch, "circle_window.cu", VP_WINDOW_THREADS);
    define_circle(task->op, &launch.spec);
    return vp_launch_windows(launcher, task, circle_stencil(task->op).window, &launch, vp_divide_windows,
                             error);
}

static double circle_nanoseconds(const vp_op *op) {
    return fits_cells(op) ? 0.001 : 0.0008 * vp_lbp_of(op)->points;
}

static int64_t circle_constant_bytes(const vp_op *op) {
    return fits_cells(op) ? 0 : op->constant_bytes;
}

const vp_gpu_kernel vp_gpu_lbp = {.cells = lbp_cells};
const vp_gpu_kernel vp_gpu_lbp_circle = {.cells = circle_cells,
                                         .launch = launch_circle,
                                         .file = "circle_window.cu",
                                         .nanoseconds = circle_nanoseconds,
                                         .constant_bytes = circle_constant_bytes};

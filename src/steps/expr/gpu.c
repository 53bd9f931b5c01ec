#include "cuda/windows.h"
#include "steps/expr/gpu_text.h"

enum { SLOTS_AT_ONCE = 32, MOST_TERMS_TO_REPEAT = 200 };

/* The compiler's time grows faster than a formula, and at this length is about two seconds. */
static bool is_interpreted(const vp_op *op) {
    enum { MOST_TERMS_TO_COMPILE = 1000 };
    return vp_formula_of(op)->count > MOST_TERMS_TO_COMPILE;
}

static int64_t cell_operations(const vp_op *op, int64_t samples, int64_t rows) {
    return samples * rows * vp_formula_operations(vp_formula_of(op)) / (vp_formula_fits_pairs(op) ? 2 : 1);
}

static vp_stencil stencil_of(const vp_op *op) {
    return (vp_stencil){
        .window = vp_formula_of(op)->window, .operations = cell_operations, .shares_no_rows = true};
}

static void describe_formula(const vp_op *op, bool in_pairs, vp_launch *launch) {
    const vp_formula *formula = vp_formula_of(op);
    vp_define(&launch->spec, "SLOTS",
              is_interpreted(op) ? vp_round_up(formula->varying_slot_count, SLOTS_AT_ONCE) : 0);
    if (!is_interpreted(op))
        launch->spec.generated = vp_formula_text(op, in_pairs);
    vp_formula_args args = *vp_expr_of(op)->args;
    args.term_count = formula->count;
    VP_SET_OWN_ARGS(launch, args);
}

static bool formula_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    const vp_stencil stencil = stencil_of(op);
    const bool in_pairs = vp_formula_fits_pairs(op);
    if (is_interpreted(op) || vp_formula_of(op)->uses_z ||
        !vp_begin_window_cells(kernel, task, &stencil, in_pairs ? "formula_pairs.cu" : "formula.cu", 0))
        return false;
    describe_formula(op, in_pairs, &kernel->launch);
    return true;
}

static vastpix_status launch_formula(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_formula *formula = vp_formula_of(task->op);
    vp_launch launch;
    vp_begin_launch(&launch, "formula_window.cu", VP_WINDOW_THREADS);
    describe_formula(task->op, false, &launch);
    /* The planes of many arrays take the room that the stages of a chain would. */
    union {
        vp_plane planes[VP_MAX_FORMULA_OPERANDS];
        vp_kernel_args blocks[2];
    } arrays;
    const vp_kernel_args *const blocks[] = {&arrays.blocks[0], &arrays.blocks[1]};
    _Static_assert(sizeof arrays == sizeof arrays.blocks, "the planes fit");
    if (vp_reads_many(task->op)) {
        memset(&arrays, 0, sizeof arrays);
        for (int k = 0; k < task->op->operand_count; k++) {
            arrays.planes[k] = vp_pixel_plane(&task->in[k]);
            arrays.planes[k].channel_stride *= task->in[k].channels > 1;
        }
        launch.stages = blocks;
        launch.stage_count = VP_COUNT(blocks);
        launch.args.numbers[0] = task->op->params.value;
        vp_define(&launch.spec, "STAGES", launch.stage_count);
    }
    return vp_launch_windows(
        launcher, task, formula->window, &launch,
        formula->count > MOST_TERMS_TO_REPEAT ? vp_divide_long_windows : vp_divide_windows, error);
}

static double nanoseconds(const vp_op *op) {
    const vp_stencil stencil = stencil_of(op);
    if (!is_interpreted(op) && !vp_reads_many(op) && vp_cell_rows(op, &stencil))
        return 0.001;
    return (is_interpreted(op) ? 0.004 : 0.0001) * (double)vp_formula_operations(vp_formula_of(op));
}

static int64_t constant_bytes(const vp_op *op) {
    return is_interpreted(op) ? op->constant_bytes : 0;
}

const vp_gpu_kernel vp_gpu_expr = {.cells = formula_cells,
                                   .launch = launch_formula,
                                   .file = "formula_window.cu",
                                   .nanoseconds = nanoseconds,
                                   .constant_bytes = constant_bytes};
const vp_gpu_kernel vp_gpu_expr_of_many = {.launch = launch_formula,
                                           .file = "formula_window.cu",
                                           .nanoseconds = nanoseconds,
                                           .constant_bytes = constant_bytes};

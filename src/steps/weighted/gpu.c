#include "cuda/windows.h"
#include "steps/weighted/weighted.h"

/* The first three are skeletons, and the others have kernels of their own. */
typedef enum { CELLS, WINDOW, LINE, STRIPS, MARCH, STRETCHES } method;

enum { STRIP = 128, MOST_MARCHED_ROWS = 256 };

static bool convolves(const vp_op *op) {
    return op->step == &vp_step_convolve;
}

/* True for a smoothing of bytes whose weights are bytes. */
static bool has_byte_weights(const vp_op *op) {
    if (convolves(op) || !vp_sums_of(op)->is_exact || op->input.type != VASTPIX_U8)
        return false;
    for (int64_t i = 0; i < op->constant_bytes / (int64_t)sizeof(int32_t); i++)
        if (((const int32_t *)op->constants)[i] > UINT8_MAX)
            return false;
    return true;
}

/* True if separable.cu or convolve.cu can keep two sums in a register. */
static bool has_paired_sums(const vp_op *op) {
    return op->input.type == VASTPIX_U8 && (has_byte_weights(op) || vp_short_sum_places(op) >= 0);
}

static int64_t cell_operations(const vp_op *op, int64_t samples, int64_t rows) {
    const vp_window size = op->params.size;
    if (convolves(op))
        return samples * rows * vp_window_area(op) * (has_paired_sums(op) ? 1 : 2);
    return has_paired_sums(op) ? samples * rows * (size.width + size.height)
                               : 2 * vp_separable_taps(size, samples, rows);
}

static vp_stencil stencil_of(const vp_op *op) {
    return (vp_stencil){.window = vp_window_rect(op), .operations = cell_operations};
}

/* Cells have their weights among their arguments. */
static bool has_few_weights(const vp_op *op) {
    return convolves(op) ? vp_window_area(op) <= VP_OWN_NUMBERS
                         : op->constant_bytes <= VP_OWN_NUMBERS * (int64_t)sizeof(double);
}

/* A shorter window is quicker in cells, and the sums of a longer one do not fit the registers. */
static bool marches(const vp_op *op) {
    const vp_window size = op->params.size;
    return op->step == &vp_step_gaussian && vp_sums_of(op)->type == VASTPIX_F32 && !op->halo_z &&
           size.height >= 9 && size.height <= 25 && size.width <= 25 && op->params.border != VP_BLANK &&
           op->input.channels <= VP_MAX_INTERLEAVED && op->input.width * op->input.channels >= 96 &&
           op->input.height >= size.height;
}

static method choose_method(const vp_op *op) {
    if (marches(op))
        return MARCH;
    if (vp_sums_of(op)->is_by_stretches)
        return STRETCHES;
    const vp_stencil stencil = stencil_of(op);
    if (has_few_weights(op) && vp_cell_rows(op, &stencil))
        return CELLS;
    if (vp_has_running_sum(op))
        return LINE;
    const int64_t length = op->params.size.height == 1 ? op->input.width : op->input.height;
    return vp_is_line(op) && !op->halo_z && length >= STRIP / 8 ? STRIPS : WINDOW;
}

static const char *file_for(const vp_op *op, method how) {
    static const char *const files[] = {
        [CELLS] = "separable.cu",      [WINDOW] = "weighted_window.cu", [LINE] = "box_line.cu",
        [STRIPS] = "weighted_line.cu", [MARCH] = "gaussian_march.cu",   [STRETCHES] = "box_stretches.cu"};
    return how == CELLS && convolves(op) ? "convolve.cu" : files[how];
}

static bool has_whole_taps(const vp_op *op) {
    return op->step == &vp_step_gaussian && vp_sums_of(op)->is_exact && op->constants;
}

/* Whether the matrices of a line fit depends on the GPU. */
static const char *method_name(const vp_op *op) {
    const method how = choose_method(op);
    return how == STRIPS && has_whole_taps(op) ? "whole taps" : file_for(op, how);
}

/* For sums.cuh. */
static void describe_sums(const vp_op *op, vp_launch *launch) {
    vp_kernel_spec *spec = &launch->spec;
    vp_define(spec, "SUM_TYPE", vp_sums_of(op)->type);
    bool scales = convolves(op) && (!vp_sums_of(op)->is_exact || vp_weighted_of(op)->scale != 1 ||
                                    vp_weighted_of(op)->offset != 0);
    vp_define(spec, "WEIGHTED", op->constants != NULL);
    vp_define(spec, "SHIFT", vp_sums_of(op)->shift);
    vp_define(spec, "FINISH",
              scales                              ? 1
              : vp_sums_of(op)->divisor == 0      ? 0
              : !vp_sums_of(op)->is_exact         ? 2
              : vp_sums_of(op)->divisor > 1 << 14 ? 3
                                                  : 4);
    launch->args.numbers[0] =
        vp_sums_of(op)->divisor != 0 ? vp_sums_of(op)->divisor : vp_weighted_of(op)->scale;
    launch->args.numbers[1] =
        vp_sums_of(op)->divisor != 0 ? 1 / vp_sums_of(op)->divisor : vp_weighted_of(op)->offset;
}

static bool weighted_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    const vp_stencil stencil = stencil_of(op);
    if (choose_method(op) != CELLS ||
        !vp_begin_window_cells(kernel, task, &stencil, file_for(op, CELLS), has_paired_sums(op) ? 128 : 0))
        return false;
    vp_launch *launch = &kernel->launch;
    vp_kernel_spec *spec = &launch->spec;
    describe_sums(op, launch);
    if (op->constants)
        memcpy(&launch->args.own, op->constants, op->constant_bytes);
    uint64_t used = 0;
    for (int i = 0; convolves(op) && i < vp_window_area(op); i++)
        used |= (uint64_t)(vp_weight(op, i) != 0) << i;
    vp_define(spec, "PAIRED_SUMS", has_paired_sums(op));
    if (convolves(op) && has_paired_sums(op))
        launch->args.numbers[2] = vp_weighted_of(op)->offset / vp_weighted_of(op)->scale;
    vp_define(spec, "PLACES", vp_max(vp_short_sum_places(op), 0));
    vp_define(spec, "USED_LOW", (int64_t)(used & INT32_MAX));
    vp_define(spec, "USED_HIGH", (int64_t)(used >> 31));
    return true;
}

static int64_t divide_lines(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    return vp_divide_lines(launcher, op, piece, vp_max(4 * vp_window_area(op), 32 * vp_line_team(op)),
                           launch);
}

/* For gaussian_matrix.cu. */
typedef struct {
    int64_t sample_digits, tap_digits, turns;
    int shared_bytes; /* 0 if the op is not one for it */
} matrices;

static matrices fit_matrices(const vp_launcher *launcher, const vp_op *op) {
    enum { ROWS = 16, TURN = 32, ROW_WORDS = 33, MOST_COPIED = 64 };
    const bool has_wide_sums = vp_sums_of(op)->type == VASTPIX_F64;
    matrices fit = {.sample_digits = vp_min(vp_type_size(op->input.type), 3),
                    .tap_digits = has_wide_sums ? 3 : 2,
                    .turns = vp_ceil_div(vp_window_area(op) + ROWS - 1, TURN)};
    const int64_t needed = (STRIP - ROWS + fit.turns * TURN) / 4,
                  rows = vp_round_up(needed, vp_ceil_div(needed, MOST_COPIED)),
                  bytes = 4 * (fit.tap_digits * (fit.turns * TURN + ROWS) +
                               ROW_WORDS * vp_max(rows * fit.sample_digits, STRIP));
    fit.shared_bytes = has_whole_taps(op) && bytes <= launcher->shared_bytes ? (int)bytes : 0;
    return fit;
}

static int64_t divide_strips(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    const bool along_rows = op->params.size.height == 1;
    const int channels = op->input.channels;
    const matrices fit = fit_matrices(launcher, op);
    launch->args.run = (int)vp_ceil_div(along_rows ? piece.width : piece.height, STRIP);
    launch->args.count = (unsigned)(launch->args.run * (along_rows ? piece.height : piece.width) * channels);
    vp_define(&launch->spec, "STRIP", STRIP);
    vp_define(&launch->spec, "MAX_REGISTERS",
              vp_sums_of(op)->type == VASTPIX_F64 && !fit.shared_bytes ? 0 : 80);
    vp_define(&launch->spec, "HORIZONTAL", along_rows);
    vp_define(&launch->spec, "STEP", along_rows && channels <= VP_MAX_INTERLEAVED ? channels : 0);
    if (fit.shared_bytes) {
        vp_give_large_shared(&launch->spec, fit.shared_bytes);
        vp_define(&launch->spec, "SAMPLE_DIGITS", fit.sample_digits);
        vp_define(&launch->spec, "TAP_DIGITS", fit.tap_digits);
        vp_define(&launch->spec, "TURNS", fit.turns);
    }
    return VP_WARP;
}

/* Each block sums its halo again, so blocks are as tall as leaves the GPU enough of them. */
static int64_t divide_marches(const vp_launcher *launcher, const vp_op *op, vp_rect piece,
                              vp_launch *launch) {
    enum { BLOCKS_WANTED = 8, LEAST_ROWS = 16, THREAD_SAMPLES = 4 };
    const vp_window size = op->params.size;
    const int64_t strips = vp_ceil_div(piece.width * op->input.channels, (int64_t)THREAD_SAMPLES * VP_WARP);
    const int64_t rows =
        vp_clamp(strips * piece.height / ((int64_t)launcher->multiprocessors * BLOCKS_WANTED), LEAST_ROWS,
                 MOST_MARCHED_ROWS);
    launch->args.run = (int)vp_ceil_div(piece.height, vp_ceil_div(piece.height, rows));
    launch->args.count = (unsigned)(strips * vp_ceil_div(piece.height, launch->args.run));
    memcpy(&launch->args.own, op->constants, op->constant_bytes);
    vp_define(&launch->spec, "WINDOW_WIDTH", size.width);
    vp_define(&launch->spec, "WINDOW_HEIGHT", size.height);
    vp_define(&launch->spec, "STEP", op->input.channels);
    vp_define(&launch->spec, "THREAD_SAMPLES", THREAD_SAMPLES);
    vp_define(&launch->spec, "MAX_REGISTERS", size.height <= 13 && op->input.channels == 1 ? 128 : 255);
    vp_define(&launch->spec, "MOST_ROWS", MOST_MARCHED_ROWS);
    return 1;
}

static int64_t divide_stretches(const vp_launcher *launcher, const vp_op *op, vp_rect piece,
                                vp_launch *launch) {
    (void)launcher;
    return vp_divide_stretches(op, piece, vp_type_size(vp_sums_of(op)->type), false, launch);
}

static vastpix_status launch_weighted(const vp_launcher *launcher, const vp_task *task,
                                      vastpix_error *error) {
    const vp_op *op = task->op;
    const method how = choose_method(op);
    vp_launch launch;
    vp_begin_launch(&launch,
                    how == STRIPS && fit_matrices(launcher, op).shared_bytes ? "gaussian_matrix.cu"
                                                                             : file_for(op, how),
                    how == MARCH       ? VP_WARP
                    : how == STRETCHES ? VP_STRETCH_THREADS
                                       : VP_WINDOW_THREADS);
    describe_sums(op, &launch);
    vp_define(&launch.spec, "SKIPS_ZEROS", convolves(op) && vp_is_float(op->input.type));
    launch.can_watch = how == MARCH;
    launch.args.own.i32[0] = (int)vp_window_front(op);
    launch.args.own.i32[1] = (int)op->params.size.depth;
    static vp_divider *const dividers[] = {[WINDOW] = vp_divide_windows,
                                           [LINE] = divide_lines,
                                           [STRIPS] = divide_strips,
                                           [MARCH] = divide_marches,
                                           [STRETCHES] = divide_stretches};
    return vp_launch_windows(launcher, task, vp_window_rect(op), &launch, dividers[how], error);
}

static double nanoseconds(const vp_op *op) {
    const double taps = (double)vp_window_samples(op);
    switch (choose_method(op)) {
    case CELLS:
    case MARCH: return 0.001;
    case LINE:
    case STRETCHES: return 0.004;
    case STRIPS:
        return 0.002 +
               (has_whole_taps(op) ? 0.000005 : 0.00002) * taps * (double)vp_type_size(op->input.type);
    default: return 0.0002 * taps;
    }
}

static int64_t constant_bytes(const vp_op *op) {
    return choose_method(op) == CELLS || marches(op) ? 0 : op->constant_bytes;
}

/* No kernel rounds between the rows and the columns. On a frame, two short cells beat one tall one. */
static bool joins(const vp_op *whole) {
    if (vp_is_frame_sized(whole) && has_paired_sums(whole) && whole->params.size.height > 7)
        return false;
    return !vp_sums_of(whole)->row_shift && (choose_method(whole) == CELLS || marches(whole));
}

#define WEIGHTED_RECORD \
    { \
        .cells = weighted_cells, .launch = launch_weighted, .method = method_name, \
        .nanoseconds = nanoseconds, .constant_bytes = constant_bytes, .joins = joins \
    }
const vp_gpu_kernel vp_gpu_weighted = WEIGHTED_RECORD, vp_gpu_box = WEIGHTED_RECORD;

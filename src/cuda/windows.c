#include "cuda/windows.h"

#include "steps/expr/gpu_text.h"
#include "steps/lbp/lbp.h"
#include "steps/morphology/morphology.h"
#include "steps/weighted/weighted.h"

#include <string.h>

enum { WARP = 32, THREADS = 256, SLOTS_AT_ONCE = 32 };
/* What a cell may take of a thread's registers, and of the compiler's time. */
enum { MAX_CELL_WORDS = 136, MAX_CELL_OPERATIONS = 3000, MAX_CELL_LINE = 33 };

/* The first three are skeletons in kernels/, the others kernels. */
typedef enum { CELLS, WINDOW, LINE, CHORDS, STRIPS } method;
enum { STRIP = 128 };

bool vp_has_any_window(const vp_op *op) {
    vp_step_id id = op->step->id;
    return vp_is_smoothing(op) || vp_is_extreme(op) || id == VP_STEP_convolve || id == VP_STEP_bilateral ||
           id == VP_STEP_lbp_circle || id == VP_STEP_expr;
}

static vp_rect window_of(const vp_op *op) {
    if (op->step->id != VP_STEP_lbp_circle)
        return op->formula ? op->formula->window : vp_window_rect(op);
    /* Its rows above and below a signal are not in its reach. */
    vp_rect window = {0, 0, 1, 1};
    const vp_circle_point *points = op->constants;
    for (int i = 0; i < op->params.points; i++)
        for (int k = 0; k < 4; k++)
            if (points[i].weights[k] != 0)
                window = vp_hull(window, (vp_rect){points[i].dx + k % 2, points[i].dy + k / 2, 1, 1});
    return window;
}

/* True for a smoothing of whole numbers whose weights are bytes. */
static bool has_byte_weights(const vp_op *op) {
    if (!vp_is_smoothing(op) || !op->sums.is_exact)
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

static int64_t cell_operations(const vp_op *op, vp_rect window, int64_t samples, int64_t rows) {
    int64_t separably = samples * ((rows + window.height - 1) * window.width + rows * window.height);
    if (op->formula)
        return samples * rows * vp_formula_operations(op->formula) / (vp_formula_fits_pairs(op) ? 2 : 1);
    if (op->step->id == VP_STEP_lbp_circle)
        return samples * rows * op->params.points * (op->sums.type == VASTPIX_I32 ? 5 : 10);
    if (op->step->id == VP_STEP_convolve)
        return samples * rows * vp_window_area(op) * (has_paired_sums(op) ? 1 : 2);
    if (has_paired_sums(op))
        return samples * rows * (window.width + window.height);
    return vp_is_extreme(op) && vp_type_size(op->input.type) <= 2 ? separably / 2 : 2 * separably;
}

static bool is_pointwise(const vp_op *op) {
    return op->formula && !op->formula->uses_position && !op->halo_x && !op->halo_y;
}

/* The compiler's time grows faster than a formula, and at this length is about two seconds. */
static bool is_interpreted(const vp_op *op) {
    enum { MOST_TERMS_TO_COMPILE = 1000 };
    return op->formula && op->formula->count > MOST_TERMS_TO_COMPILE;
}

/* The rows of the op's cells; 0 if its window is too large for any. */
static int cell_rows(const vp_op *op) {
    vp_rect window = window_of(op);
    int64_t size = vp_type_size(op->input.type), pixel = vp_pixel_bytes(&op->input),
            samples = vp_vector_samples(op);
    if (op->step->id == VP_STEP_bilateral || (op->input.channels > VP_MAX_INTERLEAVED && !is_pointwise(op)) ||
        vp_max(window.width, window.height) > MAX_CELL_LINE || is_interpreted(op) ||
        (vp_is_smoothing(op) && op->constant_bytes > VP_WEIGHT_WORDS * (int64_t)sizeof(double)) ||
        (op->step->id == VP_STEP_convolve && vp_window_area(op) > VP_WEIGHT_WORDS))
        return 0;
    int64_t words = vp_ceil_div(-window.x * pixel, 4) + samples * size / 4 +
                    vp_ceil_div((vp_right(window) - 1) * pixel, 4);
    words += op->has_other ? words * vp_type_size(op->other_type) / size : 0;
    int rows = is_pointwise(op)        ? 2
               : op->input.height == 1 ? 1
               : window.height == 1    ? 2
               : window.height <= 7    ? 4
                                       : 8;
    for (int least = (int)vp_min(rows, op->formula ? 1 : window.height > 7 ? 4 : 2); rows >= least; rows /= 2)
        if ((rows + window.height - 1) * words <= MAX_CELL_WORDS &&
            cell_operations(op, window, samples, rows) <= MAX_CELL_OPERATIONS)
            return rows;
    return 0;
}

static method choose_method(const vp_op *op) {
    if (cell_rows(op))
        return CELLS;
    if (vp_is_extreme(op))
        return op->params.shape == VP_RECT ? LINE : CHORDS;
    if (vp_has_running_sum(op))
        return LINE;
    bool is_weighted = vp_is_smoothing(op) || op->step->id == VP_STEP_convolve;
    int64_t length = op->params.size.height == 1 ? op->input.width : op->input.height;
    return is_weighted && vp_is_line(op) && length >= STRIP / 8 ? STRIPS : WINDOW;
}

static const char *kernel_file(const vp_op *op, method how) {
    switch (op->step->id) {
    case VP_STEP_erode:
    case VP_STEP_dilate:
        return how == CELLS ? "extreme.cu" : how == LINE ? "extreme_line.cu" : "extreme_chords.cu";
    case VP_STEP_bilateral: return "bilateral.cu";
    case VP_STEP_expr:
        return how != CELLS                ? "formula_window.cu"
               : vp_formula_fits_pairs(op) ? "formula_pairs.cu"
                                           : "formula.cu";
    case VP_STEP_lbp_circle: return how == CELLS ? "circle.cu" : "circle_window.cu";
    default:
        if (how == CELLS)
            return op->step->id == VP_STEP_convolve ? "convolve.cu" : "separable.cu";
        return how == LINE ? "box_line.cu" : how == STRIPS ? "weighted_line.cu" : "weighted_window.cu";
    }
}

const char *vp_window_kernel_file(const vp_op *op) {
    return kernel_file(op, choose_method(op));
}

/* No kernel rounds between the rows and the columns. */
bool vp_gpu_joins_lines(const vp_op *whole) {
    return !whole->sums.row_shift && cell_rows(whole);
}

int64_t vp_gpu_constant_bytes(const vp_op *op) {
    return (op->formula ? is_interpreted(op) : op->constants && !cell_rows(op)) ? op->constant_bytes : 0;
}

double vp_window_nanoseconds(const vp_op *op) {
    double taps = op->formula ? (double)vp_formula_operations(op->formula) * (is_interpreted(op) ? 20 : 0.5)
                  : op->step->id == VP_STEP_lbp_circle ? 4.0 * op->params.points
                                                       : (double)vp_window_area(op);
    switch (choose_method(op)) {
    case CELLS: return 0.001;
    case LINE: return 0.004;
    case STRIPS: return 0.002 + 0.00002 * taps * (double)vp_type_size(op->input.type);
    case CHORDS: return 0.001 * (double)op->halo_x;
    default: return (op->step->id == VP_STEP_bilateral ? 0.0006 : 0.0002) * taps;
    }
}

static void write_circle(const void *data, int64_t bytes, vp_string *text) {
    const vp_circle_point *points = data;
    for (int64_t i = 0; i < bytes / (int64_t)sizeof *points; i++) {
        const double *weights = points[i].weights;
        vp_append(text, " POINT(%d, %d, %.0f, %.0f, %.0f, %.0f, %.17g)", points[i].dx, points[i].dy,
                  weights[0], weights[1], weights[2], weights[3], points[i].total);
    }
}

/* The step's own defines and numbers. */
static void describe_step(const vp_op *op, method how, vp_launch *launch) {
    vp_kernel_spec *spec = &launch->spec;
    if (vp_is_extreme(op)) {
        vp_define(spec, "GREATEST", op->step->id == VP_STEP_dilate);
        vp_define(spec, "SHAPE", op->params.shape);
        return;
    }
    if (op->formula) {
        vp_define(spec, "SLOTS",
                  is_interpreted(op) ? vp_round_up(op->formula->varying_slot_count, SLOTS_AT_ONCE) : 0);
        if (!is_interpreted(op))
            spec->generated = vp_formula_text(op->formula, how == CELLS && vp_formula_fits_pairs(op));
        launch->args.term_count = op->formula->count;
        launch->args.numbers[0] = op->other_number;
        return;
    }
    vp_define(spec, "SUM_TYPE", op->sums.type);
    if (op->step->id == VP_STEP_lbp_circle) {
        vp_define(spec, "POINTS", op->params.points);
        vp_define(spec, "METHOD", op->params.method);
        if (how == CELLS)
            spec->generated = (vp_generated){op->constants, op->constant_bytes, write_circle};
        return;
    }
    bool convolves = op->step->id == VP_STEP_convolve;
    bool scales = convolves && (!op->sums.is_exact || op->params.scale != 1 || op->params.offset != 0);
    vp_define(spec, "WEIGHTED", op->constants != NULL);
    vp_define(spec, "SHIFT", op->sums.shift);
    vp_define(spec, "FINISH",
              scales                       ? 1
              : op->sums.divisor == 0      ? 0
              : !op->sums.is_exact         ? 2
              : op->sums.divisor > 1 << 14 ? 3
                                           : 4);
    launch->args.numbers[0] = op->sums.divisor != 0 ? op->sums.divisor : op->params.scale;
    launch->args.numbers[1] = op->sums.divisor != 0 ? 1 / op->sums.divisor : op->params.offset;
    if (how != CELLS) {
        vp_define(spec, "SKIPS_ZEROS", convolves && vp_is_float(op->input.type));
        return;
    }
    if (op->constants)
        memcpy(&launch->args.own, op->constants, op->constant_bytes);
    uint64_t used = 0;
    for (int i = 0; convolves && i < vp_window_area(op); i++)
        used |= (uint64_t)(vp_weight(op, i) != 0) << i;
    vp_define(spec, "PAIRED_SUMS", has_paired_sums(op));
    if (convolves && has_paired_sums(op))
        launch->args.numbers[2] = op->params.offset / op->params.scale;
    vp_define(spec, "PLACES", vp_max(vp_short_sum_places(op), 0));
    vp_define(spec, "USED_LOW", (int64_t)(used & INT32_MAX));
    vp_define(spec, "USED_HIGH", (int64_t)(used >> 31));
}

bool vp_describe_window_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    if (!(kernel->rows = cell_rows(op)))
        return false;
    vp_rect window = window_of(op);
    vp_set_halo(kernel, window);
    if ((vp_is_extreme(op) || has_paired_sums(op)) && window.width <= 5 && window.height == 5 &&
        kernel->rows == 4)
        vp_stretch_unaligned_cells(kernel, task, op->input.channels > 1 ? 8 : 6,
                                   vp_is_extreme(op) && op->input.channels > 1 ? 168 : 128);
    kernel->samples = vp_vector_samples(op);
    kernel->step = is_pointwise(op) ? 0 : op->input.channels;
    int64_t operations = cell_operations(op, window, kernel->samples, kernel->rows);
    kernel->operations = (double)operations / (kernel->samples * kernel->rows);
    kernel->shared_compute = operations > MAX_CELL_OPERATIONS / 3;
    vp_begin_launch(&kernel->launch, kernel_file(op, CELLS), is_pointwise(op) ? THREADS : THREADS / 2);
    describe_step(op, CELLS, &kernel->launch);
    return true;
}

/* These divide a piece into work items, and return how many of them a block takes. */
static int64_t divide_windows(const vp_op *op, vp_rect piece, vp_launch *launch) {
    enum { WARPS = THREADS / WARP, MOST_TERMS_TO_REPEAT = 200 };
    int64_t samples = piece.width * op->input.channels;
    bool is_wide = samples >= 8 * (int64_t)WARP, is_stacked = is_wide && piece.height >= WARPS;
    int64_t outputs = is_wide && !(op->formula && op->formula->count > MOST_TERMS_TO_REPEAT) ? 4 : 1;
    launch->args.run = (int)(is_wide ? vp_ceil_div(samples, WARP * outputs) * WARP : samples);
    launch->args.count = (unsigned)(launch->args.run * vp_round_up(piece.height, is_stacked ? WARPS : 1));
    vp_define(&launch->spec, "OUTPUTS", outputs);
    vp_define(&launch->spec, "STACKED", is_stacked);
    vp_define(&launch->spec, "B_TYPE", op->other_type);
    vp_define(&launch->spec, "IS_COLUMN", op->params.size.width == 1);
    return THREADS;
}

static int64_t divide_lines(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    bool along_rows = op->params.size.height == 1;
    int64_t team = along_rows ? WARP : 1, window = vp_window_area(op);
    int64_t length = along_rows ? piece.width : piece.height,
            lines = (along_rows ? piece.height : piece.width) * op->input.channels;
    /* A run starts by reading a whole window, so it is shorter than one only to fill the GPU. */
    int64_t run = vp_is_extreme(op) ? window : vp_max(4 * window, 32 * team);
    while (run > vp_max(window / 16, 16 * team) &&
           lines * vp_ceil_div(length, run) * team < launcher->multiprocessors * (int64_t)2048)
        run /= 2;
    run = run > team ? run / team * team : run;
    launch->args.run = (int)run;
    launch->args.count = (unsigned)(lines * vp_ceil_div(length, run));
    vp_define(&launch->spec, "TEAM", team);
    return THREADS / team;
}

static int64_t divide_chords(const vp_op *op, vp_rect piece, vp_launch *launch) {
    int64_t items = op->halo_x > THREADS / 2 ? 8 : piece.width + 2 * op->halo_x > THREADS ? 4 : 1;
    launch->args.run = (int)(items * THREADS - 2 * op->halo_x);
    launch->args.count =
        (unsigned)(vp_ceil_div(piece.width, launch->args.run) * piece.height * op->input.channels);
    vp_define(&launch->spec, "ITEMS", items);
    return 1;
}

static int64_t divide_strips(const vp_op *op, vp_rect piece, vp_launch *launch) {
    bool along_rows = op->params.size.height == 1;
    int channels = op->input.channels;
    launch->args.run = (int)vp_ceil_div(along_rows ? piece.width : piece.height, STRIP);
    launch->args.count = (unsigned)(launch->args.run * (along_rows ? piece.height : piece.width) * channels);
    int64_t digits = op->sums.has_fine_taps ? 2 : 1;
    int64_t pack = digits > 1 || has_byte_weights(op) ? 4 / vp_type_size(op->input.type) : 1;
    vp_define(&launch->spec, "STRIP", STRIP);
    vp_define(&launch->spec, "MAX_REGISTERS",
              pack == 4 && digits == 1       ? 64
              : op->sums.type == VASTPIX_F64 ? 0
                                             : 80);
    vp_define(&launch->spec, "HORIZONTAL", along_rows);
    vp_define(&launch->spec, "STEP", along_rows && channels <= VP_MAX_INTERLEAVED ? channels : 0);
    vp_define(&launch->spec, "PACK", pack);
    vp_define(&launch->spec, "DIGITS", digits);
    return WARP;
}

vastpix_status vp_launch_window_step(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    method how = choose_method(op);
    vp_rect rect = task->out.rect, window = window_of(op);
    vp_window most = vp_launch_piece(launcher, rect, 2 * op->input.channels, vp_gpu_nanoseconds(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        vp_view out = vp_subview(&task->out, vp_piece(rect, most.width, most.height, i));
        vp_launch launch;
        vp_kernel_args *args = &launch.args;
        vp_begin_launch(&launch, kernel_file(op, how), THREADS);
        vp_define(&launch.spec, "A_TYPE", op->input.type);
        vp_define(&launch.spec, "OUT_TYPE", op->output.type);
        describe_step(op, how, &launch);
        vp_describe_borders(op, args);
        args->a = vp_pixel_plane(&task->a);
        args->b = vp_pixel_plane(&task->b);
        args->out = vp_pixel_plane(&out);
        args->constants = (uintptr_t)task->constants;
        args->window_x = (int)window.x;
        args->window_y = (int)window.y;
        args->window_width = (int)window.width;
        args->window_height = (int)window.height;
        int64_t in_block = how == WINDOW   ? divide_windows(op, out.rect, &launch)
                           : how == LINE   ? divide_lines(launcher, op, out.rect, &launch)
                           : how == STRIPS ? divide_strips(op, out.rect, &launch)
                                           : divide_chords(op, out.rect, &launch);
        launch.blocks = vp_ceil_div(args->count, in_block);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

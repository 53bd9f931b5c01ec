#include "cuda/bricks.h"
#include "cuda/windows.h"
#include "steps/morphology/morphology.h"

static int64_t cell_operations(const vp_op *op, int64_t samples, int64_t rows) {
    const int64_t taps = vp_separable_taps(op->params.size, samples, rows);
    return vp_type_size(op->input.type) <= 2 ? taps / 2 : 2 * taps;
}

static vp_stencil stencil_of(const vp_op *op) {
    return (vp_stencil){.window = vp_window_rect(op), .operations = cell_operations};
}

static bool fits_cells(const vp_op *op) {
    const vp_stencil stencil = stencil_of(op);
    return vp_cell_rows(op, &stencil);
}

static bool is_rect(const vp_op *op) {
    return vp_morphology_of(op)->shape == VP_RECT;
}

/* Beyond that radius, the code of a cell grows too long, or lines are quicker. */
static bool fits_bricks(const vp_op *op, vp_brick *brick) {
    const int64_t most_radius = is_rect(op) ? 2 : 5;
    *brick = vp_brick_of_lanes(op, is_rect(op) ? 4 : 2, op->halo_z > 3 ? 2 : 4);
    return op->halo_z && vp_max(vp_max(op->halo_x, op->halo_y), op->halo_z) <= most_radius &&
           vp_fit_brick(op, brick);
}

/* A longer row would leave a block only a few stretches, and so only a few busy threads. */
static bool fits_stretches(const vp_op *op) {
    return is_rect(op) && op->params.size.width <= 600;
}

/* A block of extreme_disc.cu. */
typedef struct {
    int shared_rows, threads;
    int64_t output_rows; /* 0 if the window does not fit */
} disc_tile;

enum { DISC_COLUMNS = 256, DISC_ROW_BYTES = 4 * DISC_COLUMNS };

/* A small disc leaves room for a second block. One row's worth is for the kernel's other variables. */
static disc_tile fit_disc(const vp_launcher *launcher, const vp_op *op) {
    disc_tile tile = {.shared_rows = (int)vp_min(launcher->shared_bytes / DISC_ROW_BYTES - 1,
                                                 op->halo_x <= 20 ? 110 : 224)};
    tile.threads = tile.shared_rows > 64 ? 2 * DISC_COLUMNS : DISC_COLUMNS;
    const int warps = tile.threads / VP_WARP;
    if (!is_rect(op) && op->input.type != VASTPIX_F64 && !op->halo_z && op->halo_y == op->halo_x)
        tile.output_rows = vp_max(tile.shared_rows - warps - 2 * op->halo_y, 0) / warps * warps;
    return tile;
}

static const char *kernel_file(const vp_op *op) {
    vp_brick brick;
    if (fits_bricks(op, &brick))
        return "extreme_brick.cu";
    if (fits_cells(op))
        return "extreme.cu";
    if (is_rect(op))
        return fits_stretches(op) ? "extreme_stretches.cu" : "extreme_line.cu";
    return "extreme_chords.cu";
}

static void define_order(const vp_op *op, vp_kernel_spec *spec) {
    vp_define(spec, "GREATEST", op->step == &vp_step_dilate);
    vp_define(spec, "SHAPE", vp_morphology_of(op)->shape);
}

static bool extreme_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_op *op = task->op;
    const vp_stencil stencil = stencil_of(op);
    if (!vp_begin_window_cells(kernel, task, &stencil, "extreme.cu", op->input.channels > 1 ? 168 : 128))
        return false;
    /* Left alone, the compiler gives a 7x7 cell of bytes so many registers that fewer warps fit. */
    if (op->input.type == VASTPIX_U8 && op->input.channels == 1 && op->halo_x == 3 && op->halo_y == 3)
        kernel->max_registers = 128;
    define_order(op, &kernel->launch.spec);
    return true;
}

static int64_t divide_lines(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    return fits_stretches(op) ? vp_divide_stretches(op, piece, op->input.type == VASTPIX_F64 ? 8 : 4,
                                                    vp_type_size(op->input.type) <= 2, launch)
                              : vp_divide_lines(launcher, op, piece, vp_window_area(op), launch);
}

static int64_t divide_chords(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    (void)launcher;
    int64_t items = op->halo_x > VP_WINDOW_THREADS / 2                 ? 8
                    : piece.width + 2 * op->halo_x > VP_WINDOW_THREADS ? 4
                                                                       : 1;
    launch->args.run = (int)(items * VP_WINDOW_THREADS - 2 * op->halo_x);
    launch->args.count =
        (unsigned)(vp_ceil_div(piece.width, launch->args.run) * piece.height * op->input.channels);
    vp_define(&launch->spec, "ITEMS", items);
    vp_define(&launch->spec, "VOLUME", op->halo_z > 0);
    return 1;
}

static int64_t divide_discs(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    const disc_tile tile = fit_disc(launcher, op);
    const int64_t width = (DISC_COLUMNS - 2 * op->halo_x) * (vp_type_size(op->input.type) <= 2 ? 2 : 1);
    launch->args.run = (int)tile.output_rows;
    launch->args.count = (unsigned)(vp_piece_count(piece, width, tile.output_rows) * op->input.channels);
    vp_give_large_shared(&launch->spec, tile.shared_rows * DISC_ROW_BYTES);
    vp_define(&launch->spec, "SHARED_ROWS", tile.shared_rows);
    return 1;
}

static vastpix_status launch_extreme(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch launch;
    vp_brick brick;
    const bool has_bricks = fits_bricks(op, &brick);
    const disc_tile disc = fit_disc(launcher, op);
    vp_begin_launch(&launch, disc.output_rows ? "extreme_disc.cu" : kernel_file(op),
                    has_bricks           ? VP_BRICK_THREADS
                    : disc.output_rows   ? disc.threads
                    : fits_stretches(op) ? VP_STRETCH_THREADS
                                         : VP_WINDOW_THREADS);
    define_order(op, &launch.spec);
    if (has_bricks) {
        vp_define(&launch.spec, "MAX_REGISTERS", op->halo_z <= 3 && op->input.type != VASTPIX_F64 ? 128 : 0);
        return vp_launch_bricks(launcher, task, &brick, &launch, error);
    }
    return vp_launch_windows(launcher, task, vp_window_rect(op), &launch,
                             is_rect(op)        ? divide_lines
                             : disc.output_rows ? divide_discs
                                                : divide_chords,
                             error);
}

/* Which kernel stacks the chords depends on the GPU. */
static const char *method_name(const vp_op *op) {
    return strcmp(kernel_file(op), "extreme_chords.cu") ? kernel_file(op) : "stacked chords";
}

static double nanoseconds(const vp_op *op) {
    return fits_cells(op) ? 0.001 : is_rect(op) ? 0.004 : 0.001 * (double)(op->halo_x * (1 + op->halo_z));
}

static int64_t constant_bytes(const vp_op *op) {
    vp_brick brick;
    return fits_bricks(op, &brick) ? 0 : op->constant_bytes;
}

static bool joins(const vp_op *whole) {
    vp_brick brick;
    return fits_cells(whole) || fits_bricks(whole, &brick);
}

const vp_gpu_kernel vp_gpu_extreme = {.cells = extreme_cells,
                                      .launch = launch_extreme,
                                      .method = method_name,
                                      .nanoseconds = nanoseconds,
                                      .constant_bytes = constant_bytes,
                                      .joins = joins};

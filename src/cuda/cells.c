#include "cuda/cells.h"

#include <math.h>

enum { VECTOR_BYTES = 16, WORD_BYTES = 4, WARP = 32, MAX_RESIDENT_THREADS = 2048 };

static const double nanoseconds_per_operation = 6e-5;

void vp_choose_channel_layout(vp_cell_kernel *kernel, const vp_op *op) {
    kernel->planar = op->input.channels > VP_MAX_INTERLEAVED;
    kernel->step = kernel->planar ? 1 : op->input.channels;
}

void vp_begin_pointwise(vp_cell_kernel *kernel, const vp_op *op, const char *file, double of_bytes,
                        double of_others) {
    vp_begin_launch(&kernel->launch, file, 512);
    kernel->samples = vp_vector_samples(op);
    kernel->rows = 2;
    kernel->operations = op->input.type == VASTPIX_U8 ? of_bytes : of_others;
}

void vp_begin_stencil(vp_cell_kernel *kernel, const vp_op *op, const char *file, double of_bytes,
                      double of_others) {
    vp_begin_launch(&kernel->launch, file, 128);
    vp_choose_channel_layout(kernel, op);
    kernel->samples = vp_vector_samples(op);
    kernel->rows = op->input.height == 1 ? 1 : 4;
    kernel->operations = op->input.type == VASTPIX_U8 ? of_bytes : of_others;
}

void vp_stretch_unaligned_cells(vp_cell_kernel *kernel, const vp_task *task, int rows, int max_registers) {
    if (task->op->input.type == VASTPIX_U8 && kernel->rows > 1 && !kernel->planar &&
        (task->in[0].row_stride | task->out->row_stride) % VECTOR_BYTES) {
        kernel->rows = rows;
        kernel->max_registers = max_registers;
    }
}

int vp_vector_samples(const vp_op *op) {
    int64_t in = vp_type_size(op->input.type), out = vp_type_size(op->output.type);
    int64_t other = op->has_other ? vp_type_size(op->other_type) : in;
    return (int)vp_max(VECTOR_BYTES / vp_max(vp_max(in, other), out),
                       WORD_BYTES / vp_min(vp_min(in, other), out));
}

/* An operand or the output, as the kernel addresses it. */
typedef struct {
    vp_plane *plane;
    int64_t span; /* its samples for each output; 0 if it is absent */
    int64_t size, vector_bytes;
} operand;

static operand make_operand(const vp_cell_kernel *kernel, vp_plane *plane, const vp_view *view,
                            int64_t span) {
    if (!span)
        return (operand){.plane = plane, .size = 1, .vector_bytes = 1};
    int64_t size = vp_type_size(view->type), bytes = kernel->samples * span * size;
    *plane = vp_pixel_plane(view);
    if (!kernel->planar) {
        plane->x0 *= view->channels;
        plane->x1 *= view->channels;
        plane->x_stride = size;
    }
    return (operand){
        .plane = plane, .span = span, .size = size, .vector_bytes = vp_min(bytes & -bytes, VECTOR_BYTES)};
}

static bool is_aligned(const operand *of, int64_t origin_x) {
    const vp_plane *plane = of->plane;
    uint64_t offsets = (plane->address + (origin_x * of->span - plane->x0) * of->size) | plane->z_stride |
                       plane->batch_stride;
    if (plane->y1 - plane->y0 > 1)
        offsets |= plane->row_stride;
    return !of->span || offsets % of->vector_bytes == 0;
}

/* A pointwise step does not care where rows end. Contiguous operands are cut anew into as many rows as a cell
 * has, which overlap a little so that none is short; that makes every row aligned if the first is. */
static void refold(const vp_cell_kernel *kernel, const operand operands[3], int channels) {
    const vp_plane *out = operands[2].plane;
    int64_t rows = out->y1 - out->y0, samples = (out->x1 - out->x0) * rows, unit = 128 * (int64_t)channels;
    for (const operand *of = operands; of < operands + 3; of++)
        if (of->span && rows > 1 && of->plane->row_stride != (of->plane->x1 - of->plane->x0) * of->size)
            return;
    int64_t stride = samples / kernel->rows / unit * unit, width = samples - (kernel->rows - 1) * stride;
    for (const operand *of = operands; of < operands + 3; of++)
        if (of->span)
            *of->plane = (vp_plane){.address = of->plane->address,
                                    .row_stride = stride * of->span * of->size,
                                    .x_stride = of->size,
                                    .x1 = width * of->span,
                                    .y1 = kernel->rows,
                                    .z_stride = of->plane->z_stride,
                                    .batch_stride = of->plane->batch_stride};
}

/* Prefers an origin that aligns the loads and the stores, and then one that aligns the loads. */
static int64_t choose_origin(const vp_cell_kernel *kernel, const operand operands[3]) {
    int64_t first = operands[2].plane->x0, best = first;
    if (kernel->fixed_grid)
        return first / kernel->samples * kernel->samples;
    for (int64_t origin = first, best_score = 0;
         origin > first - vp_min(kernel->samples, VECTOR_BYTES) && best_score < 3; origin--) {
        int score = 2 * (is_aligned(&operands[0], origin) && is_aligned(&operands[1], origin)) +
                    is_aligned(&operands[2], origin);
        if (score > best_score) {
            best_score = score;
            best = origin;
        }
    }
    return best;
}

/* The samples that loading `halo` more can touch: whole vectors if aligned, else words that straddle it. */
static int64_t load_margin(const operand *of, int64_t halo, bool aligned) {
    int64_t bytes = vp_round_up(halo * of->size, WORD_BYTES);
    if (aligned && bytes > WORD_BYTES)
        bytes = vp_round_up(bytes, of->vector_bytes);
    return vp_ceil_div(bytes + (aligned || of->size >= WORD_BYTES ? 0 : WORD_BYTES), of->size);
}

/* The cells whose loads stay inside the operands, and whose outputs are all wanted and not blank. */
static vp_rect find_inner_cells(const vp_cell_kernel *kernel, const vp_kernel_args *args,
                                const operand operands[3], bool loads_aligned) {
    int64_t step = vp_max(kernel->step, 1);
    int64_t margin_x = vp_max(args->blank_x, kernel->margin_x),
            margin_y = vp_max(args->blank_y, kernel->margin_y);
    int64_t x0 = vp_max(args->out.x0, margin_x * step),
            x1 = vp_min(args->out.x1, (args->width - margin_x) * step);
    int64_t y0 = vp_max(args->out.y0, margin_y), y1 = vp_min(args->out.y1, args->height - margin_y);
    for (const operand *of = operands; of < operands + 2; of++) {
        if (!of->span)
            continue;
        x0 = vp_max(
            x0, vp_ceil_div(of->plane->x0 + load_margin(of, kernel->left * step * of->span, loads_aligned),
                            of->span));
        x1 = vp_min(
            x1, vp_floor_div(of->plane->x1 - load_margin(of, kernel->right * step * of->span, loads_aligned),
                             of->span));
        y0 = vp_max(y0, of->plane->y0 + kernel->up);
        y1 = vp_min(y1, of->plane->y1 - kernel->down);
    }
    const vp_cell_grid *grid = &args->grid;
    vp_rect cells = {vp_ceil_div(x0 - grid->origin_x, kernel->samples),
                     vp_ceil_div(y0 - grid->origin_y, kernel->rows), 0, 0};
    cells.width = vp_floor_div(x1 - grid->origin_x, kernel->samples) - cells.x;
    cells.height = vp_floor_div(y1 - grid->origin_y, kernel->rows) - cells.y;
    return cells;
}

/* Returns the blocks that the grid needs. */
static int64_t divide_cells(const vp_launcher *launcher, const vp_cell_kernel *kernel, vp_kernel_args *args,
                            vp_rect inner, bool stores_aligned) {
    vp_cell_grid *grid = &args->grid;
    int64_t columns = vp_ceil_div(args->out.x1 - grid->origin_x, kernel->samples);
    int64_t rows = vp_ceil_div(args->out.y1 - grid->origin_y, kernel->rows);
    /* Realigned stores leave the start of a row's first inner cell, and all of its last, to the rim. */
    vp_rect filled = vp_grow(inner, stores_aligned ? 0 : -1, 0);
    if (kernel->planar || vp_is_empty(filled))
        inner = filled = (vp_rect){0};
    grid->columns = (unsigned)columns;
    grid->inner_x = (unsigned)inner.x;
    grid->inner_y = (unsigned)inner.y;
    grid->inner_columns = (unsigned)inner.width;
    grid->inner_count = (unsigned)(inner.width * inner.height);
    grid->filled_x = (unsigned)filled.x;
    grid->filled_y = (unsigned)filled.y;
    grid->filled_columns = (unsigned)filled.width;
    grid->filled_rows = (unsigned)filled.height;
    grid->rim_count =
        (unsigned)((columns * rows - filled.width * filled.height) * (kernel->planar ? args->channels : 1));
    int threads = kernel->launch.threads;
    grid->rim_blocks = (unsigned)vp_ceil_div(grid->rim_count, threads);
    int64_t blocks = grid->rim_blocks +
                     vp_ceil_div(grid->inner_count, stores_aligned ? threads : threads - threads / WARP);
    /* A rim block among the last to start would finish long after them. */
    int64_t early_blocks = blocks - (int64_t)launcher->multiprocessors * 2 * MAX_RESIDENT_THREADS / threads;
    while (grid->rim_blocks && (int64_t)grid->rim_blocks << (grid->rim_spacing + 1) <= early_blocks)
        grid->rim_spacing++;
    return blocks;
}

void vp_define_tiles(const vp_cell_kernel *kernel, const vp_op *op, vp_kernel_spec *spec) {
    bool reads = op->operand_count > 0;
    vp_define(spec, "A_TYPE", op->input.type);
    vp_define(spec, "B_TYPE", op->has_other || op->other_is_number ? op->other_type : op->input.type);
    vp_define(spec, "OUT_TYPE", op->output.type);
    vp_define(spec, "A_SPAN", reads ? op->input.channels / op->output.channels : 0);
    vp_define(spec, "HAS_B", op->has_other);
    vp_define(spec, "CELL_SAMPLES", kernel->samples);
    vp_define(spec, "CELL_ROWS", kernel->rows);
    vp_define(spec, "STEP", vp_max(kernel->step, 1));
    vp_define(spec, "LEFT", kernel->left);
    vp_define(spec, "RIGHT", kernel->right);
    vp_define(spec, "UP", kernel->up);
    vp_define(spec, "DOWN", kernel->down);
}

static vastpix_status launch_piece(const vp_launcher *launcher, vp_cell_kernel *kernel, const vp_task *task,
                                   vp_rect piece, vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch *launch = &kernel->launch;
    vp_kernel_args *args = &launch->args;
    vp_view a = task->in[0], b = task->in[1], out = vp_subview(task->out, piece);
    if (!kernel->step && a.data)
        a = vp_subview(&a, piece);
    if (op->has_other && !kernel->step)
        b = vp_subview(&b, piece);
    if (!op->has_other && b.data)
        args->b = vp_pixel_plane(&b);
    const operand operands[3] = {make_operand(kernel, &args->a, &a, a.data ? a.channels / out.channels : 0),
                                 make_operand(kernel, &args->b, &b, op->has_other),
                                 make_operand(kernel, &args->out, &out, 1)};
    vp_describe_borders(op, args);
    if (!kernel->step) {
        refold(kernel, operands, kernel->needs_channels ? out.channels : 1);
        args->width = args->out.x1;
        args->height = args->out.y1;
    }
    int64_t origin = args->grid.origin_x = choose_origin(kernel, operands);
    args->grid.origin_y = kernel->fixed_grid ? args->out.y0 / kernel->rows * kernel->rows : args->out.y0;
    bool loads_aligned = is_aligned(&operands[0], origin) && is_aligned(&operands[1], origin);
    bool stores_aligned = is_aligned(&operands[2], origin) && !kernel->shuffles_stores;
    launch->blocks = divide_cells(launcher, kernel, args,
                                  find_inner_cells(kernel, args, operands, loads_aligned), stores_aligned);

    /* Without inner cells alignment is irrelevant, so one variant serves. */
    vp_kernel_spec *spec = &launch->spec;
    vp_define(spec, "LOADS_ALIGNED", loads_aligned || !args->grid.inner_count);
    vp_define(spec, "STORES_ALIGNED", stores_aligned || !args->grid.inner_count);
    vp_define(spec, "NEEDS_WHOLE_CELL", kernel->fixed_grid);
    vp_define_tiles(kernel, op, spec);
    vp_define(spec, "PLANAR", kernel->planar);
    vp_define(spec, "MAX_REGISTERS", kernel->max_registers);
    vp_define(spec, "SHARED_COMPUTE", kernel->shared_compute);
    return launcher->launch(launcher, launch, error);
}

vastpix_status vp_launch_cells(const vp_launcher *launcher, vp_cell_kernel *kernel, const vp_task *task,
                               vastpix_error *error) {
    vp_rect rect = task->out->rect;
    vp_window most = vp_launch_piece(
        launcher, rect, task->out->channels,
        fmax(vp_gpu_nanoseconds(task->op, 0), kernel->operations * nanoseconds_per_operation));
    int64_t last = vp_piece_count(rect, most.width, most.height) - 1;
    for (int64_t i = 0; i < last; i++) {
        vp_cell_kernel copy = *kernel;
        VP_TRY(launch_piece(launcher, &copy, task, vp_piece(rect, most.width, most.height, i), error));
    }
    return launch_piece(launcher, kernel, task, vp_piece(rect, most.width, most.height, last), error);
}

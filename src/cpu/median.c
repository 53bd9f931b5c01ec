#include "cpu/median.h"

#include "cpu/program.h"
#include "steps/border.h"
#include "steps/median.h"

#include <math.h>

typedef enum { DIRECT, PROGRAM_ON_ROWS, PROGRAM_ON_COLUMNS, RANKS } method;

enum { MAX_PROGRAM_LINE = 255, MAX_PROGRAM_AREA = 225 };
/* A program's buffers: the samples of a lane along a row, and the bytes and rows of a piece of an image. */
enum { SEGMENT = 192, PIECE_BYTES = 512, PIECE_ROWS = 32 };

static method choose_method(const vp_op *op) {
    int64_t width = op->params.size.width, height = op->params.size.height;
    if ((width == 3 && height == 3) || (width >= 2 && width <= 5 && height == 1))
        return DIRECT;
    if (width * height > (width == 1 || height == 1 ? MAX_PROGRAM_LINE : MAX_PROGRAM_AREA))
        return RANKS;
    return height == 1 ? PROGRAM_ON_ROWS : PROGRAM_ON_COLUMNS;
}

const char *vp_median_method_name(const vp_op *op) {
    method chosen = choose_method(op);
    return chosen == DIRECT ? "direct network" : chosen == RANKS ? "sliding ranks" : "tiled network";
}

double vp_median_nanoseconds(const vp_op *op) {
    double width = (double)op->params.size.width, height = (double)op->params.size.height;
    double size = (double)vp_type_size(op->input.type);
    switch (choose_method(op)) {
    case DIRECT: return 0.15 * size;
    case RANKS: return 30 + 3 * fmin(width, height);
    default: return size * (0.3 + 0.008 * width * height * sqrt(fmin(width, height)));
    }
}

/* A window along a row is run on transposed data, so every tile is a column of windows. */
static vp_network_spec network_spec(const vp_op *op) {
    vp_window size = op->params.size;
    if (size.height == 1)
        size = (vp_window){1, size.width};
    return vp_column_network((int)size.width, (int)size.height, vp_median_averages(op),
                             vp_is_float(op->input.type));
}

/* The most outputs that a method takes at once. */
static vp_window piece_size(const vp_op *op, method chosen) {
    int64_t size = vp_type_size(op->input.type), width = op->params.size.width,
            height = op->params.size.height;
    if (chosen == PROGRAM_ON_ROWS)
        return (vp_window){VP_SLOT_BYTES / size * SEGMENT, 1};
    if (chosen == PROGRAM_ON_COLUMNS)
        return (vp_window){PIECE_BYTES / size, vp_max(PIECE_ROWS, network_spec(op).tile_height)};
    /* Ranks: a larger piece sorts less halo, but spreads a window's bits more thinly. */
    if (width == 1 || height == 1) {
        int64_t length = vp_clamp(3 * width * height, 64, vp_max(width * height, 1 << 16));
        return height == 1 ? (vp_window){length, 1} : (vp_window){1, length};
    }
    return (vp_window){vp_clamp(2 * width, 16, 256), vp_clamp(2 * height, 16, 256)};
}

static int64_t padded_samples(const vp_op *op, method chosen) {
    vp_window piece = piece_size(op, chosen);
    if (chosen == RANKS)
        piece = (vp_window){vp_min(piece.width, op->input.width), vp_min(piece.height, op->input.height)};
    return (piece.width + 2 * op->reach_x) * (piece.height + 2 * op->reach_y);
}

/* One of a method's buffers, with room for a transposition to round its length up. */
static int64_t buffer_bytes(const vp_op *op, method chosen) {
    int64_t size = vp_type_size(op->input.type), samples = padded_samples(op, chosen);
    if (chosen == PROGRAM_ON_ROWS)
        return (SEGMENT + op->params.size.width + 16) * VP_SLOT_BYTES;
    return vp_round_up(chosen == RANKS ? (samples + 2) * 8 : samples * size, VP_SLOT_BYTES);
}

/* Networks know neither of these rules, so ranks redo the outputs that they affect. */
static bool needs_repairs(const vp_op *op) {
    return op->params.border == VP_SHRINK || (op->params.nan == VP_NAN_OMIT && vp_is_float(op->input.type));
}

int64_t vp_median_scratch_bytes(const vp_op *op) {
    method chosen = choose_method(op);
    int64_t ranks =
        chosen == RANKS || needs_repairs(op)
            ? 2 * buffer_bytes(op, RANKS) + padded_samples(op, RANKS) * vp_type_size(op->input.type)
            : 0;
    if (chosen == RANKS || chosen == DIRECT)
        return vp_max(ranks, chosen == DIRECT ? vp_block_scratch_bytes(op) : 0);
    vp_network_spec spec = network_spec(op);
    return vp_max(ranks, 2 * buffer_bytes(op, chosen) + vp_program_slots(&spec) * VP_SLOT_BYTES);
}

typedef struct {
    const vp_cpu_kernels *kernels;
    const vp_task *task;
    method chosen;
    const vp_program *program;
} median_run;

static void transposed_program(const median_run *median, vp_program_run run, uint8_t *line, int64_t length) {
    int64_t size = vp_type_size(run.type), lanes = VP_SLOT_BYTES / size;
    int64_t segment = vp_round_up(vp_ceil_div(length, lanes), vp_max(run.program->tile, 16));
    uint8_t *columns = run.out;
    median->kernels->transpose(columns, VP_SLOT_BYTES, line, segment * size, lanes,
                               vp_round_up(segment + run.program->window_height - 1, 16), size);
    /* A tile's outputs may overwrite its inputs, because the tiles below do not need those rows. */
    run = (vp_program_run){run.program, run.type,      columns,       columns,
                           run.slots,   VP_SLOT_BYTES, VP_SLOT_BYTES, segment};
    median->kernels->program(&run);
    median->kernels->transpose(line, segment * size, columns, VP_SLOT_BYTES, segment, lanes, size);
}

/* `input` and `out` have one channel. */
static void run_piece(const median_run *median, const vp_view *input, const vp_view *out) {
    const vp_op *op = median->task->op;
    vastpix_shape plane = {.channels = 1, .type = op->input.type};
    int64_t bytes = buffer_bytes(op, median->chosen), size = vp_type_size(plane.type);
    uint8_t *first = median->task->scratch, *second = first + bytes, *third = second + bytes;
    vp_rect grown = vp_grow(out->rect, op->reach_x, op->reach_y);
    vp_view padded = vp_packed_view(median->chosen == RANKS ? third : first, &plane, grown, 0);
    vp_pad(op, input, &padded);
    if (median->chosen == RANKS) {
        median->kernels->rank(&(vp_rank_run){op, padded, *out, {(uint64_t *)first, (uint64_t *)second}});
        return;
    }
    vp_program_run run = {median->program, plane.type, first, second, third, padded.row_stride, 0, 0};
    vp_view result = vp_packed_view(second, &plane, out->rect, padded.row_stride);
    if (median->chosen == PROGRAM_ON_ROWS) {
        transposed_program(median, run, first, (grown.height - 1) * grown.width + out->rect.width);
        result.data = first;
    } else {
        run.row_bytes = vp_round_up(out->rect.width * size, VP_SLOT_BYTES);
        run.rows = vp_round_up(out->rect.height, median->program->tile);
        median->kernels->program(&run);
    }
    vp_copy_view(out, &result);
}

static void run_pieces(const median_run *median, vp_rect rect, bool only_where_nan) {
    const vp_task *task = median->task;
    vp_window size = piece_size(task->op, median->chosen);
    /* Short rows are strung together, each with its halo. */
    if (median->chosen == PROGRAM_ON_ROWS && rect.width < size.width)
        size.height = vp_max(size.width / (rect.width + 2 * task->op->reach_x + 1), 1);
    for (int64_t i = 0; i < vp_piece_count(rect, size.width, size.height); i++) {
        vp_view piece = vp_subview(&task->out, vp_piece(rect, size.width, size.height, i));
        if (only_where_nan && !median->kernels->has_nan(&piece))
            continue;
        for (int c = 0; c < piece.channels; c++) {
            vp_view input = vp_channel_view(&task->a, c, 1), out = vp_channel_view(&piece, c, 1);
            run_piece(median, &input, &out);
        }
    }
}

bool vp_cpu_median(const vp_cpu_kernels *kernels, const vp_task *task) {
    const vp_op *op = task->op;
    median_run median = {kernels, task, choose_method(op), NULL}, ranks = {kernels, task, RANKS, NULL};
    if (median.chosen == PROGRAM_ON_ROWS || median.chosen == PROGRAM_ON_COLUMNS) {
        vp_network_spec spec = network_spec(op);
        if (!(median.program = vp_find_program(&spec)))
            return false;
    }
    if (median.chosen == DIRECT)
        vp_apply_blocks(task, kernels->blocks[VP_STEP_median]);
    else
        run_pieces(&median, vp_blank_frame(task), false);
    if (median.chosen == RANKS || !needs_repairs(op))
        return true;

    vp_rect rect = task->out.rect, interior = vp_intersect(rect, vp_interior(op)), frame[4];
    for (int i = 0, count = op->params.border == VP_SHRINK ? vp_frame(rect, interior, frame) : 0; i < count;
         i++)
        run_pieces(&ranks, frame[i], false);
    if (op->params.nan == VP_NAN_OMIT && vp_is_float(op->input.type))
        run_pieces(&ranks, op->params.border >= VP_BLANK ? interior : rect, true);
    return true;
}

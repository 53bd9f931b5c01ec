/* What each method needs around its kernel. */
#include "cpu/blocks.h"
#include "op/border.h"
#include "steps/median/cpu/methods.h"

typedef enum {
    DIRECT,
    SQUARE,
    PROGRAM_ON_ROWS,
    PROGRAM_ON_COLUMNS,
    OMITTING_PROGRAM,
    HISTOGRAMS,
    RANKS
} method;

/* A program's buffers: the samples of a lane along a row, and the bytes and rows of a piece of an image. */
enum { SEGMENT = 192, PIECE_BYTES = 512, PIECE_ROWS = 32 };

static method choose_method(const vp_op *op) {
    switch (vp_choose_median(op, false)) {
    case VP_DIRECT_NETWORK: return op->params.size.height > 3 ? SQUARE : DIRECT;
    case VP_TILED_NETWORK: return op->params.size.height == 1 ? PROGRAM_ON_ROWS : PROGRAM_ON_COLUMNS;
    case VP_HISTOGRAMS: return HISTOGRAMS;
    default: return RANKS;
    }
}

/* A window along a row is run on transposed data, so every tile is a column of windows. */
static vp_network_spec network_spec(const vp_op *op) {
    vp_window size = op->params.size;
    if (size.height == 1)
        size = (vp_window){.width = 1, .height = size.width};
    vp_network_spec spec = vp_column_network((int)size.width, (int)size.height, vp_full_rank(op),
                                             vp_median_averages(op), vp_is_float(op->input.type));
    spec.is_round = vp_is_disk(op);
    return spec;
}

static vp_network_spec omitting_spec(const vp_op *op) {
    int area = (int)vp_window_area(op);
    return (vp_network_spec){.window_width = (int)op->params.size.width,
                             .window_height = (int)op->params.size.height,
                             .tile_width = 1,
                             .tile_height = 1,
                             .rank = (int)vp_wanted_rank(op, area),
                             .both_middles = vp_median_of(op)->even == VP_EVEN_MEAN && area > 1};
}

/* A larger piece sorts less halo, but spreads a window's ranks more thinly. Within 256 samples a side, a
 * coordinate is one byte. */
static int64_t rank_piece_side(int64_t window) {
    return window <= 128 ? vp_min(vp_max(2 * window, 32), 256 - window)
                         : vp_min(3 * window / 2, VP_MAX_RANK_PIECE);
}

/* The most outputs that a method takes at once. */
static vp_window piece_size(const vp_op *op, method chosen) {
    int64_t size = vp_type_size(op->input.type), width = op->params.size.width,
            height = op->params.size.height;
    if (chosen == PROGRAM_ON_ROWS)
        return (vp_window){.width = VP_SLOT_BYTES / size * SEGMENT, .height = 1};
    if (chosen == SQUARE)
        return (vp_window){.width = PIECE_BYTES / size, .height = PIECE_ROWS};
    /* Small, because each that has a NaN is redone. */
    if (chosen == OMITTING_PROGRAM)
        return (vp_window){.width = 2 * (int64_t)VP_SLOT_BYTES / size,
                           .height = op->input.height > 1 ? 4 : 1};
    if (chosen == PROGRAM_ON_COLUMNS)
        return (vp_window){.width = PIECE_BYTES / size,
                           .height = vp_max(PIECE_ROWS, network_spec(op).tile_height)};
    vp_window piece = {.width = rank_piece_side(width), .height = rank_piece_side(height)};
    if (chosen == HISTOGRAMS) {
        piece =
            (vp_window){.width = vp_clamp(2 * width, 384, 1024), .height = vp_clamp(4 * height, 256, 1024)};
    } else if (vp_is_line(op)) {
        int64_t length = vp_clamp(4 * width * height, 1024, vp_max(width * height, 1 << 16));
        piece = height == 1 ? (vp_window){.width = length, .height = 1}
                            : (vp_window){.width = 1, .height = length};
    }
    return (vp_window){.width = vp_clamp(op->input.width, 1, piece.width),
                       .height = vp_clamp(op->input.height, 1, piece.height)};
}

static int64_t padded_samples(const vp_op *op, method chosen) {
    vp_window piece = piece_size(op, chosen);
    return (piece.width + 2 * op->halo_x) * (piece.height + 2 * op->halo_y);
}

/* One of a method's two buffers, with room for a transposition to round its length up. */
static int64_t buffer_bytes(const vp_op *op, method chosen) {
    int64_t size = vp_type_size(op->input.type), samples = padded_samples(op, chosen);
    if (chosen == PROGRAM_ON_ROWS)
        return (SEGMENT + op->params.size.width + 16) * VP_SLOT_BYTES;
    /* Histograms use the two as one. */
    int64_t bytes = chosen == HISTOGRAMS
                        ? (piece_size(op, chosen).width + 2 * op->halo_x + 1) * VP_COLUMN_HISTOGRAM_BYTES / 2
                    : chosen == RANKS ? samples * 8 + 2 * (int64_t)VP_MAX_VECTOR
                                      : samples * size;
    return vp_round_up(bytes, VP_SLOT_BYTES);
}

static int64_t scratch_bytes(const vp_op *op, method chosen) {
    if (chosen == DIRECT)
        return vp_block_scratch_bytes(op);
    if (chosen == SQUARE)
        return 2 * buffer_bytes(op, chosen);
    if (chosen >= HISTOGRAMS)
        return 2 * buffer_bytes(op, chosen) + padded_samples(op, chosen) * vp_type_size(op->input.type);
    vp_network_spec spec = chosen == OMITTING_PROGRAM ? omitting_spec(op) : network_spec(op);
    return 2 * buffer_bytes(op, chosen) + vp_program_slots(&spec) * VP_SLOT_BYTES;
}

/* Networks take only full windows, so the outputs that have others are redone. */
static bool needs_repairs(const vp_op *op, method chosen) {
    return chosen < HISTOGRAMS && vp_may_have_gaps(op);
}

static method omitting_method(const vp_op *op) {
    return vp_omits_nan(op) && vp_window_area(op) <= VP_MAX_OMITTING_AREA && !vp_is_disk(op)
               ? OMITTING_PROGRAM
               : RANKS;
}

static int64_t most_scratch_bytes(const vp_op *op) {
    if (op->halo_z)
        return KERNEL(volume_median_bytes)(op);
    method chosen = choose_method(op);
    if (!needs_repairs(op, chosen))
        return scratch_bytes(op, chosen);
    return vp_max(vp_max(scratch_bytes(op, chosen), scratch_bytes(op, RANKS)),
                  scratch_bytes(op, omitting_method(op)));
}

typedef struct {
    const vp_task *task;
    method chosen;
    const vp_program *program;
    bool only_nan; /* redo just the outputs that are NaN */
} median_run;

static void transposed_program(vp_program_run run, uint8_t *line, int64_t length) {
    int64_t size = vp_type_size(run.type), lanes = VP_SLOT_BYTES / size;
    int64_t segment =
        vp_round_up(vp_ceil_div(length, lanes), vp_max(run.program->tile, VP_MAX_VECTOR / size));
    uint8_t *columns = run.out;
    KERNEL(transpose)
    (columns, VP_SLOT_BYTES, line, segment * size, lanes,
     vp_round_up(segment + run.program->window_height - 1, 16), size);
    /* A tile's outputs may overwrite its inputs, because the tiles below do not need those rows. */
    run = (vp_program_run){.program = run.program,
                           .type = run.type,
                           .in = columns,
                           .out = columns,
                           .slots = run.slots,
                           .stride = VP_SLOT_BYTES,
                           .row_bytes = VP_SLOT_BYTES,
                           .rows = segment};
    KERNEL(program)(&run);
    KERNEL(transpose)(line, segment * size, columns, VP_SLOT_BYTES, segment, lanes, size);
}

static void run_ranks(const median_run *median, const vp_rank_run *run) {
    /* Sorting one window costs about what a third of its area in outputs do. */
    int64_t most_nans = 3 * run->out.rect.width * run->out.rect.height / vp_window_area(run->op);
    if (median->chosen == HISTOGRAMS)
        KERNEL(histograms)(run);
    else if (!median->only_nan || vp_is_disk(run->op) || !KERNEL(mend_nans)(run, most_nans))
        (vp_is_line(run->op) ? KERNEL(rank_line) : KERNEL(rank_area))(run);
}

/* `input` and `out` have one channel. */
static void run_piece(const median_run *median, const vp_view *input, const vp_view *out) {
    const vp_op *op = median->task->op;
    vastpix_shape plane = {.channels = 1, .type = op->input.type};
    int64_t bytes = buffer_bytes(op, median->chosen), size = vp_type_size(plane.type);
    uint8_t *first = median->task->scratch, *second = first + bytes, *third = second + bytes;
    vp_rect grown = vp_grow(out->rect, op->halo_x, op->halo_y);
    vp_view padded = vp_packed_view(median->chosen >= HISTOGRAMS ? third : first, &plane, grown, 0);
    vp_pad(op, input, &padded);
    if (median->chosen >= HISTOGRAMS) {
        run_ranks(median, &(vp_rank_run){.op = op,
                                         .padded = padded,
                                         .out = *out,
                                         .buffers = {(uint64_t *)first, (uint64_t *)second}});
        return;
    }
    vp_program_run run = {.program = median->program,
                          .type = plane.type,
                          .in = first,
                          .out = second,
                          .slots = third,
                          .stride = padded.row_stride,
                          .omitting = median->chosen == OMITTING_PROGRAM ? op : NULL};
    vp_view result = vp_packed_view(second, &plane, out->rect, padded.row_stride);
    if (median->chosen == SQUARE) {
        vp_op one_channel = *op;
        one_channel.input = plane;
        result.row_stride = PIECE_BYTES;
        KERNEL(median_square)
        (&(vp_block){.task = &(vp_task){.op = &one_channel},
                     .a = vp_at(&padded, out->rect.x, out->rect.y),
                     .out = second,
                     .a_stride = padded.row_stride,
                     .out_stride = PIECE_BYTES,
                     .count = vp_max(out->rect.width, VP_MAX_VECTOR / size),
                     .rows = vp_max(out->rect.height, VP_SQUARE_TILE_ROWS)});
    } else if (median->chosen == PROGRAM_ON_ROWS) {
        transposed_program(run, first, (grown.height - 1) * grown.width + out->rect.width);
        result.data = first;
    } else {
        run.row_bytes = vp_round_up(out->rect.width * size, VP_SLOT_BYTES);
        run.rows = vp_round_up(out->rect.height, median->program->tile);
        KERNEL(program)(&run);
    }
    vp_copy_view(out, &result);
}

static void run_pieces(const median_run *median, vp_rect rect) {
    const vp_task *task = median->task;
    vp_window size = piece_size(task->op, median->chosen);
    /* A sliver at the end would have as much halo as any piece. */
    if (median->chosen >= HISTOGRAMS && !vp_is_empty(rect))
        size = (vp_window){.width = vp_ceil_div(rect.width, vp_ceil_div(rect.width, size.width)),
                           .height = vp_ceil_div(rect.height, vp_ceil_div(rect.height, size.height))};
    /* Short rows are strung together, each with its halo. */
    if (median->chosen == PROGRAM_ON_ROWS && rect.width < size.width)
        size.height = vp_max(size.width / (rect.width + 2 * task->op->halo_x + 1), 1);
    for (int64_t i = 0; i < vp_piece_count(rect, size.width, size.height); i++) {
        vp_view piece = vp_subview(task->out, vp_piece(rect, size.width, size.height, i));
        if (median->only_nan && !KERNEL(has_nan)(&piece))
            continue;
        for (int c = 0; c < piece.channels; c++) {
            vp_view input = vp_channel_view(&task->in[0], c, 1), out = vp_channel_view(&piece, c, 1);
            run_piece(median, &input, &out);
        }
    }
}

/* In place where no border is near. */
static void run_square(const median_run *median) {
    const vp_task *task = median->task;
    vp_rect rect = vp_blank_frame(task), direct = vp_intersect(rect, vp_interior(task->op)), rest[4];
    int64_t count = direct.width * task->out->channels;
    if (count >= VP_MAX_VECTOR && direct.height >= VP_SQUARE_TILE_ROWS)
        KERNEL(median_square)
    (&(vp_block){.task = task,
                 .a = vp_at(&task->in[0], direct.x, direct.y),
                 .out = vp_at(task->out, direct.x, direct.y),
                 .a_stride = task->in[0].row_stride,
                 .out_stride = task->out->row_stride,
                 .count = count,
                 .rows = direct.height});
    else direct = (vp_rect){0};
    for (int i = 0, parts = vp_frame(rect, direct, rest); i < parts; i++)
        run_pieces(median, rest[i]);
}

static bool run_median(const vp_task *task) {
    const vp_op *op = task->op;
    if (op->halo_z)
        return KERNEL(volume_median)(task);
    median_run median = {.task = task, .chosen = choose_method(op)}, ranks = {.task = task, .chosen = RANKS};
    if (median.chosen == PROGRAM_ON_ROWS || median.chosen == PROGRAM_ON_COLUMNS) {
        vp_network_spec spec = network_spec(op);
        if (!(median.program = vp_find_program(&spec)))
            return false;
    }
    if (median.chosen == DIRECT)
        vp_apply_blocks(task, KERNEL(median_direct));
    else if (median.chosen == SQUARE)
        run_square(&median);
    else
        run_pieces(&median, vp_blank_frame(task));
    if (!needs_repairs(op, median.chosen))
        return true;

    vp_rect rect = task->out->rect, interior = vp_intersect(rect, vp_interior(op)), frame[4];
    for (int i = 0, count = op->params.border == VP_SHRINK ? vp_frame(rect, interior, frame) : 0; i < count;
         i++)
        run_pieces(&ranks, frame[i]);
    if (!vp_omits_nan(op))
        return true;
    median_run omitting = {.task = task, .chosen = omitting_method(op), .only_nan = true};
    vp_network_spec spec = omitting_spec(op);
    if (omitting.chosen == OMITTING_PROGRAM && !(omitting.program = vp_find_program(&spec)))
        return false;
    run_pieces(&omitting, op->params.border >= VP_BLANK ? interior : rect);
    return true;
}

static double nanoseconds(const vp_op *op) {
    return vp_median_nanoseconds(op, false);
}

static const char *method_name(const vp_op *op) {
    return vp_median_method_names[vp_choose_median(op, false)];
}

CPU_KERNEL(median) = {.run = run_median,
                      .scratch_bytes = most_scratch_bytes,
                      .nanoseconds = nanoseconds,
                      .method = method_name};

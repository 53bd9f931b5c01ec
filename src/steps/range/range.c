#include "steps/range/range.h"

#include "op/reference.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_BINS = 256, MOST_UNASKED_BINS = 65536, MOST_UNASKED_CELL_BINS = 1024 };

static vp_ruler make_ruler(vp_range range, double parts) {
    double shrink = fmax(fabs(range.low), fabs(range.high)) > 0x1p960 ? 0x1p-64 : 1;
    /* Adding 0 makes a range that starts at -0 the same as one that starts at +0. */
    return (vp_ruler){parts, shrink, range.low * shrink + 0, range.high * shrink - range.low * shrink};
}

static vp_range range_of(const vp_task *task) {
    if (task->range)
        return *task->range;
    vp_range range = {INFINITY, -INFINITY};
    VP_FOR_EACH_POINT(at, task->a.rect, task->a.channels) {
        double value = vp_get(&task->a, at);
        if (isfinite(value))
            range = (vp_range){fmin(range.low, value), fmax(range.high, value)};
    }
    return range;
}

vp_stretch vp_make_stretch(const vp_op *op, vp_range range) {
    vastpix_type type = op->output.type;
    if (range.low >= range.high)
        return (vp_stretch){{1, 1, range.low == range.high ? range.low + 0 : 0, 1}, 0};
    if (vp_is_float(type))
        return (vp_stretch){make_ruler(range, 1), 0};
    return (vp_stretch){make_ruler(range, vp_type_max(type) - vp_type_min(type)), vp_type_min(type)};
}

static vastpix_status bind_normalize(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = op->params.type;
    return VASTPIX_OK;
}

static bool normalize_reference(const vp_task *task) {
    vp_stretch stretch = vp_make_stretch(task->op, range_of(task));
    VP_FOR_EACH_POINT(at, task->out.rect, task->out.channels) {
        vp_put(&task->out, at, vp_measure(&stretch.ruler, vp_get(&task->a, at)) + stretch.least);
    }
    return true;
}

const vp_step vp_step_normalize = {
    .info = {"normalize", "Stretch the finite range of all channels to a type's range; for floats, 0 to 1.",
             "normalize type=u16"},
    .id = VP_STEP_normalize,
    .params = (const vp_param[]){VP_PARAM(type, VP_PARAM_CHOICE, VP_TYPE_NAMES, "u8", "the output's type"),
                                 {.limit = 0}},
    .bind = bind_normalize,
    .reference = normalize_reference,
};

vp_binning vp_make_binning(const vp_op *op, const vp_range *range) {
    vp_range counted = vp_needs_range(op) ? *range : op->params.limits;
    if (op->whole_numbers)
        return (vp_binning){counted, {1, 1, counted.low, 1}};
    /* As in NumPy, a constant lies in the middle of its range: (0 + bins) / 2. */
    if (counted.low == counted.high)
        return (vp_binning){counted, {op->params.bins, 0, -1, 2}};
    return (vp_binning){counted, make_ruler(counted, op->params.bins)};
}

vp_rect vp_cells_of(const vp_op *op, vp_rect rect) {
    return vp_cells_over(rect, op->params.cell.width, op->params.cell.height);
}

/* Sets the limits and the bins that were not given. Limits that the data must supply are left empty. */
static vastpix_status choose_bins(vp_op *op, vastpix_error *error) {
    vp_params *params = &op->params;
    vastpix_type type = op->input.type;
    double values = params->source_codes != 0 ? params->source_codes
                    : type <= VASTPIX_U16     ? vp_type_max(type) + 1
                                              : 0;
    bool has_limits = params->limits.low < params->limits.high;
    if (!has_limits)
        params->limits = values != 0 ? (vp_range){0, values} : (vp_range){INFINITY, -INFINITY};
    if (!params->bins && values != 0) {
        params->limits =
            (vp_range){ceil(fmax(params->limits.low, 0)), floor(fmin(params->limits.high, values - 1))};
        double bins = params->limits.high - params->limits.low + 1;
        int most = params->cell.width ? MOST_UNASKED_CELL_BINS : MOST_UNASKED_BINS;
        if (bins < 1)
            return vp_usage(
                error, "range= holds none of the values from 0 to %.0f; move it, or give bins=", values - 1);
        if (bins > most)
            return vp_usage(
                error, "a bin for each value would make %.0f bins%s, over the limit of %d; give bins=", bins,
                params->cell.width ? " in each cell" : "", most);
        params->bins = (int)bins;
        op->whole_numbers = true;
        return VASTPIX_OK;
    }
    params->bins = params->bins ? params->bins : USUAL_BINS;
    op->whole_numbers = !vp_is_float(type) && params->limits.high - params->limits.low == params->bins &&
                        params->limits.low == floor(params->limits.low) && fabs(params->limits.low) < 0x1p30;
    return VASTPIX_OK;
}

static vastpix_status bind_histogram(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    VP_TRY(choose_bins(op, error));
    vp_window *cell = &op->params.cell;
    if (op->input.is_signal && cell->height > 1)
        return vp_usage(error, "a signal's cells have height 1; write cell=%" PRId64, cell->width);
    if (!cell->width)
        *cell = (vp_window){VP_MAX_SIDE, VP_MAX_SIDE};
    cell->height = vp_clamp(cell->height ? cell->height : cell->width, 1, vp_max(op->input.height, 1));
    cell->width = vp_min(cell->width, vp_max(op->input.width, 1));
    vp_rect cells = vp_cells_of(op, vp_whole(&op->input));
    op->output =
        (vastpix_shape){op->params.bins, vp_mul(vp_mul(cells.width, cells.height), op->input.channels), 1,
                        VASTPIX_I64, false};
    if (vp_check_shape(&op->output, error))
        return vp_usage(error,
                        "the result would be over the limit of 2^40 rows or 2^61 bytes; choose larger cells");
    return VASTPIX_OK;
}

/* The task covers the whole array. */
static bool histogram_reference(const vp_task *task) {
    const vp_op *op = task->op;
    vp_range range = range_of(task);
    vp_binning binning = vp_make_binning(op, &range);
    int64_t cells_across = vp_cells_of(op, task->a.rect).width;
    VP_FOR_EACH_POINT(at, task->out.rect, 1) {
        vp_put(&task->out, at, 0);
    }
    VP_FOR_EACH_POINT(at, task->a.rect, task->a.channels) {
        int64_t cell = at.y / op->params.cell.height * cells_across + at.x / op->params.cell.width;
        vp_point count = {vp_histogram_bin(op, &binning, vp_get(&task->a, at)),
                          cell * task->a.channels + at.channel, 0};
        if (count.x >= 0)
            vp_put(&task->out, count, vp_get(&task->out, count) + 1);
    }
    return true;
}

const vp_step vp_step_histogram = {
    .info = {"histogram",
             "Counts: a row for each cell and channel, a column for each bin. It must come last.",
             "lbp histogram cell=16x16"},
    .id = VP_STEP_histogram,
    .params =
        (const vp_param[]){
            VP_PARAM(cell, VP_PARAM_WINDOW, "N|WxH", NULL, "the size of a cell; by default the whole array"),
            VP_COUNT_PARAM(bins, 16777216, NULL,
                           "by default one for each value of u8 and u16 or each LBP code, and else 256"),
            {{"range",
              "the values that are counted; by default the type's, the codes', or the finite samples'",
              "LO,HI", NULL, false},
             VP_PARAM_RANGE,
             offsetof(vp_params, limits),
             0},
            {.limit = 0}},
    .bind = bind_histogram,
    .reference = histogram_reference,
};

#include "steps/histogram/histogram.h"

#include "op/reference.h"
#include "steps/missing/missing.h"

#include <inttypes.h>

enum { USUAL_BINS = 256, MOST_UNASKED_BINS = 65536, MOST_UNASKED_CELL_BINS = 1024 };

static vastpix_status parse_range(const vp_param *param, const char *text, vp_params *params,
                                  vastpix_error *error) {
    vp_range *range = vp_param_field(param, params);
    const char *rest = text;
    if (vp_take_number(&rest, ",", &range->low) && *rest++ && vp_take_number(&rest, "", &range->high) &&
        range->low < range->high)
        return VASTPIX_OK;
    return vp_refuse_param(param, text, "LO,HI: finite numbers, the lower first", error);
}

/* Sets the limits and the bins that were not given. Limits that the data must supply are left empty. */
static vastpix_status choose_bins(vp_op *op, vastpix_error *error) {
    vp_bin_choice *choice = &vp_histogram_of(op)->choice;
    const bool has_cells = vp_histogram_of(op)->cell.width;
    vastpix_type type = op->input.type;
    double values = op->params.source_codes != 0 ? op->params.source_codes
                    : type <= VASTPIX_U16        ? vp_type_max(type) + 1
                                                 : 0;
    bool has_limits = choice->limits.low < choice->limits.high;
    if (!has_limits)
        choice->limits = values != 0 ? (vp_range){.low = 0, .high = values}
                                     : (vp_range){.low = INFINITY, .high = -INFINITY};
    if (!choice->bins && values != 0) {
        choice->limits = (vp_range){.low = ceil(fmax(choice->limits.low, 0)),
                                    .high = floor(fmin(choice->limits.high, values - 1))};
        double bins = choice->limits.high - choice->limits.low + 1;
        int most = has_cells ? MOST_UNASKED_CELL_BINS : MOST_UNASKED_BINS;
        if (bins < 1)
            return vp_usage(
                error, "range= holds none of the values from 0 to %.0f; move it, or give bins=", values - 1);
        if (bins > most)
            return vp_usage(
                error, "a bin for each value would make %.0f bins%s, over the limit of %d; give bins=", bins,
                has_cells ? " in each cell" : "", most);
        choice->bins = (int)bins;
        choice->whole_numbers = true;
        return VASTPIX_OK;
    }
    choice->bins = choice->bins ? choice->bins : USUAL_BINS;
    choice->whole_numbers = !vp_is_float(type) && choice->limits.high - choice->limits.low == choice->bins &&
                            choice->limits.low == floor(choice->limits.low) &&
                            fabs(choice->limits.low) < 0x1p30;
    return VASTPIX_OK;
}

static vastpix_status bind_histogram(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    VP_TRY(choose_bins(op, error));
    vp_window cell = vp_histogram_of(op)->cell;
    if (op->input.is_signal && cell.height > 1)
        return vp_usage(error, "a signal's cells have height 1; write cell=%" PRId64, cell.width);
    if (cell.depth > 1)
        return vp_usage(error,
                        "a cell goes through all planes, so it has no depth; write cell=%" PRId64 "x%" PRId64,
                        cell.width, cell.height);
    cell.width = cell.width ? cell.width : VP_MAX_SIDE;
    cell.height = cell.height ? cell.height : cell.width;
    const int bins = vp_histogram_of(op)->choice.bins;
    vp_bind_state(op, (vp_state_layout){.zone = cell, .zone_rows = op->input.channels, .added_words = bins},
                  bins);
    if (vp_check_shape(&op->output, error))
        return vp_usage(error,
                        "the result would be over the limit of 2^40 rows or 2^61 bytes; choose larger cells");
    return VASTPIX_OK;
}

int vp_add_value_counts(vp_graph *graph, const vp_op *op, int source) {
    static const vp_step step = {.info = {.name = "value_counts"},
                                 .gives = VP_VECTOR,
                                 .work = VP_REDUCE,
                                 .by_channel = true,
                                 VP_KERNELS(value_counts)};
    const int values = vp_value_count(op->input.type);
    vp_op counts = *op;
    counts.step = &step;
    vp_bind_state(&counts, (vp_state_layout){.zone_rows = op->input.channels, .added_words = values}, values);
    return vp_add_reduction(graph, &counts, VP_OPERANDS(source));
}

/* The kernels for that are quicker, but on the CPU each thread has its own state. */
static bool counts_each_value(const vp_op *op) {
    enum { MOST_COUNTS = 1 << 18 };
    const vp_bin_choice *choice = &vp_histogram_of(op)->choice;
    return op->input.type <= VASTPIX_U16 && choice->whole_numbers && choice->limits.low == 0 &&
           choice->bins == vp_value_count(op->input.type) && !vp_histogram_of(op)->cell.width &&
           vp_zone_words(op) * vp_max(vp_reduced_batch(op), 1) <= MOST_COUNTS;
}

static int lower_histogram(vp_graph *graph, const vp_op *op, vp_operands operands) {
    static const vp_step by_value = {
        .info = {.name = "histogram"}, .gives = VP_TABLE, .work = VP_REDUCE, VP_KERNELS(value_counts)};
    if (counts_each_value(op)) {
        vp_op counts = *op;
        counts.step = &by_value;
        return vp_add_reduction(graph, &counts, operands);
    }
    if (!vp_needs_range(&vp_histogram_of(op)->choice))
        return vp_add_reduction(graph, op, operands);
    const int source = operands.values[0], range = vp_add_range(graph, op, source, false);
    return vp_add_reduction(graph, op, VP_OPERANDS(source, range));
}

/* The task covers the whole array. */
static bool histogram_reference(const vp_task *task) {
    const vp_op *op = task->op;
    const vp_bin_choice *choice = &vp_histogram_of(op)->choice;
    const vp_binning binning =
        vp_make_binning(choice, vp_needs_range(choice) ? vp_reference_range(task) : choice->limits);
    int64_t cells_across = vp_zones_of(op, task->in[0].rect).width;
    VP_FOR_EACH_POINT(at, task->out->rect, 1) {
        vp_put(task->out, at, 0);
    }
    VP_FOR_EACH_SAMPLE(at, &task->in[0], task->in[0].channels) {
        int64_t cell = at.y / op->state.zone.height * cells_across + at.x / op->state.zone.width;
        vp_point count = {.x = vp_histogram_bin(&binning, choice->bins, vp_get(&task->in[0], at)),
                          .y = cell * task->in[0].channels + at.channel,
                          .channel = 0};
        if (count.x >= 0)
            vp_put(task->out, count, vp_get(task->out, count) + 1);
    }
    return true;
}

const vp_step vp_step_histogram = {
    .info = {.name = "histogram",
             .help = "Counts: a row for each cell and channel, a column for each bin. It must come last.",
             .example = "lbp histogram cell=16x16"},
    .params =
        (const vp_param[]){
            VP_PARAM(vp_histogram_params, cell, VP_PARAM_WINDOW, "N|WxH", NULL,
                     "the size of a cell; by default the whole array"),
            {.info =
                 VP_OPTIONAL("bins", "1..16777216", NULL,
                             "by default one for each value of u8 and u16 or each LBP code, and else 256"),
             .kind = VP_PARAM_COUNT,
             .offset = VP_OWN_OFFSET(vp_histogram_params, choice.bins),
             .limit = 16777216},
            {.info = VP_OPTIONAL(
                 "range", "LO,HI", NULL,
                 "the values that are counted; by default the type's, the codes', or the finite samples'"),
             .kind = VP_PARAM_OWN,
             .offset = VP_OWN_OFFSET(vp_histogram_params, choice.limits),
             .parse = parse_range},
            VP_OVER_PARAM,
            VP_END_OF_PARAMS},
    .spans_planes = true,
    .gives = VP_TABLE,
    .bind = bind_histogram,
    .lower_holed = vp_counted_without_holes,
    .lower = lower_histogram,
    .work = VP_REDUCE,
    .reference = histogram_reference,
    VP_KERNELS(histogram),
};

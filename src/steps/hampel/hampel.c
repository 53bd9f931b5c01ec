#include "steps/hampel/hampel.h"

#include "op/reference.h"
#include "steps/geometry/geometry.h"
#include "steps/median/median.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

#include <math.h>
#include <stdlib.h>

/* The standard deviation of normal noise, over its median absolute deviation. */
static const double deviation_factor = 1.4826;

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double cleaned_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    const bool single = op->input.type == VASTPIX_F32;
    const vp_rect window = vp_window_rect(op);
    const double sample = vp_neighbour(task, at, vp_hampel_of(op)->tested_x, 0),
                 median = vp_get(&task->in[1], at);
    double *deviations = (double *)task->scratch;
    size_t count = 0;
    for (int64_t i = 0; i < vp_window_area(op); i++) {
        deviations[count] = vp_rounded(
            single,
            fabs(vp_neighbour(task, at, window.x + i % window.width, window.y + i / window.width) - median));
        count += !isnan(deviations[count]);
    }
    qsort(deviations, count, sizeof *deviations, by_value);
    const double usual =
        !count      ? NAN
        : count % 2 ? deviations[count / 2]
                    : vp_rounded(single, vp_middle_mean(deviations[count / 2 - 1], deviations[count / 2]));
    const bool is_outlier =
        vp_rounded(single, fabs(sample - median)) > vp_rounded(single, vp_hampel_of(op)->factor * usual);
    return is_outlier || isnan(sample) || isnan(median) ? median : sample;
}

static bool outliers_reference(const vp_task *task) {
    vp_task with_window = *task;
    double *deviations = malloc(vp_window_area(task->op) * sizeof *deviations);
    with_window.scratch = (uint8_t *)deviations;
    const bool done = deviations && vp_apply(&with_window, cleaned_at);
    free(deviations);
    return done;
}

static void outliers_need(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)anywhere;
    if (operand == 0)
        vp_set_plane(box, vp_grow(vp_plane_of(box), op->halo_x, op->halo_y));
}

static const vp_step outliers_step = {.info = {.name = "hampel"},
                                      .needs = outliers_need,
                                      .reference = outliers_reference,
                                      VP_KERNELS(outliers)};

static vastpix_status parse_k(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error) {
    double *k = vp_param_field(param, params);
    const char *rest = text;
    return vp_take_number(&rest, "", k) && *k >= 0
               ? VASTPIX_OK
               : vp_refuse_param(param, text, "a finite number from 0", error);
}

static vastpix_status bind_hampel(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    VP_TRY(vp_bind_window(op, error));
    vp_hampel_of(op)->tested_x = vp_trails(op) ? (op->params.size.width - 1) / 2 : 0;
    return VASTPIX_OK;
}

/* The result is in the type of `floats`. */
static int add_cleaned(vp_graph *graph, const vp_op *op, int floats, int nan) {
    vp_op median = vp_new_op(&vp_step_median, vp_shape_of(graph, floats)), outliers = *op;
    median.params.size = op->params.size;
    median.params.border = op->params.border;
    median.params.value = outliers.params.value = vp_quantize(op->input.type, op->params.value);
    median.params.absent = op->params.absent;
    median.params.nan = nan;
    const int medians = vp_add_step(graph, &median, VP_OPERANDS(floats));

    outliers.step = &outliers_step;
    outliers.input.type = outliers.output.type = outliers.other_type = median.input.type;
    outliers.params.absent = 0;
    if (op->params.border == VP_SHRINK) {
        outliers.params.border = VP_CONSTANT;
        outliers.params.value = NAN;
    }
    vp_hampel_of(&outliers)->factor = vp_quantize(median.input.type, vp_hampel_of(op)->k * deviation_factor);
    return vp_add_node(graph, &outliers,
                       VP_OPERANDS(vp_add_fill_before(graph, floats, op->params.absent, NAN), medians));
}

static int lower_hampel(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int floats = vp_as_type(graph, operands.values[0], vp_common_type(op->input.type, VASTPIX_F32));
    return vp_as_type(graph, add_cleaned(graph, op, floats, VP_NAN_PROPAGATE), op->output.type);
}

static vp_holed hampel_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    if (op->params.nan == VP_NAN_PROPAGATE)
        return vp_propagated_by_window(graph, holed, op, VP_RECT);
    const int floats = add_cleaned(graph, op, vp_add_nans(graph, holed->in[0]), VP_NAN_OMIT);
    const int samples = vp_as_type(graph, floats, op->output.type);
    return op->params.nan == VP_NAN_KEEP ? vp_with_samples(holed->in[0], samples)
                                         : vp_under_nans(samples, floats);
}

const vp_step vp_step_hampel = {
    .info = {.name = "hampel",
             .help = "Replaces each outlier by the median of its window, and leaves the other samples alone.",
             .example = "hampel size=7 k=3"},
    .params = (const vp_param[]){VP_COMMON_PARAM(size, VP_PARAM_WINDOW, "N|WxH", "7",
                                                 "the window: N along each axis of a signal or a plane"),
                                 {.info = VP_OPTIONAL(
                                      "k", "NUMBER", "3",
                                      "an outlier lies further from the median than k times 1.4826 times the "
                                      "window's median absolute deviation"),
                                  .kind = VP_PARAM_OWN,
                                  .offset = VP_OWN_OFFSET(vp_hampel_params, k),
                                  .parse = parse_k},
                                 VP_NAN_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "shrink"),
                                 VP_ALIGN_PARAM,
                                 VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"despike", "outliers", NULL},
    .keeps_meaning = true,
    .bind = bind_hampel,
    .lower_holed = hampel_holed,
    .lower = lower_hampel,
};

#include "op/reference.h"
#include "steps/expr/expr.h"
#include "steps/missing/missing.h"
#include "steps/range/percentiles.h"

#include <stdlib.h>

VP_OWN_PARAMS(vp_range, percents_of);

static bool clips(const vp_op *op) {
    return percents_of(op)->low > 0 || percents_of(op)->high < 100;
}

static vastpix_status check_normalize(const vp_op *op, vastpix_error *error) {
    return percents_of(op)->low < percents_of(op)->high
               ? VASTPIX_OK
               : vp_usage(error, "low= must be below high=; both are percentiles");
}

static vastpix_status bind_normalize(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = op->params.type;
    return VASTPIX_OK;
}

static int lower_normalize(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int source = operands.values[0];
    const int range = clips(op) ? vp_add_percentile_range(graph, op, source, *percents_of(op))
                                : vp_add_range(graph, op, source, false);
    const int stretched = vp_add_node(graph, op, VP_OPERANDS(source, range));
    if (!clips(op) || !vp_is_float(op->output.type))
        return stretched;
    return vp_add_formula(graph, &op->output, "a < 0 ? 0 : a > 1 ? 1 : a",
                          VP_FORMULA_OPERANDS(vp_array_called("a", stretched)));
}

static vp_holed normalize_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op op = *holed->op;
    const int source = vp_skip_holes(graph, &op, holed->in[0]);
    return vp_with_blanked_samples(graph, holed->in[0], lower_normalize(graph, &op, VP_OPERANDS(source)));
}

/* The task covers the whole array. */
static bool find_percentiles(const vp_task *task, vp_range *range) {
    const vp_box whole = vp_view_box(task->in);
    double *samples = calloc(vp_pixel_count(&whole.extent) * task->in->channels + 1, sizeof *samples),
           *next = samples;
    if (!samples)
        return false;
    VP_FOR_EACH_SAMPLE(at, task->in, task->in->channels) {
        *next++ = vp_unskipped(task, at);
    }
    if (range->low <= range->high)
        *range =
            (vp_range){.low = vp_plain_percentile(samples, next - samples, percents_of(task->op)->low),
                       .high = vp_plain_percentile(samples, next - samples, percents_of(task->op)->high)};
    free(samples);
    return true;
}

static bool normalize_reference(const vp_task *task) {
    const vp_range normal = vp_normal_range(task->out->type);
    vp_range range = vp_reference_range(task);
    if (clips(task->op) && !task->in[1].data && !find_percentiles(task, &range))
        return false;
    const vp_stretch stretch = vp_make_stretch(range, normal);
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        const double value =
            vp_quantize(task->out->type, vp_measure(&stretch.ruler, vp_unskipped(task, at)) + stretch.least);
        vp_put(task->out, at,
               !clips(task->op)      ? value
               : value < normal.low  ? normal.low
               : value > normal.high ? normal.high
                                     : value);
    }
    return true;
}

const vp_step vp_step_normalize = {
    .info = {.name = "normalize",
             .help = "Stretch the finite range of all channels to a type's range; for floats, 0 to 1.",
             .example = "normalize type=u16"},
    .params =
        (const vp_param[]){VP_COMMON_PARAM(type, VP_PARAM_CHOICE, VP_TYPE_NAMES, "u8", "the output's type"),
                           VP_PARAM(vp_range, low, VP_PARAM_PERCENT, "0..100", "0",
                                    "the percentile that becomes the lower end"),
                           VP_PARAM(vp_range, high, VP_PARAM_PERCENT, "0..100", "100",
                                    "the one that becomes the upper end; what lies beyond is clipped"),
                           VP_OVER_PARAM, VP_END_OF_PARAMS},
    .spans_planes = true,
    .check = check_normalize,
    .bind = bind_normalize,
    .lower_holed = normalize_holed,
    .lower = lower_normalize,
    .reference = normalize_reference,
    VP_KERNELS(normalize),
};

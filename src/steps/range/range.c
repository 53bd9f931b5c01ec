#include "steps/range/range.h"

#include "base/listener.h"
#include "op/reference.h"
#include "steps/missing/missing.h"

static void explain_range(const vp_op *op, const vp_view *rows, const vastpix_options *options) {
    (void)op;
    for (int64_t row = 0; row < rows->rect.height; row++)
        vp_explain(options, "range: %.17g to %.17g", vp_range_in_row(rows, row).low,
                   vp_range_in_row(rows, row).high);
}

static const vp_step range_step = {.info = {.name = "range"},
                                   .gives = VP_VECTOR,
                                   .explain = explain_range,
                                   .work = VP_REDUCE,
                                   VP_KERNELS(range)};

int vp_add_range(vp_graph *graph, const vp_op *user, int source, bool for_each_channel) {
    vp_op op = vp_new_op(&range_step, vp_shape_of(graph, source));
    op.params.over = user->params.over;
    op.skips = user->skips;
    op.skipped = user->skipped;
    vp_bind_state(&op, (vp_state_layout){.zone_rows = for_each_channel ? op.input.channels : 1}, 2);
    return vp_add_reduction(graph, &op, VP_OPERANDS(source));
}

vp_range vp_reference_range(const vp_task *task) {
    if (task->in[1].data)
        return vp_range_in_row(&task->in[1], 0);
    vp_range range = {.low = INFINITY, .high = -INFINITY};
    VP_FOR_EACH_SAMPLE(at, &task->in[0], task->in[0].channels) {
        double value = vp_unskipped(task, at);
        if (isfinite(value))
            range = (vp_range){.low = fmin(range.low, value), .high = fmax(range.high, value)};
    }
    return range;
}

static vastpix_status bind_normalize(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = op->params.type;
    return VASTPIX_OK;
}

static int lower_normalize(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int source = operands.values[0], range = vp_add_range(graph, op, source, false);
    return vp_add_node(graph, op, VP_OPERANDS(source, range));
}

static vp_holed normalize_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op op = *holed->op;
    const int source = vp_skip_holes(graph, &op, holed->in[0]);
    return vp_with_blanked_samples(graph, holed->in[0], lower_normalize(graph, &op, VP_OPERANDS(source)));
}

static bool normalize_reference(const vp_task *task) {
    vp_stretch stretch = vp_make_stretch(vp_reference_range(task), vp_normal_range(task->out->type));
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        vp_put(task->out, at, vp_measure(&stretch.ruler, vp_unskipped(task, at)) + stretch.least);
    }
    return true;
}

const vp_step vp_step_normalize = {
    .info = {.name = "normalize",
             .help = "Stretch the finite range of all channels to a type's range; for floats, 0 to 1.",
             .example = "normalize type=u16"},
    .params =
        (const vp_param[]){VP_COMMON_PARAM(type, VP_PARAM_CHOICE, VP_TYPE_NAMES, "u8", "the output's type"),
                           VP_OVER_PARAM, VP_END_OF_PARAMS},
    .spans_planes = true,
    .bind = bind_normalize,
    .lower_holed = normalize_holed,
    .lower = lower_normalize,
    .reference = normalize_reference,
    VP_KERNELS(normalize),
};

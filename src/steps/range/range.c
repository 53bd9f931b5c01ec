#include "steps/range/range.h"

#include "base/listener.h"
#include "op/reference.h"

#include <string.h>

void vp_explain_range(const vp_op *op, const vp_view *rows, const vastpix_options *options) {
    (void)op;
    for (int64_t row = 0; row < rows->rect.height; row++)
        vp_explain(options, "range: %.17g to %.17g", vp_range_in_row(rows, row).low,
                   vp_range_in_row(rows, row).high);
}

void vp_explain_levels(const vp_op *op, const vp_view *rows, const vastpix_options *options) {
    for (int row = 0; row < rows->rect.height; row++)
        vp_explain(options, "%.*s: channel %d has level %.17g", (int)strcspn(op->step->info.name, "_"),
                   op->step->info.name, row + 1, vp_get(rows, (vp_point){.y = row}));
}

static const vp_step range_step = {.info = {.name = "range"},
                                   .gives = VP_VECTOR,
                                   .explain = vp_explain_range,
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

typedef struct {
    const char *message;
} check_params;
VP_OWN_PARAMS(check_params, check_of);

static vastpix_status verify_range(const vp_op *op, const vp_view *rows, vastpix_error *error) {
    return vp_range_in_row(rows, 0).high > 0 ? vp_usage(error, "%s", check_of(op)->message) : VASTPIX_OK;
}

static const vp_step check_step = {.info = {.name = "check"},
                                   .gives = VP_VECTOR,
                                   .verify = verify_range,
                                   .work = VP_REDUCE,
                                   VP_KERNELS(range)};

int vp_add_check(vp_graph *graph, int faults, const char *message) {
    vp_op op = vp_new_op(&check_step, vp_shape_of(graph, faults));
    check_of(&op)->message = message;
    vp_bind_state(&op, (vp_state_layout){.zone_rows = 1}, 2);
    return vp_add_reduction(graph, &op, VP_OPERANDS(faults));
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

/* A trailing window needs no kernels of its own. The signal is extended before its start, the step runs with
 * a centred window, and the outputs whose windows end at the signal's samples are cut out. */
#include "op/window.h"
#include "steps/geometry/geometry.h"
#include "steps/missing/missing.h"

static int64_t added_samples(const vp_op *op) {
    return op->params.size.width - 1;
}

static vp_op centred(const vp_op *trailing) {
    vp_op op = *trailing;
    op.params.align = VP_CENTRE;
    op.params.absent = op.params.border == VP_SHRINK ? (int)added_samples(&op) : 0;
    op.input.width = op.output.width += added_samples(&op);
    return op;
}

static int extended(vp_graph *graph, const vp_op *op, int signal, double value) {
    return vp_add_extension(graph, signal, added_samples(op), op->params.border, value);
}

static int cut_out(vp_graph *graph, const vp_op *op, int signal) {
    return vp_add_stretch(graph, signal, -vp_window_rect(op).x, op->input.width - added_samples(op));
}

int vp_lower_trailing(vp_graph *graph, const vp_op *trailing, int signal) {
    const vp_op op = centred(trailing);
    return cut_out(graph, &op,
                   vp_lower(graph, &op, VP_OPERANDS(extended(graph, &op, signal, op.params.value))));
}

/* The holes that stay are those at the windows' ends, so the centred step fills all that it can. */
vp_holed vp_trailing_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op op = centred(holed->op);
    const vp_holed given = holed->in[0];
    const bool keeps_holes = op.params.nan == VP_NAN_KEEP, has_constant = op.params.border == VP_CONSTANT;
    op.params.nan = keeps_holes ? VP_NAN_OMIT : op.params.nan;
    vp_holed in = vp_with_samples(given, extended(graph, &op, given.samples, op.params.value));
    in.marker = given.marker == given.samples && !has_constant
                    ? in.samples
                    : extended(graph, &op, has_constant ? vp_add_holes(graph, given) : given.marker, 0);
    in.interval = has_constant ? VP_MASK_INTERVAL : given.interval;
    vp_holed_op inner = *holed;
    inner.op = &op;
    inner.in = &in;
    vp_holed result = op.step->lower_holed(graph, &inner);
    const int samples = cut_out(graph, &op, result.samples);
    if (keeps_holes)
        return vp_with_samples(given, samples);
    result.marker = result.marker == result.samples ? samples : cut_out(graph, &op, result.marker);
    result.samples = samples;
    return result;
}

/* box with border=shrink: each window's sum with zeros beyond the edges, divided by its samples. */
#include "steps/expr/expr.h"
#include "steps/geometry/geometry.h"
#include "steps/missing/missing.h"
#include "steps/morphology/morphology.h"
#include "steps/pointwise/pointwise.h"
#include "steps/weighted/weighted.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int add_sums(vp_graph *graph, const vp_op *box, int array) {
    vp_op sums = *box;
    sums.params.border = VP_CONSTANT;
    sums.params.absent = 0;
    sums.output.type = vp_sums_of(box)->type;
    vp_sums_of(&sums)->divisor = 0;
    return vp_lower(graph, &sums, VP_OPERANDS(vp_add_fill_before(graph, array, box->params.absent, 0)));
}

int vp_lower_shrinking_box(vp_graph *graph, const vp_op *op, int array) {
    static const char *const lengths[] = {"width", "height", "depth"};
    const int64_t sides[] = {op->params.size.width, op->params.size.height, op->params.size.depth};
    char code[400] = "a / (1";
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        if (sides[axis] > 1)
            snprintf(code + strlen(code), sizeof code - strlen(code),
                     " * (min(%c + %" PRId64 ", %s) - max(%c - %" PRId64 ", %" PRId64 "))", 'x' + axis,
                     (sides[axis] + 1) / 2, lengths[axis], 'x' + axis, sides[axis] / 2,
                     (int64_t)(axis == VP_X ? op->params.absent : 0));
    snprintf(code + strlen(code), sizeof code - strlen(code), ")");
    const int sums = vp_as_type(graph, add_sums(graph, op, array), VASTPIX_F64);
    return vp_add_formula(graph, &op->output, code, VP_FORMULA_OPERANDS(vp_array_called("a", sums)));
}

static int add_valid_counts(vp_graph *graph, const vp_op *op, int holes) {
    vp_op counts = vp_op_on_holes(op);
    *vp_sums_of(&counts) = (vp_summing){.type = VASTPIX_I32, .is_exact = true};
    return add_sums(
        graph, &counts,
        vp_add_formula(graph, &counts.input, "1 - a", VP_FORMULA_OPERANDS(vp_array_called("a", holes))));
}

vp_holed vp_shrinking_box_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    const vp_holed in = holed->in[0];
    const int holes = vp_add_holes(graph, in),
              sums = vp_as_type(graph, add_sums(graph, op, vp_add_filled(graph, in, 0)), VASTPIX_F64);
    const int counts = add_valid_counts(graph, op, holes);
    const int means =
        vp_add_formula(graph, &op->output, "a / b",
                       VP_FORMULA_OPERANDS(vp_array_called("a", sums), vp_array_called("b", counts)));
    return op->params.nan == VP_NAN_KEEP
               ? vp_with_samples(in, means)
               : vp_under_mask(means, vp_add_reach(graph, op, VP_RECT, true, holes));
}

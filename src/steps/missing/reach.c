/* Which results a hole reaches. */
#include "steps/geometry/geometry.h"
#include "steps/missing/mend.h"
#include "steps/morphology/morphology.h"

int vp_add_reach(vp_graph *graph, const vp_op *op, int shape, bool all, int holes) {
    const vp_op on_holes = vp_op_on_holes(op);
    vp_op reach = vp_new_op(all ? &vp_step_erode : &vp_step_dilate, vp_shape_of(graph, holes));
    reach.params.size = op->params.size;
    reach.params.border = on_holes.params.border;
    vp_morphology_of(&reach)->shape = shape;
    if (!graph->status)
        graph->status = reach.step->bind(&reach, graph->arena, graph->error);
    reach.is_mirrored = op->is_mirrored;
    return graph->status ? 0 : vp_lower(graph, &reach, VP_OPERANDS(holes));
}

static int add_plain(vp_graph *graph, const vp_holed_op *holed) {
    int operands[VP_MAX_OPERANDS];
    for (int k = 0; k < holed->count; k++)
        operands[k] = holed->in[k].samples;
    return vp_lower(graph, holed->op, (vp_operands){operands, holed->count});
}

vp_holed vp_propagated_by_window(vp_graph *graph, const vp_holed_op *holed, const vp_op *window, int shape) {
    const int samples = add_plain(graph, holed);
    return vp_under_mask(samples,
                         vp_add_reach(graph, window, shape, false, vp_add_holes(graph, holed->in[0])));
}

vp_holed vp_propagated(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    vp_holed result = holed->in[0];
    for (const vp_holed *other = holed->in + 1; other < holed->in + holed->count; other++) {
        if (!vp_has_holes(other))
            continue;
        const int more = vp_add_holes(graph, vp_with_samples(*other, result.samples));
        result = vp_under_mask(result.samples, vp_has_holes(&result)
                                                   ? vp_add_union(graph, vp_add_holes(graph, result), more)
                                                   : more);
    }
    if (op->halo_x || op->halo_y || op->halo_z) {
        vp_op halo = *op;
        halo.params.size = (vp_window){2 * op->halo_x + 1, 2 * op->halo_y + 1, 2 * op->halo_z + 1};
        result = vp_under_mask(result.samples,
                               vp_add_reach(graph, &halo, VP_RECT, false, vp_add_holes(graph, result)));
        if (holed->count == 1 && op->output.channels == op->input.channels && op->params.border != VP_BLANK &&
            (!holed->has_no_data || isnan(holed->no_data)))
            return vp_with_blanked_samples(
                graph, result, vp_add_blanking(graph, &halo, holed->in[0], add_plain(graph, holed)));
    }
    if (op->output.channels != op->input.channels)
        result = vp_under_mask(result.samples, vp_add_greatest_channel(graph, vp_add_holes(graph, result)));
    return vp_with_samples(result, add_plain(graph, holed));
}

vp_holed vp_probed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op on_holes = vp_op_on_holes(holed->op);
    const int samples = add_plain(graph, holed);
    return vp_under_nans(samples,
                         vp_add_rebound(graph, &on_holes, vp_add_probe(graph, holed->in[0]), VASTPIX_F32));
}

vp_holed vp_counted_without_holes(vp_graph *graph, const vp_holed_op *holed) {
    const int floats = vp_add_nans(graph, holed->in[0]);
    vp_op op = *holed->op;
    op.input.type = vp_shape_of(graph, floats)->type;
    return vp_without_holes(vp_lower(graph, &op, VP_OPERANDS(floats)));
}

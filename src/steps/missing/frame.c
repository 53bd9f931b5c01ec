/* What lowering adds before, around and after the steps, as op/holes.h describes it. */
#include "op/window.h"
#include "steps/expr/expr.h"
#include "steps/geometry/geometry.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

static vp_holed spread(vp_graph *graph, vp_holed array, int channels) {
    const int samples = vp_add_spread(graph, array.samples, channels);
    if (vp_has_holes(&array))
        array.marker = array.marker == array.samples ? samples : vp_add_spread(graph, array.marker, channels);
    return vp_with_samples(array, samples);
}

static int matches(vp_graph *graph, int array, const double *pixel) {
    const vastpix_shape whole = *vp_shape_of(graph, array);
    vastpix_shape shape = whole;
    shape.channels = 1;
    shape.type = VASTPIX_U8;
    int all = 0;
    for (int c = 0; c < whole.channels; c++) {
        const int channel = vp_add_channels(graph, array, c, 1);
        all = vp_add_formula(graph, &shape, c ? "a == value && b" : "a == value",
                             VP_FORMULA_OPERANDS(vp_array_called("a", channel),
                                                 vp_array_called("b", c ? all : channel),
                                                 vp_number_called("value", whole.type, pixel[c])));
    }
    return all;
}

static vp_holed punch(vp_graph *graph, vp_holed array, int marker, vp_interval interval) {
    const vastpix_shape shape = *vp_shape_of(graph, array.samples);
    vp_holed punched = {.samples = array.samples,
                        .marker = vp_add_spread(graph, marker, shape.channels),
                        .interval = interval};
    if (vp_has_holes(&array)) {
        const int earlier = vp_add_holes(graph, array);
        punched = vp_under_mask(array.samples, vp_add_union(graph, earlier, vp_add_holes(graph, punched)));
    }
    return array.has_no_data || vp_is_float(shape.type)
               ? vp_marked(graph, punched, array.has_no_data ? array.no_data : NAN)
               : punched;
}

static vp_holed lower_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_step *step = holed->op->step;
    if (!step->lower_holed && step->work != VP_WINDOW && !graph->status)
        graph->status =
            vp_usage(graph->error, "%s cannot leave out missing samples; add --nodata none", step->info.name);
    const vp_holed result = (vp_trails(holed->op) ? vp_trailing_holed
                             : step->lower_holed  ? step->lower_holed
                                                  : vp_propagated)(graph, holed);
    if (!vp_has_holes(&result) || graph->status)
        return vp_without_holes(result.samples);
    if (holed->has_no_data && result.marker != result.samples)
        return vp_marked(graph, result, holed->no_data);
    return (vp_holed){.samples = result.samples,
                      .marker = result.marker,
                      .interval = result.interval,
                      .has_no_data = holed->has_no_data,
                      .no_data = holed->no_data,
                      .holds_zeros = result.holds_zeros};
}

static vp_holed lower(vp_graph *graph, const vp_op *op, const vp_holed *operands, int count,
                      bool keeps_values) {
    int samples[VP_MAX_OPERANDS] = {0};
    bool is_declared = false;
    for (int k = 0; k < count; k++) {
        samples[k] = operands[k].samples;
        is_declared |= vp_has_holes(&operands[k]);
    }
    const bool spares_nans =
        vp_is_float(op->input.type) && (op->params.nan == VP_NAN_KEEP || op->params.nan == VP_NAN_OMIT);
    if (!is_declared && !spares_nans)
        return vp_without_holes(vp_trails(op) ? vp_lower_trailing(graph, op, samples[0])
                                              : vp_lower(graph, op, (vp_operands){samples, count}));

    vp_op settled = *op;
    settled.params.nan = op->params.nan == VP_NAN_UNSET ? VP_NAN_KEEP : op->params.nan;
    const vp_holed bare = vp_under_nans(samples[0], samples[0]);
    const bool keeps_no_data = keeps_values && operands->has_no_data &&
                               vp_holds_no_data(op->output.type, operands->no_data) &&
                               !(op->step->clears && operands->no_data == 0);
    const vp_holed result =
        lower_holed(graph, &(vp_holed_op){.op = &settled,
                                          .in = is_declared ? operands : &bare,
                                          .count = count,
                                          .has_no_data = keeps_no_data || vp_is_float(op->output.type),
                                          .no_data = keeps_no_data ? operands->no_data : NAN});
    if (is_declared)
        return result;
    /* NaN is stored as 0 in an integer. */
    return vp_without_holes(result.has_no_data ? result.samples : vp_add_filled(graph, result, 0));
}

int vp_lower_without_holes(vp_graph *graph, const vp_op *op, vp_operands operands) {
    vp_holed in[VP_MAX_OPERANDS];
    for (int k = 0; k < operands.count; k++)
        in[k] = vp_without_holes(operands.values[k]);
    return op->step->lower_holed(graph, &(vp_holed_op){.op = op, .in = in, .count = operands.count}).samples;
}

static int show(vp_graph *graph, vp_holed array) {
    if (!array.has_no_data)
        return vp_add_filled(graph, array, 0);
    return isnan(array.no_data) ? vp_add_nans(graph, array) : array.samples;
}

static int mask(vp_graph *graph, vp_holed array, bool is_shared) {
    const int holes = vp_add_holes(graph, array);
    return is_shared ? vp_add_greatest_channel(graph, holes) : holes;
}

static int with_alpha(vp_graph *graph, int colours, int alpha, const vp_holed *holes, bool fills) {
    const vastpix_shape shape = *vp_shape_of(graph, alpha);
    const vastpix_type type = vp_shape_of(graph, colours)->type;
    if (holes && vp_has_holes(holes))
        alpha = vp_add_formula(graph, &shape, "b ? 0 : a == 0 ? filled : a",
                               VP_FORMULA_OPERANDS(vp_array_called("a", alpha),
                                                   vp_array_called("b", mask(graph, *holes, true)),
                                                   vp_number_called("filled", shape.type,
                                                                    fills ? vp_full_scale(shape.type) : 0)));
    if (type != shape.type)
        alpha = vp_add_cast(graph, alpha, type, vp_full_scale(type) / vp_full_scale(shape.type));
    return vp_add_merge(graph, colours, alpha);
}

const vp_frame_steps vp_frame_steps_for_holes = {.channels = vp_add_channels,
                                                 .spread = spread,
                                                 .matches = matches,
                                                 .punch = punch,
                                                 .lower = lower,
                                                 .show = show,
                                                 .mask = mask,
                                                 .with_alpha = with_alpha};

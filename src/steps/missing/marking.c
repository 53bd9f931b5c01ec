#include "steps/expr/expr.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

#include <stdio.h>

static bool is_mask(vp_holed array) {
    return array.interval.low == VP_MASK_INTERVAL.low && array.interval.high == VP_MASK_INTERVAL.high;
}

static bool has_only_nans(vp_holed array) {
    return array.interval.low > array.interval.high;
}

/* A formula of a, whose `code` may use `hole`, `filler`, and what goes with the no-data value `filler`. */
static int add_on_holes(vp_graph *graph, vp_holed array, int first, vastpix_type type, const char *code,
                        double filler) {
    /* A formula of f32 would round the marker. */
    if (vp_shape_of(graph, first)->type == VASTPIX_F32 &&
        vp_shape_of(graph, array.marker)->type == VASTPIX_F64)
        array = vp_under_mask(array.samples, vp_add_holes(graph, array));
    const vastpix_type marked = vp_shape_of(graph, array.marker)->type;
    const char letter = array.marker == first ? 'a' : 'b';
    const bool is_real = vp_is_float(marked), is_one = array.interval.low == array.interval.high;
    char text[160];
    if (!is_real || has_only_nans(array))
        snprintf(text, sizeof text, "hole = %c %s; %s", letter,
                 is_one          ? "== low"
                 : !is_real      ? "!= 0"
                 : letter == 'a' ? "!= a"
                                 : "!= b",
                 code);
    else
        snprintf(text, sizeof text, "hole = !(%c < low || %c > high); %s", letter, letter, code);
    vastpix_shape shape = *vp_shape_of(graph, array.samples);
    shape.type = type;
    const vp_interval taken = isnan(filler) || !vp_is_float(type) ? (vp_interval){filler, filler}
                                                                  : vp_no_data_interval(type, filler);
    return vp_add_formula(
        graph, &shape, text,
        VP_FORMULA_OPERANDS(
            vp_array_called("a", first), vp_array_called("b", array.marker),
            vp_number_called("low", marked, array.interval.low),
            vp_number_called("high", marked, array.interval.high), vp_number_called("filler", type, filler),
            vp_number_called("from", type, taken.low), vp_number_called("to", type, taken.high),
            vp_number_called("beside", type, vp_beside_no_data(type, filler))));
}

int vp_add_holes(vp_graph *graph, vp_holed array) {
    vastpix_shape mask = *vp_shape_of(graph, array.samples);
    mask.type = VASTPIX_U8;
    if (!vp_has_holes(&array))
        return vp_add_formula(graph, &mask, "0", VP_FORMULA_OPERANDS(vp_array_called("a", array.samples)));
    const vastpix_shape *marker = vp_shape_of(graph, array.marker);
    if (is_mask(array) && marker->depth == mask.depth && marker->batch == mask.batch)
        return array.marker;
    return add_on_holes(graph, array, array.marker, VASTPIX_U8, "hole", 0);
}

int vp_add_union(vp_graph *graph, int first, int second) {
    const vastpix_shape shape = *vp_shape_of(graph, first);
    return vp_add_formula(graph, &shape, "a | b",
                          VP_FORMULA_OPERANDS(vp_array_called("a", first), vp_array_called("b", second)));
}

static int add_filled_as(vp_graph *graph, vp_holed array, vastpix_type type, double value) {
    if (!vp_has_holes(&array) || (array.holds_zeros && value == 0) ||
        (array.marker == array.samples && has_only_nans(array) && isnan(value)))
        return vp_as_type(graph, array.samples, type);
    return add_on_holes(graph, array, array.samples, type, "hole ? filler : a", vp_quantize(type, value));
}

int vp_add_filled(vp_graph *graph, vp_holed array, double value) {
    return add_filled_as(graph, array, vp_shape_of(graph, array.samples)->type, value);
}

int vp_add_filled_floats(vp_graph *graph, vp_holed array, double value) {
    return add_filled_as(graph, array, vp_common_type(vp_shape_of(graph, array.samples)->type, VASTPIX_F32),
                         value);
}

int vp_skip_holes(vp_graph *graph, vp_op *op, vp_holed array) {
    const bool shows_holes = array.marker == array.samples && (array.has_no_data || has_only_nans(array));
    const int operand = shows_holes ? array.samples : vp_add_nans(graph, array);
    op->input.type = vp_shape_of(graph, operand)->type;
    op->skips = shows_holes && !has_only_nans(array);
    op->skipped = array.interval;
    return operand;
}

int vp_add_probe(vp_graph *graph, vp_holed array) {
    return add_on_holes(graph, array, array.marker, VASTPIX_F32, "hole ? filler : 0", NAN);
}

vp_holed vp_marked(vp_graph *graph, vp_holed array, double no_data) {
    const vastpix_type type = vp_shape_of(graph, array.samples)->type;
    const char *code = isnan(no_data)      ? "hole ? filler : a"
                       : vp_is_float(type) ? "hole ? filler : a >= from && a <= to ? beside : a"
                                           : "hole ? filler : a == filler ? beside : a";
    const int samples =
        add_on_holes(graph, array, array.samples, type, code, vp_no_data_sample(type, no_data));
    return (vp_holed){.samples = samples,
                      .marker = samples,
                      .interval = vp_no_data_interval(type, no_data),
                      .has_no_data = true,
                      .no_data = no_data};
}

vp_op vp_op_on_holes(const vp_op *op) {
    vp_op on_holes = *op;
    on_holes.input.type = on_holes.output.type = VASTPIX_U8;
    on_holes.params.value = 0;
    on_holes.params.border =
        op->params.border == VP_BLANK || op->params.border == VP_SHRINK ? VP_NEAREST : op->params.border;
    on_holes.extra_blank_x = on_holes.extra_blank_y = on_holes.extra_blank_z = 0;
    return on_holes;
}

int vp_add_rebound(vp_graph *graph, const vp_op *op, int array, vastpix_type type) {
    vp_op rebound = vp_new_op(op->step, vp_shape_of(graph, array));
    rebound.params = op->params;
    rebound.params.value = vp_quantize(op->input.type, op->params.value);
    rebound.params.type = type;
    return vp_add_step(graph, &rebound, VP_OPERANDS(array));
}

/* reconstruct and maxima. */
#include "steps/expr/expr.h"
#include "steps/flood/flood.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

#include <stdio.h>

static int add_raised(vp_graph *graph, int marker, int ceiling, int connectivity) {
    return vp_add_relaxing(
        graph, (vp_flood_params){.connectivity = connectivity, .rule = VP_RAISE, .starts_dense = true},
        VP_OPERANDS(marker, ceiling));
}

static vastpix_status bind_reconstruct(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    op->output.type = vp_common_type(op->input.type, op->other_type);
    return op->other_is_number ? vp_usage(error, "other= is a number; give it the array that is the ceiling")
                               : VASTPIX_OK;
}

/* `value` of a, b and `raised`; but `gap` where either is NaN, or `holes` has one. */
static int add_outside_gaps(vp_graph *graph, const vastpix_shape *shape, const char *value, double gap,
                            const int arrays[2], int holes, int raised) {
    const bool has_nans = vp_is_float(shape->type);
    char code[80];
    snprintf(code, sizeof code, "%s%s0 ? gap : %s", has_nans ? "a != a || b != b || " : "",
             holes == VP_NO_VALUE ? "" : "holes || ", value);
    vp_named_operand operands[5] = {vp_array_called("a", arrays[0]), vp_array_called("b", arrays[1]),
                                    vp_number_called("gap", shape->type, gap)};
    int count = 3;
    if (holes != VP_NO_VALUE)
        operands[count++] = vp_array_called("holes", holes);
    if (raised != VP_NO_VALUE)
        operands[count++] = vp_array_called("raised", raised);
    return vp_add_formula(graph, shape, code, operands, count);
}

static vp_holed reconstruct_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    const vp_holed *in = holed->in;
    const bool has_nans = vp_is_float(op->output.type);
    vastpix_shape shape = op->output;
    shape.type = vp_flooded_type(shape.type);
    int holes = vp_has_holes(in) ? vp_add_holes(graph, in[0]) : VP_NO_VALUE;
    if (vp_has_holes(&in[1])) {
        const int more = vp_add_holes(graph, vp_with_samples(in[1], in->samples));
        holes = holes == VP_NO_VALUE ? more : vp_add_union(graph, holes, more);
    }
    /* A formula's reals are those of its first operand. */
    const int arrays[] = {has_nans ? vp_as_type(graph, in->samples, shape.type) : in->samples, in[1].samples};
    const int marker = add_outside_gaps(graph, &shape, "min(a, b) + 0", vp_lowest(shape.type), arrays, holes,
                                        VP_NO_VALUE),
              ceiling =
                  add_outside_gaps(graph, &shape, "b + 0", vp_lowest(shape.type), arrays, holes, VP_NO_VALUE),
              raised = add_raised(graph, marker, ceiling, vp_flooding_of(op)->connectivity);
    const int result = has_nans ? add_outside_gaps(graph, &shape, "raised", NAN, arrays, VP_NO_VALUE, raised)
                                : vp_as_type(graph, raised, op->output.type);
    return holes == VP_NO_VALUE ? vp_without_holes(result) : vp_under_mask(result, holes);
}

const vp_step vp_step_reconstruct = {
    .info = {.name = "reconstruct",
             .help = "Grey reconstruction: dilate the input again and again, but never above a ceiling.",
             .example = "erode size=5 reconstruct other=input"},
    .params = (const vp_param[]){{.info = VP_REQUIRED("other", "NAME|FILE",
                                                      "the ceiling: an earlier name, or a further input"),
                                  .kind = VP_PARAM_OPERAND},
                                 VP_CONNECTIVITY_PARAM(vp_flooding_params, "full"),
                                 VP_END_OF_PARAMS},
    .other_names =
        (const char *const[]){"reconstruction", "imreconstruct", "binary_propagation", "geodesic", NULL},
    .keeps_meaning = true,
    .keeps_masks = true,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_reconstruct,
    .lower = vp_lower_without_holes,
    .lower_holed = reconstruct_holed,
    .reference = vp_reconstruct_reference,
};

int vp_add_lowered(vp_graph *graph, int heights, double h, int connectivity) {
    const vastpix_shape shape = *vp_shape_of(graph, heights);
    const int marker =
        vp_add_formula(graph, &shape, "a - h + 0",
                       VP_FORMULA_OPERANDS(vp_array_called("a", heights),
                                           vp_number_called("h", shape.type, vp_quantize(shape.type, h))));
    return add_raised(graph, marker, heights, connectivity);
}

int vp_add_peaks(vp_graph *graph, int heights, int connectivity, int64_t min) {
    const int peaks = vp_add_neighbours(graph, VP_FIND_PEAKS, connectivity, VP_OPERANDS(heights));
    return vp_add_sifted_classes(
        graph, vp_add_neighbours(graph, VP_SPOIL_PEAKS, connectivity, VP_OPERANDS(heights, peaks)),
        connectivity, min);
}

static vastpix_status check_maxima(const vp_op *op, vastpix_error *error) {
    return vp_flooding_of(op)->h >= 0 && vp_flooding_of(op)->h <= 1e38
               ? VASTPIX_OK
               : vp_usage(error, "h= is outside the limit of 0 to 1e38");
}

static vastpix_status bind_maxima(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    /* Whole numbers differ by more than h just if they do so by more than its floor, and never by 2^32. */
    if (!vp_is_float(op->input.type))
        vp_flooding_of(op)->h =
            fmin(floor(vp_flooding_of(op)->h), vp_type_max(op->input.type) - vp_type_min(op->input.type));
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

static vp_holed maxima_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_flooding_params *params = vp_flooding_of(holed->op);
    const vastpix_type type = holed->op->input.type;
    int heights = vp_has_holes(holed->in)
                      ? vp_add_nans(graph, holed->in[0])
                      : vp_as_type(graph, holed->in->samples,
                                   type == VASTPIX_I32 ? VASTPIX_F64 : vp_flooded_type(type));
    const vastpix_shape shape = *vp_shape_of(graph, heights);
    if (params->h > 0 && vp_is_float(shape.type)) {
        const int ceiling =
            vp_add_formula(graph, &shape, "a != a ? lowest : a + 0",
                           VP_FORMULA_OPERANDS(vp_array_called("a", heights),
                                               vp_number_called("lowest", shape.type, -INFINITY)));
        const int lowered = vp_add_lowered(graph, ceiling, params->h, params->connectivity);
        heights =
            vp_add_formula(graph, &shape, "b != b ? b : a",
                           VP_FORMULA_OPERANDS(vp_array_called("a", lowered), vp_array_called("b", heights)));
    } else if (params->h > 0) {
        heights = vp_add_lowered(graph, heights, params->h, params->connectivity);
    }
    return vp_with_blanked_samples(graph, holed->in[0],
                                   vp_add_peaks(graph, heights, params->connectivity, 1));
}

const vp_step vp_step_maxima = {
    .info = {.name = "maxima",
             .help = "A u8 mask of the peaks: 255 in the plateaus that have only lower neighbours.",
             .example = "gaussian sigma=2 maxima h=5"},
    .params = (const vp_param[]){VP_PARAM(vp_flooding_params, h, VP_PARAM_FINITE, "NUMBER", "0",
                                          "a peak must rise more than this above the way to any higher one"),
                                 VP_CONNECTIVITY_PARAM(vp_flooding_params, "full"), VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"local_maxima", "h_maxima", "imregionalmax", "imextendedmax",
                                         "peak_local_max", "find_maxima", "peaks", NULL},
    .check = check_maxima,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_maxima,
    .lower = vp_lower_without_holes,
    .lower_holed = maxima_holed,
    .reference = vp_maxima_reference,
};

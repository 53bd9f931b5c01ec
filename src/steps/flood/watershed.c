/* watershed and separate. The heights are turned over, so that all states rise. Then a key's level is a
 * reconstruction, its steps spread over the plateaus of that, and the labels spread along the links to the
 * best neighbours. */
#include "steps/distance/distance.h"
#include "steps/expr/expr.h"
#include "steps/flood/flood.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"
#include "steps/range/range.h"

#include <stdio.h>

/* Outside the mask, `ceiling` is the lowest of its type and `seeds` is -1. `check` is a vector, or
 * VP_NO_VALUE. */
static int add_basins(vp_graph *graph, int ceiling, int seeds, int connectivity, int check) {
    vastpix_shape shape = *vp_shape_of(graph, ceiling);
    vp_stored(graph, seeds);
    const int marker =
        vp_add_formula(graph, &shape, "b > 0 ? a : lowest",
                       VP_FORMULA_OPERANDS(vp_array_called("a", ceiling), vp_array_called("b", seeds),
                                           vp_number_called("lowest", shape.type, vp_lowest(shape.type))));
    const int levels =
        vp_add_relaxing(graph, (vp_flood_params){.connectivity = connectivity, .rule = VP_RAISE},
                        (vp_operands){(int[]){marker, ceiling, check}, 2 + (check != VP_NO_VALUE)});
    const int plateaus = vp_add_neighbours(graph, VP_LINK_LEVELS, connectivity, VP_OPERANDS(levels, seeds));
    const int nearness =
        vp_add_relaxing(graph, (vp_flood_params){.connectivity = connectivity, .rule = VP_SPREAD, .cost = 1},
                        VP_OPERANDS(plateaus));
    int links[2] = {
        vp_add_neighbours(graph, VP_LINK_UPWARDS, connectivity, VP_OPERANDS(levels, nearness, seeds))};
    const bool may_run_out =
        vp_mul(vp_mul(shape.width, shape.height), vp_max(shape.depth, 1)) >= VP_STARTING_STATE;
    if (may_run_out) {
        shape.type = VASTPIX_U8;
        links[1] = vp_add_check(
            graph,
            vp_add_formula(graph, &shape, "a == 1", VP_FORMULA_OPERANDS(vp_array_called("a", nearness))),
            "watershed: a way across one plateau is over the limit of 2^31 steps; add seeds");
    }
    return vp_add_relaxing(graph, (vp_flood_params){.connectivity = connectivity, .rule = VP_SPREAD},
                           (vp_operands){links, 1 + may_run_out});
}

static vastpix_status bind_watershed(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    op->output.type = VASTPIX_I32;
    for (int i = 0; i < op->extra_count; i++)
        if (!op->extras[i].is_array)
            return vp_usage(error, "%s= is a number; give it an earlier name, or a further input",
                            i ? "mask" : "other");
    return VASTPIX_OK;
}

static int add_check_of_seeds(vp_graph *graph, int seeds) {
    const vp_value given = graph->values[seeds];
    vastpix_shape shape = given.shape;
    if (vp_type_min(shape.type) == 0 || (given.op && given.op->step->gives_labels))
        return VP_NO_VALUE;
    const char *code = vp_is_float(shape.type) ? "a < 0 || a >= 2147483648 || a > floor(a)" : "a < 0";
    shape.type = VASTPIX_U8;
    return vp_add_check(
        graph, vp_add_formula(graph, &shape, code, VP_FORMULA_OPERANDS(vp_array_called("a", seeds))),
        "watershed: a seed is negative, a fraction, or over 2^31 - 1; other= takes labels from 1, with 0 for "
        "none, as label gives them");
}

/* i32: the seeds, and -1 where the mask is 0 or the height is missing. */
static int add_seeds_in_mask(vp_graph *graph, const vp_holed_op *holed, int seeds) {
    const vp_holed *heights = holed->in;
    const bool has_holes = vp_has_holes(heights), has_nans = vp_is_float(holed->op->input.type),
               has_mask = holed->count > 2;
    vastpix_shape shape = holed->op->input;
    vp_named_operand operands[4] = {vp_array_called("a", seeds)};
    int count = 1;
    if (has_mask)
        operands[count++] = vp_array_called("mask", vp_add_filled(graph, holed->in[2], 0));
    if (has_holes)
        operands[count++] = vp_array_called("holes", vp_add_holes(graph, *heights));
    if (has_nans)
        operands[count++] = vp_array_called("heights", heights->samples);
    char code[96];
    snprintf(code, sizeof code, "%s%s%s0 ? -1 : a", has_mask ? "mask == 0 || " : "",
             has_holes ? "holes || " : "", has_nans ? "heights != heights || " : "");
    /* As f32, a formula's reals would round an f64 mask. */
    if (vp_shape_of(graph, seeds)->type == VASTPIX_F32)
        operands->array = vp_as_type(graph, seeds, VASTPIX_I32);
    shape.type = VASTPIX_I32;
    return vp_add_formula(graph, &shape, code, operands, count);
}

static vp_holed watershed_holed(vp_graph *graph, const vp_holed_op *holed) {
    const int given = vp_add_filled(graph, holed->in[1], 0), check = add_check_of_seeds(graph, given),
              seeds = add_seeds_in_mask(graph, holed, given);
    vastpix_shape shape = holed->op->input;
    shape.type = vp_flooded_type(shape.type);
    const int ceiling = vp_add_formula(
        graph, &shape, vp_is_float(shape.type) ? "b < 0 ? lowest : 0 - a" : "b < 0 ? lowest : -1 - a",
        VP_FORMULA_OPERANDS(vp_array_called("a", holed->in->samples), vp_array_called("b", seeds),
                            vp_number_called("lowest", shape.type, vp_lowest(shape.type))));
    return vp_with_blanked_samples(
        graph, holed->in[0],
        add_basins(graph, ceiling, seeds, vp_flooding_of(holed->op)->connectivity, check));
}

const vp_step vp_step_watershed = {
    .info = {.name = "watershed",
             .help = "Flood the input from labelled seeds, lowest samples first, and give each sample the "
                     "label that reaches it.",
             .example = "maxima label name=seeds watershed source=input other=seeds"},
    .params =
        (const vp_param[]){
            {.info = VP_REQUIRED("other", "NAME|FILE", "the seeds: an earlier name, or a further input"),
             .kind = VP_PARAM_OPERAND},
            {.info = VP_OPTIONAL("mask", "NAME|FILE", NULL, "only samples where this is not 0 are flooded"),
             .kind = VP_PARAM_EXTRA},
            VP_CONNECTIVITY_PARAM(vp_flooding_params, "faces"),
            VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"watershed_ift", "seeded_watershed", "marker_watershed", NULL},
    .takes_extra_operands = true,
    .gives_labels = true,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_watershed,
    .lower = vp_lower_without_holes,
    .lower_holed = watershed_holed,
    .reference = vp_watershed_reference,
};

typedef struct {
    vp_distance_params distance;
    double h;
} separate_params;
VP_OWN_PARAMS(separate_params, separate_of);

static vastpix_status check_separate(const vp_op *op, vastpix_error *error) {
    return separate_of(op)->h >= 0 && separate_of(op)->h <= 1e9
               ? VASTPIX_OK
               : vp_usage(error, "h= is outside the limit of 0 to 1e9");
}

static vastpix_status bind_separate(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    op->output.type = VASTPIX_I32;
    return vp_bind_spacing(op, error);
}

/* The background is lower than anything, so each region has a peak of its own, however low that is. */
static vp_holed separate_holed(vp_graph *graph, const vp_holed_op *holed) {
    const separate_params *params = separate_of(holed->op);
    vp_holed distances = vp_with_samples(holed->in[0], vp_add_distance(graph, holed->op, holed->in[0]));
    vastpix_shape shape = *vp_shape_of(graph, distances.samples);
    const int ceiling =
        vp_add_formula(graph, &shape, "a > 0 ? a : lowest",
                       VP_FORMULA_OPERANDS(vp_array_called("a", vp_add_filled(graph, distances, 0)),
                                           vp_number_called("lowest", VASTPIX_F32, -INFINITY)));
    const int heights =
        params->h > 0 ? vp_add_lowered(graph, ceiling, params->h * params->distance.spacing[VP_X], VP_FULL)
                      : ceiling;
    const int labels = vp_add_labels(graph, vp_add_peaks(graph, heights, VP_FULL, 0), VP_FULL);
    shape.type = VASTPIX_I32;
    const int seeds =
        vp_add_formula(graph, &shape, "b > 0 ? a : -1",
                       VP_FORMULA_OPERANDS(vp_array_called("a", labels), vp_array_called("b", ceiling)));
    return vp_with_blanked_samples(graph, holed->in[0],
                                   add_basins(graph, ceiling, seeds, VP_FULL, VP_NO_VALUE));
}

const vp_step vp_step_separate = {
    .info =
        {.name = "separate",
         .help =
             "Label the regions of non-zero samples, and part those that are several objects at their necks.",
         .example = "threshold separate"},
    .params =
        (const vp_param[]){
            VP_PARAM(separate_params, h, VP_PARAM_FINITE, "NUMBER", "0.5",
                     "how much thicker than a neck a part must be, as a radius in spacings of x"),
            VP_SPACING_PARAM, VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"split", "declump", "split_touching", "binary_watershed", NULL},
    .check = check_separate,
    .gives_labels = true,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_separate,
    .lower = vp_lower_without_holes,
    .lower_holed = separate_holed,
};

/* The steps on regions. */
#include "steps/regions/regions.h"

#include "steps/missing/missing.h"

vastpix_status vp_parse_most_samples(const vp_param *param, const char *text, vp_params *params,
                                     vastpix_error *error) {
    vp_param count = *param;
    count.kind = VP_PARAM_SAMPLES;
    VP_TRY(vp_parse_param(&count, text, params, error));
    int64_t *limit = vp_param_field(param, params);
    *limit = vp_add(*limit, 1);
    return VASTPIX_OK;
}

/* Missing samples belong to no region, and stay missing. */
static vp_holed on_zero_filled(vp_graph *graph, const vp_holed_op *holed) {
    const int result = vp_lower(graph, holed->op, VP_OPERANDS(vp_add_filled(graph, holed->in[0], 0)));
    return holed->op->step == &vp_step_label ? vp_with_blanked_samples(graph, holed->in[0], result)
                                             : vp_with_samples(holed->in[0], result);
}

const vp_step vp_step_hysteresis = {
    .info = {.name = "hysteresis"},
    .work = VP_SEAM,
    .solver = &vp_region_forest,
    .reference = vp_regions_reference,
    VP_KERNELS(regions),
};

const vp_step vp_step_sift = {
    .info = {.name = "sift"},
    .spans_planes = true,
    .work = VP_SEAM,
    .needs = vp_overlap_next,
    .solver = &vp_sifting_forest,
    .reference = vp_regions_reference,
    VP_KERNELS(components),
};

static int lower_to_sift(vp_graph *graph, const vp_op *op, vp_operands operands) {
    vp_op sift = *op;
    sift.step = &vp_step_sift;
    return vp_add_node(graph, &sift, operands);
}

int vp_add_sifted_classes(vp_graph *graph, int classes, int connectivity, int64_t min) {
    vp_op op = vp_new_op(&vp_step_sift, vp_shape_of(graph, classes));
    *vp_regions_of(&op) =
        (vp_region_params){.min = min, .limit = VP_HUGE, .connectivity = connectivity, .by = VP_BY_CLASS};
    return vp_add_node(graph, &op, VP_OPERANDS(classes));
}

static vastpix_status check_despeckle(const vp_op *op, vastpix_error *error) {
    const vp_region_params *params = vp_regions_of(op);
    return params->limit && params->limit <= params->min
               ? vp_usage(error, "max= is below min=, so that no region would stay; exchange them")
               : VASTPIX_OK;
}

static vastpix_status bind_despeckle(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vp_region_params *params = vp_regions_of(op);
    params->min = vp_max(params->min, 1);
    params->limit = params->limit ? params->limit : VP_HUGE;
    return VASTPIX_OK;
}

/* A region that reaches `min` - 1 samples beyond a tile has enough of them. So where that is little, the CPU
 * takes it for a halo, and needs neither seams nor a second pass. */
enum { MOST_WITHOUT_SEAMS = 64 };

static const vp_step despeckle_in_window = {.info = {.name = "despeckle"}, VP_KERNELS(regions)};

static int add_despeckle(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int value = vp_add_node(graph, op, operands);
    if (vp_regions_of(op)->min > MOST_WITHOUT_SEAMS || op->input.depth > 1 || graph->status)
        return value;
    vp_op window = *op;
    window.step = &despeckle_in_window;
    window.params.border = VP_NEAREST;
    window.halo_x = vp_regions_of(op)->min - 1;
    window.halo_y = op->input.is_signal ? 0 : window.halo_x;
    return vp_offer_shortcut(graph, value, &window, operands);
}

static int lower_despeckle(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const vp_region_params *params = vp_regions_of(op);
    const bool has_only_min = params->limit == VP_HUGE && params->connectivity == VP_FULL &&
                              params->by == VP_BY_MASK && params->edge == VP_KEEPS_EDGE;
    return (has_only_min ? add_despeckle : lower_to_sift)(graph, op, operands);
}

const vp_step vp_step_despeckle = {
    .info =
        {.name = "despeckle",
         .help =
             "Set regions of non-zero samples to 0 if they are too small or too large, or touch the edge.",
         .example = "threshold despeckle min=20"},
    .params = (const vp_param[]){VP_PARAM(vp_region_params, min, VP_PARAM_SAMPLES, "N", NULL,
                                          "the fewest samples of a region that stays"),
                                 VP_MAX_PARAM("the most samples of a region that stays"),
                                 VP_CONNECTIVITY_PARAM(vp_region_params, "full"), VP_BY_PARAM,
                                 VP_PARAM(vp_region_params, edge, VP_PARAM_CHOICE, "keep|drop", "keep",
                                          "what becomes of the regions that touch the array's edge"),
                                 VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"remove_small_objects", "bwareaopen", "bwareafilt", "clear_border",
                                         "imclearborder", "sieve", NULL},
    .check = check_despeckle,
    .keeps_meaning = true,
    .clears = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_despeckle,
    .lower = lower_despeckle,
    .lower_holed = on_zero_filled,
    .work = VP_SEAM,
    .solver = &vp_region_forest,
    .reference = vp_regions_reference,
    VP_KERNELS(regions),
};

static vastpix_status bind_fill_holes(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vp_region_params *params = vp_regions_of(op);
    params->limit = params->limit ? params->limit : VP_HUGE;
    params->by = VP_BY_ZEROS;
    params->edge = VP_DROPS_EDGE;
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

const vp_step vp_step_fill_holes = {
    .info = {.name = "fill_holes",
             .help = "A u8 mask: 255 in the non-zero samples, and in the regions of zeros that they enclose.",
             .example = "threshold fill_holes"},
    .params = (const vp_param[]){VP_MAX_PARAM("the most samples of a hole that is filled"),
                                 VP_CONNECTIVITY_PARAM(vp_region_params, "faces"), VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"imfill", "binary_fill_holes", "remove_small_holes", "fill_voids",
                                         "fillholes", NULL},
    .keeps_masks = true,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_fill_holes,
    .lower = lower_to_sift,
    .lower_holed = on_zero_filled,
    .reference = vp_regions_reference,
};

static vastpix_status bind_label(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = VASTPIX_I32;
    return VASTPIX_OK;
}

const vp_step vp_step_label = {
    .info = {.name = "label",
             .help = "Number the regions of non-zero samples from 1, in the order of their first samples.",
             .example = "threshold label"},
    .params =
        (const vp_param[]){VP_CONNECTIVITY_PARAM(vp_region_params, "full"), VP_BY_PARAM, VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"bwlabel", "bwlabeln", "bwconncomp", "connected_components",
                                         "connectedComponents", "components", "ccl", "cc3d", NULL},
    .gives_labels = true,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_label,
    .lower_holed = on_zero_filled,
    .work = VP_SEAM,
    .needs = vp_overlap_next,
    .solver = &vp_numbering_forest,
    .reference = vp_regions_reference,
    VP_KERNELS(components),
};

int vp_add_labels(vp_graph *graph, int mask, int connectivity) {
    vp_op op = vp_new_op(&vp_step_label, vp_shape_of(graph, mask));
    vp_regions_of(&op)->connectivity = connectivity;
    return vp_add_step(graph, &op, VP_OPERANDS(mask));
}

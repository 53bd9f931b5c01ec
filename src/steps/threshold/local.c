#include "steps/threshold/local.h"

#include "steps/expr/expr.h"
#include "steps/median/median.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"
#include "steps/weighted/weighted.h"

static vastpix_status bind_local(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    vp_local_params *params = vp_local_of(op);
    VP_TRY(vp_bind_window(op, error));
    if (vp_window_samples(op) % 2 == 0)
        return vp_usage(error, "the window needs a centre; make size= odd");
    if (params->method == VP_SAUVOLA && params->r == 0 && op->input.type != VASTPIX_U8)
        return vp_usage(
            error,
            "sauvola needs r= for %s: half the range that the samples can have, such as 2048 for 12 bits",
            vp_type_name(op->input.type));
    params->r = params->r == 0 ? UINT8_MAX / 2.0 : params->r;
    params->centre = op->input.type == VASTPIX_U16 ? 32768 : 0;
    params->margin = params->method == VP_LOCAL_MEDIAN ? 0 : 0x1p-40;
    op->params.border = params->method == VP_SAUVOLA ? VP_MIRROR : VP_REFLECT;
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

/* scikit-image's: it ends at four sigma. */
static void set_gaussian(vp_op *op) {
    int64_t *const sides[] = {&op->params.size.width, &op->params.size.height, &op->params.size.depth};
    const int64_t most = op->input.is_signal         ? VP_MAX_SIGNAL_WINDOW - 1
                         : op->params.size.depth > 1 ? VP_MAX_VOLUME_WINDOW
                                                     : VP_MAX_IMAGE_WINDOW;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const double sigma = vp_weighted_of(op)->sigma[axis] = (double)(*sides[axis] - 1) / 6;
        *sides[axis] = vp_min(2 * (int64_t)(4 * sigma + 0.5) + 1, most);
    }
}

/* Missing samples are left out of each window. */
static int add_smoothed(vp_graph *graph, const vp_op *local, vp_holed array) {
    const int method = vp_local_of(local)->method;
    vp_op op = vp_new_op(method == VP_LOCAL_GAUSSIAN ? &vp_step_gaussian
                         : method == VP_LOCAL_MEDIAN ? &vp_step_median
                                                     : &vp_step_box,
                         vp_shape_of(graph, array.samples));
    vp_default_params(op.step->params, &op.params);
    op.params.size = local->params.size;
    op.params.border = local->params.border;
    op.params.type = method == VP_LOCAL_MEDIAN ? VP_TYPE_UNSET : VASTPIX_F64;
    if (method == VP_LOCAL_GAUSSIAN)
        set_gaussian(&op);
    graph->status = graph->status ? graph->status : op.step->bind(&op, graph->arena, graph->error);
    return graph->status ? 0 : vp_frame_steps_for_holes.lower(graph, &op, &array, 1, false).samples;
}

/* Sums of whole numbers follow the window along, and 16 bits have squares that fit once they are centred. */
static int add_squares(vp_graph *graph, int samples, double centre) {
    vastpix_shape shape = *vp_shape_of(graph, samples);
    shape.type = shape.type == VASTPIX_U8   ? VASTPIX_U16
                 : shape.type < VASTPIX_I32 ? VASTPIX_I32
                                            : VASTPIX_F64;
    return vp_add_formula(
        graph, &shape, "(a - centre) * (a - centre)",
        VP_FORMULA_OPERANDS(
            vp_array_called("a", samples),
            vp_number_called("centre", shape.type == VASTPIX_F64 ? VASTPIX_F64 : VASTPIX_I32, centre)));
}

bool vp_can_sum_locally(const vp_op *op) {
    const vp_window size = op->params.size;
    return (vp_local_of(op)->method == VP_LOCAL_MEAN || vp_local_of(op)->method == VP_SAUVOLA) &&
           op->input.type < VASTPIX_I32 && op->input.height > 1 && size.depth == 1 &&
           vp_max(size.width, size.height) <= VP_MOST_SUMMED_SIDE;
}

static const vp_step sums_step = {.info = {.name = "local_sums"}, VP_KERNELS(local_sums)};

static vp_holed local_holed(vp_graph *graph, const vp_holed_op *holed) {
    static const char *const formulas[2][2] = {
        {"a > b - offset + abs(b) * margin ? 255 : 0", "a <= b - offset + abs(b) * margin ? 255 : 0"},
        {"m = b - centre; a > b * (1 + k * (sqrt(max(c - m * m, 0)) / r - 1)) - offset ? 255 : 0",
         "m = b - centre; a <= b * (1 + k * (sqrt(max(c - m * m, 0)) / r - 1)) - offset ? 255 : 0"}};
    const vp_op *op = holed->op;
    const vp_local_params *params = vp_local_of(op);
    const vp_holed array = holed->in[0];
    const bool is_sauvola = params->method == VP_SAUVOLA;
    /* A formula of f32 would round its squares, and its level. */
    const int samples =
        op->input.type == VASTPIX_F32 ? vp_as_type(graph, array.samples, VASTPIX_F64) : array.samples;
    const int level = add_smoothed(graph, op, array);
    vp_holed squares =
        vp_with_samples(array, is_sauvola ? add_squares(graph, samples, params->centre) : array.samples);
    squares.has_no_data = false;
    const int spread = is_sauvola ? add_smoothed(graph, op, squares) : level;
    const int mask =
        vp_add_formula(graph, &op->output, formulas[is_sauvola][params->invert],
                       VP_FORMULA_OPERANDS(vp_array_called("a", samples), vp_array_called("b", level),
                                           vp_array_called("c", spread),
                                           vp_number_called("offset", VASTPIX_F64, params->offset),
                                           vp_number_called("margin", VASTPIX_F64, params->margin),
                                           vp_number_called("centre", VASTPIX_F64, params->centre),
                                           vp_number_called("k", VASTPIX_F64, params->k),
                                           vp_number_called("r", VASTPIX_F64, params->r)));
    vp_op sums = *op;
    sums.step = &sums_step;
    return vp_with_samples(array, vp_has_holes(&array)
                                      ? mask
                                      : vp_offer_shortcut(graph, mask, &sums, VP_OPERANDS(array.samples)));
}

const vp_step vp_step_local_threshold = {
    .info = {.name = "local_threshold",
             .help = "A u8 mask: 255 above a level that each sample's window decides, else 0.",
             .example = "local_threshold size=15 offset=2"},
    .gives_mask = true,
    .params =
        (const vp_param[]){
            VP_COMMON_PARAM(size, VP_PARAM_WINDOW, "N|WxH|WxHxD", "51", "the window, odd"),
            VP_PARAM(vp_local_params, method, VP_PARAM_CHOICE, "mean|gaussian|median|sauvola", "mean",
                     "the level; the Gaussian's sigma is (size - 1) / 6"),
            VP_PARAM(vp_local_params, offset, VP_PARAM_FINITE, "NUMBER", "0", "is subtracted from the level"),
            VP_PARAM(vp_local_params, k, VP_PARAM_FINITE, "NUMBER", "0.2",
                     "Sauvola's level is mean * (1 + k * (std / r - 1))"),
            VP_PARAM(vp_local_params, r, VP_PARAM_POSITIVE, "NUMBER", NULL,
                     "Sauvola's greatest std; 127.5 for u8, and needed otherwise"),
            VP_PARAM(vp_local_params, invert, VP_PARAM_CHOICE, "false|true", "false",
                     "255 at or below the level instead"),
            VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"threshold_local", "threshold_sauvola", "sauvola",
                                         "adaptiveThreshold", "adaptive_threshold", "adaptthresh", NULL},
    .spans_planes = true,
    .bind = bind_local,
    .lower = vp_lower_without_holes,
    .lower_holed = local_holed,
};

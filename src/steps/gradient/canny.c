/* Canny's detector, as the three steps that gradient.h describes. */
#include "steps/gradient/gradient.h"

#include "op/window.h"
#include "steps/missing/missing.h"
#include "steps/morphology/morphology.h"

#include <math.h>
#include <string.h>

enum { PARTS = 3 };

static double with_direction(vastpix_type type, double magnitude, int direction) {
    if (type != VASTPIX_F64)
        return magnitude * (1 << VP_DIRECTION_BITS) + direction;
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    bits = bits >> VP_DIRECTION_BITS << VP_DIRECTION_BITS | direction;
    memcpy(&magnitude, &bits, sizeof bits);
    return magnitude;
}

/* A gradient that is not finite is no edge. */
static double gradient_at(const vp_task *task, vp_point at) {
    double x = vp_gradient_at(task, at, VP_X), y = vp_gradient_at(task, at, VP_Y);
    double magnitude = vp_gradient_of(task->op)->norm == VP_L1 ? fabs(x) + fabs(y) : x * x + y * y;
    double rise = fabs(y) * VP_TANGENT_ONE;
    int direction = rise < fabs(x) * VP_TANGENT                          ? VP_ACROSS
                    : rise > fabs(x) * (VP_TANGENT + 2 * VP_TANGENT_ONE) ? VP_DOWNWARD
                    : (x < 0) == (y < 0)                                 ? VP_FALLING
                                                                         : VP_RISING;
    return isfinite(magnitude) ? with_direction(task->out->type, magnitude, direction) : 0;
}

static bool gradient_reference(const vp_task *task) {
    return vp_apply(task, gradient_at);
}

static const vp_step gradient_step = {
    .info = {.name = "canny_gradient"},
    .reference = gradient_reference,
    VP_KERNELS(canny_gradient),
};

static double magnitude_at(const vp_task *task, vp_point at, int dx, int dy) {
    double packed = vp_neighbour(task, at, dx, dy);
    return task->in[0].type == VASTPIX_F64 ? with_direction(VASTPIX_F64, packed, 0)
                                           : packed - fmod(packed, 1 << VP_DIRECTION_BITS);
}

static double ridge_at(const vp_task *task, vp_point at) {
    static const int after[4][2] = {
        [VP_ACROSS] = {1, 0}, [VP_DOWNWARD] = {0, 1}, [VP_FALLING] = {1, 1}, [VP_RISING] = {-1, 1}};
    int direction = *(vp_at(&task->in[0], at.x, at.y) + at.channel * task->in[0].channel_stride) & 3;
    double magnitude = magnitude_at(task, at, 0, 0);
    double first = magnitude_at(task, at, -after[direction][0], -after[direction][1]);
    double second = magnitude_at(task, at, after[direction][0], after[direction][1]);
    /* Of two equal maxima in a row or a column, the first is the edge. */
    bool is_ridge = magnitude > first && (direction < VP_FALLING ? magnitude >= second : magnitude > second);
    if (!is_ridge || magnitude <= vp_gradient_of(task->op)->low)
        return 0;
    return magnitude > vp_gradient_of(task->op)->high ? VP_STRONG_EDGE : VP_WEAK_EDGE;
}

static bool ridges_reference(const vp_task *task) {
    return vp_apply(task, ridge_at);
}

static const vp_step ridges_step = {
    .info = {.name = "canny_ridges"},
    .reference = ridges_reference,
    VP_KERNELS(canny_ridges),
};

/* A threshold as a sample of canny_gradient without a direction. Ridges are above 0 anyway. */
static double packed_threshold(const vp_op *gradient, double threshold) {
    vastpix_type type = gradient->output.type;
    threshold = fmax(threshold, 0);
    threshold *= vp_gradient_of(gradient)->norm == VP_L2 ? threshold : 1;
    return type == VASTPIX_F64 ? threshold : vp_quantize(type, with_direction(type, floor(threshold), 0));
}

static void split_canny(const vp_op *canny, vp_op parts[PARTS]) {
    const vp_gradient_params *params = vp_gradient_of(canny);
    bool blank = canny->params.border == VP_BLANK;
    vp_op *gradient = &parts[0], *ridges = &parts[1];
    *gradient = *canny;
    gradient->step = &gradient_step;
    gradient->output.type = canny->input.type != VASTPIX_U8 ? VASTPIX_F64
                            : params->norm == VP_L1         ? VASTPIX_I16
                                                            : VASTPIX_I32;
    vp_set_halo_of_one(gradient);

    *ridges = vp_new_op(&ridges_step, &gradient->output);
    ridges->output = canny->output;
    ridges->params.border = blank ? VP_BLANK : VP_CONSTANT; /* beyond the array the magnitude is 0 */
    vp_gradient_of(ridges)->low = packed_threshold(gradient, fmin(params->low, params->high));
    vp_gradient_of(ridges)->high = packed_threshold(gradient, fmax(params->low, params->high));
    vp_set_halo_of_one(ridges);
    ridges->extra_blank_x = gradient->halo_x;
    ridges->extra_blank_y = gradient->halo_y;

    parts[2] = vp_new_op(&vp_step_hysteresis, &canny->output);
    *vp_regions_of(&parts[2]) = (vp_region_params){.min = 1, .limit = VP_HUGE};
}

static vastpix_status bind_canny(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

static int lower_canny(vp_graph *graph, const vp_op *op, vp_operands operands) {
    vp_op parts[PARTS];
    split_canny(op, parts);
    int value = operands.values[0];
    for (int i = 0; i < PARTS; i++)
        value = vp_add_node(graph, &parts[i], VP_OPERANDS(value));
    return value;
}

/* A ridge reads the gradients around it. No edge goes on through one that is missing. */
static vp_holed canny_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op parts[PARTS], window = *holed->op;
    split_canny(holed->op, parts);
    window.params.size = (vp_window){.width = 5, .height = window.input.is_signal ? 1 : 5, .depth = 1};
    const int gradient = vp_add_node(graph, &parts[0], VP_OPERANDS(holed->in->samples)),
              samples = vp_add_node(graph, &parts[1], VP_OPERANDS(gradient));
    const vp_holed ridges = vp_under_mask(
        samples, vp_add_reach(graph, &window, VP_RECT, false, vp_add_holes(graph, holed->in[0])));
    return vp_with_samples(ridges,
                           vp_add_node(graph, &parts[2], VP_OPERANDS(vp_add_filled(graph, ridges, 0))));
}

static bool canny_reference(const vp_task *task) {
    vp_op parts[PARTS];
    split_canny(task->op, parts);
    return vp_chain_references(task, parts, PARTS);
}

const vp_step vp_step_canny = {
    .info = {.name = "canny",
             .help = "A u8 mask of thin, connected edges. It does not blur: put gaussian before it.",
             .example = "gaussian sigma=1.4 canny low=40 high=100"},
    .params = (const vp_param[]){VP_REQUIRED_PARAM(vp_gradient_params, low, VP_PARAM_FINITE, "NUMBER",
                                                   "the Sobel gradient above which an edge goes on"),
                                 VP_REQUIRED_PARAM(vp_gradient_params, high, VP_PARAM_FINITE, "NUMBER",
                                                   "the Sobel gradient above which an edge starts"),
                                 VP_PARAM(vp_gradient_params, norm, VP_PARAM_CHOICE, "l2|l1", "l1",
                                          "sqrt(x*x + y*y), or |x| + |y|"),
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"), VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"edges", NULL},
    .bind = bind_canny,
    .lower_holed = canny_holed,
    .lower = lower_canny,
    .reference = canny_reference,
};

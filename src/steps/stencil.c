/* Steps that look at the adjacent pixels: roberts and lbp. */
#include "steps/reference.h"

#include <math.h>

static void reach_one_pixel(vp_op *op) {
    op->reach_x = 1;
    op->reach_y = !op->input.is_signal;
}

static vastpix_status bind_roberts(vp_op *op, vastpix_error *error) {
    (void)error;
    reach_one_pixel(op);
    op->output.type = vp_output_type(op, op->input.type);
    return VASTPIX_OK;
}

/* Very large and very small pairs are scaled by a power of two, so that their squares stay in range. */
static double length(bool single, double g, double k) {
    double limit = single ? 0x1p50 : 0x1p450, step = single ? 0x1p100 : 0x1p600;
    double size = vp_rounded(single, fabs(g) + fabs(k));
    double scale = size > limit ? 1 / step : size < 1 / limit ? step : 1;
    g = vp_rounded(single, g * scale);
    k = vp_rounded(single, k * scale);
    double square = vp_rounded(single, vp_rounded(single, g * g) + vp_rounded(single, k * k));
    return vp_rounded(single, sqrt(square)) / scale;
}

static double roberts_at(const vp_task *task, vp_point at) {
    bool single = task->a.type == VASTPIX_F32 && task->out.type == VASTPIX_F32;
    double g = vp_rounded(single, vp_neighbour(task, at, 0, 0) - vp_neighbour(task, at, 1, 1));
    double k = vp_rounded(single, vp_neighbour(task, at, 0, 1) - vp_neighbour(task, at, 1, 0));
    switch (task->op->params.norm) {
    case VP_L1: return fabs(g) + fabs(k);
    case VP_SUM: return fabs(g + k);
    default: return length(single, g, k);
    }
}

static bool roberts_reference(const vp_task *task) {
    return vp_apply(task, roberts_at);
}

const vp_step vp_step_roberts = {
    .info = {"roberts", "Edge strength from the two diagonal differences of a 2x2 block.", "roberts norm=l1"},
    .id = VP_STEP_roberts,
    .params = (const vp_param[]){VP_PARAM(norm, VP_PARAM_CHOICE, "l2|l1|sum", "l2",
                                          "sqrt(g*g + k*k), |g| + |k|, or |g + k|, which cannot see "
                                          "horizontal edges"),
                                 VP_OUTPUT_TYPE_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                                 {.limit = 0}},
    .bind = bind_roberts,
    .reference = roberts_reference,
};

static vastpix_status bind_lbp(vp_op *op, vastpix_error *error) {
    (void)error;
    reach_one_pixel(op);
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

static double lbp_at(const vp_task *task, vp_point at) {
    static const int clockwise[8][2] = {{-1, -1}, {0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}};
    double centre = vp_get(&task->a, at);
    int code = 0;
    for (int i = 0; i < 8; i++) {
        double neighbour = vp_neighbour(task, at, clockwise[i][0], clockwise[i][1]);
        code = 2 * code + (task->op->params.compare == VP_GE ? neighbour >= centre : neighbour > centre);
    }
    return code;
}

static bool lbp_reference(const vp_task *task) {
    return vp_apply(task, lbp_at);
}

const vp_step vp_step_lbp = {
    .info = {"lbp", "Local binary pattern: a bit for each of 8 neighbours, clockwise from top-left (bit 7).",
             "lbp compare=ge"},
    .id = VP_STEP_lbp,
    .params = (const vp_param[]){VP_PARAM(compare, VP_PARAM_CHOICE, "gt|ge", "gt",
                                          "a bit is set where neighbour > centre, or >="),
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES, "blank"),
                                 {.limit = 0}},
    .bind = bind_lbp,
    .reference = lbp_reference,
};

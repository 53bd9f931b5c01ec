/* Differences between adjacent pixels: roberts, sobel, scharr, prewitt and laplacian. */
#include "steps/gradient/gradient.h"

#include "op/window.h"

#include <math.h>

static vastpix_status bind_gradient(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    bool has_sign = op->step == &vp_step_laplacian ||
                    (op->step != &vp_step_roberts && vp_gradient_of(op)->norm >= VP_ALONG_X);
    vp_set_halo_of_one(op);
    op->output.type = vp_output_type(op, has_sign ? vp_signed_type(op->input.type) : op->input.type);
    return VASTPIX_OK;
}

static bool is_single(const vp_task *task) {
    return task->in[0].type == VASTPIX_F32 && task->out->type == VASTPIX_F32;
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
    bool single = is_single(task);
    double g = vp_rounded(single, vp_neighbour(task, at, 0, 0) - vp_neighbour(task, at, 1, 1));
    double k = vp_rounded(single, vp_neighbour(task, at, 0, 1) - vp_neighbour(task, at, 1, 0));
    switch (vp_gradient_of(task->op)->norm) {
    case VP_L1: return fabs(g) + fabs(k);
    case VP_SUM: return fabs(g + k);
    default: return length(single, g, k);
    }
}

static bool roberts_reference(const vp_task *task) {
    return vp_apply(task, roberts_at);
}

const vp_step vp_step_roberts = {
    .info = {.name = "roberts",
             .help = "Edge strength from the two diagonal differences of a 2x2 block.",
             .example = "roberts norm=l1"},
    .params = (const vp_param[]){VP_PARAM(vp_gradient_params, norm, VP_PARAM_CHOICE, "l2|l1|sum", "l2",
                                          "sqrt(g*g + k*k), |g| + |k|, or |g + k|, which cannot see "
                                          "horizontal edges"),
                                 VP_OUTPUT_TYPE_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                                 VP_END_OF_PARAMS},
    .bind = bind_gradient,
    .reference = roberts_reference,
    VP_KERNELS(roberts),
};

double vp_gradient_at(const vp_task *task, vp_point at, int dx, int dy) {
    bool single = is_single(task);
    double differences[3];
    for (int i = -1; i <= 1; i++)
        differences[i + 1] = vp_rounded(single, vp_neighbour(task, at, i * dy + dx, i * dx + dy) -
                                                    vp_neighbour(task, at, i * dy - dx, i * dx - dy));
    double outer = vp_rounded(single, differences[0] + differences[2]);
    return vp_rounded(single, vp_rounded(single, outer * vp_outer_tap(task->op)) +
                                  vp_rounded(single, differences[1] * vp_middle_tap(task->op)));
}

static double strength_at(const vp_task *task, vp_point at) {
    double x = vp_gradient_at(task, at, 1, 0), y = vp_gradient_at(task, at, 0, 1);
    switch (vp_gradient_of(task->op)->norm) {
    case VP_ALONG_X: return x;
    case VP_ALONG_Y: return y;
    case VP_L1: return fabs(x) + fabs(y);
    default: return length(is_single(task), x, y);
    }
}

static bool gradient_reference(const vp_task *task) {
    return vp_apply(task, strength_at);
}

static const vp_param gradient_params[] = {
    VP_PARAM(vp_gradient_params, norm, VP_PARAM_CHOICE, "l2|l1|x|y", "l2",
             "sqrt(x*x + y*y) or |x| + |y|, in the input's type; or right minus left, or below minus above, "
             "in a signed type"),
    VP_OUTPUT_TYPE_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"), VP_END_OF_PARAMS};

#define GRADIENT_STEP(step, taps, its_example) \
    const vp_step vp_step_##step = { \
        .info = {.name = #step, \
                 .help = "The gradient, from central differences weighed by " taps ".", \
                 .example = (its_example)}, \
        .params = gradient_params, \
        .bind = bind_gradient, \
        .reference = gradient_reference, \
        VP_KERNELS(gradient), \
    }
GRADIENT_STEP(sobel, "1 2 1", "sobel norm=l1 type=i16");
GRADIENT_STEP(scharr, "3 10 3", "scharr norm=x");
GRADIENT_STEP(prewitt, "1 1 1", "prewitt");

static double laplacian_at(const vp_task *task, vp_point at) {
    bool single = is_single(task);
    double across = vp_rounded(single, vp_neighbour(task, at, -1, 0) + vp_neighbour(task, at, 1, 0));
    double down = vp_rounded(single, vp_neighbour(task, at, 0, -1) + vp_neighbour(task, at, 0, 1));
    return vp_rounded(single, across + down) - vp_rounded(single, 4 * vp_get(&task->in[0], at));
}

static bool laplacian_reference(const vp_task *task) {
    return vp_apply(task, laplacian_at);
}

const vp_step vp_step_laplacian = {
    .info = {.name = "laplacian",
             .help = "The four neighbours minus four times the centre, in a signed type.",
             .example = "laplacian"},
    .params = (const vp_param[]){VP_OUTPUT_TYPE_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                                 VP_END_OF_PARAMS},
    .bind = bind_gradient,
    .reference = laplacian_reference,
    VP_KERNELS(laplacian),
};

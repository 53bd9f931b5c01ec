/* Differences between adjacent pixels: roberts, sobel, scharr, prewitt and laplacian. */
#include "steps/gradient/gradient.h"

#include "op/window.h"
#include "steps/missing/missing.h"
#include "steps/morphology/morphology.h"

#include <math.h>

/* In a volume, a signed result never saturates. */
static vastpix_type signed_type(const vp_op *op) {
    if (op->halo_z && op->input.type == VASTPIX_I32)
        return VASTPIX_F64;
    return op->halo_z && op->input.type == VASTPIX_U8 && op->step == &vp_step_scharr
               ? VASTPIX_I32
               : vp_signed_type(op->input.type);
}

static vastpix_status bind_gradient(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    bool has_sign = op->step == &vp_step_laplacian ||
                    (op->step != &vp_step_roberts && vp_gradient_of(op)->norm >= VP_ALONG_X);
    vp_set_halo_of_one(op);
    if (vp_gradient_of(op)->norm == VP_ALONG_Z && !op->halo_z)
        return vp_refuse_depth("norm=z", error);
    if (op->halo_z)
        op->params.size = (vp_window){.width = 3, .height = 3, .depth = 3};
    op->output.type = vp_output_type(op, has_sign ? signed_type(op) : op->input.type);
    return VASTPIX_OK;
}

/* Of roberts and laplacian, which read less than their halo. */
static vp_holed sparse_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op window = *holed->op;
    const bool is_cross = window.step == &vp_step_laplacian;
    window.params.size = (vp_window){
        .width = 2 + is_cross, .height = window.halo_y ? 2 + is_cross : 1, .depth = 1 + 2 * window.halo_z};
    window.is_mirrored = true;
    return vp_propagated_by_window(graph, holed, &window, is_cross ? VP_CROSS : VP_RECT);
}

static bool is_single(const vp_task *task) {
    return task->in[0].type == VASTPIX_F32 && task->out->type == VASTPIX_F32;
}

/* Very large and very small gradients are scaled by a power of two, so that their squares stay in range. */
static double length(bool single, double g, double k, double m) {
    double limit = single ? 0x1p50 : 0x1p450, step = single ? 0x1p100 : 0x1p600;
    double size = vp_rounded(single, vp_rounded(single, fabs(g) + fabs(k)) + fabs(m));
    double scale = size > limit ? 1 / step : size < 1 / limit ? step : 1;
    g = vp_rounded(single, g * scale);
    k = vp_rounded(single, k * scale);
    double square = vp_rounded(single, vp_rounded(single, g * g) + vp_rounded(single, k * k));
    m = vp_rounded(single, m * scale);
    square = vp_rounded(single, square + vp_rounded(single, m * m));
    return vp_rounded(single, sqrt(square)) / scale;
}

static double roberts_at(const vp_task *task, vp_point at) {
    bool single = is_single(task);
    double g = vp_rounded(single, vp_neighbour(task, at, 0, 0) - vp_neighbour(task, at, 1, 1));
    double k = vp_rounded(single, vp_neighbour(task, at, 0, 1) - vp_neighbour(task, at, 1, 0));
    switch (vp_gradient_of(task->op)->norm) {
    case VP_L1: return fabs(g) + fabs(k);
    case VP_SUM: return fabs(g + k);
    default: return length(single, g, k, 0);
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
    .lower_holed = sparse_holed,
    .reference = roberts_reference,
    VP_KERNELS(roberts),
};

static double weighed(const vp_task *task, const double three[3]) {
    bool single = is_single(task);
    double outer = vp_rounded(single, three[0] + three[2]);
    return vp_rounded(single, vp_rounded(single, outer * vp_outer_tap(task->op)) +
                                  vp_rounded(single, three[1] * vp_middle_tap(task->op)));
}

/* The differences along `axis`, weighed along the lower of the other two axes, at `beside` along the higher
 * one. */
static double weighed_differences(const vp_task *task, vp_point at, int axis, int beside) {
    double differences[3];
    for (int i = -1; i <= 1; i++) {
        int64_t after[VP_SPACE_AXES], before[VP_SPACE_AXES];
        const int lower = axis == VP_X ? VP_Y : VP_X, higher = axis == VP_Z ? VP_Y : VP_Z;
        before[axis] = -(after[axis] = 1);
        before[lower] = after[lower] = i;
        before[higher] = after[higher] = beside;
        differences[i + 1] = vp_rounded(
            is_single(task), vp_neighbour_in_volume(task, at, after[VP_X], after[VP_Y], after[VP_Z]) -
                                 vp_neighbour_in_volume(task, at, before[VP_X], before[VP_Y], before[VP_Z]));
    }
    return weighed(task, differences);
}

double vp_gradient_at(const vp_task *task, vp_point at, int axis) {
    if (!task->op->halo_z)
        return axis == VP_Z ? 0 : weighed_differences(task, at, axis, 0);
    return weighed(task,
                   (double[]){weighed_differences(task, at, axis, -1), weighed_differences(task, at, axis, 0),
                              weighed_differences(task, at, axis, 1)});
}

static double strength_at(const vp_task *task, vp_point at) {
    const int norm = vp_gradient_of(task->op)->norm;
    if (norm >= VP_ALONG_X)
        return vp_gradient_at(task, at, norm - VP_ALONG_X);
    const double x = vp_gradient_at(task, at, VP_X), y = vp_gradient_at(task, at, VP_Y),
                 z = vp_gradient_at(task, at, VP_Z);
    return norm == VP_L1 ? vp_rounded(is_single(task), fabs(x) + fabs(y)) + fabs(z)
                         : length(is_single(task), x, y, z);
}

static bool gradient_reference(const vp_task *task) {
    return vp_apply(task, strength_at);
}

static const vp_param gradient_params[] = {
    VP_PARAM(vp_gradient_params, norm, VP_PARAM_CHOICE, "l2|l1|x|y|z", "l2",
             "the length, or the sum of the magnitudes, in the input's type; or along one axis, next minus "
             "previous, in a signed type"),
    VP_OUTPUT_TYPE_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"), VP_END_OF_PARAMS};

#define GRADIENT_STEP(step, taps, its_example) \
    const vp_step vp_step_##step = { \
        .info = {.name = #step, \
                 .help = "The gradient, from central differences weighed by " taps ".", \
                 .example = (its_example)}, \
        .params = gradient_params, \
        .spans_planes = true, \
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
    double around = vp_rounded(single, across + down);
    if (task->op->halo_z)
        around =
            vp_rounded(single, around + vp_rounded(single, vp_neighbour_in_volume(task, at, 0, 0, -1) +
                                                               vp_neighbour_in_volume(task, at, 0, 0, 1)));
    return around - vp_rounded(single, (task->op->halo_z ? 6 : 4) * vp_get(&task->in[0], at));
}

static bool laplacian_reference(const vp_task *task) {
    return vp_apply(task, laplacian_at);
}

const vp_step vp_step_laplacian = {
    .info = {.name = "laplacian",
             .help = "The four neighbours minus four times the centre, or six in a volume, in a signed type.",
             .example = "laplacian"},
    .params = (const vp_param[]){VP_OUTPUT_TYPE_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                                 VP_END_OF_PARAMS},
    .spans_planes = true,
    .bind = bind_gradient,
    .lower_holed = sparse_holed,
    .reference = laplacian_reference,
    VP_KERNELS(laplacian),
};

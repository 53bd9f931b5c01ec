#include "steps/bilateral/bilateral.h"

#include "base/elementary.h"
#include "op/reference.h"
#include "steps/expr/expr.h"
#include "steps/missing/missing.h"
#include "steps/morphology/morphology.h"
#include "steps/weighted/weighted.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static const double least_space_weight = 0x1p-60;

static vastpix_status bind_bilateral(vp_op *op, vp_arena *arena, vastpix_error *error) {
    const double sigma = vp_bilateral_of(op)->sigma,
                 side = 2 * fmax(1, rint(1.5 * vp_bilateral_of(op)->sigma)) + 1;
    VP_TRY(vp_bind_odd_window(op, (double[]){sigma, sigma, sigma}, (double[]){side, side, side}, error));
    vp_rect window = vp_window_rect(op);
    if (!op->input.is_signal && window.width != window.height)
        return vp_usage(error, "its window is a disc, so the size must be square; try size=%" PRId64,
                        vp_max(window.width, window.height));
    op->output.type = vp_output_type(op, op->input.type);
    vp_bilateral_of(op)->sum_type =
        vp_common_type(vp_common_type(op->input.type, op->output.type), VASTPIX_F32);
    /* Neither 0 nor infinite, so that only a NaN makes an exponent NaN. */
    double most = vp_bilateral_of(op)->sum_type == VASTPIX_F32 ? FLT_MAX : DBL_MAX;
    vp_bilateral_of(op)->scale =
        vp_quantize(vp_bilateral_of(op)->sum_type,
                    fmax(fmin(sqrt(M_LOG2E / 2) / vp_bilateral_of(op)->range, most), 4 / most));

    int64_t size = vp_type_size(vp_bilateral_of(op)->sum_type), radius = op->halo_x;
    uint8_t *weights = vp_arena_alloc(arena, vp_window_area(op), size);
    double *along = vp_arena_alloc(arena, radius + 1, sizeof *along);
    if (!weights || !along)
        return vp_no_memory(error);
    for (int64_t i = 0; i <= radius; i++) {
        double distance = (double)i / vp_bilateral_of(op)->sigma;
        along[i] = vp_exp(-0.5 * distance * distance);
    }
    VP_FOR_EACH_POINT(at, window, 1) {
        double weight = along[imaxabs(at.x)] * along[imaxabs(at.y)];
        if ((at.x || at.y) && at.x * at.x + at.y * at.y <= radius * radius && weight >= least_space_weight)
            vp_store(vp_bilateral_of(op)->sum_type,
                     weights + ((at.y - window.y) * window.width + at.x - window.x) * size, weight);
    }
    op->constants = weights;
    op->constant_bytes = vp_window_area(op) * size;
    return VASTPIX_OK;
}

static double power_of_two(bool single, double exponent) {
    static const double series[] = VP_POWER_SERIES;
    int term = single ? VP_SINGLE_TERMS : VP_DOUBLE_TERMS;
    double whole = rint(exponent), power = vp_rounded(single, series[--term]);
    while (term--)
        power = vp_rounded(single,
                           vp_rounded(single, power * (exponent - whole)) + vp_rounded(single, series[term]));
    return isnan(whole) ? NAN : ldexp(power, (int)whole);
}

static double space_weight(const vp_op *op, int64_t index) {
    const vastpix_type type = vp_bilateral_of(op)->sum_type;
    return vp_load(type, (const uint8_t *)op->constants + index * vp_type_size(type));
}

static double bilateral_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    bool single = vp_bilateral_of(op)->sum_type == VASTPIX_F32;
    vp_rect window = vp_window_rect(op);
    double centre = vp_get(&task->in[0], at), sum = 0, total = 1;
    for (int64_t i = 0; i < vp_window_area(op); i++) {
        if (space_weight(op, i) == 0)
            continue;
        double neighbour = vp_neighbour(task, at, window.x + i % window.width, window.y + i / window.width);
        double difference = vp_rounded(single, neighbour - centre);
        double scaled = vp_rounded(single, difference * vp_bilateral_of(op)->scale);
        double exponent = -vp_rounded(single, scaled * scaled);
        if (exponent < VP_LEAST_EXPONENT)
            continue;
        double weight = vp_rounded(single, space_weight(op, i) * power_of_two(single, exponent));
        sum = vp_rounded(single, sum + vp_rounded(single, weight * difference));
        total = vp_rounded(single, total + weight);
    }
    return vp_rounded(single, centre + vp_rounded(single, sum / total));
}

static bool bilateral_reference(const vp_task *task) {
    return vp_apply(task, bilateral_at);
}

/* A hole has no value for its neighbours to be like, so it is filled by their distance alone. */
static vp_holed add_filling(vp_graph *graph, const vp_holed_op *holed) {
    vp_op gaussian = vp_new_op(&vp_step_gaussian, &holed->op->input);
    gaussian.params = holed->op->params;
    gaussian.params.type = holed->op->output.type;
    const double sigma = vp_bilateral_of(holed->op)->sigma;
    *vp_weighted_of(&gaussian) =
        (vp_weighted_params){.sigma = {sigma, gaussian.input.is_signal ? 0 : sigma, 0}};
    if (!graph->status)
        graph->status = vp_step_gaussian.bind(&gaussian, graph->arena, graph->error);
    return graph->status ? holed->in[0]
                         : vp_step_gaussian.lower_holed(
                               graph, &(vp_holed_op){.op = &gaussian, .in = holed->in, .count = 1});
}

/* An infinite neighbour has no weight. */
static vp_holed bilateral_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    const vp_holed in = holed->in[0];
    if (op->params.nan == VP_NAN_PROPAGATE)
        return vp_propagated_by_window(graph, holed, op, VP_DISK);
    const int samples = vp_add_rebound(graph, op, vp_add_filled_floats(graph, in, INFINITY), op->output.type);
    if (op->params.nan == VP_NAN_KEEP)
        return vp_with_samples(in, samples);
    const vp_holed filling = add_filling(graph, holed);
    const int holes = vp_add_holes(graph, in);
    return vp_with_samples(filling, vp_add_formula(graph, &op->output, "hole ? b : a",
                                                   VP_FORMULA_OPERANDS(vp_array_called("a", samples),
                                                                       vp_array_called("b", filling.samples),
                                                                       vp_array_called("hole", holes))));
}

const vp_step vp_step_bilateral = {
    .info = {.name = "bilateral",
             .help = "A blur that keeps edges: neighbours count less the more they differ.",
             .example = "bilateral sigma=3 range=30"},
    .params = (const vp_param[]){VP_REQUIRED_PARAM(vp_bilateral_params, sigma, VP_PARAM_POSITIVE, "NUMBER",
                                                   "the standard deviation in space, in samples"),
                                 VP_REQUIRED_PARAM(vp_bilateral_params, range, VP_PARAM_POSITIVE, "NUMBER",
                                                   "the standard deviation in value"),
                                 VP_COMMON_PARAM(size, VP_PARAM_WINDOW, "N", NULL,
                                                 "the disc's diameter, odd; by default about 3 sigma + 1"),
                                 VP_NAN_PARAM, VP_OUTPUT_TYPE_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"), VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .bind = bind_bilateral,
    .lower_holed = bilateral_holed,
    .reference = bilateral_reference,
    VP_KERNELS(bilateral),
};

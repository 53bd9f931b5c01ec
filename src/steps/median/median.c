#include "steps/median/median.h"

#include "base/system.h"
#include "base/text.h"
#include "op/reference.h"

#include <math.h>
#include <stdlib.h>

const char *const vp_median_method_names[VP_METHOD_COUNT] = {
    "auto",       "direct-network", "tiled-network", "histograms",    "sliding-ranks",
    "bit-planes", "sorted-runs",    "sorted-sweep",  "wavelet-matrix"};

static vastpix_status bind_window(vp_op *op, vastpix_error *error) {
    VP_TRY(vp_bind_window(op, error));
    return vp_parse_choice("VASTPIX_MEDIAN", vp_environment("VASTPIX_MEDIAN"), vp_median_method_names,
                           VP_METHOD_COUNT, &vp_median_of(op)->method, error);
}

static vastpix_status bind_median(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    vp_median_of(op)->q = 50;
    return bind_window(op, error);
}

static vastpix_status bind_percentile(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    vp_median_of(op)->even = VP_EVEN_UPPER;
    return bind_window(op, error);
}

/* Ready for vp_store. It never overflows. */
static double middle_mean(double low, double high) {
    double sum = low + high;
    return isinf(sum) ? low / 2 + high / 2 : sum / 2;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static double median_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    uint64_t *keys = (uint64_t *)task->scratch;
    size_t count = 0;
    for (int64_t dy = -op->halo_y; dy < op->params.size.height - op->halo_y; dy++) {
        for (int64_t dx = -op->halo_x; dx < op->params.size.width - op->halo_x; dx++) {
            vp_rect place = {at.x + dx, at.y + dy, 1, 1};
            if (op->params.border == VP_SHRINK && vp_is_empty(vp_intersect(place, vp_whole(&op->input))))
                continue;
            double value = vp_neighbour(task, at, dx, dy);
            if (!isnan(value))
                keys[count++] = vp_order_key(value);
            else if (vp_median_of(op)->nan == VP_NAN_PROPAGATE)
                return NAN;
        }
    }
    if (!count)
        return NAN;
    qsort(keys, count, sizeof *keys, compare_keys);
    double upper = vp_from_order_key(keys[vp_wanted_rank(op, (int64_t)count)]);
    if (count % 2 || vp_median_of(op)->even == VP_EVEN_UPPER)
        return upper;
    return middle_mean(vp_from_order_key(keys[count / 2 - 1]), upper);
}

static bool median_reference(const vp_task *task) {
    vp_task with_window = *task;
    uint64_t *keys = malloc(task->op->params.size.width * task->op->params.size.height * sizeof *keys);
    with_window.scratch = (uint8_t *)keys;
    bool done = keys && vp_apply(&with_window, median_at);
    free(keys);
    return done;
}

#define NAN_PARAM \
    VP_PARAM(vp_median_params, nan, VP_PARAM_CHOICE, "propagate|omit", "propagate", \
             "a window that holds a NaN gives NaN, or leaves it out")

const vp_step vp_step_median = {
    .info = {.name = "median",
             .help = "The middle value of each window.",
             .example = "median size=5 border=reflect"},
    .params =
        (const vp_param[]){
            VP_SIZE_PARAM,
            VP_PARAM(vp_median_params, even, VP_PARAM_CHOICE, "mean|upper", "mean",
                     "for an even count: the mean of the middle two (MATLAB), or the upper one (SciPy)"),
            NAN_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"), VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .other_names = (const char *const[]){"denoise", NULL},
    .bind = bind_median,
    .reference = median_reference,
    VP_KERNELS(median),
};

const vp_step vp_step_percentile = {
    .info = {.name = "percentile",
             .help = "The value that a given share of each window lies below.",
             .example = "percentile q=10 size=7"},
    .params = (const vp_param[]){VP_REQUIRED_PARAM(
                                     vp_median_params, q, VP_PARAM_PERCENT, "NUMBER",
                                     "of n sorted samples, number floor(n * q / 100) from 0, or the last"),
                                 VP_SIZE_PARAM, NAN_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"), VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .other_names = (const char *const[]){"rank", NULL},
    .bind = bind_percentile,
    .reference = median_reference,
    VP_KERNELS(median),
};

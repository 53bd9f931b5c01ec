#include "steps/median.h"

#include "base/system.h"
#include "base/text.h"
#include "steps/reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_SIGNAL_WINDOW = 1 << 20, MAX_IMAGE_WINDOW = 1023 };

const char *const vp_median_method_names[VP_METHOD_COUNT] = {
    "auto",       "direct-network", "tiled-network", "histograms",    "sliding-ranks",
    "bit-planes", "sorted-runs",    "sorted-sweep",  "wavelet-matrix"};

static vastpix_status bind_window(vp_op *op, vastpix_error *error) {
    vp_window *size = &op->params.size;
    if (!size->height)
        size->height = op->input.is_signal ? 1 : size->width;
    if (op->input.is_signal && size->height != 1)
        return vp_usage(error, "a signal's window has height 1; write size=%" PRId64, size->width);
    int limit = op->input.is_signal ? MAX_SIGNAL_WINDOW : MAX_IMAGE_WINDOW;
    if (size->width > limit || size->height > limit)
        return vp_usage(error, "the window is over the limit of %d samples %s; choose a smaller size", limit,
                        op->input.is_signal ? "on a signal" : "a side on an image");
    op->reach_x = size->width / 2;
    op->reach_y = size->height / 2;
    return vp_parse_choice("VASTPIX_MEDIAN", vp_environment("VASTPIX_MEDIAN"), vp_median_method_names,
                           VP_METHOD_COUNT, &op->method, error);
}

static vastpix_status bind_median(vp_op *op, vastpix_error *error) {
    op->params.q = 50;
    return bind_window(op, error);
}

static vastpix_status bind_percentile(vp_op *op, vastpix_error *error) {
    op->params.even = VP_EVEN_UPPER;
    return bind_window(op, error);
}

double vp_middle_mean(double low, double high) {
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
    for (int64_t dy = -op->reach_y; dy < op->params.size.height - op->reach_y; dy++) {
        for (int64_t dx = -op->reach_x; dx < op->params.size.width - op->reach_x; dx++) {
            vp_rect place = {at.x + dx, at.y + dy, 1, 1};
            if (op->params.border == VP_SHRINK && vp_is_empty(vp_intersect(place, vp_whole(&op->input))))
                continue;
            double value = vp_neighbour(task, at, dx, dy);
            if (!isnan(value))
                keys[count++] = vp_order_key(value);
            else if (op->params.nan == VP_NAN_PROPAGATE)
                return NAN;
        }
    }
    if (!count)
        return NAN;
    qsort(keys, count, sizeof *keys, compare_keys);
    double upper = vp_from_order_key(keys[vp_wanted_rank(op, (int64_t)count)]);
    if (count % 2 || op->params.even == VP_EVEN_UPPER)
        return upper;
    return vp_middle_mean(vp_from_order_key(keys[count / 2 - 1]), upper);
}

static bool median_reference(const vp_task *task) {
    vp_task with_window = *task;
    uint64_t *keys = malloc(task->op->params.size.width * task->op->params.size.height * sizeof *keys);
    with_window.scratch = (uint8_t *)keys;
    bool done = keys && vp_apply(&with_window, median_at);
    free(keys);
    return done;
}

#define SIZE_PARAM VP_PARAM(size, VP_PARAM_WINDOW, "N|WxH", "3", "the window: NxN on an image, N on a signal")
#define NAN_PARAM \
    VP_PARAM(nan, VP_PARAM_CHOICE, "propagate|omit", "propagate", \
             "a window that holds a NaN gives NaN, or leaves it out")

const vp_step vp_step_median = {
    .info = {"median", "The middle value of each window.", "median size=5 border=reflect"},
    .id = VP_STEP_median,
    .params =
        (const vp_param[]){
            SIZE_PARAM,
            VP_PARAM(even, VP_PARAM_CHOICE, "mean|upper", "mean",
                     "for an even count: the mean of the middle two (MATLAB), or the upper one (SciPy)"),
            NAN_PARAM,
            VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"),
            {.limit = 0}},
    .keeps_meaning = true,
    .bind = bind_median,
    .reference = median_reference,
};

const vp_step vp_step_percentile = {
    .info = {"percentile", "The value that a given share of each window lies below.",
             "percentile q=10 size=7"},
    .id = VP_STEP_percentile,
    .params = (const vp_param[]){{{"q", "of n sorted samples, number floor(n * q / 100) from 0, or the last",
                                   "NUMBER", NULL, true},
                                  VP_PARAM_PERCENT,
                                  offsetof(vp_params, q),
                                  0},
                                 SIZE_PARAM,
                                 NAN_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"),
                                 {.limit = 0}},
    .keeps_meaning = true,
    .bind = bind_percentile,
    .reference = median_reference,
};

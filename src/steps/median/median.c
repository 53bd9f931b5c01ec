#include "steps/median/median.h"

#include "base/system.h"
#include "base/text.h"
#include "op/graph.h"
#include "op/reference.h"
#include "steps/missing/mend.h"
#include "steps/pointwise/pointwise.h"

#include <math.h>
#include <stdlib.h>

const char *const vp_median_method_names[VP_METHOD_COUNT] = {
    "auto",       "direct-network", "tiled-network", "histograms",     "sliding-ranks",
    "bit-planes", "sorted-runs",    "sorted-sweep",  "wavelet-matrix", "bisection"};

static vastpix_status bind_window(vp_op *op, vastpix_error *error) {
    VP_TRY(vp_bind_window(op, error));
    if (vp_window_samples(op) > VP_MAX_SIGNAL_WINDOW)
        return vp_usage(error, "the window is over the limit of %d samples in all; choose a smaller size",
                        VP_MAX_SIGNAL_WINDOW);
    vp_median_params *own = vp_median_of(op);
    VP_TRY(vp_is_disk(op) ? vp_check_round(op, "a disk", error) : VASTPIX_OK);
    own->shape = vp_is_line(op) ? VP_RECT : own->shape;
    own->disk_samples = 0;
    for (int64_t dz = -op->halo_z; dz <= op->halo_z && vp_is_disk(op); dz++)
        for (int64_t dy = -op->halo_y; dy <= op->halo_y; dy++)
            own->disk_samples += vp_max(2 * vp_half_of_chord(op->halo_x, dy * dy + dz * dz) + 1, 0);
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

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static double median_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    uint64_t *keys = (uint64_t *)task->scratch;
    size_t count = 0;
    const vp_rect window = vp_window_rect(op);
    for (int64_t i = 0; i < vp_window_samples(op); i++) {
        const int64_t dx = window.x + i % window.width, dy = window.y + i / window.width % window.height,
                      dz = vp_window_front(op) + i / vp_window_area(op);
        const vp_rect place = {at.x + dx, at.y + dy, 1, 1};
        if (vp_is_disk(op) && dx * dx + dy * dy + dz * dz > op->halo_x * op->halo_x)
            continue;
        if (op->params.border == VP_SHRINK &&
            (vp_is_empty(vp_intersect(place, vp_existing(op))) ||
             vp_border_plane(op, task->out->z.start + at.plane, dz) == VP_NO_PLANE))
            continue;
        double value = vp_neighbour_in_volume(task, at, dx, dy, dz);
        if (!isnan(value))
            keys[count++] = vp_order_key(value);
        else if (op->params.nan != VP_NAN_OMIT)
            return NAN;
    }
    if (!count)
        return NAN;
    qsort(keys, count, sizeof *keys, compare_keys);
    double upper = vp_from_order_key(keys[vp_wanted_rank(op, (int64_t)count)]);
    if (count % 2 || vp_median_of(op)->even == VP_EVEN_UPPER)
        return upper;
    return vp_middle_mean(vp_from_order_key(keys[count / 2 - 1]), upper);
}

static bool median_reference(const vp_task *task) {
    vp_task with_window = *task;
    uint64_t *keys = malloc(vp_window_samples(task->op) * sizeof *keys);
    with_window.scratch = (uint8_t *)keys;
    bool done = keys && vp_apply(&with_window, median_at);
    free(keys);
    return done;
}

static int lower_median(vp_graph *graph, const vp_op *op, vp_operands operands) {
    return op->halo_z && !op->halo_y ? vp_add_turned(graph, op, operands.values[0])
                                     : vp_add_node(graph, op, operands);
}

/* The kernels can leave NaN out, but are slower for it. So a small window is mended instead. */
static vp_holed median_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_holed in = holed->in[0];
    const int shape = vp_median_of(holed->op)->shape;
    const bool omits = holed->op->params.nan == VP_NAN_OMIT,
               is_bare = vp_is_float(holed->op->input.type) && !in.has_no_data;
    if (holed->op->params.nan == VP_NAN_PROPAGATE)
        return vp_propagated_by_window(graph, holed, holed->op, shape);
    if (vp_window_samples(holed->op) <= VP_MOST_MENDED_RANKS && !(is_bare && omits) && shape == VP_RECT &&
        !holed->op->params.absent)
        return vp_mended_rank(graph, holed, vp_median_of(holed->op)->q,
                              vp_median_of(holed->op)->even == VP_EVEN_MEAN);
    vp_op omitting = *holed->op;
    omitting.params.nan = VP_NAN_OMIT;
    const int floats = vp_add_rebound(graph, &omitting, vp_add_nans(graph, in), omitting.output.type);
    const int samples = vp_as_type(graph, floats, omitting.output.type);
    if (!omits)
        return vp_with_samples(in, samples);
    return is_bare
               ? vp_under_nans(samples, samples)
               : vp_under_mask(samples, vp_add_reach(graph, holed->op, shape, true, vp_add_holes(graph, in)));
}

/* clang-format off */
#define RANK_PARAMS \
    VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"), \
    VP_PARAM(vp_median_params, shape, VP_PARAM_CHOICE, "rect|disk", "rect", \
             "a disk needs an odd, square size; in a volume it is a ball"), \
    VP_ALIGN_PARAM
/* clang-format on */

const vp_step vp_step_median = {
    .info = {.name = "median",
             .help = "The middle value of each window.",
             .example = "median size=5 border=reflect"},
    .params =
        (const vp_param[]){
            VP_SIZE_PARAM,
            VP_PARAM(vp_median_params, even, VP_PARAM_CHOICE, "mean|upper", "mean",
                     "for an even count: the mean of the middle two (MATLAB), or the upper one (SciPy)"),
            VP_NAN_PARAM, RANK_PARAMS, VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .keeps_masks = true,
    .other_names = (const char *const[]){"denoise", NULL},
    .spans_planes = true,
    .bind = bind_median,
    .lower_holed = median_holed,
    .lower = lower_median,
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
                                 VP_SIZE_PARAM, VP_NAN_PARAM, RANK_PARAMS, VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .keeps_masks = true,
    .other_names = (const char *const[]){"rank", NULL},
    .spans_planes = true,
    .bind = bind_percentile,
    .lower_holed = median_holed,
    .lower = lower_median,
    .reference = median_reference,
    VP_KERNELS(median),
};

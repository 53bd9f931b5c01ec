#include "steps/threshold/levels.h"

#include "steps/expr/expr.h"
#include "steps/histogram/histogram.h"
#include "steps/range/percentiles.h"

#include <stdlib.h>

int vp_otsu_split(const vp_counted *counted) {
    const vp_class all = vp_class_of(counted, 0, counted->bin_count);
    return vp_best_split(counted, 0, counted->bin_count, (vp_class){0}, &all).bin;
}

static double level_of_counts(int method, const vp_bins *bins, const vp_counted *counted) {
    if (method == VP_OTSU)
        return vp_otsu_level(bins, vp_otsu_split(counted));
    vp_bin_run runs[VP_BIN_RUNS + 1];
    for (int run = 0; run < VP_BIN_RUNS; run++)
        vp_sum_up_run(counted, run, &runs[run]);
    vp_gather_runs(counted, runs);
    for (int run = 0; run < VP_BIN_RUNS; run++)
        vp_score_run(method, counted, runs, run);
    return vp_otsu_level(bins, vp_choose_split(method, counted, runs, bins->shrink == 0));
}

static double level_of_moments(const vp_word *moments, vastpix_type type, vp_word samples) {
    long long room[3 * VP_MOST_SUM_LIMBS];
    const double mean = vp_stats_of(moments, vp_moments_for(type), samples, room).mean;
    return isnan(mean) ? INFINITY : mean;
}

/* Moves the counts of each value on to the start of their range. That of bytes is the type's. */
static vp_range range_of_counts(vastpix_type type, const vp_word **counts) {
    int first = 0, last = vp_value_count(type) - 1;
    while (type != VASTPIX_U8 && last >= 0 && !(*counts)[last])
        last--;
    if (last < 0)
        return (vp_range){INFINITY, -INFINITY};
    while (type != VASTPIX_U8 && !(*counts)[first])
        first++;
    *counts += first;
    return (vp_range){vp_type_min(type) + first, vp_type_min(type) + last};
}

static double level_in_row(const vp_task *task, int64_t row) {
    const vp_threshold_params *params = vp_threshold_of(task->op);
    const vp_word *state = (const vp_word *)(task->in[0].data + row * task->in[0].row_stride);
    if (params->level.method == VP_MEAN_LEVEL)
        return level_of_moments(state, task->op->input.type, vp_channel_samples(task->op));
    const vastpix_type type = task->op->input.type;
    const vp_bins bins = type < VASTPIX_I32 ? vp_otsu_bins(range_of_counts(type, &state), true, 0)
                                            : vp_bins_in_range(task, row);
    return level_of_counts(
        params->level.method, &bins,
        &(vp_counted){.counts = state, .ignored = params->ignored_zeros, .bin_count = vp_bin_count(&bins)});
}

bool vp_find_levels(const vp_task *task) {
    for (int64_t row = 0; row < task->out->rect.height; row++)
        vp_store(VASTPIX_F64, task->out->data + row * task->out->row_stride,
                 vp_level_in_type(task->op->input.type, level_in_row(task, row)));
    return true;
}

static const vp_step counts_step = {.info = {.name = "otsu_counts"},
                                    .gives = VP_VECTOR,
                                    .work = VP_REDUCE,
                                    .by_channel = true,
                                    VP_KERNELS(otsu_counts)};

#define LEVEL_STEP(named, kernels) \
    { \
        .info = {.name = (named)}, .gives = VP_VECTOR, .explain = vp_explain_levels, \
        .reference = vp_find_levels, VP_KERNELS(kernels) \
    }
static const vp_step level_steps[] = {[VP_OTSU] = LEVEL_STEP("otsu_level", otsu_level),
                                      LEVEL_STEP("li_level", level),
                                      LEVEL_STEP("triangle_level", level),
                                      LEVEL_STEP("yen_level", level),
                                      LEVEL_STEP("mean_level", level)};

static int add_binned_counts(vp_graph *graph, const vp_op *threshold, int source, int range) {
    const vp_threshold_params *params = vp_threshold_of(threshold);
    const int bins = params->whole_numbers ? VP_OTSU_MAX_VALUES : vp_real_bins(params->level);
    vp_op op = *threshold;
    op.step = &counts_step;
    vp_bind_state(&op, (vp_state_layout){.zone_rows = op.input.channels, .added_words = bins}, bins);
    return vp_add_reduction(graph, &op, VP_OPERANDS(source, range));
}

/* Infinities become NaN, which moments leave out. */
static int add_finite(vp_graph *graph, int source) {
    const vastpix_shape shape = *vp_shape_of(graph, source);
    return vp_is_float(shape.type)
               ? vp_add_formula(graph, &shape, "a - a + a", VP_FORMULA_OPERANDS(vp_array_called("a", source)))
               : source;
}

int vp_add_levels(vp_graph *graph, const vp_op *threshold, int source) {
    const vp_level level = vp_threshold_of(threshold)->level;
    if (level.method == VP_PERCENTILE_LEVEL)
        return vp_add_percentile_levels(graph, threshold, source, level.value);
    const int channels = threshold->input.channels;
    const bool has_range = threshold->input.type >= VASTPIX_I32 && level.method != VP_MEAN_LEVEL;
    int operands[2] = {0, has_range ? vp_add_range(graph, threshold, source, true) : 0};
    operands[0] = level.method == VP_MEAN_LEVEL
                      ? vp_add_moment_state(graph, threshold, add_finite(graph, source))
                  : has_range ? add_binned_counts(graph, threshold, source, operands[1])
                              : vp_add_value_counts(graph, threshold, source);
    vp_op op = *threshold;
    op.step = &level_steps[level.method];
    op.output = (vastpix_shape){
        .width = 1, .height = channels, .channels = 1, .type = VASTPIX_F64, .batch = vp_reduced_batch(&op)};
    return vp_add_node(graph, &op, (vp_operands){.values = operands, .count = 1 + has_range});
}

bool vp_plain_level(vp_level how, double *samples, int64_t count, bool whole_numbers, double *level) {
    if (how.method == VP_PERCENTILE_LEVEL) {
        *level = vp_plain_percentile(samples, count, how.value);
        return true;
    }
    vp_range range = {.low = INFINITY, .high = -INFINITY};
    for (int64_t i = 0; i < count; i++)
        if (isfinite(samples[i]))
            range = (vp_range){.low = fmin(range.low, samples[i]), .high = fmax(range.high, samples[i])};
    const vp_bins bins = vp_otsu_bins(range, whole_numbers, vp_real_bins(how));
    const vp_moment_layout layout = vp_moments_for(VASTPIX_F64);
    uint64_t *state = calloc(vp_max(vp_bin_count(&bins), layout.words), sizeof *state);
    if (!state)
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (how.method == VP_MEAN_LEVEL)
            vp_add_to_moments(state, layout, isfinite(samples[i]) ? samples[i] : NAN);
        else if (isfinite(samples[i]))
            state[vp_bin(&bins, samples[i])]++;
    }
    *level = how.method == VP_MEAN_LEVEL
                 ? level_of_moments(state, VASTPIX_F64, count)
                 : level_of_counts(how.method, &bins,
                                   &(vp_counted){.counts = state, .bin_count = vp_bin_count(&bins)});
    free(state);
    return true;
}

#include "steps/threshold/otsu.h"

#include "base/listener.h"

#include <stdlib.h>

int vp_otsu_split(const vp_counted *counted) {
    const vp_class all = vp_class_of(counted, 0, counted->bin_count);
    return vp_best_split(counted, 0, counted->bin_count, (vp_class){0}, &all).bin;
}

bool vp_find_otsu_levels(const vp_task *task) {
    for (int64_t row = 0; row < task->out->rect.height; row++) {
        const vp_bins bins = vp_bins_in_row(task, row);
        const vp_counted counted = {.counts =
                                        (const vp_word *)(task->in[0].data + row * task->in[0].row_stride),
                                    .ignored = vp_threshold_of(task->op)->ignored_zeros,
                                    .bin_count = vp_bin_count(&bins)};
        const double level =
            vp_level_in_type(task->op->input.type, vp_otsu_level(&bins, vp_otsu_split(&counted)));
        vp_store(VASTPIX_F64, task->out->data + row * task->out->row_stride, level);
    }
    return true;
}

static void explain_levels(const vp_op *op, const vp_view *rows, const vastpix_options *options) {
    (void)op;
    for (int row = 0; row < rows->rect.height; row++)
        vp_explain(options, "otsu: channel %d has level %.17g", row + 1, vp_get(rows, (vp_point){.y = row}));
}

static const vp_step counts_step = {.info = {.name = "otsu_counts"},
                                    .gives = VP_VECTOR,
                                    .work = VP_REDUCE,
                                    .by_channel = true,
                                    VP_KERNELS(otsu_counts)};

static const vp_step level_step = {.info = {.name = "otsu_level"},
                                   .gives = VP_VECTOR,
                                   .explain = explain_levels,
                                   .reference = vp_find_otsu_levels,
                                   VP_KERNELS(otsu_level)};

static int most_bins(const vp_op *threshold) {
    if (threshold->input.type == VASTPIX_U8 || !vp_threshold_of(threshold)->whole_numbers)
        return VP_OTSU_BINS;
    return vp_type_size(threshold->input.type) == 2 ? 1 << 16 : VP_OTSU_MAX_VALUES;
}

int vp_add_otsu_levels(vp_graph *graph, const vp_op *threshold, int source) {
    const int channels = threshold->input.channels, bins = most_bins(threshold);
    const bool has_range = threshold->input.type != VASTPIX_U8;
    int operands[2] = {source, has_range ? vp_add_range(graph, threshold, source, true) : 0};
    vp_op op = *threshold;
    op.step = &counts_step;
    vp_bind_state(&op, (vp_state_layout){.zone_rows = channels, .added_words = bins}, bins);
    operands[0] = vp_add_reduction(graph, &op, (vp_operands){.values = operands, .count = 1 + has_range});
    op.step = &level_step;
    op.output = (vastpix_shape){
        .width = 1, .height = channels, .channels = 1, .type = VASTPIX_F64, .batch = vp_reduced_batch(&op)};
    return vp_add_node(graph, &op, (vp_operands){.values = operands, .count = 1 + has_range});
}

bool vp_otsu_classify(double *samples, int64_t count, bool whole_numbers) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(samples[i])) {
            low = fmin(low, samples[i]);
            high = fmax(high, samples[i]);
        }
    }
    vp_bins bins = vp_otsu_bins((vp_range){.low = low, .high = high}, whole_numbers);
    uint64_t *counts = calloc(vp_bin_count(&bins), sizeof *counts);
    if (!counts)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(samples[i]))
            counts[vp_bin(&bins, samples[i])]++;
    const int split = vp_otsu_split(&(vp_counted){.counts = counts, .bin_count = vp_bin_count(&bins)});
    free(counts);
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(samples[i]))
            samples[i] = vp_bin(&bins, samples[i]) > split;
        else if (isinf(samples[i]))
            samples[i] = samples[i] > 0 && low <= high;
    }
    return true;
}

#include "steps/geometry/fold.h"

#include "op/reference.h"
#include "steps/median/median.h"

#include <math.h>
#include <stdlib.h>

static void fold_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    const vp_folding *folding = vp_folding_of(op);
    if (folding->axis == VP_CHANNEL_AXIS || vp_box_is_empty(box))
        return;
    const int64_t inner = folding->inner, outputs = box->extent.length[folding->axis];
    const vp_group first = vp_group_of(folding, box->start[folding->axis]),
                   last = vp_group_of(folding, vp_box_end(box, folding->axis) - 1);
    const int64_t most_rows = vp_ceil_div(outputs - 1, inner) + 1;
    if (operand) {
        const int64_t start = first.centre / inner * inner;
        vp_set_range(box, folding->axis, start,
                     anywhere ? most_rows * inner : last.centre / inner * inner + inner - start);
        return;
    }
    const int64_t end = last.first + (last.count - 1) * inner + 1;
    vp_set_range(box, folding->axis, first.first,
                 anywhere ? vp_mul(most_rows * (folding->group - 1), inner) + outputs : end - first.first);
}

const uint8_t *vp_fold_source(const vp_task *task, int operand, int64_t x, int64_t y, int channel,
                              int64_t *count) {
    const vp_folding *folding = vp_folding_of(task->op);
    const vp_view *in = &task->in[operand];
    int64_t at[] = {x, y, task->out->z.start, task->out->batch.start, channel};
    const vp_group group = vp_group_of(folding, at[folding->axis]);
    at[folding->axis] = operand ? group.centre : group.first;
    *count = group.count;
    return vp_at(in, at[VP_X], at[VP_Y]) + (at[VP_Z] - in->z.start) * in->z.stride +
           (at[VP_BATCH] - in->batch.start) * in->batch.stride + at[VP_CHANNEL_AXIS] * in->channel_stride;
}

static int compare_samples(const void *a, const void *b) {
    const uint64_t first = vp_order_key(*(const double *)a), second = vp_order_key(*(const double *)b);
    return (first > second) - (first < second);
}

double vp_fold_samples(const vp_folding *folding, double *samples, int64_t count, double centre) {
    int64_t kept = 0;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(samples[i]) && !folding->skips_nan)
            return NAN;
        if (!isnan(samples[i])) {
            sum +=
                folding->method == VP_FOLD_SUM ? samples[i] : (samples[i] - centre) * (samples[i] - centre);
            samples[kept++] = samples[i];
        }
    }
    if (folding->method >= VP_FOLD_SUM || !kept)
        return folding->method >= VP_FOLD_SUM ? sum : NAN;
    qsort(samples, kept, sizeof *samples, compare_samples);
    if (folding->method != VP_FOLD_MEDIAN)
        return samples[folding->method == VP_FOLD_MAX ? kept - 1 : 0];
    return kept % 2 ? samples[kept / 2] : vp_middle_mean(samples[kept / 2 - 1], samples[kept / 2]);
}

/* The task has one plane. */
static bool fold_reference(const vp_task *task) {
    const vp_folding *folding = vp_folding_of(task->op);
    double *samples = calloc(folding->group, sizeof *samples);
    VP_FOR_EACH_POINT(at, task->out->rect, samples ? task->out->channels : 0) {
        int64_t count;
        const double centre =
            folding->method == VP_FOLD_SQUARES
                ? vp_load(VASTPIX_F64, vp_fold_source(task, 1, at.x, at.y, at.channel, &count))
                : 0;
        const uint8_t *first = vp_fold_source(task, 0, at.x, at.y, at.channel, &count);
        for (int64_t i = 0; i < count; i++)
            samples[i] = vp_load(task->in->type, first + i * vp_fold_stride(folding, task->in));
        vp_put(task->out, at, vp_fold_samples(folding, samples, count, centre));
    }
    const bool done = samples != NULL;
    free(samples);
    return done;
}

static const vp_step fold_step = {.info = {.name = "fold"},
                                  .needs = fold_needs,
                                  .resamples = true,
                                  .reference = fold_reference,
                                  VP_KERNELS(fold)};

int vp_add_folds(vp_graph *graph, vp_folding folding, int array, int centre) {
    vp_op op = vp_new_op(&fold_step, vp_shape_of(graph, array));
    folding.group = vp_max(vp_fold_group(folding.method, folding.length), 1);
    folding.groups = vp_ceil_div(folding.length, folding.group);
    *vp_folding_of(&op) = folding;
    if (folding.axis == VP_CHANNEL_AXIS)
        op.output.channels = (int32_t)folding.groups;
    else
        *vp_length_along(&op.output, folding.axis) =
            *vp_length_along(&op.input, folding.axis) / folding.length * folding.groups;
    if (folding.method >= VP_FOLD_SUM)
        op.output.type =
            folding.method == VP_FOLD_SUM && op.input.type < VASTPIX_I32 ? VASTPIX_I32 : VASTPIX_F64;
    const int folded = vp_add_node(
        graph, &op, folding.method == VP_FOLD_SQUARES ? VP_OPERANDS(array, centre) : VP_OPERANDS(array));
    if (folding.groups == 1)
        return folded;
    folding.length = folding.groups;
    folding.method = folding.method == VP_FOLD_SQUARES ? VP_FOLD_SUM : folding.method;
    folding.skips_nan = false;
    return vp_add_folds(graph, folding, folding.axis == VP_CHANNEL_AXIS ? folded : vp_stored(graph, folded),
                        VP_NO_VALUE);
}

int vp_add_greatest_channel(vp_graph *graph, int array) {
    const int channels = vp_shape_of(graph, array)->channels;
    return channels == 1
               ? array
               : vp_add_folds(graph, (vp_folding){.length = channels, .inner = 1, .axis = VP_CHANNEL_AXIS},
                              array, VP_NO_VALUE);
}

#include "steps/threshold/threshold.h"

#include <math.h>
#include <stdlib.h>

double vp_level_in_type(vastpix_type type, double level) {
    return level < vp_type_min(type) ? vp_type_min(type) - 1 : vp_round_down(type, level);
}

int64_t vp_most_otsu_bins(const vp_op *op) {
    return op->input.type == VASTPIX_U8 || !op->whole_numbers ? VP_OTSU_BINS
           : vp_type_size(op->input.type) == 2                ? 1 << 16
                                                              : VP_OTSU_MAX_VALUES;
}

vp_bins vp_otsu_bins_for(const vp_op *op, vp_range range) {
    range = op->input.type == VASTPIX_U8 ? (vp_range){0, UINT8_MAX} : range;
    return vp_otsu_bins(range.low, range.high, op->whole_numbers && range.low <= range.high);
}

double vp_otsu_level_for(const vp_op *op, const vp_bins *bins, uint64_t *counts) {
    counts[0] -= op->ignored_zeros;
    return vp_level_in_type(op->input.type, vp_otsu_level(bins, vp_otsu_split(counts, vp_bin_count(bins))));
}

static double mask_value(const vp_task *task, double sample, double level) {
    return (task->op->params.invert ? sample <= level : sample > level) ? 255 : 0;
}

static bool otsu_reference(const vp_task *task, double (*measure)(const vp_task *task, vp_point at)) {
    vp_rect rect = task->out.rect;
    double *samples = calloc(rect.width * rect.height, sizeof *samples);
    bool done = samples != NULL;
    for (int channel = 0; done && channel < task->out.channels; channel++) {
        VP_FOR_EACH_POINT(at, rect, 1) {
            samples[at.y * rect.width + at.x] = measure(task, (vp_point){at.x, at.y, channel});
        }
        done = vp_otsu_classify(samples, rect.width * rect.height, !vp_is_float(task->a.type));
        VP_FOR_EACH_POINT(at, rect, 1) {
            double class = samples[at.y * rect.width + at.x];
            vp_put(&task->out, (vp_point){at.x, at.y, channel}, mask_value(task, class, 0));
        }
    }
    free(samples);
    return done;
}

bool vp_threshold_reference(const vp_task *task, double (*measure)(const vp_task *task, vp_point at)) {
    /* The engine finds Otsu's levels in passes of its own, and hands them over. */
    if (!task->levels && isnan(task->level))
        return otsu_reference(task, measure);
    VP_FOR_EACH_POINT(at, task->out.rect, task->out.channels) {
        double level = task->levels ? task->levels[at.channel] : task->level;
        vp_put(&task->out, at, mask_value(task, measure(task, at), level));
    }
    return true;
}

static vastpix_status bind_threshold(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = VASTPIX_U8;
    op->whole_numbers = !vp_is_float(op->input.type);
    return VASTPIX_OK;
}

static double sample_at(const vp_task *task, vp_point at) {
    return vp_get(&task->a, at);
}

static bool threshold_reference(const vp_task *task) {
    return vp_threshold_reference(task, sample_at);
}

const vp_step vp_step_threshold = {
    .info = {"threshold", "A u8 mask: 255 above the level, else 0.", "threshold level=80"},
    .id = VP_STEP_threshold,
    .params = (const vp_param[]){VP_LEVEL_PARAM,
                                 VP_PARAM(invert, VP_PARAM_CHOICE, "false|true", "false",
                                          "255 at or below the level instead; NaN gives 0 either way"),
                                 {.limit = 0}},
    .bind = bind_threshold,
    .reference = threshold_reference,
};

#include "steps/threshold/threshold.h"

#include "base/number.h"
#include "steps/missing/missing.h"
#include "steps/threshold/levels.h"

#include <stdlib.h>
#include <string.h>

double vp_level_in_type(vastpix_type type, double level) {
    return level < vp_type_min(type) ? vp_type_min(type) - 1 : vp_round_down(type, level);
}

vastpix_status vp_parse_level(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error) {
    vp_level *level = vp_param_field(param, params);
    static const char *const names[] = {[VP_OTSU] = "otsu", "li", "triangle", "yen", "mean"};
    for (level->method = VP_OTSU; level->method <= VP_MEAN_LEVEL; level->method++)
        if (!strcmp(text, names[level->method]) && strstr(param->info.values, text))
            return VASTPIX_OK;
    const bool takes_all = strstr(param->info.values, "pN");
    level->method = takes_all && *text == 'p' ? VP_PERCENTILE_LEVEL : VP_FIXED_LEVEL;
    if (vp_parse_number(text + (level->method != VP_FIXED_LEVEL), &level->value) &&
        (level->method ? level->value >= 0 && level->value <= 100 : !isnan(level->value)))
        return VASTPIX_OK;
    return vp_refuse_param(param, text,
                           takes_all
                               ? "otsu, li, triangle, yen, mean, a percentile such as p99.5, or a number"
                               : "otsu or a number",
                           error);
}

static double mask_value(const vp_threshold_params *params, double sample, double level) {
    return (params->invert ? sample <= level : sample > level) ? 255 : 0;
}

static bool chosen_reference(const vp_task *task, const vp_threshold_params *params,
                             double (*measure)(const vp_task *task, vp_point at)) {
    const vp_box whole = vp_view_box(task->out);
    double *samples = calloc(vp_pixel_count(&whole.extent) + 1, sizeof *samples), *next, level;
    bool done = samples != NULL;
    for (int channel = 0; done && channel < task->out->channels; channel++) {
        next = samples;
        VP_FOR_EACH_SAMPLE(at, task->out, 1) {
            *next++ = measure(task, vp_in_channel(at, channel));
        }
        done = vp_plain_level(params->level, samples, next - samples, !vp_is_float(task->in[0].type), &level);
        VP_FOR_EACH_SAMPLE(at, task->out, done) {
            vp_put(task->out, vp_in_channel(at, channel),
                   mask_value(params, measure(task, vp_in_channel(at, channel)), level));
        }
    }
    free(samples);
    return done;
}

bool vp_threshold_reference(const vp_task *task, const vp_threshold_params *params,
                            double (*measure)(const vp_task *task, vp_point at)) {
    if (params->level.method && !task->in[1].data)
        return chosen_reference(task, params, measure);
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        double level =
            params->level.method ? vp_get(&task->in[1], (vp_point){.y = at.channel}) : params->level.value;
        vp_put(task->out, at, mask_value(params, measure(task, at), level));
    }
    return true;
}

static vastpix_status bind_threshold(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = VASTPIX_U8;
    vp_threshold_params *params = vp_threshold_of(op);
    params->whole_numbers |= !vp_is_float(op->input.type);
    params->sample_level = vp_level_in_type(op->input.type, params->level.value);
    return VASTPIX_OK;
}

static int lower_threshold(vp_graph *graph, const vp_op *op, vp_operands operands) {
    if (!vp_threshold_of(op)->level.method)
        return vp_add_node(graph, op, operands);
    const int source = operands.values[0], levels = vp_add_levels(graph, op, source);
    return vp_add_node(graph, op, VP_OPERANDS(source, levels));
}

static vp_holed threshold_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_threshold_params *params = vp_threshold_of(holed->op);
    if (!params->level.method && (holed->in->marker != holed->in->samples ||
                                  params->sample_level < vp_type_min(holed->op->input.type)))
        return vp_propagated(graph, holed);
    vp_op op = *holed->op;
    vp_holed samples = holed->in[0];
    if (params->level.method == VP_MEAN_LEVEL) {
        const int nans = vp_add_nans(graph, samples);
        samples = vp_under_nans(nans, nans);
    }
    const int source = vp_skip_holes(graph, &op, samples);
    vp_threshold_of(&op)->sample_level = vp_level_in_type(op.input.type, vp_threshold_of(&op)->level.value);
    return vp_with_blanked_samples(graph, holed->in[0], lower_threshold(graph, &op, VP_OPERANDS(source)));
}

static bool threshold_reference(const vp_task *task) {
    return vp_threshold_reference(task, vp_threshold_of(task->op), vp_unskipped);
}

static bool gives_truths(const vp_op *op) {
    return vp_threshold_of(op)->type;
}

const vp_step vp_step_threshold = {
    .info = {.name = "threshold",
             .help = "A u8 mask: 255 above the level, else 0.",
             .example = "threshold level=80"},
    .params =
        (const vp_param[]){VP_LEVEL_PARAM(vp_threshold_params, "otsu|li|triangle|yen|mean|pN|NUMBER",
                                          "a number, or a choice for each channel; p99.5 is that percentile"),
                           VP_PARAM(vp_threshold_params, invert, VP_PARAM_CHOICE, "false|true", "false",
                                    "255 at or below the level instead; NaN gives 0 either way"),
                           VP_PARAM(vp_threshold_params, type, VP_PARAM_CHOICE, "u8|bool", "u8",
                                    "in Python, bool gives truth values"),
                           VP_OVER_PARAM, VP_END_OF_PARAMS},
    .spans_planes = true,
    .other_names = (const char *const[]){"otsu", "binarize", NULL},
    .gives_mask = true,
    .gives_truths = gives_truths,
    .bind = bind_threshold,
    .lower_holed = threshold_holed,
    .lower = lower_threshold,
    .reference = threshold_reference,
    VP_KERNELS(threshold),
};

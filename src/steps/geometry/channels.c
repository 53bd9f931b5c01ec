/* pick and merge. Both are copies of runs of channels. */
#include "op/reference.h"
#include "steps/geometry/geometry.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

#include <string.h>

/* `count` channels of an operand, `step` apart from `first` on, become the result's from `to` on. */
typedef struct {
    int operand, first, count, step, to;
} channel_run;

typedef struct {
    const char *channels;
    const channel_run *runs;
    int run_count;
} channel_params;
VP_OWN_PARAMS(channel_params, channels_of);

static bool copy_run(const vp_task *task, int index, vp_view *to, vp_view *from) {
    if (index == channels_of(task->op)->run_count)
        return false;
    const channel_run *run = &channels_of(task->op)->runs[index];
    *to = vp_channel_view(task->out, run->to, run->count);
    *from = vp_subview(&task->in[run->operand], to->rect);
    *from = vp_channel_view(from, run->first, run->count);
    from->channel_stride *= run->step;
    return true;
}

static const vp_step runs_step = {.info = {.name = "channels"}, .copy = copy_run};

static int add_runs(vp_graph *graph, vp_operands operands, const channel_run *runs, int count) {
    vp_op op = vp_new_op(&runs_step, vp_shape_of(graph, operands.values[0]));
    channel_run *kept = vp_graph_alloc(graph, count, sizeof *kept);
    if (!kept)
        return 0;
    *channels_of(&op) =
        (channel_params){.runs = memcpy(kept, runs, count * sizeof *kept), .run_count = count};
    op.output.channels = runs[count - 1].to + runs[count - 1].count;
    return vp_add_node(graph, &op, operands);
}

int vp_add_channels(vp_graph *graph, int array, int first, int count) {
    return add_runs(graph, VP_OPERANDS(array), &(channel_run){.first = first, .count = count, .step = 1}, 1);
}

int vp_add_spread(vp_graph *graph, int array, int channels) {
    if (vp_shape_of(graph, array)->channels == channels)
        return array;
    return add_runs(graph, VP_OPERANDS(array), &(channel_run){.count = channels}, 1);
}

int vp_add_merge(vp_graph *graph, int first, int second) {
    const int counts[] = {vp_shape_of(graph, first)->channels, vp_shape_of(graph, second)->channels};
    const channel_run runs[] = {{.count = counts[0], .step = 1},
                                {.operand = 1, .count = counts[1], .step = 1, .to = counts[0]}};
    return add_runs(graph, VP_OPERANDS(first, second), runs, 2);
}

vp_holed vp_copy_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_holed result = holed->in[0];
    result.samples = vp_lower(graph, holed->op, VP_OPERANDS(holed->in->samples));
    if (holed->in->marker == holed->in->samples) {
        result.marker = result.samples;
        return result;
    }
    vp_op op = *holed->op;
    op.input.type = op.output.type = vp_shape_of(graph, result.marker)->type;
    result.marker = vp_lower(graph, &op, VP_OPERANDS(result.marker));
    return result;
}

static vastpix_status parse_channels(const vp_param *param, const char *text, vp_params *params,
                                     vastpix_error *error) {
    *(const char **)vp_param_field(param, params) = text;
    return *text == ',' || text[strlen(text) - 1] == ',' || strstr(text, ",,")
               ? vp_refuse_param(param, text, "numbers from 1 or names, with ',' between them", error)
               : VASTPIX_OK;
}

static vastpix_status check_channel_count(int64_t count, vastpix_error *error) {
    return count > VP_MAX_CHANNELS
               ? vp_usage(error, "the result is over the limit of %d channels", VP_MAX_CHANNELS)
               : VASTPIX_OK;
}

static vastpix_status bind_pick(vp_op *op, vp_arena *arena, vastpix_error *error) {
    const char *text = channels_of(op)->channels, **names;
    int count = 1, *sources;
    for (const char *letter = text; *letter; letter++)
        count += *letter == ',';
    VP_TRY(check_channel_count(count, error));
    vp_placing *placing = vp_copy_placing(op->placing, arena);
    channel_run *runs = vp_arena_alloc(arena, count, sizeof *runs), *next = runs;
    if (!placing || !runs || !vp_place_channels(placing, count, arena, &sources, &names))
        return vp_no_memory(error);
    for (int i = 0, channel; i < count; i++, text += strcspn(text, ",") + 1) {
        VP_TRY(vp_find_channel(text, strcspn(text, ","), op->placing->channel_names, op->input.channels,
                               &channel, error));
        sources[i] = vp_channel_in_input(op->placing, channel);
        names[i] = vp_channel_name(op->placing, channel);
        if (i && channel == next[-1].first + next[-1].count)
            next[-1].count++;
        else
            *next++ = (channel_run){.first = channel, .count = 1, .step = 1, .to = i};
    }
    channels_of(op)->runs = runs;
    channels_of(op)->run_count = (int)(next - runs);
    op->output.channels = count;
    op->placing = placing;
    return VASTPIX_OK;
}

static int carry_unchanged(vp_graph *graph, const vp_op *op, int array) {
    (void)graph, (void)op;
    return array;
}

static double picked_at(const vp_task *task, vp_point at) {
    const channel_run *run = channels_of(task->op)->runs;
    while (at.channel >= run->to + run->count)
        run++;
    return vp_get(task->in, vp_in_channel(at, run->first + at.channel - run->to));
}

static bool pick_reference(const vp_task *task) {
    return vp_apply_to_all(task, picked_at);
}

const vp_step vp_step_pick = {
    .info = {.name = "pick", .help = "Some of the channels, in any order.", .example = "pick channels=1,1"},
    .params = (const vp_param[]){{.info = VP_REQUIRED("channels", "CHANNELS",
                                                      "numbers from 1 or names, with ',' between them"),
                                  .kind = VP_PARAM_TEXT,
                                  .offset = VP_OWN_OFFSET(channel_params, channels),
                                  .parse = parse_channels},
                                 VP_END_OF_PARAMS},
    .other_names =
        (const char *const[]){"band", "bands", "channel", "channels", "select", "extract_band", NULL},
    .moves_samples = true,
    .keeps_meaning = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_pick,
    .lower_holed = vp_copy_holed,
    .carry = carry_unchanged,
    .reference = pick_reference,
    .copy = copy_run,
};

static vastpix_status bind_merge(vp_op *op, vp_arena *arena, vastpix_error *error) {
    const vp_extra *other = op->extras;
    if (!other->is_array)
        return vp_usage(error, "other= is a number; name an array, which 'fill' can make");
    op->output.channels += other->shape.channels;
    op->output.type = vp_common_type(op->input.type, op->other_type);
    VP_TRY(check_channel_count(op->output.channels, error));
    vp_placing *placing = vp_copy_placing(op->placing, arena);
    int *sources;
    const char **names;
    if (!placing || !vp_place_channels(placing, op->output.channels, arena, &sources, &names))
        return vp_no_memory(error);
    for (int i = 0; i < op->output.channels; i++) {
        const bool is_other = i >= op->input.channels;
        const vp_placing *from = is_other ? other->placing : op->placing;
        const int channel = is_other ? i - op->input.channels : i;
        sources[i] =
            is_other && other->has_changed_values ? VP_FOREIGN_CHANNEL : vp_channel_in_input(from, channel);
        names[i] = vp_channel_name(from, channel);
    }
    op->placing = placing;
    return VASTPIX_OK;
}

static int lower_merge(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int first = vp_as_type(graph, operands.values[0], op->output.type);
    return vp_add_merge(graph, first, vp_as_type(graph, operands.values[1], op->output.type));
}

static vp_holed merge_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_holed *in = holed->in;
    const int samples = lower_merge(graph, holed->op, VP_OPERANDS(in[0].samples, in[1].samples)),
              first = vp_add_holes(graph, in[0]);
    return vp_under_mask(samples, vp_add_merge(graph, first, vp_add_holes(graph, in[1])));
}

static double merged_at(const vp_task *task, vp_point at) {
    const int first = task->in[0].channels;
    return at.channel < first ? vp_get(&task->in[0], at)
                              : vp_get(&task->in[1], vp_in_channel(at, at.channel - first));
}

static bool merge_reference(const vp_task *task) {
    return vp_apply_to_all(task, merged_at);
}

const vp_step vp_step_merge = {
    .info = {.name = "merge",
             .help = "The channels of two arrays, in the type that holds both.",
             .example = "median merge other=input"},
    .params =
        (const vp_param[]){{.info = VP_REQUIRED("other", "NAME|FILE", "an earlier name, or a further input"),
                            .kind = VP_PARAM_OPERAND},
                           VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"bandjoin", "stack", "dstack", "concatenate", NULL},
    .reads_any_channels = true,
    .moves_samples = true,
    .keeps_meaning = true,
    .spans_planes = true,
    .bind = bind_merge,
    .lower = lower_merge,
    .lower_holed = merge_holed,
    .reference = merge_reference,
};

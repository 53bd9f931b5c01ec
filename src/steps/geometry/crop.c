#include "base/text.h"
#include "op/reference.h"
#include "steps/geometry/geometry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Of a batch, it keeps a run of items out of every `period`. */
typedef struct {
    int64_t first, run, period;
} item_cut;

/* A stage has a cut for each batch axis, and a node at most one. */
typedef struct {
    int64_t start[VP_SPACE_AXES];
    const item_cut *cuts;
    int cut_count;
} crop_params;
VP_OWN_PARAMS(crop_params, crop_of);

/* An end that is left out is -1. */
static vastpix_status parse_range(const vp_extra *extra, int64_t ends[2], vastpix_error *error) {
    if (!strcmp(extra->name, "c"))
        return vp_usage(error, "it leaves the channels alone; choose those with 'pick channels='");
    if (extra->name[0] < 'a' || extra->name[0] > 'z' || extra->name[1])
        return vp_usage(error, "'%.40s' is no axis; name each by its letter, as in x=100:600", extra->name);
    char *end = (char *)extra->text;
    ends[0] = vp_is_digit(*end) ? strtoll(end, &end, 10) : 0;
    const bool has_colon = *end == ':';
    end += has_colon;
    ends[1] = vp_is_digit(*end) ? strtoll(end, &end, 10) : -1;
    if (has_colon && !*end && (ends[1] < 0 || ends[0] < ends[1]))
        return VASTPIX_OK;
    return vp_usage(
        error,
        "%s=%.100s is not valid; give LO:HI, whole numbers from 0, of which HI is the first that is left out",
        extra->name, extra->text);
}

static vastpix_status check_crop(const vp_op *op, vastpix_error *error) {
    int64_t ends[2];
    for (int i = 0; i < op->extra_count; i++)
        VP_TRY(parse_range(&op->extras[i], ends, error));
    return VASTPIX_OK;
}

static vastpix_status crop_axis(vp_op *op, const vp_extra *extra, vp_placing *placing, item_cut *cuts,
                                vastpix_error *error) {
    int axis;
    vp_batch_axis in_batch;
    int64_t ends[2];
    VP_TRY(parse_range(extra, ends, error));
    VP_TRY(vp_find_named_axis(placing, &op->input, extra->name, &axis, &in_batch, error));
    int64_t *length = vp_length_along(&op->output, axis);
    const int64_t had = axis == VP_BATCH ? in_batch.length : *length,
                  kept = (ends[1] < 0 ? had : ends[1]) - ends[0];
    if (ends[1] > had || (kept < 1 && had))
        return vp_usage(error,
                        "%s=%.100s reaches beyond the %" PRId64 " samples along %s; stay within 0:%" PRId64,
                        extra->name, extra->text, had, extra->name, had);
    if (!had)
        return VASTPIX_OK;
    *length = *length / had * kept;
    if (axis != VP_BATCH) {
        crop_of(op)->start[axis] = ends[0];
        placing->space[axis].start += (double)ends[0] * placing->space[axis].step;
        return VASTPIX_OK;
    }
    cuts[crop_of(op)->cut_count++] = (item_cut){
        .first = ends[0] * in_batch.inner, .run = kept * in_batch.inner, .period = had * in_batch.inner};
    placing->batch.at[in_batch.place].length = kept;
    placing->batch_starts[in_batch.place] += ends[0];
    placing->mixes_items = true;
    return VASTPIX_OK;
}

static vastpix_status bind_crop(vp_op *op, vp_arena *arena, vastpix_error *error) {
    VP_TRY(vp_refuse_empty(op, error));
    vp_placing *placing = vp_copy_placing(op->placing, arena);
    item_cut *cuts = vp_arena_alloc(arena, VASTPIX_MAX_RANK, sizeof *cuts);
    if (!placing || !cuts)
        return vp_no_memory(error);
    crop_of(op)->cuts = cuts;
    op->placing = placing;
    for (int i = 0; i < op->extra_count; i++)
        VP_TRY(crop_axis(op, &op->extras[i], placing, cuts, error));
    return VASTPIX_OK;
}

static int lower_crop(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const crop_params *params = crop_of(op);
    int value = operands.values[0];
    for (int i = 0; i < vp_max(params->cut_count, 1); i++) {
        vp_op node = vp_op_for(graph, op, value);
        if (i)
            *crop_of(&node) = (crop_params){.cuts = &params->cuts[i]};
        if ((crop_of(&node)->cut_count = params->cut_count > 0))
            node.output.batch = node.input.batch / params->cuts[i].period * params->cuts[i].run;
        value = vp_add_node(graph, &node, VP_OPERANDS(value));
    }
    return value;
}

static int carry_cropped(vp_graph *graph, const vp_op *op, int array) {
    return lower_crop(graph, op, VP_OPERANDS(array));
}

static int64_t item_before(const item_cut *cut, int64_t item) {
    return item / cut->run * cut->period + cut->first + item % cut->run;
}

static void crop_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)operand;
    const crop_params *params = crop_of(op);
    const int64_t items = box->extent.length[VP_BATCH];
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        box->start[axis] += params->start[axis];
    if (!params->cut_count || !items)
        return;
    const item_cut *cut = params->cuts;
    const int64_t first = item_before(cut, box->start[VP_BATCH]);
    const int64_t most_gaps = vp_min(vp_ceil_div(items - 1, cut->run), op->output.batch / cut->run - 1);
    vp_set_range(box, VP_BATCH, first,
                 anywhere ? items + most_gaps * (cut->period - cut->run)
                          : item_before(cut, vp_box_end(box, VP_BATCH) - 1) + 1 - first);
}

/* A copy for each run of items. */
static bool copy_cropped(const vp_task *task, int index, vp_view *to, vp_view *from) {
    const int64_t run = crop_of(task->op)->cut_count ? crop_of(task->op)->cuts->run : VP_HUGE;
    const vp_box whole = vp_view_box(task->out);
    vp_box box = whole;
    vp_set_range(&box, VP_BATCH, (whole.start[VP_BATCH] / run + index) * run, run);
    vp_clip_box(&box, &whole);
    if (vp_box_is_empty(&box))
        return false;
    *to = vp_box_view(task->out, &box);
    crop_needs(task->op, 0, false, &box);
    *from = vp_box_view(task->in, &box);
    return true;
}

/* For one item of a batch that it does not cut. */
static double cropped_at(const vp_task *task, vp_point at) {
    const int64_t *start = crop_of(task->op)->start;
    return vp_get(task->in, (vp_point){.x = at.x + start[VP_X],
                                       .y = at.y + start[VP_Y],
                                       .channel = at.channel,
                                       .plane = at.plane + start[VP_Z]});
}

static bool crop_reference(const vp_task *task) {
    return vp_apply_to_all(task, cropped_at);
}

/* clang-format off */
#define RANGE_PARAM(axis, help) {.info = VP_OPTIONAL(axis, "LO:HI", NULL, help), .kind = VP_PARAM_EXTRA}
/* clang-format on */

const vp_step vp_step_crop = {
    .info = {.name = "crop",
             .help = "A part of the array. Only what that needs is read.",
             .example = "crop x=2:14",
             .further_keys = "the range along the batch axis that has this letter"},
    .params =
        (const vp_param[]){
            RANGE_PARAM("x", "the columns from LO up to but without HI, from 0; either may be left out"),
            RANGE_PARAM("y", "the rows"), RANGE_PARAM("z", "the planes"), VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"slice", "extract_area", "roi", "subset", NULL},
    .check = check_crop,
    .moves_samples = true,
    .keeps_meaning = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_crop,
    .lower = lower_crop,
    .lower_holed = vp_copy_holed,
    .carry = carry_cropped,
    .needs = crop_needs,
    .reference = crop_reference,
    .copy = copy_cropped,
};

int vp_add_stretch(vp_graph *graph, int signal, int64_t start, int64_t length) {
    vp_op op = vp_new_op(&vp_step_crop, vp_shape_of(graph, signal));
    crop_of(&op)->start[VP_X] = start;
    op.output.width = length;
    return vp_add_node(graph, &op, VP_OPERANDS(signal));
}

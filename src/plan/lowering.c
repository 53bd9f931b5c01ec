#include "plan/lowering.h"

#include <math.h>

/* An input or a stage, as later stages see it. */
typedef struct {
    vp_holed array;
    vp_meaning meaning;
    int alpha;        /* that goes with it; or VP_NO_VALUE */
    int alpha_marker; /* the marker that says no more than that alpha does */
    bool has_filled_holes;
    /* Boxes of two outcomes lie around the same place of the inputs only if the same stage moved them last.
     */
    int moved_by;
    uint64_t inputs; /* that it depends on, a bit for each; the last bit is for all further ones */
} outcome;

typedef struct {
    vp_graph *graph;
    const vastpix_pipeline *pipeline;
    const vp_frame_steps *frame;
    const vp_job_notes *notes;
    outcome *outcomes; /* of the inputs, then of the stages */
} lowering;

static double factor_of(const vp_op *op) {
    return op->step->factor ? op->step->factor(op) : op->step->keeps_meaning ? 1 : NAN;
}

/* A step that keeps the meaning without looking at neighbours only moves or converts samples. */
static vp_values values_after(const vp_op *op, vp_meaning before) {
    const vp_step *step = op->step;
    const bool has_window = op->halo_x || op->halo_y || op->halo_z;
    const bool keeps_them =
        step->keeps_masks ||
        (factor_of(op) == 1 && (step->moves_samples ? before.placing->holds_labels : !has_window));
    return step->gives_labels ? VP_LABEL_VALUES
           : step->gives_mask ? VP_MASK_VALUES
           : keeps_them       ? before.values
                              : VP_ANY_VALUES;
}

static vp_meaning meaning_after(const vp_op *op, vp_meaning before) {
    const vastpix_type from = op->input.type, to = op->output.type;
    const double factor = factor_of(op);
    const bool keeps_brightness = fabs(factor * vp_full_scale(from) / vp_full_scale(to) - 1) < 0.01;
    return (vp_meaning){.drops_alpha = before.drops_alpha || op->step->merges_channels ||
                                       vp_gives_table(op->step) ||
                                       op->placing->channels != before.placing->channels,
                        .keeps_values = before.keeps_values && factor == 1,
                        .keeps_brightness = before.keeps_brightness && keeps_brightness,
                        .holds_objects = op->step->gives_labels || (before.holds_objects && factor == 1),
                        .keeps_type = before.keeps_type && from == to,
                        .values = values_after(op, before),
                        .placing = op->placing};
}

/* NULL for a number, or no operand. */
static const outcome *outcome_of(const lowering *l, vp_origin origin) {
    if (origin.kind == VP_FROM_STAGE)
        return &l->outcomes[1 + l->pipeline->further_input_count + origin.index];
    return origin.kind == VP_FROM_INPUT ? &l->outcomes[origin.index] : NULL;
}

/* A tile has one box of each value, so operands that would need boxes far apart are stored first. */
static void part_operands(const lowering *l, const outcome *const *operands, int count, outcome *own) {
    bool lie_apart = false;
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < i; k++)
            lie_apart |=
                operands[i]->moved_by != operands[k]->moved_by && operands[i]->inputs & operands[k]->inputs;
        if (operands[i]->moved_by != own->moved_by)
            own->moved_by = (int)(own - l->outcomes);
        own->inputs |= operands[i]->inputs;
    }
    for (int i = 0; lie_apart && i < count; i++) {
        const int values[] = {operands[i]->array.samples, operands[i]->array.marker, operands[i]->alpha};
        for (size_t k = 0; operands[i]->moved_by && k < VP_COUNT(values); k++)
            if (values[k] != VP_NO_VALUE)
                vp_stored(l->graph, values[k]);
    }
}

static int alpha_after(vp_graph *graph, const vp_op *op, const outcome *source) {
    if (source->alpha == VP_NO_VALUE || op->step->merges_channels || vp_gives_table(op->step))
        return VP_NO_VALUE;
    if (op->placing == source->meaning.placing)
        return source->alpha;
    return op->step->carry ? op->step->carry(graph, op, source->alpha) : VP_NO_VALUE;
}

static vastpix_status add_stage(const lowering *l, const vp_stage *stage, outcome *own,
                                vastpix_error *error) {
    vp_graph *graph = l->graph;
    const outcome *operands[2 + VP_MAX_EXTRAS], *source = outcome_of(l, stage->source);
    vp_stage_array shapes[VP_COUNT(operands)];
    int count = 0;
    for (int i = -2; i < stage->extra_count; i++) {
        const outcome *operand =
            i == -2 ? source : outcome_of(l, i == -1 ? stage->other : stage->extras[i].origin);
        if (!operand)
            continue;
        shapes[count] = (vp_stage_array){vp_shape_of(graph, operand->array.samples), operand->meaning.placing,
                                         !operand->meaning.keeps_values};
        operands[count++] = operand;
    }
    vp_op op;
    VP_TRY(vp_bind_stage(stage, shapes, graph->arena, &op, error));

    *own = *source;
    part_operands(l, operands, count, own);
    vp_holed arrays[VP_COUNT(operands)];
    for (int k = 0; k < count; k++) {
        arrays[k] = operands[k]->array;
        if (!op.step->reads_any_channels &&
            vp_shape_of(graph, arrays[k].samples)->channels < op.input.channels)
            arrays[k] = l->frame->spread(graph, arrays[k], op.input.channels);
    }

    own->array = l->frame->lower(graph, &op, arrays, count, factor_of(&op) == 1);

    own->has_filled_holes |= op.params.nan == VP_NAN_OMIT;
    own->meaning = meaning_after(&op, source->meaning);
    own->meaning.uses_length = op.uses_length;
    own->alpha = alpha_after(graph, &op, source);
    if (op.placing != source->meaning.placing && op.placing->channels == source->meaning.placing->channels)
        own->moved_by = (int)(own - l->outcomes);
    if (own->meaning.holds_objects != source->meaning.holds_objects) {
        vp_placing *placing = vp_copy_placing(op.placing, graph->arena);
        if (!placing)
            return vp_no_memory(error);
        placing->holds_labels = own->meaning.holds_objects;
        own->meaning.placing = placing;
    }
    return graph->status;
}

static const vp_placing *place_input(const lowering *l, int index, const vp_input_notes *notes) {
    const vastpix_shape *shape = vp_shape_of(l->graph, index);
    vp_placing *placing = vp_graph_alloc(l->graph, 1, sizeof *placing);

    if (l->graph->status)
        return NULL;
    for (int axis = 0; axis < (shape->depth ? 3 : shape->is_signal ? 1 : 2); axis++)
        placing->space[axis] =
            (vp_placed_axis){.name = (char)('x' + axis), .step = 1, .spacing = notes->spacing[axis]};
    if (shape->batch && l->notes->batch)
        placing->batch = *l->notes->batch;
    else if (shape->batch)
        vp_add_axis(&placing->batch, (vp_axis){.name = 'n', .length = shape->batch});
    placing->input = index;
    placing->grid = notes->grid;
    placing->unit = notes->unit;
    placing->has_spacing_of_grid = notes->has_spacing_of_grid;
    placing->channel_names = notes->channel_names;
    placing->holds_labels = notes->holds_labels;
    return placing;
}

/* `mask` is the graph's input that holds its mask, if it declares one. */
static outcome enter(const lowering *l, int index, const vastpix_shape *shape, int mask) {
    vp_graph *graph = l->graph;
    const vp_input_notes *notes = l->notes->inputs ? &l->notes->inputs[index] : &(vp_input_notes){0};
    const bool has_steps = l->pipeline->stage_count;
    outcome own = {.array = vp_without_holes(index),
                   .meaning = {.keeps_values = true,
                               .keeps_brightness = true,
                               .keeps_type = true,
                               .values = VP_INPUT_VALUES,
                               .placing = place_input(l, index, notes)},
                   .alpha = VP_NO_VALUE,
                   .inputs = (uint64_t)1 << vp_min(index, 63)};
    const bool parts_alpha = notes->has_alpha && (l->notes->alpha == VP_ALPHA_DROP ||
                                                  (l->notes->alpha == VP_ALPHA_KEEP && has_steps));
    if (parts_alpha)
        own.array.samples = l->frame->channels(graph, index, 0, shape->channels - 1);
    if (shape->has_no_data && (vp_is_float(shape->type) || vp_holds_no_data(shape->type, shape->no_data))) {
        const bool shows_nan = vp_is_float(shape->type) &&
                               (l->notes->shows_nan || !vp_holds_no_data(shape->type, shape->no_data));
        own.array = (vp_holed){.samples = own.array.samples,
                               .marker = own.array.samples,
                               .interval = vp_no_data_interval(shape->type, shape->no_data),
                               .has_no_data = true,
                               .no_data = shows_nan ? NAN : shape->no_data};
    }
    if (shape->mask_channels && parts_alpha && vp_shape_of(graph, mask)->channels > 1)
        mask = l->frame->channels(graph, mask, 0, shape->channels - 1);
    if (shape->mask_channels)
        own.array = l->frame->punch(graph, own.array, mask, (vp_interval){.low = 1, .high = UINT8_MAX});
    if (notes->no_data_pixel)
        own.array = l->frame->punch(graph, own.array, l->frame->matches(graph, index, notes->no_data_pixel),
                                    (vp_interval){.low = 1, .high = UINT8_MAX});
    if (parts_alpha && has_steps) {
        const int alpha = l->frame->channels(graph, index, shape->channels - 1, 1);
        const bool has_only_alpha = !vp_has_holes(&own.array);
        own.array = l->frame->punch(graph, own.array, alpha, (vp_interval){.low = 0, .high = 0});
        own.alpha_marker = has_only_alpha ? own.array.marker : VP_NO_VALUE;
        own.alpha = l->notes->alpha == VP_ALPHA_KEEP ? alpha : VP_NO_VALUE;
    }
    return own;
}

/* The samples as an output holds them. */
static int shown(const lowering *l, const outcome *own) {
    const vp_holed *array = &own->array;
    /* A copy leaves what lies under a mask as it is. */
    const int samples = vp_has_holes(array) && (l->pipeline->stage_count || array->has_no_data)
                            ? l->frame->show(l->graph, *array)
                            : array->samples;
    return own->alpha == VP_NO_VALUE ? samples
                                     : l->frame->with_alpha(l->graph, samples, own->alpha,
                                                            array->marker == own->alpha_marker ? NULL : array,
                                                            own->has_filled_holes);
}

static void leave(const lowering *l, const outcome *last, vp_meaning *meaning) {
    vp_graph *graph = l->graph;
    const vp_holed *array = &last->array;
    const bool has_holes = vp_has_holes(array), has_alpha = last->alpha != VP_NO_VALUE;
    const int samples = shown(l, last);
    graph->result = l->notes->gives_mask ? l->frame->mask(graph, *array, l->notes->shares_mask) : samples;

    *meaning = last->meaning;
    if (l->notes->alpha != VP_ALPHA_FILTER)
        meaning->drops_alpha = !has_alpha && (l->notes->alpha == VP_ALPHA_DROP || l->pipeline->stage_count);
    meaning->appends_alpha = has_alpha;
    meaning->shape = *vp_shape_of(graph, samples);
    if (vp_result(graph)->kind == VP_ROWS)
        meaning->shape.height = meaning->shape.batch = 0;
    meaning->shape.has_no_data = has_holes && array->has_no_data;
    meaning->shape.no_data = meaning->shape.has_no_data ? array->no_data : 0;
    /* GDAL honours only an unsigned alpha. */
    const bool alpha_serves =
        has_alpha && (!l->notes->shares_mask || l->notes->shows_nan || vp_type_min(meaning->shape.type) == 0);
    if (has_holes && !array->has_no_data && !alpha_serves)
        meaning->shape.mask_channels = l->notes->shares_mask ? 1 : meaning->shape.channels;
}

vastpix_status vp_build_graph(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                              const vp_job_notes *notes, vp_arena *arena, vp_graph *graph,
                              vp_meaning *meaning, vastpix_error *error) {
    const int input_count = 1 + pipeline->further_input_count,
              stage_count = notes && notes->last_stage ? notes->last_stage : pipeline->stage_count;
    const lowering l = {.graph = graph,
                        .pipeline = pipeline,
                        .frame = pipeline->steps->frame,
                        .notes = notes ? notes : &(vp_job_notes){0},
                        .outcomes = vp_arena_alloc(arena, input_count + stage_count, sizeof *l.outcomes)};
    VP_TRY(l.outcomes ? vp_start_graph(graph, 2 * (input_count + stage_count), arena, error)
                      : vp_no_memory(error));
    for (int i = 0; i < input_count; i++) {
        const vastpix_shape bare = vp_bare_shape(inputs[i]);
        vp_add_input(graph, VP_ARRAY, &bare);
    }
    for (int i = 0; i < input_count; i++) {
        const vastpix_shape mask = vp_mask_shape(&inputs[i]);
        if (mask.channels)
            vp_add_input(graph, VP_ARRAY, &mask);
    }
    for (int i = 0, mask = input_count; i<input_count; mask += inputs[i++].mask_channels> 0)
        l.outcomes[i] = enter(&l, i, &inputs[i], mask);
    int *further = vp_graph_alloc(graph, l.notes->further_count, sizeof *further);
    VP_TRY(graph->status);
    for (int i = 0; i < stage_count; i++) {
        VP_TRY(add_stage(&l, &pipeline->stages[i], &l.outcomes[input_count + i], error));
        for (int k = 0; k < l.notes->further_count; k++)
            if (l.notes->further_stages[k] == i + 1)
                further[k] = shown(&l, &l.outcomes[input_count + i]);
    }
    graph->further_results = further;
    graph->further_result_count = l.notes->further_count;
    leave(&l, &l.outcomes[stage_count ? input_count + stage_count - 1 : 0],
          meaning ? meaning : &(vp_meaning){0});
    for (const outcome *each = l.outcomes; meaning && each < l.outcomes + input_count + stage_count; each++) {
        meaning->mixes_items |= each->meaning.placing->mixes_items;
        meaning->uses_length |= each->meaning.uses_length;
        meaning->mixes_channels |= each->meaning.placing->channels || each->alpha != VP_NO_VALUE;
    }
    return graph->status;
}

#include "plan/lowering.h"

#include <math.h>

/* An operand without the input's z axis or batch applies to each plane or item. */
static bool suits(const vastpix_shape *input, vastpix_shape other) {
    other.depth = other.depth ? other.depth : input->depth;
    other.batch = other.batch ? other.batch : input->batch;
    return vp_same_extent(input, &other);
}

vastpix_status vp_bind_stage(const vp_stage *stage, const vastpix_shape *input, const vastpix_shape *other,
                             vp_arena *arena, vp_op *op, vastpix_error *error) {
    *op = vp_new_op(stage->step, input);
    op->params = stage->params;
    vastpix_status status = VASTPIX_OK;
    if (input->type == VASTPIX_I64 || (other && other->type == VASTPIX_I64)) {
        status = vp_usage(error, "i64 is only for counts; convert the array to f64 or i32");
    } else if (other) {
        op->operand_count = 2;
        op->has_other = true;
        op->other_type = other->type;
        if (!suits(input, *other))
            status = vp_usage(error,
                              "the operands differ in shape: %s and %s; make their sizes and channels equal",
                              vp_describe_shape(input).text, vp_describe_shape(other).text);
    } else if (stage->other.kind == VP_FROM_NUMBER) {
        double number = stage->other.number, stored = vp_quantize(input->type, number);
        bool exact = stored == number || isnan(stored);
        op->other_is_number = true;
        op->other_number = exact ? stored : number;
        op->other_type = exact ? input->type : VASTPIX_F64;
    }
    if (!status && stage->step->bind)
        status = stage->step->bind(op, arena, error);
    if (status)
        vp_prefix_error(error, stage->step->info.name);
    return status;
}

/* An input or a stage, as later stages see it. */
typedef struct {
    int value;
    vp_meaning meaning;
} outcome;

static vp_meaning meaning_after(const vp_op *op, vp_meaning before) {
    const vastpix_type from = op->input.type, to = op->output.type;
    const double factor = op->step->factor ? op->step->factor(op) : NAN;
    const bool smooths = op->step->keeps_meaning && from == to;
    const bool keeps_brightness =
        smooths || fabs(factor * vp_full_scale(from) / vp_full_scale(to) - 1) < 0.01;
    return (vp_meaning){.drops_alpha =
                            before.drops_alpha || op->step->merges_channels || op->step->gives == VP_TABLE,
                        .keeps_values = before.keeps_values && (smooths || (from == to && factor == 1)),
                        .keeps_brightness = before.keeps_brightness && keeps_brightness};
}

/* `outcomes` has those of the inputs, then those of the stages. NULL for a number, or no operand. */
static const outcome *outcome_of(const vp_graph *graph, const outcome *outcomes, vp_origin origin) {
    if (origin.kind == VP_FROM_STAGE)
        return &outcomes[graph->input_count + origin.index];
    return origin.kind == VP_FROM_INPUT ? &outcomes[origin.index] : NULL;
}

static vastpix_status add_stage(vp_graph *graph, const vp_stage *stage, const outcome *outcomes, outcome *own,
                                vastpix_error *error) {
    const outcome *source = outcome_of(graph, outcomes, stage->source),
                  *other = outcome_of(graph, outcomes, stage->other);
    vp_op op;
    VP_TRY(vp_bind_stage(stage, vp_shape_of(graph, source->value),
                         other ? vp_shape_of(graph, other->value) : NULL, graph->arena, &op, error));
    own->value =
        vp_lower(graph, &op, other ? VP_OPERANDS(source->value, other->value) : VP_OPERANDS(source->value));
    own->meaning = meaning_after(&op, source->meaning);
    return graph->status;
}

vastpix_status vp_build_graph(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                              const vp_alpha *alphas, vp_arena *arena, vp_graph *graph, vp_meaning *meaning,
                              vastpix_error *error) {
    const int input_count = 1 + pipeline->further_input_count, stage_count = pipeline->stage_count;
    outcome *outcomes = vp_arena_alloc(arena, input_count + stage_count, sizeof *outcomes);
    VP_TRY(outcomes ? vp_start_graph(graph, input_count + 2 * stage_count, arena, error)
                    : vp_no_memory(error));
    for (int i = 0; i < input_count; i++)
        outcomes[i] = (outcome){.value = vp_add_input(graph, VP_ARRAY, &inputs[i]),
                                .meaning = {.keeps_values = true, .keeps_brightness = true}};
    for (int i = 0; alphas && i < input_count; i++)
        if (alphas[i] == VP_ALPHA_DROP || (alphas[i] == VP_ALPHA_KEEP && stage_count))
            outcomes[i].value = pipeline->steps->without_alpha(graph, i);
    outcomes[0].meaning.drops_alpha = alphas && alphas[0] == VP_ALPHA_DROP;
    for (int i = 0; i < stage_count; i++)
        VP_TRY(add_stage(graph, &pipeline->stages[i], outcomes, &outcomes[input_count + i], error));

    const outcome *last = stage_count ? &outcomes[input_count + stage_count - 1] : outcomes;
    const bool carries_alpha =
        alphas && alphas[0] == VP_ALPHA_KEEP && stage_count && !last->meaning.drops_alpha;
    graph->result = carries_alpha ? pipeline->steps->with_alpha(graph, last->value, 0) : last->value;
    if (meaning)
        *meaning = last->meaning;
    return graph->status;
}

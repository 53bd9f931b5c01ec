#include "steps/expr/expr.h"

#include "base/text.h"
#include "op/reference.h"
#include "steps/missing/missing.h"

#include <stdlib.h>
#include <string.h>

static vastpix_status parse_code(const vp_param *param, const char *text, vp_params *params,
                                 vastpix_error *error) {
    *(const char **)vp_param_field(param, params) = text;
    (void)error;
    return VASTPIX_OK;
}

static vastpix_status refuse_unused(const vp_op *op, const char *name, vastpix_error *error) {
    vp_speller speller = {.word = name};
    for (const vp_param *param = op->step->params; param->info.name; param++)
        vp_speller_offer(&speller, param->info.name);
    vp_speller_offer(&speller, "name");
    vp_speller_offer(&speller, "source");
    return vp_usage(error, "there is no parameter '%.60s', and the formula has no operand of that name; %s",
                    name, vp_speller_hint(&speller));
}

static vastpix_status check_expr(const vp_op *op, vastpix_error *error) {
    vp_formula_types types = {
        .input = {1, 1, 1}, .operands = {{.name = "a", .channels = 1}}, .operand_count = 1, .is_trial = true};
    for (const vp_extra *extra = op->extras; extra < op->extras + op->extra_count; extra++) {
        if (!vp_can_name_operand(extra->name) ||
            (extra > op->extras && !strcmp(extra->name, op->extras->name)))
            return vp_usage(error, "'%.60s' is taken, or is no name that a formula can use; choose another",
                            extra->name);
        types.operands[types.operand_count++] =
            (vp_formula_operand){.name = extra->name, .channels = extra->is_array};
    }
    vp_arena arena;
    vp_formula formula;
    vp_arena_init(&arena);
    const vastpix_status status = vp_compile_formula(vp_expr_of(op)->code, &types, &arena, &formula, error);
    vp_arena_clear(&arena);
    for (int i = 0; !status && i < op->extra_count; i++)
        if (op->extras[i].text && !(formula.named_operands >> (i + 1) & 1))
            return refuse_unused(op, op->extras[i].name, error);
    return status;
}

/* The operand that is the array of this number. */
static const vp_formula_operand *nth_array(const vp_formula_types *types, int array) {
    const vp_formula_operand *operand = types->operands;
    while (!operand->channels || array--)
        operand++;
    return operand;
}

/* Sets all that follows from the formula. */
static void take_formula(vp_op *op, const vp_formula *formula) {
    vp_expr_params *params = vp_expr_of(op);
    params->formula = formula;
    params->second = formula->names_channels ? -1 : 0;
    for (const vp_term *term = formula->terms; term < formula->terms + formula->count && params->second >= 0;
         term++) {
        if (term->operation != VP_DO_B)
            continue;
        const vp_read read = term->value.read;
        const bool fits = (!params->second || params->second == read.array) &&
                          nth_array(params->types, read.array)->channels == op->input.channels;
        params->second = fits ? read.array : -1;
        op->other_type = read.type;
    }
    op->has_other = params->second > 0;
    op->uses_position = formula->uses_position;
    op->output.type = formula->output;
    op->constants = formula->terms;
    op->constant_bytes = formula->count * (int64_t)sizeof(vp_term);
    op->halo_z = formula->halo_z;
    op->halo_x = vp_max(-formula->window.x, vp_right(formula->window) - 1);
    op->unread_halo = op->halo_x - (vp_right(formula->window) - 1);
    for (int i = 0; i < formula->count; i++)
        op->uses_length |= formula->terms[i].operation == VP_DO_WIDTH;
    op->halo_y = vp_max(-formula->window.y, vp_bottom(formula->window) - 1);
}

static vastpix_status give_one_channel(vp_op *op, vp_arena *arena, vastpix_error *error) {
    vp_placing *placing = vp_copy_placing(op->placing, arena);
    int *sources;
    const char **names;
    op->placing = placing;
    op->output.channels = 1;
    return placing && vp_place_channels(placing, 1, arena, &sources, &names) ? VASTPIX_OK
                                                                             : vp_no_memory(error);
}

static vastpix_status bind_expr(vp_op *op, vp_arena *arena, vastpix_error *error) {
    struct {
        vp_formula formula;
        vp_formula_types types;
        vp_formula_args args;
    } *bound = vp_arena_alloc(arena, 1, sizeof *bound);
    if (!bound)
        return vp_no_memory(error);
    vp_formula_types *types = &bound->types;
    types->input = op->input;
    types->whole_output = vp_output_type(op, op->input.type);
    types->real_output = vp_output_type(op, vp_common_type(op->input.type, VASTPIX_F32));
    types->operands[types->operand_count++] = (vp_formula_operand){
        "a", op->input.type, op->input.channels, op->placing ? op->placing->channel_names : NULL};
    vp_number *number = bound->args.numbers;
    for (const vp_extra *extra = op->extras; extra < op->extras + op->extra_count; extra++) {
        types->operands[types->operand_count++] =
            (vp_formula_operand){extra->name, extra->shape.type, extra->shape.channels,
                                 extra->placing ? extra->placing->channel_names : NULL};
        if (!extra->is_array)
            *number++ =
                vp_is_float(extra->shape.type) ? (vp_number){.real = extra->real} : (vp_number){extra->whole};
    }
    VP_TRY(vp_compile_formula(vp_expr_of(op)->code, types, arena, &bound->formula, error));
    vp_expr_of(op)->types = types;
    vp_expr_of(op)->args = &bound->args;
    take_formula(op, &bound->formula);
    if (bound->formula.names_channels)
        return give_one_channel(op, arena, error);
    for (const vp_extra *extra = op->extras; extra < op->extras + op->extra_count; extra++)
        if (extra->shape.channels > 1 && extra->shape.channels != op->input.channels)
            return vp_usage(error,
                            "the operands differ in shape: %s and %s; make their channels equal, or name one "
                            "of each, as in a.1",
                            vp_describe_shape(&op->input).text, vp_describe_shape(&extra->shape).text);
    return VASTPIX_OK;
}

static double sample_at(const vp_task *task, const vp_term *term, vp_point at) {
    const vp_read read = term->value.read;
    const vp_view *array = &task->in[vp_reads_many(task->op) ? read.array : read.array > 0];
    at.channel = read.channel ? read.channel - 1 : array->channels > 1 ? at.channel : 0;
    return vp_neighbour_in_volume(&(vp_task){.op = task->op, .in = array}, at, term->operands[0],
                                  term->operands[1], term->operands[2]);
}

static double source_at(const vp_task *task, const vp_term *term, vp_point at) {
    const vp_op *op = task->op;
    switch (term->operation) {
    case VP_DO_X: return (double)at.x;
    case VP_DO_Y: return (double)at.y;
    case VP_DO_Z: return (double)(task->out->z.start + at.plane);
    case VP_DO_DEPTH: return (double)vp_max(op->input.depth, 1);
    case VP_DO_WIDTH: return (double)op->input.width;
    case VP_DO_HEIGHT: return (double)op->input.height;
    default: return sample_at(task, term, at);
    }
}

/* It takes no notice of ranges, integer lanes or slots. */
static double formula_at(const vp_task *task, vp_point at) {
    const vp_formula *formula = vp_formula_of(task->op);
    vp_number *values = (vp_number *)task->scratch;
    for (int i = 0; i < formula->count; i++) {
        const vp_term *term = &formula->terms[i];
        vp_number operands[3] = {{0}};
        for (int k = 0; k < vp_operand_count(term->operation); k++)
            operands[k] = values[term->operands[k]];
        if (vp_operand_count(term->operation))
            values[i] = vp_evaluate(term, formula->terms[term->operands[0]].lane_type, operands);
        else if (term->operation == VP_DO_CONSTANT)
            values[i] = term->value;
        else if (term->operation == VP_DO_NUMBER)
            values[i] = vp_expr_of(task->op)->args->numbers[term->operands[0]];
        else if (vp_is_float(term->lane_type))
            values[i].real = source_at(task, term, at);
        else
            values[i].whole = (int64_t)source_at(task, term, at);
    }
    int last = formula->count - 1;
    return vp_is_float(formula->terms[last].lane_type) ? values[last].real : (double)values[last].whole;
}

static bool expr_reference(const vp_task *task) {
    vp_number *values = calloc(vp_formula_of(task->op)->count, sizeof *values);
    vp_task with_values = *task;
    with_values.scratch = (uint8_t *)values;
    bool done = values && vp_apply(&with_values, formula_at);
    free(values);
    return done;
}

static const vp_step many_step = {
    .info = {.name = "expr"}, .spans_planes = true, .reference = expr_reference, VP_KERNELS(expr_of_many)};

static int lower_expr(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int second = vp_expr_of(op)->second;
    if (second >= 0)
        return vp_add_node(graph, op,
                           second ? VP_OPERANDS(operands.values[0], operands.values[second])
                                  : VP_OPERANDS(operands.values[0]));
    vp_op many = *op;
    many.step = &many_step;
    many.input.channels = op->output.channels;
    return vp_add_node(graph, &many, operands);
}

/* The same reads of the operands' masks tell which results are missing. */
static vp_holed expr_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_formula *formula = vp_formula_of(holed->op);
    if (holed->count == 1 && formula->named_operands & 1 && !formula->names_channels && !holed->op->halo_x &&
        !holed->op->halo_y && !holed->op->halo_z)
        return vp_propagated(graph, holed);
    int samples[VP_MAX_FORMULA_OPERANDS], masks[VP_MAX_FORMULA_OPERANDS] = {0};
    uint32_t has_mask = 0;
    for (int k = 0; k < holed->count; k++) {
        samples[k] = masks[k] = holed->in[k].samples;
        if (vp_has_holes(&holed->in[k])) {
            masks[k] = vp_add_holes(graph, holed->in[k]);
            has_mask |= 1U << k;
        }
    }
    vp_formula *reads = vp_graph_alloc(graph, 1, sizeof *reads);
    if (reads && !vp_formula_of_holes(formula, vp_expr_of(holed->op)->types, has_mask, graph->arena, reads))
        graph->status = vp_no_memory(graph->error);
    if (!reads || graph->status)
        return holed->in[0];
    vp_op reach = vp_op_on_holes(holed->op);
    reach.input.type = vp_shape_of(graph, masks[0])->type;
    take_formula(&reach, reads);
    const int result = lower_expr(graph, holed->op, (vp_operands){samples, holed->count});
    return vp_under_mask(result, lower_expr(graph, &reach, (vp_operands){masks, holed->count}));
}

const vp_step vp_step_expr = {
    .info =
        {.name = "expr",
         .help = "Your own formula of the samples around each position.",
         .example = "expr 'code=abs(a - a[1,1]) + abs(a[0,1] - a[1,0])'",
         .further_keys =
             "an operand that the formula calls by this key: an earlier name, a number, or a further input"},
    .params = (const vp_param[]){{.info = VP_REQUIRED(
                                      "code", "FORMULA",
                                      "a formula in C's operators, of a[dx,dy,dz], one channel a.4, b, x, y, "
                                      "z, width, height and depth, with abs, min, max, clamp, sqrt, floor, "
                                      "round, isnan, exp, log, pow, sin, cos and atan2"),
                                  .kind = VP_PARAM_TEXT,
                                  .offset = VP_OWN_OFFSET(vp_expr_params, code),
                                  .parse = parse_code},
                                 {.info = VP_OPTIONAL("other", "NAME|NUMBER|FILE", NULL,
                                                      "b: an earlier name, a number, or a further input"),
                                  .kind = VP_PARAM_OPERAND},
                                 VP_OUTPUT_TYPE_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                                 VP_END_OF_PARAMS},
    .advice_on_stray_text = "quote a formula that has spaces, as in 'code=a + 1'",
    .takes_extra_operands = true,
    .check = check_expr,
    .reads_any_channels = true,
    .spans_planes = true,
    .bind = bind_expr,
    .lower = lower_expr,
    .lower_holed = expr_holed,
    .reference = expr_reference,
    VP_KERNELS(expr),
};

int vp_add_formula(vp_graph *graph, const vastpix_shape *shape, const char *code,
                   const vp_named_operand *operands, int count) {
    vp_extra extras[VP_MAX_FORMULA_OPERANDS];
    int arrays[VP_MAX_FORMULA_OPERANDS], array_count = 0;
    for (int i = 0; i < count; i++) {
        const vp_named_operand *given = &operands[i];
        extras[i] = (vp_extra){.name = given->name,
                               .is_array = given->array >= 0,
                               .shape.type = given->type,
                               .real = given->number,
                               .whole = vp_is_float(given->type) ? 0 : (int64_t)given->number};
        if (given->array >= 0)
            extras[i].shape = *vp_shape_of(graph, arrays[array_count++] = given->array);
    }
    vp_op op = vp_new_op(&vp_step_expr, shape);
    op.input.type = vp_shape_of(graph, operands->array)->type;
    op.params.type = shape->type;
    op.extras = extras + 1;
    op.extra_count = count - 1;
    vp_expr_of(&op)->code = code;
    if (!graph->status)
        graph->status = bind_expr(&op, graph->arena, graph->error);
    op.extras = NULL;
    op.extra_count = 0;
    return graph->status ? 0 : lower_expr(graph, &op, (vp_operands){arrays, array_count});
}

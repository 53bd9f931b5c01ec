#include "steps/expr/expr.h"

#include "op/reference.h"

#include <stdlib.h>

static vastpix_status parse_code(const vp_param *param, const char *text, vp_params *params,
                                 vastpix_error *error) {
    *(const char **)vp_param_field(param, params) = text;
    vp_arena arena;
    vp_formula unused;
    vp_arena_init(&arena);
    vastpix_status status = vp_compile_formula(text, NULL, &arena, &unused, error);
    vp_arena_clear(&arena);
    return status;
}

static vastpix_status bind_expr(vp_op *op, vp_arena *arena, vastpix_error *error) {
    vp_formula_types types = {.input = op->input,
                              .whole_output = vp_output_type(op, op->input.type),
                              .real_output = vp_output_type(op, vp_common_type(op->input.type, VASTPIX_F32)),
                              .other = op->other_type,
                              .other_kind = op->has_other         ? VP_OTHER_ARRAY
                                            : op->other_is_number ? VP_OTHER_NUMBER
                                                                  : VP_NO_OTHER};
    vp_formula *formula = vp_arena_alloc(arena, 1, sizeof *formula);
    VP_TRY(formula ? vp_compile_formula(vp_expr_of(op)->code, &types, arena, formula, error)
                   : vp_no_memory(error));
    vp_expr_of(op)->formula = formula;
    op->uses_position = formula->uses_position;
    op->output.type = formula->output;
    op->constants = formula->terms;
    op->constant_bytes = formula->count * (int64_t)sizeof(vp_term);
    op->halo_z = formula->halo_z;
    op->halo_x = vp_max(-formula->window.x, vp_right(formula->window) - 1);
    op->halo_y = vp_max(-formula->window.y, vp_bottom(formula->window) - 1);
    return VASTPIX_OK;
}

static double source_at(const vp_task *task, const vp_term *term, vp_point at) {
    const vp_op *op = task->op;
    switch (term->operation) {
    case VP_DO_A:
        return vp_neighbour_in_volume(task, at, term->operands[0], term->operands[1], term->operands[2]);
    case VP_DO_B:
        return vp_neighbour_in_volume(&(vp_task){.op = op, .in = &task->in[1]}, at, term->operands[0],
                                      term->operands[1], term->operands[2]);
    case VP_DO_X: return (double)at.x;
    case VP_DO_Y: return (double)at.y;
    case VP_DO_Z: return (double)(task->out->z.start + at.plane);
    case VP_DO_DEPTH: return (double)vp_max(op->input.depth, 1);
    case VP_DO_WIDTH: return (double)op->input.width;
    case VP_DO_HEIGHT: return (double)op->input.height;
    default: return op->other_number;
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

const vp_step vp_step_expr = {
    .info = {.name = "expr",
             .help = "Your own formula of the samples around each position.",
             .example = "expr 'code=abs(a - a[1,1]) + abs(a[0,1] - a[1,0])'"},
    .params = (const vp_param[]){{.info = VP_REQUIRED("code", "FORMULA",
                                                      "a formula in C's operators, of a[dx,dy,dz], "
                                                      "b[dx,dy,dz], x, y, z, width, height and depth, with "
                                                      "abs, min, max, clamp, sqrt, floor, round and isnan"),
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
    .spans_planes = true,
    .bind = bind_expr,
    .reference = expr_reference,
    VP_KERNELS(expr),
};

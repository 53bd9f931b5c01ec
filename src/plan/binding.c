/* From a stage and the shapes of its operands to an op. */
#include "base/text.h"
#include "plan/lowering.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An operand with one channel, or without the input's z axis or batch, applies to each. */
static vastpix_status check_operand(const vp_op *op, const vastpix_shape *operand, vastpix_error *error) {
    vastpix_shape applied = *operand;
    applied.depth = operand->depth ? operand->depth : op->input.depth;
    applied.batch = operand->batch ? operand->batch : op->input.batch;
    applied.channels =
        operand->channels == 1 || op->step->reads_any_channels ? op->input.channels : operand->channels;
    if (operand->type == VASTPIX_I64)
        return vp_usage(error, "i64 is only for counts; convert the array to f64 or i32");
    return vp_same_extent(&op->input, &applied)
               ? VASTPIX_OK
               : vp_usage(error,
                          "the operands differ in shape: %s and %s; make their sizes and channels equal",
                          vp_describe_shape(&op->input).text, vp_describe_shape(operand).text);
}

/* A projection moves later axes down, and equal lengths would hide that they no longer match. */
static vastpix_status check_axes(const vp_placing *input, const vp_placing *operand, vastpix_error *error) {
    bool match = !input->batch.rank || !operand->batch.rank ||
                 !strcmp(vp_names_of(&input->batch).text, vp_names_of(&operand->batch).text);
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        for (int other = 0; other < VP_SPACE_AXES; other++)
            match &= axis == other || !operand->space[axis].name ||
                     operand->space[axis].name != input->space[other].name || operand->input != input->input;
    return match ? VASTPIX_OK
                 : vp_usage(error, "the operands no longer have the same axes; an operand may lack only z, "
                                   "or all batch axes");
}

/* It has the input's type if that holds it. */
static void bind_other_number(vp_op *op, double number, vp_extra *extra) {
    const double stored = vp_quantize(op->input.type, number);
    const bool is_exact = stored == number || isnan(stored);
    op->other_is_number = true;
    extra->real = op->other_number = is_exact ? stored : number;
    extra->shape.type = op->other_type = is_exact ? op->input.type : VASTPIX_F64;
    extra->whole = vp_is_float(op->other_type) ? 0 : (int64_t)stored;
}

/* It is an integer if it is written as one. */
static void bind_extra_number(double number, vp_extra *extra) {
    char *end;
    errno = 0;
    extra->real = number;
    extra->whole = strtoll(extra->text, &end, 10);
    extra->shape.type = *end || errno                           ? VASTPIX_F64
                        : extra->whole == (int32_t)extra->whole ? VASTPIX_I32
                                                                : VASTPIX_I64;
}

static vastpix_status bind_operands(const vp_stage *stage, const vp_stage_array *next, vp_extra *extra,
                                    vp_op *op, vastpix_error *error) {
    const vp_stage_array *placed = next++; /* the first that lies on the map */
    for (int i = stage->other.kind == VP_NO_OPERAND ? 0 : -1; i < stage->extra_count; i++, extra++) {
        const vp_origin origin = i < 0 ? stage->other : stage->extras[i].origin;
        *extra = i < 0 ? (vp_extra){.name = "b"}
                       : (vp_extra){.name = stage->extras[i].name, .text = stage->extras[i].text};
        if (origin.kind == VP_FROM_NUMBER && i < 0) {
            bind_other_number(op, origin.number, extra);
        } else if (origin.kind == VP_FROM_NUMBER) {
            bind_extra_number(origin.number, extra);
        } else if (origin.kind != VP_NO_OPERAND) {
            VP_TRY(vp_check_same_place(placed->placing, placed->shape, next->placing, next->shape, error));
            VP_TRY(check_operand(op, next->shape, error));
            VP_TRY(check_axes(op->placing, next->placing, error));
            placed = placed->placing->grid ? placed : next;
            extra->is_array = true;
            extra->shape = *next->shape;
            extra->placing = next->placing;
            extra->has_changed_values = next++->has_changed_values;
            op->operand_count++;
            op->has_other |= i < 0;
            op->other_type = i < 0 ? extra->shape.type : op->other_type;
        }
    }
    return VASTPIX_OK;
}

static vastpix_status bind(const vp_stage *stage, const vp_stage_array *arrays, vp_arena *arena, vp_op *op,
                           vastpix_error *error) {
    VP_TRY(check_operand(op, arrays->shape, error));
    if ((op->extra_count = (stage->other.kind != VP_NO_OPERAND) + stage->extra_count)) {
        vp_extra *extras = vp_arena_alloc(arena, op->extra_count, sizeof *extras);
        op->extras = extras;
        VP_TRY(extras ? bind_operands(stage, arrays, extras, op, error) : vp_no_memory(error));
    }
    return stage->step->bind ? stage->step->bind(op, arena, error) : VASTPIX_OK;
}

vastpix_status vp_bind_stage(const vp_stage *stage, const vp_stage_array *arrays, vp_arena *arena, vp_op *op,
                             vastpix_error *error) {
    *op = vp_new_op(stage->step, arrays->shape);
    op->params = stage->params;
    op->placing = arrays->placing;
    const vastpix_status status = bind(stage, arrays, arena, op, error);
    if (status)
        vp_prefix_error(error, stage->step->info.name);
    return status;
}

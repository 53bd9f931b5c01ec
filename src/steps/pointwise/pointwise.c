/* Steps whose output depends on one pixel: fill, cast, gray and subtract. */
#include "op/reference.h"

#include <math.h>

static vastpix_status bind_fill(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->params.value = vp_quantize(op->output.type, op->params.value);
    return VASTPIX_OK;
}

static double fill_at(const vp_task *task, vp_point at) {
    (void)at;
    return task->op->params.value;
}

static bool fill_reference(const vp_task *task) {
    return vp_apply(task, fill_at);
}

const vp_step vp_step_fill = {
    .info = {"fill", "Set every sample to one value.", "fill value=7"},
    .id = VP_STEP_fill,
    .params = (const vp_param[]){VP_PARAM(value, VP_PARAM_NUMBER, "NUMBER", "0", "the value"), {.limit = 0}},
    .ignores_samples = true,
    .bind = bind_fill,
    .reference = fill_reference,
};

static vastpix_status bind_cast(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = vp_output_type(op, op->input.type);
    /* Adding -0 changes nothing; adding +0 would turn -0 into +0. */
    if (op->params.offset == 0)
        op->params.offset = -0.0;
    return VASTPIX_OK;
}

static double cast_at(const vp_task *task, vp_point at) {
    return vp_get(&task->a, at) * task->op->params.scale + task->op->params.offset;
}

static bool cast_reference(const vp_task *task) {
    return vp_apply(task, cast_at);
}

const vp_step vp_step_cast = {
    .info = {"cast", "Convert to another type, as v * scale + offset.", "cast type=u8 scale=0.5 offset=128"},
    .id = VP_STEP_cast,
    .params = (const vp_param[]){VP_OUTPUT_TYPE_PARAM,
                                 VP_PARAM(scale, VP_PARAM_FINITE, "NUMBER", "1", "the factor"),
                                 VP_PARAM(offset, VP_PARAM_FINITE, "NUMBER", "0", "added after scaling"),
                                 {.limit = 0}},
    .bind = bind_cast,
    .reference = cast_reference,
};

static vastpix_status bind_gray(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    if (op->input.channels > 4)
        return vp_usage(error, "takes 1 to 4 channels (grey or RGB, with or without alpha), but got %s",
                        vp_describe_shape(&op->input).text);
    op->output.channels = 1;
    return VASTPIX_OK;
}

static double gray_at(const vp_task *task, vp_point at) {
    double red = vp_get(&task->a, at);
    if (task->a.channels < 3)
        return red;
    double green = vp_get(&task->a, (vp_point){at.x, at.y, 1});
    double blue = vp_get(&task->a, (vp_point){at.x, at.y, 2});
    if (task->a.type == VASTPIX_F32)
        return 0.299F * (float)red + 0.587F * (float)green + 0.114F * (float)blue;
    if (task->a.type == VASTPIX_F64)
        return 0.299 * red + 0.587 * green + 0.114 * blue;
    return floor((9798 * red + 19235 * green + 3735 * blue + 16384) / 32768);
}

static bool gray_reference(const vp_task *task) {
    return vp_apply(task, gray_at);
}

const vp_step vp_step_gray = {
    .info = {"gray", "Turn RGB into one grey channel; alpha is dropped.", "gray"},
    .id = VP_STEP_gray,
    .params = (const vp_param[]){{.limit = 0}},
    .bind = bind_gray,
    .reference = gray_reference,
};

static vastpix_status bind_subtract(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vastpix_type common = vp_common_type(op->input.type, op->other_type);
    op->output.type = vp_output_type(op, op->params.mode == VP_SIGNED ? vp_signed_type(common) : common);
    return VASTPIX_OK;
}

static double subtract_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    double difference =
        vp_get(&task->a, at) - (op->other_is_number ? op->other_number : vp_get(&task->b, at));
    return op->params.mode == VP_ABS ? fabs(difference) : difference;
}

static bool subtract_reference(const vp_task *task) {
    return vp_apply(task, subtract_at);
}

const vp_step vp_step_subtract = {
    .info = {"subtract", "Subtract another array or a number.", "subtract other=10 mode=saturate"},
    .id = VP_STEP_subtract,
    .params =
        (const vp_param[]){
            {.info = {"other", "an earlier name, a number, or a further input", "NAME|NUMBER|FILE", NULL,
                      true},
             .kind = VP_PARAM_OPERAND},
            VP_PARAM(mode, VP_PARAM_CHOICE, "signed|abs|saturate", "signed",
                     "signed widens u8 to i16, and u16 and i16 to i32; the others keep the type"),
            VP_OUTPUT_TYPE_PARAM,
            {.limit = 0}},
    .bind = bind_subtract,
    .reference = subtract_reference,
};

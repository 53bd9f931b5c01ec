#include "steps/pointwise/pointwise.h"

#include "op/holes.h"
#include "op/reference.h"

#include <math.h>

static vastpix_status bind_fill(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vp_fill_of(op)->value = vp_quantize(op->output.type, vp_fill_of(op)->value);
    return VASTPIX_OK;
}

/* Only the input's shape matters, so its samples are not even computed. */
static int lower_fill(vp_graph *graph, const vp_op *op, vp_operands operands) {
    (void)operands;
    return vp_add_node(graph, op, (vp_operands){0});
}

static vp_holed fill_holed(vp_graph *graph, const vp_holed_op *holed) {
    return vp_without_holes(vp_add_node(graph, holed->op, (vp_operands){0}));
}

static double fill_at(const vp_task *task, vp_point at) {
    (void)at;
    return vp_fill_of(task->op)->value;
}

static bool fill_reference(const vp_task *task) {
    return vp_apply(task, fill_at);
}

const vp_step vp_step_fill = {
    .info = {.name = "fill", .help = "Set every sample to one value.", .example = "fill value=7"},
    .params = (const vp_param[]){VP_PARAM(vp_fill_params, value, VP_PARAM_NUMBER, "NUMBER", "0", "the value"),
                                 VP_END_OF_PARAMS},
    .bind = bind_fill,
    .lower_holed = fill_holed,
    .lower = lower_fill,
    .reference = fill_reference,
    VP_KERNELS(fill),
};

static vastpix_status bind_cast(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = vp_output_type(op, op->input.type);
    /* Adding -0 changes nothing; adding +0 would turn -0 into +0. */
    if (vp_cast_of(op)->offset == 0)
        vp_cast_of(op)->offset = -0.0;
    return VASTPIX_OK;
}

static double cast_factor(const vp_op *op) {
    return vp_cast_of(op)->offset == 0 ? vp_cast_of(op)->scale : NAN;
}

static double cast_at(const vp_task *task, vp_point at) {
    return vp_get(&task->in[0], at) * vp_cast_of(task->op)->scale + vp_cast_of(task->op)->offset;
}

static bool cast_reference(const vp_task *task) {
    return vp_apply(task, cast_at);
}

const vp_step vp_step_cast = {
    .info = {.name = "cast",
             .help = "Convert to another type, as v * scale + offset.",
             .example = "cast type=u8 scale=0.5 offset=128"},
    .params =
        (const vp_param[]){
            VP_OUTPUT_TYPE_PARAM,
            VP_PARAM(vp_cast_params, scale, VP_PARAM_FINITE, "NUMBER", "1", "the factor"),
            VP_PARAM(vp_cast_params, offset, VP_PARAM_FINITE, "NUMBER", "0", "added after scaling"),
            VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"convert", NULL},
    .factor = cast_factor,
    .bind = bind_cast,
    .reference = cast_reference,
    VP_KERNELS(cast),
};

int vp_add_cast(vp_graph *graph, int source, vastpix_type type, double scale) {
    vp_op op = vp_new_op(&vp_step_cast, vp_shape_of(graph, source));
    op.params.type = type;
    vp_cast_of(&op)->scale = scale;
    return vp_add_step(graph, &op, VP_OPERANDS(source));
}

static vastpix_status bind_gray(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    if (op->input.channels > 4)
        return vp_usage(error, "takes 1 to 4 channels (grey or RGB, with or without alpha), but got %s",
                        vp_describe_shape(&op->input).text);
    op->output.channels = 1;
    return VASTPIX_OK;
}

static double gray_at(const vp_task *task, vp_point at) {
    double red = vp_get(&task->in[0], at);
    if (task->in[0].channels < 3)
        return red;
    double green = vp_get(&task->in[0], (vp_point){.x = at.x, .y = at.y, .channel = 1});
    double blue = vp_get(&task->in[0], (vp_point){.x = at.x, .y = at.y, .channel = 2});
    if (task->in[0].type == VASTPIX_F32)
        return 0.299F * (float)red + 0.587F * (float)green + 0.114F * (float)blue;
    if (task->in[0].type == VASTPIX_F64)
        return 0.299 * red + 0.587 * green + 0.114 * blue;
    return floor((9798 * red + 19235 * green + 3735 * blue + 16384) / 32768);
}

static bool gray_reference(const vp_task *task) {
    return vp_apply(task, gray_at);
}

const vp_step vp_step_gray = {
    .info = {.name = "gray", .help = "Turn RGB into one grey channel; alpha is dropped.", .example = "gray"},
    .params = (const vp_param[]){VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"grayscale", NULL},
    .merges_channels = true,
    .bind = bind_gray,
    .reference = gray_reference,
    VP_KERNELS(gray),
};

static vastpix_status bind_subtract(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vastpix_type common = vp_common_type(op->input.type, op->other_type);
    op->output.type =
        vp_output_type(op, vp_subtract_of(op)->mode == VP_SIGNED ? vp_signed_type(common) : common);
    return VASTPIX_OK;
}

static double subtract_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    double difference =
        vp_get(&task->in[0], at) - (op->other_is_number ? op->other_number : vp_get(&task->in[1], at));
    return vp_subtract_of(op)->mode == VP_ABS ? fabs(difference) : difference;
}

static bool subtract_reference(const vp_task *task) {
    return vp_apply(task, subtract_at);
}

const vp_step vp_step_subtract = {
    .info = {.name = "subtract",
             .help = "Subtract another array or a number.",
             .example = "subtract other=10 mode=saturate"},
    .params =
        (const vp_param[]){
            {.info =
                 VP_REQUIRED("other", "NAME|NUMBER|FILE", "an earlier name, a number, or a further input"),
             .kind = VP_PARAM_OPERAND},
            VP_PARAM(vp_subtract_params, mode, VP_PARAM_CHOICE, "signed|abs|saturate", "signed",
                     "signed widens u8 to i16, and u16 and i16 to i32; the others keep the type"),
            VP_OUTPUT_TYPE_PARAM,
            VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"difference", "absdiff", NULL},
    .bind = bind_subtract,
    .reference = subtract_reference,
    VP_KERNELS(subtract),
};

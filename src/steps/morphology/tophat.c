/* tophat has no kernels: it is an opening or a closing, and a subtraction. */
#include "op/reference.h"
#include "steps/missing/missing.h"
#include "steps/morphology/morphology.h"
#include "steps/pointwise/pointwise.h"

#include <stdlib.h>

static vastpix_status bind_tophat(vp_op *op, vp_arena *arena, vastpix_error *error) {
    op->output.type = vp_output_type(op, op->input.type);
    return vp_step_open.bind(op, arena, error);
}

static vp_op background_of(const vp_op *tophat) {
    vp_op background = *tophat;
    background.step = vp_morphology_of(tophat)->invert ? &vp_step_close : &vp_step_open;
    background.output = background.input;
    return background;
}

static vp_op difference_of(const vp_op *tophat) {
    vp_op difference = vp_new_op(&vp_step_subtract, &tophat->input);
    difference.output = tophat->output;
    difference.has_other = true;
    difference.other_type = tophat->input.type;
    /* Where the background is blank, so is the result. */
    if (tophat->params.border == VP_BLANK) {
        difference.params.border = VP_BLANK;
        difference.extra_blank_x = tophat->params.size.width - 1;
        difference.extra_blank_y = tophat->params.size.height - 1;
        difference.extra_blank_z = tophat->params.size.depth - 1;
    }
    return difference;
}

static int add_difference(vp_graph *graph, const vp_op *op, int input, int smooth) {
    const vp_op difference = difference_of(op);
    return vp_add_node(graph, &difference,
                       vp_morphology_of(op)->invert ? VP_OPERANDS(smooth, input)
                                                    : VP_OPERANDS(input, smooth));
}

static int lower_tophat(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const vp_op background = background_of(op);
    return add_difference(graph, op, operands.values[0], vp_lower(graph, &background, operands));
}

/* A hole stays one even where its background is filled. */
static vp_holed tophat_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op background = background_of(holed->op);
    const vp_holed smooth =
        background.step->lower_holed(graph, &(vp_holed_op){.op = &background, .in = holed->in, .count = 1});
    return vp_with_samples(background.params.nan == VP_NAN_PROPAGATE ? smooth : holed->in[0],
                           add_difference(graph, holed->op, holed->in->samples, smooth.samples));
}

/* The task covers the whole array. */
static bool tophat_reference(const vp_task *task) {
    const vp_op background = background_of(task->op), difference = difference_of(task->op);
    const bool inverts = vp_morphology_of(task->op)->invert;
    const vp_box whole = vp_view_box(task->out);
    const vp_view smooth =
        vp_packed_box(malloc(vp_shape_bytes(&background.output)), &background.output, &whole, 0);
    const vp_view in[2] = {inverts ? smooth : task->in[0], inverts ? task->in[0] : smooth};
    const bool done =
        smooth.data &&
        background.step->reference(&(vp_task){.op = &background, .in = task->in, .out = &smooth}) &&
        difference.step->reference(&(vp_task){.op = &difference, .in = in, .out = task->out});
    free(smooth.data);
    return done;
}

const vp_step vp_step_tophat = {
    .info = {.name = "tophat",
             .help = "The input minus its opening: bright things that the window does not fit into, without "
                     "their background.",
             .example = "tophat size=15 shape=disk"},
    .params =
        (const vp_param[]){VP_MORPHOLOGY_PARAMS,
                           VP_PARAM(vp_morphology_params, invert, VP_PARAM_CHOICE, "false|true", "false",
                                    "the closing minus the input instead, which finds dark things"),
                           VP_OUTPUT_TYPE_PARAM, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                           VP_END_OF_PARAMS},
    .other_names =
        (const char *const[]){"white_tophat", "black_tophat", "blackhat", "imtophat", "imbothat", NULL},
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_tophat,
    .lower_holed = tophat_holed,
    .lower = lower_tophat,
    .reference = tophat_reference,
};

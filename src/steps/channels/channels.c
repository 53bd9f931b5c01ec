#include "steps/channels/channels.h"

#include "steps/pointwise/pointwise.h"

typedef struct {
    int first_channel;
} pick_params;
VP_OWN_PARAMS(pick_params, pick_of);

static void copy_picked(const vp_task *task, int operand, vp_view *to, vp_view *from) {
    *to = *task->out;
    *from = vp_subview(&task->in[operand], to->rect);
    *from = vp_channel_view(from, pick_of(task->op)->first_channel, to->channels);
}

static const vp_step pick = {.info = {.name = "channels"}, .copy = copy_picked};

static int add_pick(vp_graph *graph, int source, int first_channel, int channels) {
    vp_op op = vp_new_op(&pick, vp_shape_of(graph, source));
    pick_of(&op)->first_channel = first_channel;
    op.output.channels = channels;
    return vp_add_node(graph, &op, VP_OPERANDS(source));
}

static void copy_merged(const vp_task *task, int operand, vp_view *to, vp_view *from) {
    int first_channel = 0;
    for (int k = 0; k < operand; k++)
        first_channel += task->in[k].channels;
    *from = vp_subview(&task->in[operand], task->out->rect);
    *to = vp_channel_view(task->out, first_channel, from->channels);
}

static const vp_step merge = {.info = {.name = "alpha"}, .copy = copy_merged};

int vp_without_alpha(vp_graph *graph, int image) {
    return add_pick(graph, image, 0, vp_shape_of(graph, image)->channels - 1);
}

int vp_with_alpha(vp_graph *graph, int colours, int image) {
    vp_op op = vp_new_op(&merge, vp_shape_of(graph, colours));
    op.output.channels++;
    const vastpix_type from = vp_shape_of(graph, image)->type, to = op.output.type;
    int alpha = add_pick(graph, image, vp_shape_of(graph, image)->channels - 1, 1);
    if (to != from)
        alpha = vp_add_cast(graph, alpha, to, vp_full_scale(to) / vp_full_scale(from));
    return vp_add_node(graph, &op, VP_OPERANDS(colours, alpha));
}

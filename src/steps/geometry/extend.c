/* A signal with further samples before its start, as a border gives them. */
#include "op/border.h"
#include "steps/expr/expr.h"
#include "steps/geometry/geometry.h"

static int64_t added_samples(const vp_op *op) {
    return op->output.width - op->input.width;
}

/* The samples that a border repeats before it turns round again; 0 if it repeats just the first. */
static int64_t stretch_of(const vp_op *op) {
    const bool turns = op->params.border == VP_REFLECT || op->params.border == VP_MIRROR;
    return turns && op->input.width > 1 ? op->input.width - (op->params.border == VP_MIRROR) : 0;
}

/* For `anywhere` the box grows on both sides, because the planner takes all boxes of a value as centred. */
static void extend_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)operand;
    const int64_t added = added_samples(op), start = vp_max(box->start[VP_X] - added, 0),
                  end = vp_max(vp_box_end(box, VP_X) - added, stretch_of(op) ? added + 1 : 1);
    if (anywhere)
        box->extent.length[VP_X] += 2 * added;
    else
        vp_set_range(box, VP_X, start, end - start);
}

/* From the tile's end to its start: the signal itself, and then each stretch of the border. */
static bool copy_extended(const vp_task *task, int index, vp_view *to, vp_view *from) {
    const vp_op *op = task->op;
    const int64_t added = added_samples(op), stretch = stretch_of(op) ? stretch_of(op) : added;
    const int64_t turn = vp_ceil_div(vp_max(added + 1 - vp_right(task->out->rect), 0), stretch) + index;
    const vp_rect part =
        vp_intersect(task->out->rect, (vp_rect){added - turn * stretch, 0, turn ? stretch : VP_HUGE, 1});
    if (vp_is_empty(part))
        return false;
    *to = vp_subview(task->out, part);
    *from = vp_subview(
        task->in, (vp_rect){vp_border_index(op->params.border, part.x - added, op->input.width), 0, 1, 1});
    from->rect.width = part.width;
    from->pixel_stride *= !turn ? 1 : !stretch_of(op) ? 0 : turn % 2 ? -1 : 1;
    return true;
}

static const vp_step extend_step = {.info = {.name = "extend"}, .needs = extend_needs, .copy = copy_extended};

int vp_add_fill_before(vp_graph *graph, int signal, int64_t count, double value) {
    const vastpix_shape shape = *vp_shape_of(graph, signal);
    return !count ? signal
                  : vp_add_formula(graph, &shape, "x < count ? filler : a",
                                   VP_FORMULA_OPERANDS(vp_array_called("a", signal),
                                                       vp_number_called("count", VASTPIX_I32, (double)count),
                                                       vp_number_called("filler", shape.type,
                                                                        vp_quantize(shape.type, value))));
}

int vp_add_extension(vp_graph *graph, int signal, int64_t count, int border, double value) {
    vp_op op = vp_new_op(&extend_step, vp_shape_of(graph, signal));
    op.output.width += count;
    op.params.border = border == VP_CONSTANT || border == VP_SHRINK ? VP_NEAREST : border;
    return vp_add_fill_before(graph, vp_add_node(graph, &op, VP_OPERANDS(signal)),
                              border == VP_CONSTANT ? count : 0, value);
}

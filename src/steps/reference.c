#include "steps/reference.h"

double vp_neighbour(const vp_task *task, vp_point at, int64_t dx, int64_t dy) {
    const vp_op *op = task->op;
    at.x = vp_border_index(op->params.border, at.x + dx, op->input.width);
    at.y = vp_border_row(op, at.y + dy);
    return at.x < 0 || at.y < 0 ? vp_quantize(op->input.type, op->params.value) : vp_get(&task->a, at);
}

bool vp_apply(const vp_task *task, double (*formula)(const vp_task *task, vp_point at)) {
    vp_rect interior = vp_interior(task->op);
    VP_FOR_EACH_POINT(at, task->out.rect, task->out.channels) {
        bool blank = task->op->params.border == VP_BLANK &&
                     vp_is_empty(vp_intersect(interior, (vp_rect){at.x, at.y, 1, 1}));
        vp_put(&task->out, at, blank ? 0 : formula(task, at));
    }
    return true;
}

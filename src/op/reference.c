#include "op/reference.h"

#include <stdlib.h>

double vp_neighbour(const vp_task *task, vp_point at, int64_t dx, int64_t dy) {
    const vp_op *op = task->op;
    at.x = vp_border_index(op->params.border, at.x + dx, op->input.width);
    at.y = vp_border_row(op, at.y + dy);
    return at.x < 0 || at.y < 0 ? vp_quantize(task->in[0].type, op->params.value) : vp_get(&task->in[0], at);
}

bool vp_apply(const vp_task *task, double (*formula)(const vp_task *task, vp_point at)) {
    vp_rect computed = vp_unblanked(task->op);
    VP_FOR_EACH_POINT(at, task->out->rect, task->out->channels) {
        bool blank = vp_is_empty(vp_intersect(computed, (vp_rect){at.x, at.y, 1, 1}));
        vp_put(task->out, at, blank ? 0 : formula(task, at));
    }
    return true;
}

bool vp_chain_references(const vp_task *task, const vp_op *ops, int count) {
    vp_view in[2] = {task->in[0]};
    void *previous = NULL;
    bool done = true;
    for (int i = 0; done && i < count; i++) {
        bool is_last = i + 1 == count;
        void *memory = is_last ? NULL : malloc(vp_shape_bytes(&ops[i].output));
        const vp_view out = is_last ? *task->out : vp_packed_view(memory, &ops[i].output, task->out->rect, 0);
        done = out.data && ops[i].step->reference(&(vp_task){.op = &ops[i], .in = in, .out = &out});
        in[0] = out;
        free(previous);
        previous = memory;
    }
    free(previous);
    return done;
}

#include "op/reference.h"

#include <stdlib.h>

double vp_neighbour_in_volume(const vp_task *task, vp_point at, int64_t dx, int64_t dy, int64_t dz) {
    const vp_op *op = task->op;
    const int64_t planes = vp_border_plane(op, task->in[0].z.start + at.plane, dz);
    at.x = vp_border_index(op->params.border, at.x + dx, op->input.width);
    at.y = vp_border_row(op, at.y + dy);
    if (at.x < 0 || at.y < 0 || planes == VP_NO_PLANE)
        return vp_quantize(task->in[0].type, op->params.value);
    at.plane += planes;
    return vp_get(&task->in[0], at);
}

bool vp_apply(const vp_task *task, double (*formula)(const vp_task *task, vp_point at)) {
    const vp_rect computed = vp_unblanked(task->op);
    const int64_t blank_planes = vp_blank_planes(task->op), depth = vp_max(task->op->input.depth, 1);
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        const int64_t z = task->out->z.start + at.plane;
        const bool blank = vp_is_empty(vp_intersect(computed, (vp_rect){at.x, at.y, 1, 1})) ||
                           z < blank_planes || z >= depth - blank_planes;
        vp_put(task->out, at, blank ? 0 : formula(task, at));
    }
    return true;
}

bool vp_apply_to_all(const vp_task *task, double (*formula)(const vp_task *task, vp_point at)) {
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        vp_put(task->out, at, formula(task, at));
    }
    return true;
}

bool vp_chain_references(const vp_task *task, const vp_op *ops, int count) {
    const vp_box box = vp_view_box(task->out);
    vp_view in[2] = {task->in[0]};
    void *previous = NULL;
    bool done = true;
    for (int i = 0; done && i < count; i++) {
        bool is_last = i + 1 == count;
        void *memory = is_last ? NULL : malloc(vp_shape_bytes(&ops[i].output));
        const vp_view out = is_last ? *task->out : vp_packed_box(memory, &ops[i].output, &box, 0);
        done = out.data && ops[i].step->reference(&(vp_task){.op = &ops[i], .in = in, .out = &out});
        in[0] = out;
        free(previous);
        previous = memory;
    }
    free(previous);
    return done;
}

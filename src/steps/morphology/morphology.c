#include "steps/morphology/morphology.h"

#include "op/reference.h"

#include <inttypes.h>
#include <math.h>

int64_t vp_half_chord(const vp_op *op, int64_t dy) {
    int64_t radius = op->halo_x;
    if (dy > radius || (dy && op->params.shape == VP_CROSS))
        return 0;
    return (int64_t)sqrt((double)(radius * radius - dy * dy));
}

static vastpix_status bind_morphology(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    VP_TRY(vp_bind_window(op, error));
    vp_window size = op->params.size;
    if (op->params.shape != VP_RECT &&
        (size.width % 2 == 0 || (size.height != size.width && !op->input.is_signal)))
        return vp_usage(error, "a disk or a cross needs an odd, square size; try size=%" PRId64,
                        vp_max(size.width, size.height) | 1);
    if (vp_is_line(op))
        op->params.shape = VP_RECT;
    op->is_mirrored = op->step->id == VP_STEP_dilate;
    return VASTPIX_OK;
}

static double extreme_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    bool greatest = op->step->id == VP_STEP_dilate;
    uint64_t best = greatest ? 0 : UINT64_MAX;
    vp_rect window = vp_window_rect(op);
    VP_FOR_EACH_POINT(offset, window, 1) {
        if (op->params.shape != VP_RECT && imaxabs(offset.x) > vp_half_chord(op, imaxabs(offset.y)))
            continue;
        double value = vp_neighbour(task, at, offset.x, offset.y);
        if (isnan(value))
            return NAN;
        if ((vp_order_key(value) > best) == greatest)
            best = vp_order_key(value);
    }
    return vp_from_order_key(best);
}

static bool extreme_reference(const vp_task *task) {
    return vp_apply(task, extreme_at);
}

void vp_split_opening(const vp_op *whole, vp_op parts[2]) {
    for (int i = 0; i < 2; i++) {
        parts[i] = *whole;
        parts[i].is_mirrored = (whole->step->id == VP_STEP_open) == (i == 1);
        parts[i].step = parts[i].is_mirrored ? &vp_step_dilate : &vp_step_erode;
    }
    /* The window and its mirror image together reach one less than a side, even or odd. */
    parts[1].extra_blank_x = whole->params.size.width - 1 - whole->halo_x;
    parts[1].extra_blank_y = whole->params.size.height - 1 - whole->halo_y;
    if (whole->params.border == VP_BLANK)
        parts[0].params.border = VP_NEAREST;
}

void vp_split_extreme(const vp_op *whole, vp_op parts[2]) {
    for (int i = 0; i < 2; i++) {
        parts[i] = *whole;
        vp_keep_one_line(&parts[i], i == 0);
    }
}

static bool opening_reference(const vp_task *task) {
    vp_op parts[2];
    vp_split_opening(task->op, parts);
    return vp_chain_references(task, parts, 2);
}

static const vp_param morphology_params[] = {
    VP_SIZE_PARAM,
    VP_PARAM(shape, VP_PARAM_CHOICE, "rect|disk|cross", "rect", "disk and cross need an odd, square size"),
    VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
    {.limit = 0}};

#define MORPHOLOGY_STEP(name, help, example, its_reference) \
    const vp_step vp_step_##name = { \
        .info = {#name, help, example}, \
        .id = VP_STEP_##name, \
        .params = morphology_params, \
        .keeps_meaning = true, \
        .bind = bind_morphology, \
        .reference = (its_reference), \
    }
MORPHOLOGY_STEP(erode, "The least sample of each window.", "erode size=5 shape=disk", extreme_reference);
MORPHOLOGY_STEP(dilate, "The greatest sample of each window.", "dilate size=5", extreme_reference);
MORPHOLOGY_STEP(open, "erode, then dilate: removes bright things that the window does not fit into.",
                "open size=51x1", opening_reference);
MORPHOLOGY_STEP(close, "dilate, then erode: fills dark gaps that the window does not fit into.",
                "close size=15 shape=disk", opening_reference);

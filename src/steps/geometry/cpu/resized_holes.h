/* After the plain kernel, finds the outputs that vp_mend_resized may change. */
#ifndef VP_RESIZED_HOLES_H
#define VP_RESIZED_HOLES_H

#include "cpu/blocks.h"
#include "cpu/kernels/vector.h"
#include "steps/geometry/resize.h"

enum { SEARCHED_OUTPUTS = 32 };
/* Flags for what a box has. NaN counts as inside any interval. */
enum { HAS_INSIDE = 1, HAS_OUTSIDE = 2 };

INLINE int search_row(lane_type type, const uint8_t *row, int64_t count, vp_interval interval) {
    int found = 0;
    for (int64_t i = 0; count < lanes_of(type) && i < count; i++)
        found |= vp_is_within(interval, vp_load((vastpix_type)type, row + i * size_of(type))) ? HAS_INSIDE
                                                                                              : HAS_OUTSIDE;
    const vec low = splat(type, interval.low), high = splat(type, interval.high);
    vec inside = {0}, outside = {0};
    FOR_EACH_VECTOR(i, type, count) {
        const vec v = load(row + i * size_of(type)),
                  is_outside = greater(type, low, v) | greater(type, v, high);
        inside |= ~is_outside;
        outside |= is_outside;
    }
    return found | (byte_mask(inside) ? HAS_INSIDE : 0) | (byte_mask(outside) ? HAS_OUTSIDE : 0);
}

static int search_box(const vp_view *view, const vastpix_shape *whole, const vp_box *box,
                      vp_interval interval) {
    const vp_rect rect = vp_intersect(vp_plane_of(box), view->rect);
    const int64_t end = vp_min(vp_box_end(box, VP_Z), vp_max(whole->depth, 1)) - view->z.start;
    int found = 0;
    for (int64_t z = vp_max(box->start[VP_Z], 0) - view->z.start; z < end; z++)
        for (int64_t y = rect.y; y < vp_bottom(rect); y++)
            WITH_CONSTANT_TYPE(view->type,
                               found |= search_row(TYPE, vp_at(view, rect.x, y) + z * view->z.stride,
                                                   rect.width * view->channels, interval))
    return found;
}

/* Halves the rectangle until it is clear, all holes, or small. */
static void mend_rect(const vp_task *task, vp_rect rect) {
    const vp_op *op = task->op;
    const vp_resized_holes *holes = vp_resize_of(op)->holes;
    const vp_view out = vp_subview(task->out, rect);
    vp_box box = vp_view_box(&out);
    const bool has_no_data =
        search_box(&out, &op->output, &box, (vp_interval){holes->no_data_low, holes->no_data_high}) &
        HAS_INSIDE;
    vp_operand_box(op, 0, false, &box);
    const int found =
        search_box(task->in, &op->input, &box, op->skips ? op->skipped : (vp_interval){.low = 1, .high = 0});
    if (found == HAS_INSIDE) {
        vp_fill_view(&out, holes->no_data);
    } else if (found == HAS_OUTSIDE && !has_no_data) {
        return;
    } else if (rect.width * rect.height <= SEARCHED_OUTPUTS) {
        VP_FOR_EACH_POINT(at, rect, out.channels) {
            vp_mend_resized(task, at);
        }
    } else {
        const bool is_wide = rect.width > 16 * rect.height;
        const int64_t width = is_wide ? vp_ceil_div(rect.width, 2) : rect.width,
                      height = is_wide ? rect.height : vp_ceil_div(rect.height, 2);
        mend_rect(task, vp_piece(rect, width, height, 0));
        mend_rect(task, vp_piece(rect, width, height, 1));
    }
}

#endif

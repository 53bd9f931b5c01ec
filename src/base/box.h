/* Boxes: parts of an array along every axis but its channels. The planner works on boxes, and most kernels
 * on one plane of a box, as a rectangle. */
#ifndef VP_BOX_H
#define VP_BOX_H

#include "base/view.h"

enum { VP_X, VP_Y, VP_Z, VP_BATCH, VP_AXES, VP_SPACE_AXES = VP_BATCH };

typedef struct {
    int64_t length[VP_AXES];
} vp_extent;

typedef struct {
    int64_t start[VP_AXES];
    vp_extent extent;
} vp_box;

static inline vp_extent vp_flat_extent(int64_t width, int64_t height) {
    return (vp_extent){{[VP_X] = width, [VP_Y] = height, [VP_Z] = 1, [VP_BATCH] = 1}};
}

static inline vp_box vp_flat_box(vp_rect rect) {
    return (vp_box){.start = {[VP_X] = rect.x, [VP_Y] = rect.y},
                    .extent = vp_flat_extent(rect.width, rect.height)};
}

static inline vp_box vp_whole_box(const vastpix_shape *shape) {
    return (vp_box){.extent.length = {[VP_X] = shape->width,
                                      [VP_Y] = shape->height,
                                      [VP_Z] = vp_max(shape->depth, 1),
                                      [VP_BATCH] = vp_max(shape->batch, 1)}};
}

static inline int64_t *vp_length_along(vastpix_shape *shape, int axis) {
    return axis == VP_X   ? &shape->width
           : axis == VP_Y ? &shape->height
           : axis == VP_Z ? &shape->depth
                          : &shape->batch;
}

/* What the box covers of each of its planes. */
static inline vp_rect vp_plane_of(const vp_box *box) {
    return (vp_rect){box->start[VP_X], box->start[VP_Y], box->extent.length[VP_X], box->extent.length[VP_Y]};
}

static inline void vp_set_plane(vp_box *box, vp_rect rect) {
    box->start[VP_X] = rect.x;
    box->start[VP_Y] = rect.y;
    box->extent.length[VP_X] = rect.width;
    box->extent.length[VP_Y] = rect.height;
}

static inline int64_t vp_box_end(const vp_box *box, int axis) {
    return box->start[axis] + box->extent.length[axis];
}

static inline int64_t vp_plane_count(const vp_extent *extent) {
    return vp_mul(extent->length[VP_Z], extent->length[VP_BATCH]);
}

/* Saturates at VP_HUGE. */
static inline int64_t vp_pixel_count(const vp_extent *extent) {
    return vp_mul(vp_mul(extent->length[VP_X], extent->length[VP_Y]), vp_plane_count(extent));
}

static inline bool vp_box_is_empty(const vp_box *box) {
    const int64_t *length = box->extent.length;
    return !length[VP_X] || !length[VP_Y] || !length[VP_Z] || !length[VP_BATCH];
}

/* Leaves of `box` what lies in `bounds`. */
static inline void vp_clip_box(vp_box *box, const vp_box *bounds) {
    for (int axis = 0; axis < VP_AXES; axis++) {
        const int64_t end = vp_min(vp_box_end(box, axis), vp_box_end(bounds, axis));
        box->start[axis] = vp_max(box->start[axis], bounds->start[axis]);
        box->extent.length[axis] = vp_max(end - box->start[axis], 0);
    }
}

static inline void vp_set_range(vp_box *box, int axis, int64_t start, int64_t length) {
    box->start[axis] = start;
    box->extent.length[axis] = length;
}

/* Leaves of `box` what a value of this shape has. Along an axis that it lacks, its one plane serves for all.
 */
static inline void vp_clip_to_shape(vp_box *box, const vastpix_shape *shape) {
    const vp_box whole = vp_whole_box(shape);
    if (!shape->depth)
        vp_set_range(box, VP_Z, 0, 1);
    if (!shape->batch)
        vp_set_range(box, VP_BATCH, 0, 1);
    vp_clip_box(box, &whole);
}

/* All that a value of this shape has for the batch items of `box`. */
static inline vp_box vp_whole_items(const vastpix_shape *shape, const vp_box *box) {
    vp_box whole = vp_whole_box(shape);
    if (shape->batch)
        vp_set_range(&whole, VP_BATCH, box->start[VP_BATCH], box->extent.length[VP_BATCH]);
    return whole;
}

/* Grows `box` until it holds `more` too. */
static inline void vp_widen_box(vp_box *box, const vp_box *more) {
    if (vp_box_is_empty(box)) {
        *box = *more;
        return;
    }
    for (int axis = 0; axis < VP_AXES && !vp_box_is_empty(more); axis++) {
        const int64_t end = vp_max(vp_box_end(box, axis), vp_box_end(more, axis));
        box->start[axis] = vp_min(box->start[axis], more->start[axis]);
        box->extent.length[axis] = end - box->start[axis];
    }
}

/* A box is cut into parts of at most `most`, which are numbered along x first. */
static inline int64_t vp_part_count(const vp_extent *whole, const vp_extent *most) {
    int64_t count = 1;
    for (int axis = 0; axis < VP_AXES; axis++)
        count = vp_mul(count, vp_ceil_div(whole->length[axis], most->length[axis]));
    return count;
}

static inline vp_box vp_part(const vp_box *whole, const vp_extent *most, int64_t index) {
    vp_box part = {.extent = *most};
    for (int axis = 0; axis < VP_AXES; axis++) {
        const int64_t count = vp_ceil_div(whole->extent.length[axis], most->length[axis]);
        const int64_t rest = index < count ? 0 : index / count;
        part.start[axis] = whole->start[axis] + (index - rest * count) * most->length[axis];
        index = rest;
    }
    vp_clip_box(&part, whole);
    return part;
}

static inline vp_box vp_view_box(const vp_view *view) {
    vp_box box = vp_flat_box(view->rect);
    vp_set_range(&box, VP_Z, view->z.start, view->z.length);
    vp_set_range(&box, VP_BATCH, view->batch.start, view->batch.length);
    return box;
}

/* Moves the view to the planes of `box`, and leaves its rectangle as it is. */
static inline void vp_cut_to_planes(vp_view *view, const vp_box *box) {
    if (view->data)
        view->data += (box->start[VP_Z] - view->z.start) * view->z.stride +
                      (box->start[VP_BATCH] - view->batch.start) * view->batch.stride;
    view->z.start = box->start[VP_Z];
    view->z.length = box->extent.length[VP_Z];
    view->batch.start = box->start[VP_BATCH];
    view->batch.length = box->extent.length[VP_BATCH];
}

static inline vp_view vp_box_view(const vp_view *view, const vp_box *box) {
    vp_view part = vp_subview(view, vp_plane_of(box));
    vp_cut_to_planes(&part, box);
    return part;
}

/* Packed pixels in planes that adjoin; a `row_stride` of 0 packs the rows too. */
static inline vp_view vp_packed_box(void *data, const vastpix_shape *shape, const vp_box *box,
                                    int64_t row_stride) {
    vp_view view = vp_packed_view(data, shape, vp_plane_of(box), row_stride);
    const int64_t plane = view.row_stride * view.rect.height, depth = box->extent.length[VP_Z],
                  batch = box->extent.length[VP_BATCH];
    view.z = (vp_span){.start = box->start[VP_Z], .length = depth, .stride = depth > 1 ? plane : 0};
    view.batch =
        (vp_span){.start = box->start[VP_BATCH], .length = batch, .stride = batch > 1 ? plane * depth : 0};
    return view;
}

/* Exchanges y and z. */
static inline vp_view vp_turned_view(const vp_view *view) {
    vp_view turned = *view;
    turned.rect.y = view->z.start;
    turned.rect.height = view->z.length;
    turned.row_stride = view->z.stride;
    turned.z = (vp_span){.start = view->rect.y, .length = view->rect.height, .stride = view->row_stride};
    return turned;
}

#endif

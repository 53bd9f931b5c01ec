#include "engine/port.h"

#include "base/system.h"
#include "io/spill.h"

#include <string.h>

enum { REGROUPED_BYTES = 64 << 10 };

vp_location vp_location_of(const vp_port *port) {
    if (port->source)
        return (vp_location){.place = port->source->random_access ? VP_FILE_RANDOM : VP_FILE_SEQUENTIAL,
                             .chunk = port->source->chunk,
                             .takes_boxes = port->source->takes_boxes};
    if (port->sink)
        return (vp_location){.place = port->sink->random_access ? VP_FILE_RANDOM : VP_FILE_SEQUENTIAL,
                             .chunk = port->sink->chunk,
                             .takes_boxes = port->sink->takes_boxes};
    if (port->rows)
        return (vp_location){.place = VP_HOST_PACKED};
    if (port->view.on_gpu)
        return (vp_location){.place = vp_is_packed(&port->view) ? VP_GPU_PACKED : VP_GPU_STRIDED};
    return (vp_location){.place = vp_is_packed(&port->view) ? VP_HOST_PACKED : VP_HOST_STRIDED};
}

/* `view` is one packed plane, and has the channels of one group. */
static vastpix_status move_group(const vp_spill *spill, int group, const vp_view *view, bool writing,
                                 vastpix_error *error) {
    const vp_rect rect = view->rect, whole = vp_plane_of(&spill->box);
    const int64_t *start = spill->box.start, *length = spill->box.extent.length;
    const int64_t plane = (group * length[VP_BATCH] + view->batch.start - start[VP_BATCH]) * length[VP_Z] +
                          view->z.start - start[VP_Z];
    const int64_t rows = rect.width == whole.width && vp_is_contiguous(view) ? rect.height : 1;
    const int64_t bytes = rows * rect.width * view->pixel_stride;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        const int64_t offset =
            ((plane * whole.height + y - whole.y) * whole.width + rect.x - whole.x) * view->pixel_stride;
        uint8_t *pixels = vp_at(view, rect.x, y);
        if (!(writing ? vp_write_at(spill->descriptor, pixels, bytes, offset)
                      : vp_read_at(spill->descriptor, pixels, bytes, offset)))
            return vp_spill_failed(error);
    }
    return VASTPIX_OK;
}

/* `view` has the channels of all groups. */
static vastpix_status move_all_groups(const vp_spill *spill, const vp_view *view, bool writing,
                                      vastpix_error *error) {
    _Alignas(8) uint8_t buffer[REGROUPED_BYTES];
    const vastpix_shape shape = {.channels = spill->group, .type = view->type};
    const int64_t pixels = REGROUPED_BYTES / vp_pixel_bytes(&shape), width = vp_min(view->rect.width, pixels);
    for (int64_t i = 0, count = vp_piece_count(view->rect, width, pixels / width); i < count; i++) {
        const vp_view piece = vp_subview(view, vp_piece(view->rect, width, pixels / width, i));
        const vp_box box = vp_view_box(&piece);
        const vp_view group = vp_packed_box(buffer, &shape, &box, 0);
        for (int first = 0; first < view->channels; first += spill->group) {
            const int channels = (int)vp_min(spill->group, view->channels - first);
            const vp_view in_piece = vp_channel_view(&piece, first, channels),
                          in_group = vp_channel_view(&group, 0, channels);
            if (writing && channels < spill->group)
                memset(buffer, 0, group.row_stride * group.rect.height);
            if (writing)
                vp_copy_view(&in_group, &in_piece);
            VP_TRY(move_group(spill, first / spill->group, &group, writing, error));
            if (!writing)
                vp_copy_view(&in_piece, &in_group);
        }
    }
    return VASTPIX_OK;
}

static vastpix_status move_box(const vp_port *port, const vp_slab *slab, const vp_box *box, bool writing,
                               vastpix_error *error) {
    vp_view view = vp_box_view(&slab->view, box);
    view.batch.start += port->first_item;
    if (!port->spill.is_open)
        return writing ? vp_write_planes(port->sink, &view, error)
                       : vp_read_planes(port->source, &view, error);
    for (int64_t i = 0; i < vp_view_planes(&view); i++) {
        const vp_view plane = vp_nth_plane(&view, i);
        if (view.channels == port->spill.group)
            VP_TRY(move_group(&port->spill, slab->first_channel / port->spill.group, &plane, writing, error));
        else
            VP_TRY(move_all_groups(&port->spill, &plane, writing, error));
    }
    return VASTPIX_OK;
}

/* Reads what lies in `box` around `known`, as a few large boxes. */
static vastpix_status read_around(const vp_port *port, const vp_slab *slab, vp_box box, const vp_box *known,
                                  vastpix_error *error) {
    for (int axis = VP_AXES - 1; axis >= 0; axis--) {
        const int64_t ends[] = {box.start[axis], known->start[axis], vp_box_end(known, axis),
                                vp_box_end(&box, axis)};
        for (int side = 0; side < 4; side += 2) {
            vp_set_range(&box, axis, ends[side], ends[side + 1] - ends[side]);
            VP_TRY(vp_box_is_empty(&box) ? VASTPIX_OK : move_box(port, slab, &box, false, error));
        }
        vp_set_range(&box, axis, ends[1], ends[2] - ends[1]);
    }
    return VASTPIX_OK;
}

vastpix_status vp_read_slab(const vp_port *port, const vp_slab *slab, const vp_slab *previous,
                            vastpix_error *error) {
    /* The halo that two slabs share is copied, because a sequential file cannot give it twice. */
    const vp_box whole = vp_view_box(&slab->view),
                 before = previous ? vp_view_box(&previous->view) : (vp_box){0};
    vp_box shared = whole;
    vp_clip_box(&shared, &before);
    if (!previous || vp_box_is_empty(&shared))
        return move_box(port, slab, &whole, false, error);
    const vp_view to = vp_box_view(&slab->view, &shared), from = vp_box_view(&previous->view, &shared);
    vp_copy_view(&to, &from);
    if (port->source && port->source->takes_boxes)
        return read_around(port, slab, whole, &shared, error);
    for (int64_t i = 0; i < vp_view_planes(&slab->view); i++) {
        const vp_view plane = vp_nth_plane(&slab->view, i);
        vp_box box = vp_view_box(&plane), known = box;
        vp_rect rest[4];
        vp_clip_box(&known, &shared);
        const int count =
            vp_frame(plane.rect, vp_box_is_empty(&known) ? (vp_rect){0} : vp_plane_of(&known), rest);
        for (int k = 0; k < count; k++) {
            vp_set_plane(&box, rest[k]);
            VP_TRY(move_box(port, slab, &box, false, error));
        }
    }
    return VASTPIX_OK;
}

vastpix_status vp_write_slab(const vp_port *port, const vp_slab *slab, vastpix_error *error) {
    const vp_box box = vp_view_box(&slab->view);
    return move_box(port, slab, &box, true, error);
}

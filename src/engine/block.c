/* Rectangles to and from files. */
#include "base/system.h"
#include "engine/run.h"
#include "io/spill.h"

static vastpix_status move_rect(const vp_port *port, const vastpix_shape *shape, bool writing,
                                const vp_view *block, vp_rect rect, vastpix_error *error) {
    vp_view view = vp_subview(block, rect);
    if (!port->spilled)
        return writing ? vp_write_view(port->sink, &view, error) : vp_read_view(port->source, &view, error);
    int64_t rows = vp_rows_in_a_run(shape, &view), bytes = rows * rect.width * view.pixel_stride;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        int64_t offset = (y * shape->width + rect.x) * view.pixel_stride;
        uint8_t *pixels = vp_at(&view, rect.x, y);
        if (!(writing ? vp_write_at(port->spill, pixels, bytes, offset)
                      : vp_read_at(port->spill, pixels, bytes, offset)))
            return vp_spill_failed(error);
    }
    return VASTPIX_OK;
}

vastpix_status vp_read_block(const vp_port *port, const vastpix_shape *shape, const vp_view *block,
                             const vp_view *previous, vastpix_error *error) {
    /* The halo that two blocks share is copied, because a sequential file cannot give it twice. */
    vp_rect shared = previous ? vp_intersect(block->rect, previous->rect) : (vp_rect){0}, rest[4];
    if (previous && !vp_is_empty(shared)) {
        vp_view to = vp_subview(block, shared), from = vp_subview(previous, shared);
        vp_copy_view(&to, &from);
    }
    for (int i = 0, count = vp_frame(block->rect, shared, rest); i < count; i++)
        VP_TRY(move_rect(port, shape, false, block, rest[i], error));
    return VASTPIX_OK;
}

vastpix_status vp_write_block(const vp_port *port, const vastpix_shape *shape, const vp_view *block,
                              vastpix_error *error) {
    return move_rect(port, shape, true, block, block->rect, error);
}

/* Rectangles to and from files, as runs of pixels. */
#include "base/system.h"
#include "engine/run.h"
#include "io/spool.h"

static vastpix_status move_run(const vp_port *port, const vastpix_shape *shape, bool writing, int64_t first,
                               int64_t count, uint8_t *pixels, vastpix_error *error) {
    if (!port->spooled)
        return writing ? vp_write_pixels(port->sink, first, count, pixels, error)
                       : vp_read_pixels(port->source, first, count, pixels, error);
    int64_t pixel = vp_pixel_bytes(shape);
    bool moved = writing ? vp_write_at(port->spool, pixels, count * pixel, first * pixel)
                         : vp_read_at(port->spool, pixels, count * pixel, first * pixel);
    return moved ? VASTPIX_OK : vp_spool_failed(error);
}

static vastpix_status move_rect(const vp_port *port, const vastpix_shape *shape, bool writing,
                                const vp_view *block, vp_rect rect, vastpix_error *error) {
    int64_t rows = rect.width == shape->width ? rect.height : 1; /* in one run */
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows)
        VP_TRY(move_run(port, shape, writing, y * shape->width + rect.x, rows * rect.width,
                        vp_at(block, rect.x, y), error));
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

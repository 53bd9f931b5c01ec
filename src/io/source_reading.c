/* Reads the pixels of a source's page, through whichever of the three ways of reading its format has. */
#include "io/source.h"

#include <stdlib.h>
#include <string.h>

static vastpix_status read_part_of_row(vp_source *source, const vp_view *view, vastpix_error *error) {
    if (!source->row && !(source->row = malloc(source->shape.width * view->pixel_stride)))
        return vp_no_memory(error);
    if (view->rect.x == 0)
        VP_TRY(source->read_row(source, view->rect.y, source->row, error));
    memcpy(view->data, source->row + view->rect.x * view->pixel_stride,
           view->rect.width * view->pixel_stride);
    return VASTPIX_OK;
}

static vastpix_status read_from_format(vp_source *source, const vp_view *view, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    vp_rect rect = view->rect;
    if (source->read_view)
        return source->read_view(source, view, error);
    if (!source->read && rect.width < shape->width)
        return read_part_of_row(source, view, error);
    int64_t rows = source->read ? vp_rows_in_a_run(shape, view) : 1;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        uint8_t *pixels = vp_at(view, rect.x, y);
        VP_TRY(source->read
                   ? source->read(source, y * shape->width + rect.x, rows * rect.width, pixels, error)
                   : source->read_row(source, y, pixels, error));
    }
    return VASTPIX_OK;
}

static vastpix_status skip_to(vp_source *source, int64_t position, vastpix_error *error) {
    _Alignas(8) uint8_t pixels[64 * VP_MAX_CHANNELS];
    const int64_t most = (int64_t)sizeof pixels / vp_pixel_bytes(&source->shape);
    while (source->position < position) {
        const vp_view view = vp_packed_view(
            pixels, &source->shape,
            vp_run_start(&source->shape, source->position, vp_min(most, position - source->position)), 0);
        VP_TRY(read_from_format(source, &view, error));
        source->position += view.rect.width * view.rect.height;
        VP_TRY(vp_heed_cancel(source->request.listener, error));
    }
    return VASTPIX_OK;
}

/* A format that can only give its next pixels has those between the wanted ones dropped. */
static vastpix_status read_forwards(vp_source *source, const vp_view *view, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    const vp_rect rect = view->rect;
    if (!source->random_access && rect.y * shape->width + rect.x < source->position)
        return vp_usage(error, "the pixels asked for are not the next ones in the file");
    if (source->random_access || source->skips)
        return read_from_format(source, view, error);
    const int64_t rows = rect.width == shape->width ? rect.height : 1;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        const vp_view run = vp_subview(view, (vp_rect){rect.x, y, rect.width, rows});
        VP_TRY(skip_to(source, y * shape->width + rect.x, error));
        VP_TRY(read_from_format(source, &run, error));
        source->position += rect.width * rows;
    }
    return VASTPIX_OK;
}

/* A file's mask is 0 where a sample is missing. */
static void turn_to_holes(const vp_view *view) {
    for (int64_t y = 0; y < view->rect.height; y++) {
        uint8_t *row = view->data + y * view->row_stride;
        for (int64_t i = 0, count = view->rect.width * view->channels; i < count; i++)
            row[i] = !row[i];
    }
}

vastpix_status vp_read_plane(vp_source *source, const vp_view *view, vastpix_error *error) {
    VP_TRY(vp_check_usable(source, error));
    source->used = !source->is_stack;
    VP_TRY(vp_conclude_reading(
        source, (source->is_stack ? source->read_view : read_forwards)(source, view, error), error));
    source->position = (vp_bottom(view->rect) - 1) * source->shape.width + vp_right(view->rect);
    if (source->metadata.no_data_is_nan)
        vp_no_data_to_nan(view, source->metadata.no_data);
    if (source->request.reads && !source->is_stack)
        turn_to_holes(view);
    vp_show(&source->observer, view);
    return VASTPIX_OK;
}

vastpix_status vp_read_planes(vp_source *source, const vp_view *view, vastpix_error *error) {
    if (source->takes_boxes && !source->metadata.no_data_is_nan)
        return vp_read_plane(source, view, error);
    for (int64_t i = 0; i < vp_view_planes(view); i++) {
        const vp_view plane = vp_nth_plane(view, i);
        VP_TRY(vp_read_plane(source, &plane, error));
    }
    return VASTPIX_OK;
}

static int64_t pixels_left(const vp_source *source) {
    return source->shape.width * source->shape.height - source->position;
}

vastpix_status vp_read_pixels(vp_source *source, int64_t count, uint8_t *pixels, vastpix_error *error) {
    VP_TRY(vp_check_usable(source, error));
    if (count < 0 || count > pixels_left(source))
        return vp_conclude_reading(source,
                                   vp_usage(error,
                                            "%" PRId64 " pixels were asked for, but %" PRId64 " are left",
                                            count, pixels_left(source)),
                                   error);
    /* Checking for a change costs more than reading a few pixels, so short reads skip it until the page ends.
     * A store's check looks at all its files, so it waits for the last page. */
    const bool count_is_large = count >= 4096;
    while (count) {
        vp_view view =
            vp_packed_view(pixels, &source->shape, vp_run_start(&source->shape, source->position, count), 0);
        VP_TRY(vp_read_plane(source, &view, error));
        count -= view.rect.width * view.rect.height;
        pixels += view.row_stride * view.rect.height;
    }
    const bool is_checked = source->has_changed
                                ? !pixels_left(source) && source->page + 1 == source->page_count
                                : count_is_large || !pixels_left(source);
    return is_checked ? vp_check_unchanged(source, error) : VASTPIX_OK;
}

vastpix_status vp_drain_source(vp_source *source, vastpix_error *error) {
    _Alignas(8) uint8_t pixels[64 * VP_MAX_CHANNELS];
    int64_t run = (int64_t)sizeof pixels / vp_pixel_bytes(&source->shape);
    while (!source->random_access && !source->is_stack && pixels_left(source)) {
        VP_TRY(vp_read_pixels(source, vp_min(run, pixels_left(source)), pixels, error));
        VP_TRY(vp_report_progress(source->request.listener, 0, error));
    }
    vp_warn_of_unread(source);
    return vp_check_unchanged(source, error);
}

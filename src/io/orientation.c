#include "io/orientation.h"

#include <stdlib.h>

static const int64_t max_band_bytes = 4 * VP_MIB;

static bool swaps_axes(int orientation) {
    return orientation >= 5;
}

static bool flips_x(int orientation) {
    return orientation % 4 >= 2;
}

static bool flips_y(int orientation) {
    return (orientation - 1) % 4 >= 2;
}

/* The part of the stored picture that shows `rect` of the `upright` one. */
static vp_rect stored_rect(vp_rect rect, const vastpix_shape *upright, int orientation) {
    if (flips_x(orientation))
        rect.x = upright->width - vp_right(rect);
    if (flips_y(orientation))
        rect.y = upright->height - vp_bottom(rect);
    return swaps_axes(orientation) ? (vp_rect){rect.y, rect.x, rect.height, rect.width} : rect;
}

/* `rect` of the upright picture, in memory that holds just that part of the stored one, packed. */
static vp_view upright_view(uint8_t *stored, const vastpix_shape *upright, vp_rect rect, int orientation) {
    vp_view view = vp_packed_view(stored, upright, rect, 0);
    if (swaps_axes(orientation)) {
        view.row_stride = view.pixel_stride;
        view.pixel_stride *= rect.height;
    }
    if (flips_x(orientation)) {
        view.data += (rect.width - 1) * view.pixel_stride;
        view.pixel_stride *= -1;
    }
    if (flips_y(orientation)) {
        view.data += (rect.height - 1) * view.row_stride;
        view.row_stride *= -1;
    }
    return view;
}

void vp_turn_source(vp_turner *turner, vp_source *source, int orientation, vp_row_reader read_stored_row) {
    *turner =
        (vp_turner){.orientation = orientation, .stored = source->shape, .read_stored_row = read_stored_row};
    if (orientation == VP_UPRIGHT)
        return;
    if (swaps_axes(orientation)) {
        source->shape.width = turner->stored.height;
        source->shape.height = turner->stored.width;
        double *resolution = source->metadata.resolution, across = resolution[0];
        resolution[0] = resolution[1];
        resolution[1] = across;
    }
    vp_codec_share *share = &source->share;
    turner->shares_allowance = share->wanted_bytes > 0;
    share->wanted_bytes =
        vp_mul(vp_add(vp_shape_bytes(&source->shape), max_band_bytes), 1 + turner->shares_allowance);
    share->held_bytes += vp_max(vp_row_bytes(&source->shape), vp_row_bytes(&turner->stored));
}

static int64_t band_rows(const vp_turner *turner, const vp_source *source) {
    int64_t bytes = vp_min(vp_turning_allowance(turner, source) / 2, max_band_bytes);
    return vp_clamp(bytes / vp_row_bytes(&source->shape), 1, source->shape.height);
}

static vastpix_status stash_picture(vp_turner *turner, vp_source *source, vastpix_error *error) {
    int64_t stride = vp_row_bytes(&turner->stored);
    int64_t part_bytes = vp_max(band_rows(turner, source) * vp_row_bytes(&source->shape), stride);
    VP_TRY(vp_open_stash(&turner->picture, vp_shape_bytes(&source->shape),
                         vp_turning_allowance(turner, source) - part_bytes, error));
    if (!(turner->part = malloc(part_bytes)))
        return vp_no_memory(error);
    for (int64_t y = 0; y < turner->stored.height; y++) {
        VP_TRY(turner->read_stored_row(source, y, turner->part, error));
        VP_TRY(vp_stash_put(&turner->picture, y * stride, turner->part, stride, error));
    }
    return VASTPIX_OK;
}

static vastpix_status load_band(vp_turner *turner, const vp_source *source, int64_t y, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    vp_rect rect = vp_intersect((vp_rect){0, y, shape->width, band_rows(turner, source)}, vp_whole(shape));
    vp_rect part = stored_rect(rect, shape, turner->orientation);
    int64_t pixel = vp_pixel_bytes(shape), bytes = part.width * pixel;
    for (int64_t row = 0; row < part.height; row++)
        VP_TRY(vp_stash_get(&turner->picture, ((part.y + row) * turner->stored.width + part.x) * pixel,
                            turner->part + row * bytes, bytes, error));
    turner->band = upright_view(turner->part, shape, rect, turner->orientation);
    return VASTPIX_OK;
}

vastpix_status vp_read_upright_row(vp_turner *turner, vp_source *source, int64_t y, uint8_t *row,
                                   vastpix_error *error) {
    if (turner->orientation == VP_UPRIGHT)
        return turner->read_stored_row(source, y, row, error);
    if (y == 0)
        VP_TRY(stash_picture(turner, source, error));
    if (y == vp_bottom(turner->band.rect))
        VP_TRY(load_band(turner, source, y, error));
    vp_view to = vp_packed_view(row, &source->shape, (vp_rect){0, y, source->shape.width, 1}, 0);
    vp_view from = vp_subview(&turner->band, to.rect);
    vp_copy_view(&to, &from);
    return VASTPIX_OK;
}

void vp_close_turner(vp_turner *turner) {
    vp_close_stash(&turner->picture);
    free(turner->part);
}

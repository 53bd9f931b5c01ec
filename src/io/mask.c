#include "io/mask.h"

#include <stdlib.h>
#include <string.h>

static vastpix_status look_for_holes(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    (void)error;
    uint8_t any = 0;
    for (int64_t y = 0; y < view->rect.height; y++)
        for (int64_t x = 0; x < view->rect.width; x++)
            any |= view->data[y * view->row_stride + x];
    ((vp_mask *)sink)->has_holes |= any;
    return VASTPIX_OK;
}

static vastpix_status keep_row(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error) {
    vp_mask *mask = (vp_mask *)sink;
    uint8_t bits[4096];
    for (int64_t done = 0, count; done < vp_mask_row_bytes(mask); done += count) {
        count = vp_min(sizeof bits, vp_mask_row_bytes(mask) - done);
        for (int64_t i = 0; i < count; i++) {
            const int64_t x = 8 * (done + i);
            uint64_t eight = 0;
            if (x + 8 <= sink->shape.width)
                memcpy(&eight, row + x, sizeof eight);
            else
                memcpy(&eight, row + x, sink->shape.width - x);
            /* Each byte is 0 or 1, and the product gathers them in its top byte. */
            bits[i] = (uint8_t) ~(eight * 0x8040201008040201U >> 56);
            mask->has_holes |= eight != 0;
        }
        VP_TRY(vp_stash_put(&mask->rows, y * vp_mask_row_bytes(mask) + done, bits, count, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_open_mask(vp_mask *mask, const vastpix_shape *shape, bool is_kept, vastpix_error *error) {
    static char name[] = "the mask";
    vp_close_mask(mask);
    mask->sink = (vp_sink){.shape = *shape,
                           .random_access = !is_kept,
                           .write_view = is_kept ? NULL : look_for_holes,
                           .write_row = keep_row,
                           .path = name};
    return is_kept
               ? vp_open_stash(&mask->rows, vp_max(vp_mask_row_bytes(mask) * shape->height, 1), VP_MIB, error)
               : VASTPIX_OK;
}

void vp_close_mask(vp_mask *mask) {
    vp_close_stash(&mask->rows);
    free(mask->sink.row);
    *mask = (vp_mask){0};
}

vastpix_status vp_get_mask_bits(const vp_mask *mask, int64_t x, int64_t y, int64_t count, uint8_t *bits,
                                vastpix_error *error) {
    return vp_stash_get(&mask->rows, y * vp_mask_row_bytes(mask) + x / 8, bits, vp_ceil_div(count, 8), error);
}

vastpix_status vp_get_valid(const vp_mask *mask, vp_rect rect, uint8_t *valid, vastpix_error *error) {
    for (int64_t y = 0; y < rect.height; y++, valid += rect.width) {
        VP_TRY(vp_get_mask_bits(mask, rect.x, rect.y + y, rect.width, valid, error));
        for (int64_t x = rect.width - 1; x >= 0; x--)
            valid[x] = valid[x / 8] >> (7 - x % 8) & 1;
    }
    return VASTPIX_OK;
}

vastpix_status vp_halve_mask(const vp_mask *mask, vp_mask *halved, vastpix_error *error) {
    enum { RUN = 4096 };
    const vastpix_shape *shape = &mask->sink.shape;
    const vastpix_shape half = {
        .width = (shape->width + 1) / 2, .height = (shape->height + 1) / 2, .channels = 1};
    uint8_t valid[2 * RUN] = {0}, holes[RUN / 2];
    VP_TRY(vp_open_mask(halved, &half, true, error));
    for (int64_t i = 0; i < vp_piece_count(vp_whole(shape), RUN, 2); i++) {
        const vp_rect rect = vp_piece(vp_whole(shape), RUN, 2, i);
        const uint8_t *below = valid + (rect.height - 1) * rect.width;
        VP_TRY(vp_get_valid(mask, rect, valid, error));
        const vp_view row =
            vp_packed_view(holes, &half, (vp_rect){rect.x / 2, rect.y / 2, (rect.width + 1) / 2, 1}, 0);
        for (int64_t x = 0; x < row.rect.width; x++) {
            const int64_t right = vp_min(2 * x + 1, rect.width - 1);
            holes[x] = !(valid[2 * x] | valid[right] | below[2 * x] | below[right]);
        }
        VP_TRY(vp_write_plane(&halved->sink, &row, error));
    }
    return VASTPIX_OK;
}

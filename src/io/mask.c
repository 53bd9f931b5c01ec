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

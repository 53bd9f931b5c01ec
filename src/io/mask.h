/* A result's mask, which is made before its samples and written after them. */
#ifndef VP_MASK_H
#define VP_MASK_H

#include "io/sink.h"
#include "io/spill.h"

/* Starts zeroed. */
struct vp_mask {
    vp_sink sink; /* takes u8 of one channel, which is 1 where a pixel is missing, and else 0 */
    bool has_holes;
    vp_stash rows; /* a bit for each pixel, from the top bit down, which is 1 if it is valid */
};

/* Unless it `is_kept`, which takes one plane, only `has_holes` is found out. */
vastpix_status vp_open_mask(vp_mask *mask, const vastpix_shape *shape, bool is_kept, vastpix_error *error);
void vp_close_mask(vp_mask *mask);

static inline int64_t vp_mask_row_bytes(const vp_mask *mask) {
    return vp_ceil_div(mask->sink.shape.width, 8);
}

/* The bits of `count` pixels from one whose x is a multiple of 8. */
vastpix_status vp_get_mask_bits(const vp_mask *mask, int64_t x, int64_t y, int64_t count, uint8_t *bits,
                                vastpix_error *error);
/* The same as a byte for each pixel of a rectangle. */
vastpix_status vp_get_valid(const vp_mask *mask, vp_rect rect, uint8_t *valid, vastpix_error *error);

/* The mask of a pyramid's next level, where a pixel is valid if any of its four is. Close it even if this
 * fails. */
vastpix_status vp_halve_mask(const vp_mask *mask, vp_mask *halved, vastpix_error *error);

#endif

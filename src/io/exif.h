/* EXIF orientation: 1 to 8, for how a stored picture has to be flipped and turned. */
#ifndef VP_EXIF_H
#define VP_EXIF_H

#include "io/metadata.h"

/* From a JPEG's APP1 segment; VP_UPRIGHT if that has no valid one. */
int vp_exif_orientation(const uint8_t *segment, int64_t length);

static inline bool vp_swaps_axes(int orientation) {
    return orientation >= 5;
}

/* The part of the stored picture that shows `rect` of the `upright` one. */
vp_rect vp_stored_rect(vp_rect rect, const vastpix_shape *upright, int orientation);

/* `rect` of the upright picture, in memory that holds just that part of the stored one, packed. */
vp_view vp_upright_view(uint8_t *stored, const vastpix_shape *upright, vp_rect rect, int orientation);

#endif

/* EXIF orientation: 1 to 8, for how a stored picture has to be flipped and turned. */
#ifndef VP_EXIF_H
#define VP_EXIF_H

#include "base/view.h"

enum { VP_UPRIGHT = 1 };

/* From a JPEG's APP1 segment; VP_UPRIGHT if that has no valid one. */
int vp_exif_orientation(const uint8_t *segment, int64_t length);

static inline bool vp_swaps_axes(int orientation) {
    return orientation >= 5;
}

/* The picture as it should be seen, whose shape is `upright`, in the packed `stored` one. */
vp_view vp_upright_view(uint8_t *stored, const vastpix_shape *upright, int orientation);

#endif

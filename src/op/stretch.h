/* How a long line of a window is summed at a cost that does not grow with it.
 *
 * A line of the whole array is cut into stretches as long as the window's side, and one starts at position 0.
 * A window then covers the end of one stretch, which is summed backwards, and the start of the next, which is
 * summed forwards. Neighbouring windows share those running sums. Nothing is subtracted, so a NaN or a huge
 * sample affects only its own windows, and no result depends on where a tile starts. */
#ifndef VP_STRETCH_H
#define VP_STRETCH_H

#include "base/sizes.h"

static inline int64_t vp_place_in_stretch(int64_t position, int64_t side) {
    return position - vp_floor_div(position, side) * side;
}

#endif

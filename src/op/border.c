#include "op/border.h"

int64_t vp_border_index(int border, int64_t index, int64_t length) {
    if (index >= 0 && index < length)
        return index;
    if (border == VP_CONSTANT || border == VP_SHRINK)
        return -1;
    if (length == 1 || (border != VP_REFLECT && border != VP_MIRROR))
        return vp_clamp(index, 0, length - 1);
    int64_t period = border == VP_REFLECT ? 2 * length : 2 * length - 2;
    int64_t phase = index - vp_floor_div(index, period) * period;
    return phase < length ? phase : period - phase - (border == VP_REFLECT);
}

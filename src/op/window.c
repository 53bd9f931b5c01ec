#include "op/window.h"

#include <inttypes.h>

static int window_limit(const vp_op *op) {
    return op->input.is_signal ? VP_MAX_SIGNAL_WINDOW : VP_MAX_IMAGE_WINDOW;
}

vastpix_status vp_bind_window(vp_op *op, vastpix_error *error) {
    vp_window *size = &op->params.size;
    if (!size->height)
        size->height = op->input.is_signal ? 1 : size->width;
    if (op->input.is_signal && size->height != 1)
        return vp_usage(error, "a signal's window has height 1; write size=%" PRId64, size->width);
    if (size->width > window_limit(op) || size->height > window_limit(op))
        return vp_usage(error, "the window is over the limit of %d samples %s; choose a smaller size",
                        window_limit(op), op->input.is_signal ? "on a signal" : "a side on an image");
    op->halo_x = size->width / 2;
    op->halo_y = size->height / 2;
    return VASTPIX_OK;
}

vastpix_status vp_bind_odd_window(vp_op *op, double sigma, double usual, vastpix_error *error) {
    vp_window *size = &op->params.size;
    if (!size->width && usual > window_limit(op))
        return vp_usage(
            error, "sigma=%g calls for a window over the limit of %d samples; lower it, or give size=", sigma,
            window_limit(op));
    if (!size->width)
        size->width = (int64_t)usual;
    VP_TRY(vp_bind_window(op, error));
    if (size->width % 2 && size->height % 2)
        return VASTPIX_OK;
    return vp_usage(error, "the window needs a centre, so its sides must be odd; try size=%" PRId64,
                    size->width | 1);
}

void vp_keep_one_line(vp_op *op, bool row) {
    *(row ? &op->params.size.height : &op->params.size.width) = 1;
    *(row ? &op->halo_y : &op->halo_x) = 0;
}

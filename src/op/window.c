#include "op/window.h"

#include <inttypes.h>
#include <math.h>

static int window_limit(const vp_op *op) {
    return op->input.is_signal         ? VP_MAX_SIGNAL_WINDOW
           : op->params.size.depth > 1 ? VP_MAX_VOLUME_WINDOW
                                       : VP_MAX_IMAGE_WINDOW;
}

vastpix_status vp_refuse_depth(const char *what, vastpix_error *error) {
    return vp_usage(
        error,
        "%s goes along z, but the input is no volume; name its axes, as in --axes zyx, or leave that out",
        what);
}

static void complete_sides(vp_op *op) {
    vp_window *size = &op->params.size;
    if (size->height)
        return;
    size->height = op->input.is_signal ? 1 : size->width;
    size->depth = op->input.depth && op->step->spans_planes ? size->width : 1;
}

vastpix_status vp_bind_window(vp_op *op, vastpix_error *error) {
    const vp_window *size = &op->params.size;
    complete_sides(op);
    if (op->input.is_signal && size->height != 1)
        return vp_usage(error, "a signal's window has height 1; write size=%" PRId64, size->width);
    if (size->depth > 1 && !op->step->spans_planes)
        return vp_usage(
            error, "it works plane by plane, so its window has no depth; write size=%" PRId64 "x%" PRId64,
            size->width, size->height);
    if (size->depth > 1 && !op->input.depth)
        return vp_refuse_depth("the window's third side", error);
    if (vp_max(size->width, vp_max(size->height, size->depth)) > window_limit(op))
        return vp_usage(error, "the window is over the limit of %d samples %s; choose a smaller size",
                        window_limit(op),
                        op->input.is_signal ? "on a signal"
                        : size->depth > 1   ? "a side in three dimensions"
                                            : "a side on an image");
    if (vp_trails(op) && (!op->input.is_signal || op->params.border == VP_BLANK))
        return vp_usage(error, op->input.is_signal
                                   ? "a trailing window cannot have border=blank; choose another"
                                   : "align=trailing is for signals; leave it out, or name the "
                                     "axis to go along x, as in --axes xc or nx");
    op->params.align = size->width > 1 && op->input.width ? op->params.align : VP_CENTRE;
    op->halo_x = size->width / 2;
    op->halo_y = size->height / 2;
    op->halo_z = size->depth / 2;
    return VASTPIX_OK;
}

vastpix_status vp_bind_odd_window(vp_op *op, const double sigma[VP_SPACE_AXES],
                                  const double usual[VP_SPACE_AXES], vastpix_error *error) {
    vp_window *size = &op->params.size;
    int64_t *const sides[VP_SPACE_AXES] = {&size->width, &size->height, &size->depth};
    const bool is_given = size->width;
    complete_sides(op);
    for (int axis = VP_SPACE_AXES - 1; axis >= 0; axis--) {
        const bool exists =
            axis == VP_X || (axis == VP_Y ? !op->input.is_signal : op->input.depth && op->step->spans_planes);
        if (!is_given)
            *sides[axis] = exists ? (int64_t)fmin(usual[axis], VP_MAX_SIDE) : 1;
        if (exists && sigma[axis] == 0)
            *sides[axis] = 1;
        if (!is_given && *sides[axis] > window_limit(op))
            return vp_usage(
                error, "sigma=%g calls for a window over the limit of %d samples; lower it, or give size=",
                sigma[axis], window_limit(op));
    }
    VP_TRY(vp_bind_window(op, error));
    if (size->width % 2 && size->height % 2 && size->depth % 2)
        return VASTPIX_OK;
    return vp_usage(error, "the window needs a centre, so its sides must be odd; try size=%" PRId64,
                    size->width | 1);
}

int64_t vp_half_of_chord(int64_t radius, int64_t squared_distance) {
    return squared_distance > radius * radius ? -1
                                              : (int64_t)sqrt((double)(radius * radius - squared_distance));
}

vastpix_status vp_check_round(const vp_op *op, const char *shapes, vastpix_error *error) {
    const vp_window size = op->params.size;
    if (size.width % 2 && (size.height == size.width || op->input.is_signal) &&
        (size.depth == size.width || size.depth <= 1))
        return VASTPIX_OK;
    return vp_usage(error, "%s needs an odd, square size; try size=%" PRId64, shapes,
                    vp_max(size.width, size.height) | 1);
}

int64_t vp_reach_ahead(const vp_op *op) {
    if (op->params.border == VP_BLANK)
        return op->halo_x + op->extra_blank_x;
    return op->halo_x -
           (op->halo_x && op->params.size.width == 2 * op->halo_x ? !op->is_mirrored : op->unread_halo);
}

void vp_split_off_depth(const vp_op *whole, vp_op *along_z, vp_op *in_plane) {
    *along_z = *in_plane = *whole;
    along_z->params.size.width = along_z->params.size.height = in_plane->params.size.depth = 1;
    along_z->halo_x = along_z->halo_y = along_z->extra_blank_x = along_z->extra_blank_y = 0;
    in_plane->halo_z = in_plane->extra_blank_z = 0;
}

void vp_keep_one_line(vp_op *op, bool row) {
    *(row ? &op->params.size.height : &op->params.size.width) = 1;
    *(row ? &op->halo_y : &op->halo_x) = 0;
}

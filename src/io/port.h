/* What sources and sinks have in common. */
#ifndef VP_PORT_H
#define VP_PORT_H

#include "base/box.h"
#include "base/listener.h"
#include "io/failure.h"
#include "io/metadata.h"

typedef struct vp_format vp_format;

/* A codec's share of the job. It says what it wants when a page is opened; the rest is settled before the
 * first pixel moves. */
typedef struct {
    int64_t wanted_bytes; /* with less it uses a temporary file, or fewer threads */
    int64_t enough_bytes; /* what it wants if it is given whole chunks; 0 if that makes no difference */
    int64_t held_bytes;   /* the rows or chunks that it cannot stream. It takes them only when pixels move */
    int64_t allowance;
    int threads;
} vp_codec_share;

/* What counts against the budget. A few ordinary rows or chunks are part of the program, as its code is. */
static inline int64_t vp_counted_bytes(const vp_codec_share *share) {
    return share->held_bytes > VP_MIB ? share->held_bytes : 0;
}

/* Sees what passes of one plane of the first item; its rows are packed. */
typedef struct {
    void (*see)(void *context, const vp_view *view);
    void *context;
    int64_t z;
} vp_observer;

static inline void vp_show(const vp_observer *observer, const vp_view *view) {
    const int64_t z = observer->z - view->z.start;
    if (!observer->see || z < 0 || z >= vp_max(view->z.length, 1) || view->batch.start)
        return;
    const vp_view plane = vp_view_planes(view) > 1 ? vp_nth_plane(view, z) : *view;
    observer->see(observer->context, &plane);
}

/* True if the rectangle is one run of pixels, and starts at `position`. */
static inline bool vp_is_next_run(const vastpix_shape *shape, vp_rect rect, int64_t position) {
    return rect.y * shape->width + rect.x == position && (rect.height == 1 || rect.width == shape->width);
}

/* How many rows of the view make one run of pixels, both in it and in the whole array. */
static inline int64_t vp_rows_in_a_run(const vastpix_shape *shape, const vp_view *view) {
    return view->rect.width == shape->width && vp_is_contiguous(view) ? view->rect.height : 1;
}

#endif

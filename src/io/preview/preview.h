/* A small picture of a job, gathered from the views that pass its source and its sink. */
#ifndef VP_PREVIEW_H
#define VP_PREVIEW_H

#include "io/port.h"

typedef struct vp_preview vp_preview;

/* How many samples a side of a thumbnail's pixel stands for. */
static inline int64_t vp_shrinking_of(const vastpix_shape *shape) {
    enum { MAX_SIDE = 768 };
    return vp_ceil_div(vp_max(shape->width, shape->height), MAX_SIDE);
}

/* Every kind of preview starts with this, and is released with free, as its background is. */
struct vp_preview {
    vastpix_shape shape; /* of the picture, which is u8 */
    vp_observer input, result;
    vp_preview *background; /* or NULL */
    /* After the job; fills a packed picture. False if memory ran out. */
    bool (*draw)(vp_preview *self, uint8_t *pixels);
};

/* These give NULL if memory ran out. */
/* The result, or the middle plane of a volume, shrunk and with its contrast stretched. */
vp_preview *vp_new_thumbnail(const vastpix_shape *result, const vp_metadata *metadata);
/* The same plane of labels, as coloured outlines over the input. Without one, they are filled. */
vp_preview *vp_new_outlines(const vastpix_shape *labels, const vastpix_shape *input,
                            const vp_metadata *of_input);
/* A signal before and after, one above the other. */
vp_preview *vp_new_plot(const vastpix_shape *input, const vastpix_shape *result, bool same_scale);

#endif

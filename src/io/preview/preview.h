/* A small picture of a job, gathered from the views that pass its source and its sink. */
#ifndef VP_PREVIEW_H
#define VP_PREVIEW_H

#include "io/port.h"

typedef struct vp_preview vp_preview;

/* Every kind of preview starts with this, and is released with free. */
struct vp_preview {
    vastpix_shape shape; /* of the picture, which is u8 */
    vp_observer input, result;
    /* After the job; fills a packed picture. False if memory ran out. */
    bool (*draw)(vp_preview *self, uint8_t *pixels);
};

/* Both give NULL if memory ran out. */
/* The result, or the middle plane of a volume, shrunk and with its contrast stretched. */
vp_preview *vp_new_thumbnail(const vastpix_shape *result, const vp_metadata *metadata);
/* A signal before and after, one above the other. */
vp_preview *vp_new_plot(const vastpix_shape *input, const vastpix_shape *result, bool same_scale);

#endif

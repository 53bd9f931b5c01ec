/* A file job's preview. It shows the first item of the first part. */
#ifndef VP_PREVIEWING_H
#define VP_PREVIEWING_H

#include "api/call.h"
#include "io/preview/preview.h"

/* Starts zeroed. */
typedef struct {
    vp_preview *picture;
    vp_sink *sink;
    /* A table of objects is shown by its labels. If a stage gives those, they go to a sink that keeps
     * nothing. */
    int stage; /* from 1; or 0 */
    vp_sink watcher;
} vp_previewing;

/* For a call whose graph gives the job's result, which has this metadata. It may make the graph anew. */
vastpix_status vp_start_preview(vp_previewing *preview, vp_call *call, const vp_metadata *metadata,
                                vastpix_error *error);
/* After the job. It completes the sink. */
vastpix_status vp_write_preview(const vp_previewing *preview, vastpix_error *error);
void vp_close_preview(vp_previewing *preview);

#endif

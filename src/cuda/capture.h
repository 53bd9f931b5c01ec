/* A backend for a stream that is capturing a CUDA graph.
 *
 * The graph outlives the call, so it gets memory of its own, with the constants already in it. A job is first
 * rehearsed: that loads its kernels and queues nothing, and fails wherever the job would need the host. */
#ifndef VP_CUDA_CAPTURE_H
#define VP_CUDA_CAPTURE_H

#include "plan/backend.h"

/* Each `reserve` gives new memory. Until the backend is closed, the GPU's context is current. */
vastpix_status vp_open_capture(int ordinal, void *stream, vp_arena *arena, vp_backend **backend,
                               vastpix_error *error);

/* Gives the memory to the graph. From now on work is queued. */
vastpix_status vp_end_rehearsal(vp_backend *backend, vastpix_error *error);

/* Frees the memory of graphs that are gone. It waits for the GPU. */
void vp_release_captured_memory(void);

#define vp_refuse_capture(error, reason) \
    vp_fail(error, VASTPIX_ERROR_DEVICE, \
            "this job cannot be captured in a CUDA graph, so nothing was queued: %s; run it outside the " \
            "capture", \
            reason)

#endif

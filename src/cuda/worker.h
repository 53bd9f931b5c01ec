/* A worker on the GPU: a stream that kernels are launched on, and two pinned slots that host data passes
 * through. While one slot is on the bus, the worker's thread fills or empties the other. */
#ifndef VP_CUDA_WORKER_H
#define VP_CUDA_WORKER_H

#include "cuda/device.h"
#include "cuda/launch.h"

/* Starts zeroed. Every function needs the GPU's context to be current. */
typedef struct {
    vp_launcher launcher;
    vp_gpu *gpu;
    vp_cu_stream stream, own_stream;
    uint8_t *pinned;
    int64_t slot_bytes, wanted_slot_bytes; /* pinning is slow, so it waits for the first transfer */
    vp_cu_event slot_done[2];
    int next_slot, copiers; /* the latter as in vp_plan */
} vp_worker;

/* Readies the worker for a job, on the caller's stream if `stream` is not NULL, and else on one of its own.
 */
vastpix_status vp_prepare_worker(vp_worker *worker, vp_gpu *gpu, const vp_cu_stream *stream,
                                 vastpix_error *error);

/* As vp_backend's copy. */
vastpix_status vp_worker_copy(vp_worker *worker, const vp_view *to, const vp_view *from,
                              vastpix_error *error);

/* The worker's work must be done. */
vastpix_status vp_worker_clear(vp_worker *worker, const vp_view *view, vastpix_error *error);

void vp_destroy_worker(vp_worker *worker);

#endif

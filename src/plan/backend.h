/* What the engine asks of the CPU or a GPU. A backend serves one job; each lane belongs to one thread at a
 * time, and does its work in order, but possibly after the call that asked for it has returned. */
#ifndef VP_BACKEND_H
#define VP_BACKEND_H

#include "plan/plan.h"
#include "steps/otsu.h"

/* Adds the finite samples of some channels to `table`, which started as zeros.
 *
 * Without `bin_count`, a channel has two entries: the maxima of ~key and key, for key = vp_order_key(sample).
 * Otherwise it has that many counts, binned by bins[channel]. A u8 sample is its own bin. */
typedef struct {
    vp_view samples;
    int first_channel, channel_count;
    int64_t bin_count;
    const vp_bins *bins; /* like `table`, in the backend's memory */
    uint64_t *table;
} vp_tally;

typedef struct vp_backend vp_backend;

struct vp_backend {
    vp_backend_model model;
    /* Provides the plan's backend memory, on VP_SCRATCH_ALIGNMENT, until `close`. */
    vastpix_status (*reserve)(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error);
    /* A thread other than the caller's brackets its use of a lane with these. */
    vastpix_status (*enter)(vp_backend *self, int lane, vastpix_error *error);
    void (*leave)(vp_backend *self);
    vastpix_status (*run)(vp_backend *self, int lane, const vp_task *task, vastpix_error *error);
    vastpix_status (*tally)(vp_backend *self, int lane, const vp_tally *tally, vastpix_error *error);
    /* Any strides. If one view is on the host and one on the GPU, the latter is packed, and the call is done
     * with the former when it returns. */
    vastpix_status (*copy)(vp_backend *self, int lane, const vp_view *to, const vp_view *from,
                           vastpix_error *error);
    vastpix_status (*clear)(vp_backend *self, int lane, void *memory, int64_t bytes, vastpix_error *error);
    vastpix_status (*wait)(vp_backend *self, int lane, vastpix_error *error);
    /* Names the kernel that `run` uses for `op`. */
    vp_label (*describe)(const vp_backend *self, const vp_op *op);
    /* `status` is the job's so far; returns it, or a failure of its own. */
    vastpix_status (*close)(vp_backend *self, vastpix_status status, vastpix_error *error);
};

#endif

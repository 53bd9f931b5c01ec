/* What the engine asks of the CPU or a GPU. A backend serves one job; each worker belongs to one thread at a
 * time, and does its work in order, but possibly after the call that asked for it has returned. */
#ifndef VP_BACKEND_H
#define VP_BACKEND_H

#include "plan/plan.h"

typedef struct vp_backend vp_backend;

struct vp_backend {
    vp_backend_model model;
    /* Provides the plan's backend memory, on VP_SCRATCH_ALIGNMENT, until `close`. */
    vastpix_status (*reserve)(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error);
    /* The same for the rows of a table, once they are counted. It is asked for at most once. */
    vastpix_status (*reserve_rows)(vp_backend *self, int64_t bytes, uint8_t **memory, vastpix_error *error);
    /* A thread other than the caller's brackets its use of a worker with these. */
    vastpix_status (*enter)(vp_backend *self, int worker, vastpix_error *error);
    void (*leave)(vp_backend *self);
    /* Several tasks are a chain that the model fuses: only the first has a first operand, and only the last a
     * result.
     */
    vastpix_status (*run)(vp_backend *self, int worker, const vp_task *tasks, int count,
                          vastpix_error *error);
    /* A few bytes from the host, which it is done with when it returns. */
    vastpix_status (*upload)(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error);
    /* Any strides. If one view is on the host and one on the GPU, the latter is packed, and the call is done
     * with the former when it returns. */
    vastpix_status (*copy)(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error);
    /* The view is packed. */
    vastpix_status (*clear)(vp_backend *self, int worker, const vp_view *view, vastpix_error *error);
    vastpix_status (*wait)(vp_backend *self, int worker, vastpix_error *error);
    /* Names the kernel that `run` uses for `op`. */
    vp_phrase (*describe)(const vp_backend *self, const vp_op *op);
    /* `status` is the job's so far; returns it, or a failure of its own. */
    vastpix_status (*close)(vp_backend *self, vastpix_status status, vastpix_error *error);
};

#endif

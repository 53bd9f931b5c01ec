/* The state of a running job, shared by the engine's files. */
#ifndef VP_RUN_H
#define VP_RUN_H

#include "engine/engine.h"

#include <stdatomic.h>

/* Time is kept for each node, and after those for these. */
enum { VP_TIME_READ, VP_TIME_WRITE, VP_TIME_COPY, VP_TIME_TALLY, VP_OTHER_TIMES };

typedef struct {
    vp_port port;         /* where a leaf is read from */
    const double *levels; /* a threshold's, as in vp_task */
    double level;
    vp_range range; /* of its operand, if it needs that */
} vp_node_data;

typedef struct {
    const vp_job *job;
    uint8_t *block_buffers; /* NULL if they are part of the backend's memory */
    vp_node_data *nodes;
    int pass_index;

    /* Room for any pass's items: once for each worker, and twice for blocks. */
    vp_rect *rects;
    vp_view *views;
    atomic_llong *nanoseconds; /* NULL unless the job is explained */
} vp_run;

static inline uint8_t *vp_worker_memory(const vp_run *run, const vp_pass *pass, int worker) {
    return run->job->memory + run->job->plan->workers_offset + worker * pass->worker_bytes;
}

static inline uint8_t *vp_worker_tally(const vp_run *run, const vp_pass *pass, int worker) {
    return vp_worker_memory(run, pass, worker) + pass->tally_offset;
}

/* Gets each tile of a pass, from the thread of its worker. If the pass labels, the task is the target's,
 * which the visitor has to carry out. Otherwise it is the consumer's, without an output. */
typedef struct {
    vastpix_status (*visit)(void *context, int worker, const vp_task *task, vastpix_error *error);
    void *context;
} vp_visitor;

/* Visits every tile once. Either of `destination` and `visitor` may be NULL. */
vastpix_status vp_sweep(vp_run *run, const vp_pass *pass, const vp_port *destination,
                        const vp_visitor *visitor, vastpix_error *error);

/* Each of these sweeps as often as it takes to carry out one kind of pass. */
vastpix_status vp_find_levels(vp_run *run, const vp_pass *pass, vastpix_error *error);
vastpix_status vp_find_range(vp_run *run, const vp_pass *pass, vastpix_error *error);
vastpix_status vp_count(vp_run *run, const vp_pass *pass, const vp_port *counts, vastpix_error *error);
vastpix_status vp_weigh_regions(vp_run *run, const vp_pass *pass, const vp_port *destination,
                                vastpix_error *error);

/* Gives a threshold a level for each channel. */
vastpix_status vp_set_levels(vp_run *run, int node, const double *levels, vastpix_error *error);

/* Copies from the backend's memory to the host's, and waits for it. */
vastpix_status vp_download(const vp_run *run, int worker, void *to, const void *from, int64_t bytes,
                           vastpix_error *error);

/* Moves a rectangle between a port that is a file and a view whose rows are packed. */
vastpix_status vp_read_block(const vp_port *port, const vastpix_shape *shape, const vp_view *block,
                             const vp_view *previous, vastpix_error *error);
vastpix_status vp_write_block(const vp_port *port, const vastpix_shape *shape, const vp_view *block,
                              vastpix_error *error);

void vp_explain_plan(const vp_run *run);
void vp_explain_times(const vp_run *run, double seconds);

#endif

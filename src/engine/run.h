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
} vp_node_data;

typedef struct {
    const vp_job *job;
    uint8_t *memory;        /* the backend's */
    uint8_t *block_buffers; /* NULL if they are part of that */
    vp_node_data *nodes;
    int pass_index;

    /* Room for any pass's items: once for each lane, and three times for blocks. */
    vp_rect *rects;
    vp_view *views;
    atomic_llong *nanoseconds; /* NULL unless the job is explained */
} vp_run;

static inline uint8_t *vp_lane_memory(const vp_run *run, const vp_pass *pass, int lane) {
    return run->memory + run->job->plan->lanes_offset + lane * pass->lane_bytes;
}

/* Visits every tile once. It goes to `destination`, or if that is NULL into its lane's table for `tally`. */
vastpix_status vp_sweep(vp_run *run, const vp_pass *pass, const vp_port *destination, const vp_tally *tally,
                        vastpix_error *error);

/* Sweeps as often as it takes to set the levels of the pass's threshold. */
vastpix_status vp_find_levels(vp_run *run, const vp_pass *pass, vastpix_error *error);

/* Moves a rectangle between a port that is a file and a view whose rows are packed. */
vastpix_status vp_read_block(const vp_port *port, const vastpix_shape *shape, const vp_view *block,
                             const vp_view *previous, vastpix_error *error);
vastpix_status vp_write_block(const vp_port *port, const vastpix_shape *shape, const vp_view *block,
                              vastpix_error *error);

void vp_explain_plan(const vp_run *run);
void vp_explain_times(const vp_run *run, double seconds);

#endif

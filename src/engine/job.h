/* A job is prepared once for a plan, and can then be run on any data that lies where the plan expects it.
 * Reading, computing and writing overlap. */
#ifndef VP_JOB_H
#define VP_JOB_H

#include "engine/port.h"
#include "op/seam.h"
#include "plan/backend.h"

#include <stdatomic.h>

/* What one run works on. */
typedef struct {
    const vp_port *inputs;
    vp_port output;
    const vp_port *further_outputs;
    vastpix_message *summary;      /* that a share makes in the place of an output */
    const vastpix_message *answer; /* to that, for a share that applies it */
    vp_listener *listener;
} vp_job_data;

typedef struct {
    /* The caller sets these. They must outlast the job. */
    const vp_graph *graph;
    const vp_plan *plan;
    const vp_share *share; /* as in the plan's request */
    vp_backend *backend;
    uint8_t *memory; /* what the backend has reserved for the plan */
    int threads;
    bool repeats; /* so that it keeps what a run allocates */

    /* Preparing sets these. */
    uint8_t *slab_buffers;     /* NULL if they are part of the backend's memory */
    vp_port *ports;            /* where each value can be read from by now */
    vp_box *boxes;             /* room for any pass's items: for each worker, and once for reading slabs */
    vp_view *views;            /* likewise, for each worker */
    vp_slab *slabs;            /* likewise, for two slabs */
    bool *has_partial;         /* for each worker */
    uint8_t *summaries;        /* on a GPU: room on the host for a tile's, for each worker */
    atomic_llong *nanoseconds; /* NULL unless the job is explained */

    /* During a run. */
    vp_job_data data;
    bool rehearses;
    vp_seams seams;
    vp_blob seam_entries;
    struct vp_tallying *tallying;
    double progress,
        progress_of_sweep; /* the part of the job that is done, and that the current sweep adds */
} vp_job;

/* Allocates all that a run needs but temporary files, rows and the solvers' memory. Release the job even if
 * this fails. */
vastpix_status vp_prepare_job(vp_job *job, bool is_explained, vp_arena *arena, vastpix_error *error);

/* Hands the steps' constants to the backend. Needed again whenever the job gets other memory. */
vastpix_status vp_upload_constants(const vp_job *job, vastpix_error *error);

/* On a GPU, work of worker 0 may still be in flight afterwards. */
vastpix_status vp_run_job(vp_job *job, const vp_job_data *data, vastpix_error *error);

/* Hands `listing` the tasks of each pass's first tile, until that backend refuses something. No file is read
 * or written, and the caller's listener hears nothing. */
void vp_rehearse_job(const vp_job *job, vp_backend *listing, const vp_job_data *data);

void vp_release_job(vp_job *job);

#endif

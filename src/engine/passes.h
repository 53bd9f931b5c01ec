/* What the engine's files share: the sweep over tiles, and a function for each kind of phase. */
#ifndef VP_ENGINE_PASSES_H
#define VP_ENGINE_PASSES_H

#include "engine/job.h"

/* Time is kept for each value, and after those for these. */
enum { VP_TIME_READ, VP_TIME_WRITE, VP_TIME_COPY, VP_OTHER_TIMES };

/* Of a reduction that takes its channels in groups: the current one. Otherwise the count is 0. */
typedef struct {
    int first, count;
} vp_channels;

typedef struct {
    const vp_port *destination; /* NULL if the tiles go nowhere */
    /* If set, this gets the target's task for each tile, on the thread of its worker, and has to run it. */
    vastpix_status (*visit)(void *context, int worker, vp_task *task, vastpix_error *error);
    void *context;
    vp_channels channels;
} vp_sweeping;

/* Does every tile of the pass once. */
vastpix_status vp_sweep(vp_job *job, const vp_pass *pass, const vp_sweeping *how, vastpix_error *error);

/* Each value's port is open by the time that these are called. */
vastpix_status vp_scan(vp_job *job, const vp_pass *pass, vp_channels channels, vastpix_error *error);
vastpix_status vp_finish(vp_job *job, const vp_pass *pass, vp_channels channels, vastpix_error *error);
vastpix_status vp_summarise(vp_job *job, const vp_pass *pass, vastpix_error *error);
vastpix_status vp_solve(vp_job *job, vastpix_error *error);
vastpix_status vp_apply_answers(vp_job *job, const vp_pass *pass, vastpix_error *error);
/* For a tally, and for the last pass of a seam step that gives rows. */
vastpix_status vp_make_rows(vp_job *job, const vp_pass *pass, vastpix_error *error);

/* While rows are being made: what the tile has to add to. */
vp_tally vp_rows_of_tile(const vp_job *job, const vp_box *tile);

static inline uint8_t *vp_partial(const vp_job *job, const vp_pass *pass, int index) {
    return job->memory + pass->partials_offset + index * pass->partial_bytes;
}

static inline const void *vp_constants_of(const vp_job *job, int value) {
    const int64_t offset = job->plan->constant_offsets[value];
    return offset < 0 ? NULL : job->memory + offset;
}

/* Copies from the backend's memory to the host's, and waits for it. */
vastpix_status vp_download(const vp_job *job, int worker, void *to, const void *from, int64_t bytes,
                           vastpix_error *error);

/* These bracket work whose time an explained job adds to `account`. */
double vp_start_clock(const vp_job *job);
vastpix_status vp_stop_clock(const vp_job *job, int worker, int account, double start, vastpix_error *error);

void vp_explain_plan(const vp_job *job);
vastpix_status vp_explain_vector(const vp_job *job, int value, vastpix_error *error);
void vp_explain_times(const vp_job *job, double seconds);

static inline vp_view vp_bytes_view(void *memory, int64_t bytes) {
    return vp_packed_view(memory, &(vastpix_shape){.channels = 1, .type = VASTPIX_U8},
                          (vp_rect){0, 0, bytes, 1}, 0);
}

#endif

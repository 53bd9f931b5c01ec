/* The two sweeps of a seam step, as op/seam.h describes them. Only summaries ever leave the backend's memory.
 */
#include "engine/passes.h"

#include <pthread.h>

enum { WORDS_AT_ONCE = 8192 };

typedef struct {
    vp_job *job;
    const vp_pass *pass;
    pthread_mutex_t lock;
} seam_sweep;

/* A tile's summary goes to the solver, or its answer comes from there. */
static vastpix_status exchange(seam_sweep *s, int worker, const vp_task *task, vastpix_error *error) {
    vp_seams *seams = &s->job->seams;
    const vp_box tile = vp_view_box(&task->in[0]);
    const int64_t first = vp_first_word(seams, &tile);
    for (int64_t done = 0; done < seams->tile_words; done += WORDS_AT_ONCE) {
        int32_t words[WORDS_AT_ONCE];
        const int64_t count = vp_min(WORDS_AT_ONCE, seams->tile_words - done),
                      bytes = count * (int64_t)sizeof *words;
        if (task->summarises)
            VP_TRY(vp_download(s->job, worker, words, task->summary + done, bytes, error));
        pthread_mutex_lock(&s->lock);
        const vastpix_status status = task->summarises
                                          ? vp_accept_summary(seams, first + done, words, count, error)
                                          : vp_fetch_answer(seams, first + done, words, count, error);
        pthread_mutex_unlock(&s->lock);
        VP_TRY(status);
        if (!task->summarises)
            VP_TRY(
                s->job->backend->upload(s->job->backend, worker, task->summary + done, words, bytes, error));
    }
    return VASTPIX_OK;
}

static vastpix_status visit_tile(void *context, int worker, vp_task *task, vastpix_error *error) {
    seam_sweep *s = context;
    vp_job *job = s->job;
    task->faces = &s->pass->faces;
    task->summarises = s->pass->phase.kind == VASTPIX_PHASE_SUMMARISE;
    /* In a split job the caller takes the summaries to the solver, and brings the answers. */
    task->summary = job->share ? job->data.summary : (int32_t *)vp_partial(job, s->pass, worker);
    if (!job->share && !task->summarises)
        VP_TRY(exchange(s, worker, task, error));
    VP_TRY(job->backend->run(job->backend, worker, task, 1, error));
    return !job->share && task->summarises ? exchange(s, worker, task, error) : VASTPIX_OK;
}

static vastpix_status sweep(vp_job *job, const vp_pass *pass, const vp_port *destination,
                            vastpix_error *error) {
    seam_sweep s = {.job = job, .pass = pass, .lock = PTHREAD_MUTEX_INITIALIZER};
    const vastpix_status status = vp_sweep(
        job, pass, &(vp_sweeping){.destination = destination, .visit = visit_tile, .context = &s}, error);
    pthread_mutex_destroy(&s.lock);
    return status;
}

vastpix_status vp_summarise(vp_job *job, const vp_pass *pass, vastpix_error *error) {
    vp_cuts cuts[VP_AXES];
    for (int axis = 0; axis < VP_AXES; axis++)
        cuts[axis] = (vp_cuts){.length = pass->area.extent.length[axis],
                               .slab = pass->slab.length[axis],
                               .tile = pass->tile.length[axis]};
    if (!job->share)
        VP_TRY(vp_open_seams(&job->seams, job->graph->values[pass->phase.value].op, cuts, &pass->faces,
                             job->plan->seam_bytes, error));
    return vp_face_samples(&pass->faces) ? sweep(job, pass, NULL, error) : VASTPIX_OK;
}

vastpix_status vp_apply_answers(vp_job *job, const vp_pass *pass, vastpix_error *error) {
    const vastpix_status status = sweep(job, pass, &job->ports[pass->phase.value], error);
    vp_close_seams(&job->seams);
    return status;
}

/* The phases of a seam step, as op/seam.h describes them. Only summaries ever leave the backend's memory. */
#include "engine/passes.h"
#include "op/task.h"

typedef struct {
    vp_job *job;
    const vp_pass *pass;
    pthread_mutex_t lock;
} seam_sweep;

static int64_t summary_bytes(const vp_task *task) {
    return task->op->step->solver->summary_words(task->op, task->faces) * (int64_t)sizeof(int32_t);
}

/* A tile's summary goes to the solver, or its answer comes from there. */
static vastpix_status exchange(seam_sweep *s, int worker, const vp_task *task, vastpix_error *error) {
    const vp_seam_solver *solver = task->op->step->solver;
    vp_backend *backend = s->job->backend;
    vp_seams *seams = &s->job->seams;
    const vp_box tile = vp_tile_of(task);
    const bool on_gpu = backend->model.is_gpu, takes_turns = !solver->is_shared || seams->entries.held;
    int32_t *words =
        on_gpu ? (int32_t *)(s->job->summaries + worker * s->pass->partial_bytes) : task->summary;
    if (task->summarises && on_gpu)
        VP_TRY(vp_download(s->job, worker, words, task->summary, summary_bytes(task), error));
    if (takes_turns)
        pthread_mutex_lock(&s->lock);
    const vastpix_status status = task->summarises ? solver->accept_tile(seams, &tile, words, error)
                                                   : solver->answer_tile(seams, &tile, words, error);
    if (takes_turns)
        pthread_mutex_unlock(&s->lock);
    return status || task->summarises || !on_gpu
               ? status
               : backend->upload(backend, worker, task->summary, words, summary_bytes(task), error);
}

static vastpix_status visit_tile(void *context, int worker, vp_task *given, vastpix_error *error) {
    seam_sweep *s = context;
    vp_job *job = s->job;
    const vp_box tile = vp_tile_of(given);
    const bool is_alone = vp_part_count(&s->pass->area.extent, &s->pass->tile) == 1;
    vp_long_run long_run;
    long_run.threads = is_alone ? job->threads : 1;
    long_run.listener = worker ? NULL : job->data.listener;
    long_run.failure.status = VASTPIX_OK;
    vp_task task = *given;
    task.faces = &s->pass->faces;
    task.summarises = s->pass->phase.kind == VASTPIX_PHASE_SUMMARISE;
    task.summary = (int32_t *)vp_partial(job, s->pass, worker);
    task.long_run = &long_run;
    const vp_tally tally = job->tallying ? vp_rows_of_tile(job, &tile) : (vp_tally){0};
    task.tally = job->tallying ? &tally : NULL;
    /* Other kernels of the pass would have used the scratch. */
    task.resumes = job->tallying && is_alone && s->pass->workers == 1 && !s->pass->slot_count;
    if (!task.summarises && vp_face_samples(task.faces))
        VP_TRY(exchange(s, worker, &task, error));
    /* A smaller tile may leave some of its summary unwritten, and all of that is copied. */
    if (task.summarises && job->backend->model.is_gpu &&
        vp_pixel_count(&tile.extent) < vp_pixel_count(&s->pass->tile)) {
        const vp_view summary = vp_bytes_view(task.summary, summary_bytes(&task));
        VP_TRY(job->backend->clear(job->backend, worker, &summary, error));
    }
    VP_TRY(job->backend->run(job->backend, worker, &task, 1, error));
    if (long_run.failure.status)
        return (*error = long_run.failure).status;
    return task.summarises ? exchange(s, worker, &task, error) : VASTPIX_OK;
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
    const vp_op *op = job->graph->values[pass->phase.value].op;
    if (!vp_face_samples(&pass->faces) && op->step->gives != VP_ROWS)
        return job->data.summary ? vp_new_message(job->data.summary, &pass->area, 0, error) : VASTPIX_OK;
    vp_cuts cuts[VP_AXES];
    for (int axis = 0; axis < VP_AXES; axis++)
        cuts[axis] = (vp_cuts){.slab = pass->slab.length[axis], .tile = pass->tile.length[axis]};
    VP_TRY(vp_open_seams(&job->seams, op, &pass->area, cuts, job->plan->seam_bytes,
                         job->repeats ? &job->seam_entries : NULL, error));
    return sweep(job, pass, NULL, error);
}

vastpix_status vp_solve(vp_job *job, vastpix_error *error) {
    if (!job->seams.op)
        return VASTPIX_OK;
    const vp_seam_solver *solver = job->seams.op->step->solver;
    return job->data.summary ? solver->summarise(&job->seams, job->data.listener, job->data.summary, error)
                             : solver->solve(&job->seams, job->data.answer, job->data.listener, error);
}

vastpix_status vp_apply_answers(vp_job *job, const vp_pass *pass, vastpix_error *error) {
    const vastpix_status status =
        sweep(job, pass, job->tallying ? NULL : &job->ports[pass->phase.value], error);
    vp_close_seams(&job->seams);
    return status;
}

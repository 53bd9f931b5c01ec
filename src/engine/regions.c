/* A pass that weighs regions. A first sweep hands the links of every tile's rim to the seams; a second tells
 * each tile which of its rim's regions are kept. Only rims ever leave the backend's memory. */
#include "engine/run.h"
#include "steps/regions/forest.h"

#include <pthread.h>

enum { LINKS_AT_ONCE = 8192 };

typedef struct {
    vp_run *run;
    const vp_pass *pass;
    bool surveys;
    pthread_mutex_t lock;
    vp_seams seams;
} weighing;

/* A survey's links go to the seams; otherwise the verdicts come from them. */
static vastpix_status exchange(weighing *w, int worker, const vp_labelling *tile, vastpix_error *error) {
    vp_backend *backend = w->run->job->backend;
    int64_t first = vp_first_link(&w->seams, tile->task.a.rect.x, tile->task.a.rect.y);
    for (int64_t done = 0; done < w->seams.tile_links; done += LINKS_AT_ONCE) {
        int32_t links[LINKS_AT_ONCE];
        int64_t count = vp_min(LINKS_AT_ONCE, w->seams.tile_links - done),
                bytes = count * (int64_t)sizeof *links;
        if (w->surveys)
            VP_TRY(vp_download(w->run, worker, links, tile->links + done, bytes, error));
        pthread_mutex_lock(&w->lock);
        vastpix_status status = w->surveys ? vp_plant_links(&w->seams, first + done, links, count, error)
                                           : vp_judge_links(&w->seams, first + done, links, count, error);
        pthread_mutex_unlock(&w->lock);
        VP_TRY(status || w->surveys
                   ? status
                   : backend->upload(backend, worker, tile->links + done, links, bytes, error));
    }
    return VASTPIX_OK;
}

static vastpix_status label_tile(void *context, int worker, const vp_task *task, vastpix_error *error) {
    weighing *w = context;
    vp_backend *backend = w->run->job->backend;
    vp_labelling tile = {*task, w->seams.rim, (int32_t *)vp_worker_tally(w->run, w->pass, worker),
                         w->surveys};
    if (!w->surveys)
        VP_TRY(exchange(w, worker, &tile, error));
    VP_TRY(backend->label(backend, worker, &tile, error));
    return w->surveys ? exchange(w, worker, &tile, error) : VASTPIX_OK;
}

static vastpix_status survey(weighing *w, vastpix_error *error) {
    w->surveys = true;
    VP_TRY(vp_sweep(w->run, w->pass, NULL, &(vp_visitor){label_tile, w}, error));
    w->surveys = false;
    return vp_unite_seams(&w->seams, w->run->job->listener, error);
}

vastpix_status vp_weigh_regions(vp_run *run, const vp_pass *pass, const vp_port *destination,
                                vastpix_error *error) {
    const vp_node *node = &run->job->graph->nodes[vp_target_node(pass)];
    weighing w = {.run = run, .pass = pass, .lock = PTHREAD_MUTEX_INITIALIZER};
    vastpix_status status = vp_open_seams(
        &w.seams, &node->op, (vp_cuts){node->shape.width, pass->block_width, pass->tile_width, NULL},
        (vp_cuts){node->shape.height, pass->block_height, pass->tile_height, NULL},
        vp_rim_of(pass->tile_width, pass->tile_height, &node->shape), run->job->plan->seam_bytes, error);
    if (!status && w.seams.tile_links)
        status = survey(&w, error);
    if (!status)
        status = vp_sweep(run, pass, destination, &(vp_visitor){label_tile, &w}, error);
    vp_close_seams(&w.seams);
    pthread_mutex_destroy(&w.lock);
    return status;
}

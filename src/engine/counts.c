/* A histogram. Tiles add to it where it lies in the backend's memory. If it is in a temporary file, each tile
 * is counted in its worker's table, which is then added to the file. */
#include "base/system.h"
#include "engine/run.h"
#include "io/spill.h"

#include <pthread.h>
#include <unistd.h>

enum { COUNTS_AT_ONCE = 4096 };

typedef struct {
    vp_run *run;
    const vp_pass *pass;
    const vp_port *port;
    vp_counting whole;
    pthread_mutex_t file_lock;
} counter;

static vastpix_status add_to_file(counter *c, int worker, const uint8_t *counts, int64_t offset,
                                  int64_t bytes, vastpix_error *error) {
    int64_t more[COUNTS_AT_ONCE], sums[COUNTS_AT_ONCE];
    for (int64_t done = 0; done < bytes; done += sizeof more) {
        int64_t part = vp_min(sizeof more, bytes - done);
        VP_TRY(vp_download(c->run, worker, more, counts + done, part, error));
        pthread_mutex_lock(&c->file_lock);
        bool added = vp_read_at(c->port->spill, sums, part, offset + done);
        for (int64_t i = 0; added && i < part / (int64_t)sizeof *sums; i++)
            sums[i] += more[i];
        added = added && vp_write_at(c->port->spill, sums, part, offset + done);
        vastpix_status status = added ? VASTPIX_OK : vp_spill_failed(error);
        pthread_mutex_unlock(&c->file_lock);
        VP_TRY(status);
    }
    return VASTPIX_OK;
}

static vastpix_status count_tile(void *context, int worker, const vp_task *task, vastpix_error *error) {
    counter *c = context;
    vp_backend *backend = c->run->job->backend;
    vp_counting tile = c->whole;
    tile.samples = task->a;
    tile.scratch = task->scratch;
    if (!c->port->spilled)
        return backend->count(backend, worker, &tile, error);
    vp_rect cells = tile.cells = vp_cells_of(task->op, task->a.rect);
    tile.counts = vp_worker_tally(c->run, c->pass, worker);
    int64_t cell_bytes = task->a.channels * tile.row_stride, row_bytes = cells.width * cell_bytes;
    VP_TRY(backend->clear(backend, worker, tile.counts, cells.height * row_bytes, error));
    VP_TRY(backend->count(backend, worker, &tile, error));
    for (int64_t y = 0; y < cells.height; y++)
        VP_TRY(add_to_file(c, worker, tile.counts + y * row_bytes,
                           ((cells.y + y) * c->whole.cells.width + cells.x) * cell_bytes, row_bytes, error));
    return VASTPIX_OK;
}

static vastpix_status start_from_zero(const counter *c, vastpix_error *error) {
    const vastpix_shape *shape = &c->whole.op->output;
    if (c->port->spilled)
        return ftruncate(c->port->spill, vp_shape_bytes(shape)) ? vp_spill_failed(error) : VASTPIX_OK;
    /* The gaps between the rows of a store are ours; those of the caller's array are not. */
    const vp_view *view = &c->port->view;
    int64_t rows = c->pass->uses_output && !vp_is_contiguous(view) ? 1 : shape->height;
    vp_backend *backend = c->run->job->backend;
    for (int64_t y = 0; y < shape->height; y += rows)
        VP_TRY(backend->clear(backend, 0, vp_at(view, 0, y),
                              (rows - 1) * view->row_stride + shape->width * view->pixel_stride, error));
    return VASTPIX_OK;
}

vastpix_status vp_count(vp_run *run, const vp_pass *pass, const vp_port *counts, vastpix_error *error) {
    const vp_op *op = &run->job->graph->nodes[pass->consumer].op;
    counter c = {run, pass, counts, .file_lock = PTHREAD_MUTEX_INITIALIZER};
    c.whole = (vp_counting){.op = op,
                            .binning = vp_make_binning(op, &run->nodes[pass->consumer].range),
                            .cells = vp_cells_of(op, vp_whole(&op->input)),
                            .counts = counts->view.data,
                            .row_stride = counts->spilled ? op->output.width * (int64_t)sizeof(int64_t)
                                                          : counts->view.row_stride};
    vastpix_status status = start_from_zero(&c, error);
    if (!status)
        status = vp_sweep(run, pass, NULL, &(vp_visitor){count_tile, &c}, error);
    pthread_mutex_destroy(&c.file_lock);
    return status;
}

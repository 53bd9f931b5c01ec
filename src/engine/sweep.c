/* One sweep over a pass's target. In each round the workers share out three kinds of work: writing the block
 * before, reading the block after, and computing the tiles of the block between. */
#include "base/pool.h"
#include "base/system.h"
#include "engine/run.h"
#include "steps/wavelet/wavelet.h"

#include <math.h>

enum { WRITE_WORK, READ_WORK, FIRST_TILE_WORK };

typedef struct {
    vp_run *run;
    const vp_pass *pass;
    const vp_port *destination;
    const vp_visitor *visitor;
    const vastpix_shape *shape;
    uint8_t *buffers;
    int64_t block_count, block;
    int64_t work_count;
    atomic_llong next_work;
    atomic_bool failed;
    vastpix_error *error; /* the first failure */
} sweep;

static double start_clock(const sweep *s) {
    return s->run->nanoseconds ? vp_now() : 0;
}

static vastpix_status stop_clock(const sweep *s, int worker, int account, double start,
                                 vastpix_error *error) {
    if (!s->run->nanoseconds)
        return VASTPIX_OK;
    VP_TRY(s->run->job->backend->wait(s->run->job->backend, worker, error));
    atomic_fetch_add(&s->run->nanoseconds[account], (long long)((vp_now() - start) * 1e9));
    return VASTPIX_OK;
}

static vp_rect block_rect(const sweep *s, int64_t block) {
    return vp_piece(s->pass->area, s->pass->block_width, s->pass->block_height, block);
}

/* For each item that is a leaf in a file, what it holds of this block. Even and odd blocks take turns. */
static vp_view *block_views(const sweep *s, int64_t block) {
    return s->run->views + (s->run->job->plan->workers + block % 2) * s->run->job->graph->count;
}

static bool writes_file(const sweep *s) {
    return s->destination && vp_is_file(s->pass->destination);
}

static vp_view destination_view(const sweep *s, int64_t block) {
    const vp_pass *pass = s->pass;
    if (!vp_is_file(pass->destination))
        return s->destination->view;
    return vp_packed_view(s->buffers + pass->destination_block_offset +
                              block % 2 * pass->destination_block_bytes,
                          s->shape, block_rect(s, block), 0);
}

static vastpix_status read_block(const sweep *s, int64_t block, vastpix_error *error) {
    const vp_graph *graph = s->run->job->graph;
    vp_rect *rects = s->run->rects + (size_t)s->run->job->plan->workers * graph->count;
    vp_item_rects(graph, s->pass, block_rect(s, block), rects);
    for (int i = 0; i < s->pass->item_count; i++) {
        const vp_item *item = &s->pass->items[i];
        if (!vp_is_file(item->place))
            continue;
        const vastpix_shape *shape = &graph->nodes[item->node].shape;
        vp_view *view = &block_views(s, block)[i];
        *view = vp_packed_view(s->buffers + item->block_offset + block % 2 * item->block_bytes, shape,
                               rects[i], 0);
        VP_TRY(vp_read_block(&s->run->nodes[item->node].port, shape, view,
                             block ? &block_views(s, block - 1)[i] : NULL, error));
    }
    return VASTPIX_OK;
}

static vastpix_status copy(const sweep *s, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    const vp_job *job = s->run->job;
    double start = start_clock(s);
    VP_TRY(job->backend->copy(job->backend, worker, to, from, error));
    return stop_clock(s, worker, job->graph->count + VP_TIME_COPY, start, error);
}

/* The nodes that only move samples. */
static vastpix_status rearrange(const sweep *s, int worker, const vp_node *node, const vp_task *task,
                                vastpix_error *error) {
    vp_view to = task->out, from = task->a;
    if (node->kind == VP_NODE_LATTICE) {
        from = vp_lattice_view(from, to.rect);
        return copy(s, worker, &to, &from, error);
    }
    from = vp_subview(&from, to.rect);
    if (node->kind == VP_NODE_PICK) {
        from = vp_channel_view(&from, node->first_channel, to.channels);
        return copy(s, worker, &to, &from, error);
    }
    to = vp_channel_view(&task->out, 0, from.channels);
    VP_TRY(copy(s, worker, &to, &from, error));
    to = vp_channel_view(&task->out, from.channels, task->b.channels);
    from = vp_subview(&task->b, to.rect);
    return copy(s, worker, &to, &from, error);
}

static vp_task make_task(const sweep *s, int worker, int index, const vp_view *views) {
    const vp_job *job = s->run->job;
    const vp_item *item = &s->pass->items[index];
    const vp_node_data *data = &s->run->nodes[item->node];
    return (vp_task){.op = &job->graph->nodes[item->node].op,
                     .a = item->operands[0] == VP_NO_NODE ? (vp_view){0} : views[item->operands[0]],
                     .b = item->operands[1] == VP_NO_NODE ? (vp_view){0} : views[item->operands[1]],
                     .out = views[index],
                     .levels = data->levels,
                     .level = data->level,
                     .constants = s->run->job->memory + job->plan->table_offsets[item->node],
                     .range = &data->range,
                     .scratch = vp_worker_memory(s->run, s->pass, worker) + s->pass->scratch_offset};
}

/* Fills views[index] from the views of its operands, or of those of its chain. */
static vastpix_status compute(const sweep *s, int worker, int index, const vp_view *views,
                              vastpix_error *error) {
    const vp_job *job = s->run->job;
    int node = s->pass->items[index].node, chain[VP_MAX_CHAIN], count = vp_chain_of(s->pass, index, chain);
    vp_task tasks[VP_MAX_CHAIN];
    for (int i = 0; i < count; i++)
        tasks[i] = make_task(s, worker, chain[i], views);
    if (job->graph->nodes[node].kind != VP_NODE_STEP)
        return rearrange(s, worker, &job->graph->nodes[node], tasks, error);
    double start = start_clock(s);
    VP_TRY(s->pass->labels && index == s->pass->item_count - 1
               ? s->visitor->visit(s->visitor->context, worker, tasks, error)
               : job->backend->run(job->backend, worker, tasks, count, error));
    return stop_clock(s, worker, node, start, error);
}

static vastpix_status show_tile(const sweep *s, int worker, const vp_view *samples, vastpix_error *error) {
    const vp_job *job = s->run->job;
    vp_task task = {.op = &job->graph->nodes[s->pass->consumer].op, .a = *samples};
    task.scratch = vp_worker_memory(s->run, s->pass, worker) + s->pass->scratch_offset;
    double start = start_clock(s);
    VP_TRY(s->visitor->visit(s->visitor->context, worker, &task, error));
    return stop_clock(s, worker, job->graph->count + VP_TIME_TALLY, start, error);
}

static vastpix_status run_tile(const sweep *s, int worker, vp_rect tile, vastpix_error *error) {
    const vp_job *job = s->run->job;
    const vp_pass *pass = s->pass;
    vp_rect *rects = s->run->rects + (size_t)worker * job->graph->count;
    vp_view *views = s->run->views + (size_t)worker * job->graph->count;
    vp_view destination = {0};
    if (s->destination) {
        destination = destination_view(s, s->block);
        destination = vp_subview(&destination, tile);
    }
    vp_item_rects(job->graph, pass, tile, rects);
    for (int i = 0; i < pass->item_count; i++) {
        const vp_item *item = &pass->items[i];
        views[i] = item->is_fused ? (vp_view){0} : destination;
        if (item->is_fused)
            continue;
        if (item->slot != VP_NO_SLOT)
            views[i] =
                vp_scratch_view(vp_worker_memory(s->run, pass, worker) + item->offset,
                                &job->graph->nodes[item->node].shape, rects[i], job->backend->model.is_gpu);
        if (item->place == VP_NOWHERE) {
            VP_TRY(compute(s, worker, i, views, error));
            continue;
        }
        vp_view leaf = vp_subview(vp_is_file(item->place) ? &block_views(s, s->block)[i]
                                                          : &s->run->nodes[item->node].port.view,
                                  rects[i]);
        if (item->slot == VP_NO_SLOT)
            views[i] = leaf;
        else
            VP_TRY(copy(s, worker, &views[i], &leaf, error));
    }
    const vp_item *target = &pass->items[pass->item_count - 1];
    if (!s->destination)
        return pass->labels ? VASTPIX_OK : show_tile(s, worker, &views[pass->item_count - 1], error);
    if (target->slot == VP_NO_SLOT && target->place == VP_NOWHERE)
        return VASTPIX_OK;
    return copy(s, worker, &destination, &views[pass->item_count - 1], error);
}

static vastpix_status do_work(const sweep *s, int worker, int64_t work, vastpix_error *error) {
    const vp_pass *pass = s->pass;
    if (work >= FIRST_TILE_WORK)
        return run_tile(
            s, worker,
            vp_piece(block_rect(s, s->block), pass->tile_width, pass->tile_height, work - FIRST_TILE_WORK),
            error);
    double start = start_clock(s);
    if (work == READ_WORK && s->buffers && s->block + 1 < s->block_count) {
        VP_TRY(read_block(s, s->block + 1, error));
    } else if (work == WRITE_WORK && writes_file(s) && s->block > 0) {
        vp_view block = destination_view(s, s->block - 1);
        VP_TRY(vp_write_block(s->destination, s->shape, &block, error));
    }
    return stop_clock(s, worker,
                      s->run->job->graph->count + (work == READ_WORK ? VP_TIME_READ : VP_TIME_WRITE), start,
                      error);
}

static vastpix_status report_progress(const sweep *s, int64_t work, vastpix_error *error) {
    const vp_job *job = s->run->job;
    if (!job->listener->options->progress)
        return VASTPIX_OK;
    double of_pass =
        fmin(((double)s->block + (double)work / (double)s->work_count) / (double)s->block_count, 1);
    return vp_report_progress(job->listener, (s->run->pass_index + of_pass) / job->plan->pass_count, error);
}

static vastpix_status take_work(sweep *s, int worker, vastpix_error *error) {
    for (int64_t work; !s->failed && (work = atomic_fetch_add(&s->next_work, 1)) < s->work_count;) {
        if (worker == 0)
            VP_TRY(report_progress(s, work, error));
        VP_TRY(do_work(s, worker, work, error));
    }
    /* Workers are not ordered among themselves, so each finishes before anything builds on its tiles. */
    vp_backend *backend = s->run->job->backend;
    return s->pass->workers > 1 ? backend->wait(backend, worker, error) : VASTPIX_OK;
}

static void run_worker(void *context, int worker) {
    sweep *s = context;
    vp_backend *backend = s->run->job->backend;
    vastpix_error error;
    vastpix_status status = worker ? backend->enter(backend, worker, &error) : VASTPIX_OK;
    if (!status) {
        status = take_work(s, worker, &error);
        if (worker)
            backend->leave(backend);
    }
    if (status && !atomic_exchange(&s->failed, true))
        *s->error = error;
}

vastpix_status vp_sweep(vp_run *run, const vp_pass *pass, const vp_port *destination,
                        const vp_visitor *visitor, vastpix_error *error) {
    const vp_job *job = run->job;
    sweep s = {.run = run, .pass = pass, .destination = destination, .visitor = visitor, .error = error};
    s.shape = &job->graph->nodes[vp_target_node(pass)].shape;
    s.block_count = vp_piece_count(pass->area, pass->block_width, pass->block_height);
    if (pass->workers > 1)
        VP_TRY(job->backend->wait(job->backend, 0, error));
    if (pass->block_bytes)
        s.buffers = run->block_buffers ? run->block_buffers : vp_worker_memory(run, pass, pass->workers);

    int64_t last = writes_file(&s) ? s.block_count : s.block_count - 1;
    for (s.block = s.buffers ? -1 : 0; s.block <= last && !s.failed; s.block++) {
        int64_t tiles = s.block < 0 || s.block == s.block_count
                            ? 0
                            : vp_piece_count(block_rect(&s, s.block), pass->tile_width, pass->tile_height);
        s.work_count = FIRST_TILE_WORK + tiles;
        s.next_work = s.buffers ? 0 : FIRST_TILE_WORK;
        /* A worker may never get a turn, and a cancel must not depend on that. */
        s.failed = report_progress(&s, 0, error) != VASTPIX_OK;
        vp_parallel(tiles ? pass->workers : 1, run_worker, &s);
    }
    return s.failed ? error->status : VASTPIX_OK;
}

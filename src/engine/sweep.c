/* One sweep over a pass's target. In each round the workers share out three kinds of chore: writing the slab
 * before, reading the slab after, and computing the tiles of the slab between. */
#include "base/pool.h"
#include "base/system.h"
#include "engine/passes.h"
#include "op/border.h"
#include "op/task.h"

#include <math.h>

enum { WRITING, READING, FIRST_TILE };

typedef struct {
    vp_job *job;
    const vp_pass *pass;
    const vp_sweeping *how;
    uint8_t *buffers; /* NULL if no file takes part */
    int64_t slab_count, slab;
    vp_box slab_box;
    int64_t chore_count;
    atomic_llong next_chore;
    atomic_bool failed;
    vastpix_error *error; /* the first failure */
} sweep;

vastpix_status vp_download(const vp_job *job, int worker, void *to, const void *from, int64_t bytes,
                           vastpix_error *error) {
    vp_view to_view = vp_bytes_view(to, bytes), from_view = vp_bytes_view((void *)from, bytes);
    from_view.on_gpu = job->backend->model.is_gpu;
    return job->backend->copy(job->backend, worker, &to_view, &from_view, error);
}

static vp_box slab_box(const sweep *s, int64_t slab) {
    return vp_part(&s->pass->area, &s->pass->slab, slab);
}

/* For each item that is a leaf in a file, what it holds of this slab. Even and odd slabs take turns. */
static vp_slab *leaf_slabs(const sweep *s, int64_t slab) {
    return s->job->slabs + slab % 2 * s->job->plan->most_items;
}

static bool writes_file(const sweep *s) {
    return s->how->destination && vp_is_file(s->pass->destination);
}

static vp_view destination_view(const sweep *s, int64_t slab, const vp_box *box) {
    const vp_pass *pass = s->pass;
    if (!vp_is_file(pass->destination))
        return s->how->destination->view;
    return vp_packed_box(s->buffers + pass->destination_slab_offset + slab % 2 * pass->destination_slab_bytes,
                         pass->items[pass->target].shape, box, 0);
}

static vastpix_status read_slab(const sweep *s, int64_t number, vastpix_error *error) {
    const vp_job *job = s->job;
    vp_box *boxes = job->boxes + (size_t)job->plan->workers * job->plan->most_items;
    const vp_box box = slab_box(s, number);
    vp_item_boxes(s->pass, &box, boxes);
    for (int i = 0; i < s->pass->item_count; i++) {
        const vp_item *item = &s->pass->items[i];
        if (!vp_is_file(item->place))
            continue;
        const bool has_all_channels = item->shape->channels == vp_shape_of(job->graph, item->value)->channels;
        vp_slab *slab = &leaf_slabs(s, number)[i];
        *slab =
            (vp_slab){.view = vp_packed_box(s->buffers + item->slab_offset + number % 2 * item->slab_bytes,
                                            item->shape, &boxes[i], 0),
                      .first_channel = has_all_channels ? 0 : s->how->channels.first};
        VP_TRY(vp_read_slab(&job->ports[item->value], slab, number ? &leaf_slabs(s, number - 1)[i] : NULL,
                            error));
    }
    return VASTPIX_OK;
}

static vastpix_status write_slab(const sweep *s, int64_t number, vastpix_error *error) {
    const vp_box box = slab_box(s, number);
    const vp_slab slab = {.view = destination_view(s, number, &box)};
    return vp_write_slab(s->how->destination, &slab, error);
}

static vastpix_status copy(const sweep *s, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    const vp_job *job = s->job;
    const double start = vp_start_clock(job);
    VP_TRY(job->backend->copy(job->backend, worker, to, from, error));
    return vp_stop_clock(job, worker, job->graph->count + VP_TIME_COPY, start, error);
}

static vastpix_status make_copies(const sweep *s, int worker, const vp_task *task, vastpix_error *error) {
    vp_view to, from;
    for (int i = 0; task->op->step->copy(task, i, &to, &from); i++) {
        /* Channels that lie apart on both sides are whole rows each. */
        const int64_t size = vp_type_size(to.type);
        const int together = to.pixel_stride == size && from.pixel_stride == size ? 1 : to.channels;
        for (int first = 0; first < to.channels; first += together) {
            vp_view views[] = {vp_channel_view(&to, first, together),
                               vp_channel_view(&from, first, together)};
            if (together == 1)
                views[0].channel_stride = views[1].channel_stride = size;
            VP_TRY(copy(s, worker, &views[0], &views[1], error));
        }
    }
    return VASTPIX_OK;
}

static uint8_t *worker_memory(const sweep *s, int worker) {
    return s->job->memory + s->pass->workers_offset + worker * s->pass->worker_bytes;
}

/* Sets the planes that border=blank calls for to 0, and leaves the others in `box`. */
static vastpix_status blank_planes(const sweep *s, int worker, const vp_op *op, const vp_view *results,
                                   vp_box *box, vastpix_error *error) {
    const int64_t start = box->start[VP_Z], end = vp_box_end(box, VP_Z);
    const int64_t first = vp_clamp(vp_blank_planes(op), start, end),
                  last = vp_clamp(op->input.depth - vp_blank_planes(op), first, end);
    for (int i = 0; i < 2 * (1 + op->more_output_count); i++) {
        vp_view blank = results[i / 2];
        vp_set_range(box, VP_Z, i % 2 ? last : start, i % 2 ? end - last : first - start);
        vp_cut_to_planes(&blank, box);
        if (blank.z.length)
            VP_TRY(s->job->backend->clear(s->job->backend, worker, &blank, error));
    }
    vp_set_range(box, VP_Z, first, last - first);
    return VASTPIX_OK;
}

static void make_task(const sweep *s, int worker, int index, const vp_view *views, const vp_box *box,
                      vp_task_part *made) {
    const vp_item *item = &s->pass->items[index];
    const vp_op *op = item->op;
    const int operands = (int)vp_max(item->operands.count, 2);
    for (int k = 0; k < operands; k++)
        made->in[k] = k < item->operands.count ? views[item->operands.values[k]] : (vp_view){0};
    for (int k = 0; k <= op->more_output_count; k++)
        made->out[k] = views[index + k];
    made->task = (vp_task){.op = vp_kernel_op(op),
                           .in = made->in,
                           .out = made->out,
                           .constants = vp_constants_of(s->job, item->value),
                           .scratch = worker_memory(s, worker) + s->pass->scratch_offset};
    if (!op->input.depth && !op->input.batch)
        return;
    vp_box planes = *box;
    if (op->turned) {
        made->in[0] = vp_turned_view(made->in);
        made->out[0] = vp_turned_view(made->out);
        planes = vp_view_box(made->out);
    }
    for (int k = 0; k < item->operands.count; k++)
        vp_cut_to_planes(&made->in[k], &planes);
    for (int k = 0; k <= op->more_output_count; k++)
        vp_cut_to_planes(&made->out[k], &planes);
}

/* The item that amends this one or is this one, if it comes right after that and searches all that that
 * reads. */
static const vp_item *watched_by(const vp_pass *pass, int index) {
    const vp_item *first = &pass->items[index - pass->items[index].op->step->amends], *second = first + 1;
    if (!first->is_amended)
        return NULL;
    const bool reads_alike =
        second->op && second->op->step->amends && &pass->items[second->operands.values[0]] == first &&
        first->operands.values[0] == second->operands.values[second->operands.count - 1] &&
        first->op->halo_x == second->op->halo_x && first->op->halo_y == second->op->halo_y &&
        !second->op->halo_z;
    return reads_alike ? second : NULL;
}

/* Fills the views of an item's results from those of its operands, or of the operands of its chain. */
static vastpix_status compute(const sweep *s, int worker, int index, const vp_view *views, vp_box box,
                              vp_watch *watch, vastpix_error *error) {
    const vp_job *job = s->job;
    const vp_op *op = s->pass->items[index].op;
    const vp_item *amender = watched_by(s->pass, index);
    if (amender && !op->step->amends)
        *watch = (vp_watch){.suspects = amender->op->suspects};

    if (!op->turned && !op->step->amends && vp_blank_planes(op))
        VP_TRY(blank_planes(s, worker, op, &views[index], &box, error));
    if (vp_box_is_empty(&box))
        return VASTPIX_OK;
    int chain[VP_MAX_CHAIN];
    const int count = vp_chain_of(s->pass, index, chain);
    vp_task_part parts[VP_MAX_CHAIN];
    vp_task tasks[VP_MAX_CHAIN];
    for (int i = 0; i < count; i++) {
        make_task(s, worker, chain[i], views, &box, &parts[i]);
        tasks[i] = parts[i].task;
    }
    tasks[0].watch = amender && count == 1 ? watch : NULL;
    if (count == 1 && tasks[0].op->step->copy)
        return make_copies(s, worker, tasks, error);
    if (count == 1 && op->step->amends &&
        !s->pass->items[s->pass->items[index].operands.values[0]].is_amended) {
        const vp_view first = vp_subview(tasks->in, tasks->out->rect);
        VP_TRY(copy(s, worker, tasks->out, &first, error));
    }
    const double start = vp_start_clock(job);
    VP_TRY(s->how->visit && index == s->pass->target
               ? s->how->visit(s->how->context, worker, tasks, error)
               : job->backend->run(job->backend, worker, tasks, count, error));
    return vp_stop_clock(job, worker, s->pass->items[index].value, start, error);
}

static vastpix_status fetch_leaf(const sweep *s, int worker, int index, const vp_box *box, vp_view *view,
                                 vastpix_error *error) {
    const vp_item *item = &s->pass->items[index];
    if (s->job->rehearses && item->slot != VP_NO_SLOT)
        return VASTPIX_OK;
    const vp_view leaf = vp_box_view(vp_is_file(item->place) ? &leaf_slabs(s, s->slab)[index].view
                                                             : &s->job->ports[item->value].view,
                                     box);
    if (item->slot != VP_NO_SLOT)
        return copy(s, worker, view, &leaf, error);
    *view = leaf;
    return VASTPIX_OK;
}

static vastpix_status run_tile(const sweep *s, int worker, const vp_box *tile, vastpix_error *error) {
    const vp_job *job = s->job;
    const vp_pass *pass = s->pass;
    vp_box *boxes = job->boxes + (size_t)worker * job->plan->most_items;
    vp_view *views = job->views + (size_t)worker * job->plan->most_items;
    vp_item_boxes(pass, tile, boxes);
    for (int i = 0; i < pass->item_count; i++) {
        const vp_item *item = &pass->items[i];
        views[i] = item->slot == VP_NO_SLOT
                       ? (vp_view){.rect = vp_plane_of(&boxes[i])}
                       : vp_scratch_view(worker_memory(s, worker) + item->offset, item->shape, &boxes[i],
                                         job->backend->model.is_gpu);
    }
    const vp_item *target = &pass->items[pass->target];
    const bool is_in_place = target->slot == VP_NO_SLOT && target->place == VP_NOWHERE;
    vp_view destination = {0};
    vp_watch watch = {0};
    if (s->how->destination) {
        destination = destination_view(s, s->slab, &s->slab_box);
        destination = vp_box_view(&destination, tile);
        views[pass->target] = is_in_place ? destination : views[pass->target];
        if (is_in_place && target->operands.count && pass->items[target->operands.values[0]].is_amended)
            views[target->operands.values[0]] = destination;
    }
    for (int i = 0; i < pass->item_count; i++) {
        if (pass->items[i].place != VP_NOWHERE)
            VP_TRY(fetch_leaf(s, worker, i, &boxes[i], &views[i], error));
        else if (pass->items[i].op && !pass->items[i].is_fused)
            VP_TRY(compute(s, worker, i, views, boxes[i], &watch, error));
    }
    return s->how->destination && !is_in_place && !job->rehearses
               ? copy(s, worker, &destination, &views[pass->target], error)
               : VASTPIX_OK;
}

static vastpix_status do_chore(const sweep *s, int worker, int64_t chore, vastpix_error *error) {
    if (chore >= FIRST_TILE) {
        const vp_box tile = vp_part(&s->slab_box, &s->pass->tile, chore - FIRST_TILE);
        return run_tile(s, worker, &tile, error);
    }
    const double start = vp_start_clock(s->job);
    if (chore == READING && s->slab + 1 < s->slab_count)
        VP_TRY(read_slab(s, s->slab + 1, error));
    else if (chore == WRITING && writes_file(s) && s->slab > 0)
        VP_TRY(write_slab(s, s->slab - 1, error));
    return vp_stop_clock(s->job, worker,
                         s->job->graph->count + (chore == READING ? VP_TIME_READ : VP_TIME_WRITE), start,
                         error);
}

static vastpix_status report_progress(const sweep *s, int64_t chore, vastpix_error *error) {
    const vp_job *job = s->job;
    if (!job->data.listener->options->progress)
        return VASTPIX_OK;
    const double of_sweep =
        fmin(((double)s->slab + (double)chore / (double)s->chore_count) / (double)s->slab_count, 1);
    return vp_report_progress(job->data.listener, job->progress + of_sweep * job->progress_of_sweep, error);
}

static vastpix_status take_chores(sweep *s, int worker, vastpix_error *error) {
    for (int64_t chore; !s->failed && (chore = atomic_fetch_add(&s->next_chore, 1)) < s->chore_count;) {
        if (worker == 0)
            VP_TRY(report_progress(s, chore, error));
        VP_TRY(do_chore(s, worker, chore, error));
    }
    /* Workers are not ordered among themselves, so each finishes before anything builds on its tiles. */
    vp_backend *backend = s->job->backend;
    return s->pass->workers > 1 ? backend->wait(backend, worker, error) : VASTPIX_OK;
}

static void run_worker(void *context, int worker) {
    sweep *s = context;
    vp_backend *backend = s->job->backend;
    vastpix_error error;
    vastpix_status status = worker ? backend->enter(backend, worker, &error) : VASTPIX_OK;
    if (!status) {
        status = take_chores(s, worker, &error);
        if (worker)
            backend->leave(backend);
    }
    if (status && !atomic_exchange(&s->failed, true))
        *s->error = error;
}

vastpix_status vp_sweep(vp_job *job, const vp_pass *pass, const vp_sweeping *how, vastpix_error *error) {
    sweep s = {.job = job,
               .pass = pass,
               .how = how,
               .slab_count = vp_part_count(&pass->area.extent, &pass->slab),
               .error = error};
    if (pass->slab_bytes)
        s.buffers = job->slab_buffers ? job->slab_buffers : job->memory + pass->slabs_offset;
    if (job->rehearses) {
        s.slab_box = slab_box(&s, 0);
        return s.slab_count ? do_chore(&s, 0, FIRST_TILE, error) : VASTPIX_OK;
    }
    if (pass->workers > 1)
        VP_TRY(job->backend->wait(job->backend, 0, error));

    const int64_t last = writes_file(&s) ? s.slab_count : s.slab_count - 1;
    for (s.slab = s.buffers ? -1 : 0; s.slab <= last && !s.failed; s.slab++) {
        s.slab_box = s.slab < 0 || s.slab == s.slab_count ? (vp_box){0} : slab_box(&s, s.slab);
        const int64_t tiles = vp_part_count(&s.slab_box.extent, &pass->tile);
        s.chore_count = FIRST_TILE + tiles;
        s.next_chore = s.buffers ? 0 : FIRST_TILE;
        /* A worker may never get a turn, and a cancel must not depend on that. */
        s.failed = report_progress(&s, 0, error) != VASTPIX_OK;
        vp_parallel(tiles ? pass->workers : 1, run_worker, &s);
    }
    return s.failed ? error->status : VASTPIX_OK;
}

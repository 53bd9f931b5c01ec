#include "base/system.h"
#include "engine/passes.h"
#include "io/spill.h"

#include <stdlib.h>
#include <unistd.h>

vastpix_status vp_prepare_job(vp_job *job, bool is_explained, vp_arena *arena, vastpix_error *error) {
    const vp_graph *graph = job->graph;
    const vp_plan *plan = job->plan;
    const size_t items = plan->most_items, workers = plan->workers;
    job->ports = vp_arena_alloc(arena, graph->count, sizeof *job->ports);
    job->boxes = vp_arena_alloc(arena, items * (workers + 1), sizeof *job->boxes);
    job->views = vp_arena_alloc(arena, items * workers, sizeof *job->views);
    job->slabs = vp_arena_alloc(arena, 2 * items, sizeof *job->slabs);
    job->has_partial = vp_arena_alloc(arena, workers, sizeof *job->has_partial);
    job->nanoseconds =
        is_explained ? vp_arena_alloc(arena, graph->count + VP_OTHER_TIMES, sizeof *job->nanoseconds) : NULL;
    job->slab_buffers = plan->slab_bytes ? vp_alloc(plan->slab_bytes) : NULL;
    int64_t summary_bytes = 0;
    for (const vp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        if (job->backend->model.is_gpu &&
            (pass->phase.kind == VASTPIX_PHASE_SUMMARISE || pass->phase.kind == VASTPIX_PHASE_APPLY))
            summary_bytes = vp_max(summary_bytes, pass->workers * pass->partial_bytes);
    job->summaries = summary_bytes ? malloc(summary_bytes) : NULL;
    if ((summary_bytes && !job->summaries) || !job->ports || !job->boxes || !job->views || !job->slabs ||
        !job->has_partial || (is_explained && !job->nanoseconds) || (plan->slab_bytes && !job->slab_buffers))
        return vp_no_memory(error);
    return VASTPIX_OK;
}

vastpix_status vp_upload_constants(const vp_job *job, vastpix_error *error) {
    const vp_graph *graph = job->graph;
    const vp_plan *plan = job->plan;
    vp_backend *backend = job->backend;
    for (int i = 0; i < graph->count; i++) {
        const vp_op *op = graph->values[i].op;
        if (plan->constant_offsets[i] >= 0)
            VP_TRY(backend->upload(backend, 0, job->memory + plan->constant_offsets[i], op->constants,
                                   backend->model.constant_bytes(vp_kernel_op(op)), error));
    }
    return VASTPIX_OK;
}

void vp_release_job(vp_job *job) {
    free(job->slab_buffers);
    free(job->summaries);
    free(job->seam_entries.data);
}

static void close_spill(vp_port *port) {
    if (port->spill.is_open)
        close(port->spill.descriptor);
    port->spill.is_open = false;
}

/* Closes those that no pass of `value`, or of a later one, reads. */
static void close_dead_spills(vp_job *job, int value) {
    for (int i = 0; i < job->graph->count; i++)
        if (job->plan->stores[i].last_use < value)
            close_spill(&job->ports[i]);
}

static vastpix_status open_store(vp_job *job, int value, vp_port *port, vastpix_error *error) {
    const vp_store_plan *store = &job->plan->stores[value];
    const vastpix_shape *shape = vp_shape_of(job->graph, value);
    if (store->is_output) {
        *port = job->data.output;
    } else if (!vp_is_file(store->place)) {
        *port = (vp_port){.view = vp_scratch_view(job->memory + store->offset, shape, &store->box,
                                                  vp_is_on_gpu(store->place))};
    } else {
        close_dead_spills(job, value);
        *port = (vp_port){.spill = {.box = store->box,
                                    .group = store->channel_group ? store->channel_group : shape->channels}};
        VP_TRY(vp_temporary_file(&port->spill.descriptor, error));
        port->spill.is_open = true;
    }
    return VASTPIX_OK;
}

/* An input that is being stored is still read from where it was, so its port changes only afterwards. */
static vastpix_status filter(vp_job *job, const vp_pass *pass, vastpix_error *error) {
    if (pass->is_last_copy)
        return vp_sweep(job, pass,
                        &(vp_sweeping){.destination = pass->output
                                                          ? &job->data.further_outputs[pass->output - 1]
                                                          : &job->data.output},
                        error);
    vp_port store;
    VP_TRY(open_store(job, pass->phase.value, &store, error));
    const vastpix_status status = vp_sweep(job, pass, &(vp_sweeping){.destination = &store}, error);
    job->ports[pass->phase.value] = store;
    return status;
}

static vastpix_status run_pass(vp_job *job, const vp_pass *pass, vastpix_error *error) {
    const int value = pass->phase.value;
    switch (pass->phase.kind) {
    case VASTPIX_PHASE_SCAN:
        VP_TRY(open_store(job, value, &job->ports[value], error));
        return vp_scan(job, pass, (vp_channels){0}, error);
    case VASTPIX_PHASE_FINISH: return vp_finish(job, pass, (vp_channels){0}, error);
    case VASTPIX_PHASE_SUMMARISE: return vp_summarise(job, pass, error);
    case VASTPIX_PHASE_SOLVE: return vp_solve(job, error);
    case VASTPIX_PHASE_TALLY: return vp_make_rows(job, pass, error);
    case VASTPIX_PHASE_APPLY:
        if (job->graph->values[value].kind == VP_ROWS)
            return vp_make_rows(job, pass, error);
        VP_TRY(open_store(job, value, &job->ports[value], error));
        return vp_apply_answers(job, pass, error);
    default: return filter(job, pass, error);
    }
}

/* The scan and the pass after it, which finishes it, take turns. */
static vastpix_status run_in_groups(vp_job *job, const vp_pass *scan, int group, vastpix_error *error) {
    const int value = scan->phase.value, channels = (int)vp_shape_of(job->graph, value)->height;
    VP_TRY(open_store(job, value, &job->ports[value], error));
    job->progress_of_sweep /= (double)vp_ceil_div(channels, group);
    for (int first = 0; first < channels; first += group, job->progress += job->progress_of_sweep) {
        const vp_channels some = {.first = first, .count = (int)vp_min(group, channels - first)};
        job->ports[value].view.rect.y = some.first;
        job->ports[value].view.rect.height = some.count;
        VP_TRY(vp_scan(job, scan, some, error));
        VP_TRY(vp_finish(job, scan + 1, some, error));
    }
    return VASTPIX_OK;
}

static vastpix_status verify(const vp_job *job, int value, vastpix_error *error) {
    const vp_op *op = job->graph->values[value].op;
    if (!op || !op->step->verify)
        return VASTPIX_OK;
    const vp_view *kept = &job->ports[value].view;
    const vp_box box = vp_view_box(kept);
    const vp_view rows = vp_packed_box(malloc(vp_pixel_count(&box.extent) * vp_pixel_bytes(&op->output)),
                                       &op->output, &box, 0);
    vastpix_status status =
        rows.data ? job->backend->copy(job->backend, 0, &rows, kept, error) : vp_no_memory(error);
    for (int64_t i = 0; i < vp_view_planes(&rows) && !status; i++) {
        const vp_view item = vp_nth_plane(&rows, i);
        status = op->step->verify(op, &item, error);
    }
    free(rows.data);
    return status;
}

/* Seams between tiles, and tables, are settled on the host, from what the samples have given. */
static bool needs_host(const vp_job *job, const vp_pass *pass) {
    return (pass->phase.kind == VASTPIX_PHASE_SUMMARISE && vp_face_samples(&pass->faces)) ||
           job->graph->values[pass->phase.value].kind == VP_ROWS || job->share;
}

static vastpix_status run_passes(vp_job *job, vastpix_error *error) {
    const vp_plan *plan = job->plan;
    const vp_pass *const end = plan->passes + plan->pass_count;
    int sweeps = 0, done = 0;
    for (const vp_pass *pass = plan->passes; pass < end; pass++) {
        sweeps += pass->item_count > 0;
        if (pass->phase.kind == VASTPIX_PHASE_FINISH)
            VP_TRY(open_store(job, pass->phase.value, &job->ports[pass->phase.value], error));
    }
    for (const vp_pass *pass = plan->passes; pass < end; pass++) {
        if (job->rehearses && needs_host(job, pass))
            break;
        job->progress_of_sweep = 1.0 / (double)vp_max(sweeps, 1);
        job->progress = done * job->progress_of_sweep;
        done += pass->item_count > 0;
        const int group =
            pass->phase.kind == VASTPIX_PHASE_SCAN ? plan->stores[pass->phase.value].channel_group : 0;
        VP_TRY(group ? run_in_groups(job, pass++, group, error) : run_pass(job, pass, error));
        VP_TRY(verify(job, pass->phase.value, error));
        if (job->nanoseconds && !pass->is_last_copy)
            VP_TRY(vp_explain_vector(job, pass->phase.value, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_run_job(vp_job *job, const vp_job_data *data, vastpix_error *error) {
    const vp_graph *graph = job->graph;
    job->data = *data;
    for (int i = 0; i < graph->input_count; i++)
        job->ports[i] = data->inputs[i];
    for (int i = 0; job->nanoseconds && i < graph->count + VP_OTHER_TIMES; i++)
        job->nanoseconds[i] = 0;
    const double start = vp_start_clock(job);
    if (job->nanoseconds)
        vp_explain_plan(job);
    const vastpix_status status = run_passes(job, error);
    for (int i = 0; i < graph->count; i++)
        close_spill(&job->ports[i]);
    vp_close_seams(&job->seams);
    if (job->nanoseconds && !status)
        vp_explain_times(job, vp_now() - start);
    return status;
}

void vp_rehearse_job(const vp_job *job, vp_backend *listing, const vp_job_data *data) {
    vp_job rehearsal = *job;
    vastpix_error refusal;
    rehearsal.backend = listing;
    rehearsal.nanoseconds = NULL;
    rehearsal.rehearses = true;
    vp_run_job(&rehearsal, data, &refusal);
}

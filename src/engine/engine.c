#include "base/system.h"
#include "engine/run.h"
#include "io/spill.h"
#include "steps/threshold/threshold.h"

#include <stdlib.h>
#include <unistd.h>

vp_place vp_port_place(const vp_port *port) {
    if (port->source || port->sink)
        return (port->source ? port->source->random_access : port->sink->random_access) ? VP_FILE_RANDOM
                                                                                        : VP_FILE_SEQUENTIAL;
    if (port->spilled)
        return VP_FILE_RANDOM;
    if (port->view.on_gpu)
        return vp_is_packed(&port->view) ? VP_GPU_PACKED : VP_GPU_STRIDED;
    return vp_is_packed(&port->view) ? VP_HOST_PACKED : VP_HOST_STRIDED;
}

vastpix_status vp_download(const vp_run *run, int worker, void *to, const void *from, int64_t bytes,
                           vastpix_error *error) {
    vp_backend *backend = run->job->backend;
    vastpix_shape shape = {bytes, 1, 1, VASTPIX_U8, true};
    vp_view to_view = vp_packed_view(to, &shape, vp_whole(&shape), 0);
    vp_view from_view = vp_packed_view((void *)from, &shape, vp_whole(&shape), 0);
    from_view.on_gpu = backend->model.is_gpu;
    return backend->copy(backend, worker, &to_view, &from_view, error);
}

static vastpix_status produce(vp_run *run, const vp_pass *pass, const vp_port *port, vastpix_error *error) {
    if (pass->kind == VP_PASS_COUNT)
        return vp_count(run, pass, port, error);
    return pass->labels ? vp_weigh_regions(run, pass, port, error) : vp_sweep(run, pass, port, NULL, error);
}

static vastpix_status store(vp_run *run, const vp_pass *pass, int node, vp_place place,
                            vastpix_error *error) {
    const vastpix_shape *shape = &run->job->graph->nodes[node].shape;
    vp_port port = {.spilled = vp_is_file(place)};
    if (pass->uses_output)
        port = run->job->output;
    else if (port.spilled)
        VP_TRY(vp_temporary_file(&port.spill, error));
    else
        port.view = vp_scratch_view(run->job->memory + run->job->plan->store_offsets[node], shape,
                                    vp_whole(shape), vp_is_on_gpu(place));
    vastpix_status status = produce(run, pass, &port, error);
    run->nodes[node].port = port;
    return status;
}

static vastpix_status run_pass(vp_run *run, const vp_pass *pass, vastpix_error *error) {
    switch (pass->kind) {
    case VP_PASS_OUTPUT: return produce(run, pass, &run->job->output, error);
    case VP_PASS_OTSU: return vp_find_levels(run, pass, error);
    case VP_PASS_RANGE: return vp_find_range(run, pass, error);
    case VP_PASS_COUNT: return store(run, pass, pass->consumer, pass->counts, error);
    default: return store(run, pass, vp_target_node(pass), pass->destination, error);
    }
}

static vastpix_status upload_tables(const vp_run *run, const vp_pass *pass, vastpix_error *error) {
    const vp_job *job = run->job;
    for (const vp_item *item = pass->items; item < pass->items + pass->item_count; item++) {
        const vp_node *node = &job->graph->nodes[item->node];
        bool is_computed = node->kind == VP_NODE_STEP && item->place == VP_NOWHERE;
        int64_t bytes = is_computed ? job->backend->model.constant_bytes(&node->op) : 0;
        if (bytes)
            VP_TRY(job->backend->upload(job->backend, 0,
                                        run->job->memory + job->plan->table_offsets[item->node],
                                        node->op.constants, bytes, error));
    }
    return VASTPIX_OK;
}

static vastpix_status take_what_is_known(vp_run *run, vastpix_error *error) {
    for (int i = 0; i < run->job->graph->count; i++) {
        const vp_node *node = &run->job->graph->nodes[i];
        if (node->known && node->op.params.level.otsu)
            VP_TRY(vp_set_levels(run, i, node->known, error));
        else if (node->known)
            run->nodes[i].range = (vp_range){-node->known[0], node->known[1]};
    }
    return VASTPIX_OK;
}

static vastpix_status run_passes(vp_run *run, vastpix_error *error) {
    const vp_plan *plan = run->job->plan;
    VP_TRY(take_what_is_known(run, error));
    for (; run->pass_index < plan->pass_count; run->pass_index++) {
        VP_TRY(upload_tables(run, &plan->passes[run->pass_index], error));
        VP_TRY(run_pass(run, &plan->passes[run->pass_index], error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_run_job(const vp_job *job, vastpix_error *error) {
    const vp_graph *graph = job->graph;
    size_t items = (size_t)graph->count * (job->plan->workers + 2);
    vp_run run = {.job = job,
                  .nodes = vp_arena_alloc(job->arena, graph->count, sizeof *run.nodes),
                  .rects = vp_arena_alloc(job->arena, items, sizeof *run.rects),
                  .views = vp_arena_alloc(job->arena, items, sizeof *run.views)};
    if (job->listener->options->explain)
        run.nanoseconds = vp_arena_alloc(job->arena, graph->count + VP_OTHER_TIMES, sizeof *run.nanoseconds);
    if (!run.nodes || !run.rects || !run.views || (job->listener->options->explain && !run.nanoseconds))
        return vp_no_memory(error);
    for (int i = 0; i < graph->count; i++) {
        const vp_op *op = &graph->nodes[i].op;
        if (i < graph->input_count)
            run.nodes[i].port = job->inputs[i];
        else
            run.nodes[i].level = vp_level_in_type(op->input.type, op->params.level.value);
    }

    double start = run.nanoseconds ? vp_now() : 0;
    if (run.nanoseconds)
        vp_explain_plan(&run);
    if (job->plan->block_bytes && !(run.block_buffers = vp_alloc(job->plan->block_bytes)))
        return vp_no_memory(error);
    vastpix_status status = run_passes(&run, error);
    free(run.block_buffers);
    for (int i = 0; i < graph->count; i++)
        if (run.nodes[i].port.spilled)
            close(run.nodes[i].port.spill);
    if (run.nanoseconds && !status)
        vp_explain_times(&run, vp_now() - start);
    return status;
}

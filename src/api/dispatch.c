#include "api/dispatch.h"

#include "api/budget.h"
#include "api/devices.h"
#include "api/prepared.h"
#include "base/system.h"
#include "base/text.h"
#include "cuda/cuda.h"
#include "cuda/foresight.h"

static vastpix_status make_request(vp_call *call, const vp_graph *graph, const vp_backend *backend,
                                   vp_plan_request *request, vastpix_error *error) {
    const vastpix_options *options = &call->options;
    static const char *const policies[] = {"auto", "off", "always"};
    int fusion = VP_FUSE_IF_QUICKER;
    VP_TRY(vp_parse_choice("VASTPIX_FUSION", vp_environment("VASTPIX_FUSION"), policies, VP_COUNT(policies),
                           &fusion, error));
    vp_location *inputs = vp_arena_alloc(&call->arena, vp_port_count(call), sizeof *inputs);
    if (!inputs)
        return vp_no_memory(error);
    for (int i = 0; i < vp_port_count(call); i++) {
        inputs[i] = vp_location_of(vp_port_at(call, i));
        inputs[i].is_overwritten = i < call->graph.input_count && call->overwritten[i];
    }
    int64_t host_budget = vp_call_budget(call), budget = options->memory ? vp_max(host_budget, 1) : 0;
    /* The default budget grows by what is held, and a given one includes it. */
    const int64_t held = vp_held_bytes(call), to_share = budget ? vp_max(host_budget - held, 0) : host_budget;
    *request = (vp_plan_request){
        .graph = graph,
        .backend = &backend->model,
        .inputs = inputs,
        .share = call->share,
        .output = inputs[call->graph.input_count],
        .further_outputs = inputs + call->graph.input_count + 1,
        .host_budget = budget ? host_budget : vp_add(host_budget, held),
        .held_bytes = held,
        .most_held_bytes = vp_most_held_bytes(options) / call->budget_shares,
        .codec_bytes = vp_share_with_codecs(call, to_share),
        .gpu_budget = budget,
        .budget_is_fixed = budget != 0,
        .threads = (int)options->threads,
        .max_tile = {options->tile_width, options->tile_height, options->tile_depth, options->tile_depth},
        .fusion = fusion};
    return VASTPIX_OK;
}

static vastpix_status make_plan(vp_arena *arena, vp_backend *backend, vp_plan_request *request, vp_plan *plan,
                                vastpix_error *error) {
    if (backend->model.is_gpu && !request->budget_is_fixed) {
        VP_TRY(vp_cuda_budget(backend, false, &request->gpu_budget, error));
        VP_TRY(vp_make_plan(request, arena, plan, error));
        if (vp_cuda_has_room(backend, plan))
            return VASTPIX_OK;
        VP_TRY(vp_cuda_budget(backend, true, &request->gpu_budget, error));
    }
    return vp_make_plan(request, arena, plan, error);
}

/* A reader of chunks gets what the plan leaves unused of the plan's half of the budget. */
static void give_rest_to_reader(const vp_call *call, const vp_plan_request *request, const vp_plan *plan) {
    vp_source *source = call->inputs[0].source;
    const int64_t half = (request->host_budget - request->held_bytes) / 2,
                  planned = request->backend->is_gpu
                                ? plan->slab_bytes + 2 * plan->pinned_slot * plan->workers
                                : plan->backend_bytes;
    if (source && source->takes_boxes && request->codec_bytes >= half)
        source->share.allowance += vp_max(half - planned - plan->seam_bytes, 0);
}

/* A GPU may have less than the budget, or lose it to another process at any time. Then the tiles shrink. */
static vastpix_status plan_and_reserve(vp_call *call, const vp_graph *graph, vp_arena *arena,
                                       vp_backend *backend, vp_plan *plan, uint8_t **memory,
                                       vastpix_error *error) {
    vp_plan_request request;
    VP_TRY(make_request(call, graph, backend, &request, error));
    VP_TRY(make_plan(arena, backend, &request, plan, error));
    if (call->gpu.is_capturing)
        return VASTPIX_OK;
    vastpix_status status;
    vastpix_error refusal;
    while ((status = backend->reserve(backend, plan, memory, &refusal))) {
        int64_t refused = plan->backend_bytes;
        request.gpu_budget = refused / 2;
        request.budget_is_fixed = false;
        if (status == VASTPIX_ERROR_MEMORY && backend->model.is_gpu)
            VP_TRY(vp_make_plan(&request, arena, plan, error));
        if (plan->backend_bytes >= refused) {
            *error = refusal;
            return status;
        }
        vp_explain(&call->options, "memory: the GPU has no room for %s", vp_describe_bytes(refused).text);
    }
    give_rest_to_reader(call, &request, plan);
    return VASTPIX_OK;
}

vastpix_status vp_plan_job(vp_call *call, vp_graph *graph, vp_arena *arena, vp_backend *backend,
                           vp_plan *plan, vp_job *job, vastpix_error *error) {
    *job = (vp_job){.graph = graph,
                    .plan = plan,
                    .share = call->share,
                    .backend = backend,
                    .threads = (int)call->options.threads,
                    .repeats = call->prepared};
    /* A split job has counted on its seams, and they need less memory than a halo in their place. */
    vp_join_halves(graph, backend->model.joins, call->share || call->options.memory);
    VP_TRY(plan_and_reserve(call, graph, arena, backend, plan, &job->memory, error));
    return vp_prepare_job(job, call->options.explain && !call->prepared, arena, error);
}

static vastpix_status compile_side_by_side(const vp_job *job, const vp_job_data *data, int compilers,
                                           vastpix_error *error) {
    vp_foresight foresight;
    if (compilers < 2)
        return VASTPIX_OK;
    vp_start_foresight(&foresight, vp_first_worker(job->backend));
    vp_rehearse_job(job, &foresight.backend, data);
    return vp_compile_foreseen(&foresight, compilers, error);
}

static vastpix_status prepare_and_run(vp_call *call, vp_backend *backend, vastpix_error *error) {
    const vp_job_data data = {.inputs = call->inputs,
                              .output = call->output,
                              .further_outputs = call->further_outputs,
                              .summary = call->summary,
                              .answer = call->answer,
                              .listener = &call->listener};
    vp_plan plan;
    vp_job job;
    vastpix_status status = vp_plan_job(call, &call->graph, &call->arena, backend, &plan, &job, error);
    if (!status)
        status = compile_side_by_side(&job, &data, call->compilers, error);
    if (!status)
        status = vp_upload_constants(&job, error);
    if (!status)
        status = vp_run_job(&job, &data, error);
    vp_release_job(&job);
    return status;
}

vastpix_status vp_dispatch(vp_call *call, vastpix_error *error) {
    if (call->prepared)
        return vp_add_round(call, error);
    vp_backend *backend;
    VP_TRY(vp_open_backend(call, &call->arena, &backend, error));
    const vp_value *result = vp_result(&call->graph);
    vp_row_taker *rows = call->output.rows;
    const bool is_empty = vp_is_empty(vp_whole(rows ? &result->op->input : &result->shape));
    VP_TRY(backend->close(backend, is_empty ? VASTPIX_OK : prepare_and_run(call, backend, error), error));
    if (is_empty && rows)
        VP_TRY(rows->place(rows, result->op->columns, 0, &(vp_view){0}, error));
    return vp_report_progress(&call->listener, 1, error);
}

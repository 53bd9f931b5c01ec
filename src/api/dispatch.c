/* Which backend runs a call, and within what budget; and the memory that callers ask of a backend. */
#include "api/call.h"

#include "base/system.h"
#include "base/text.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "cuda/memory.h"

#include <stdlib.h>
#include <string.h>

enum { AUTO = -3, CPU = -2, ANY_GPU = -1 }; /* or a GPU's ordinal */

/* Loading the driver and NVRTC and starting a context; a job's launches and waits; and the bytes a second
 * that one thread, and the bus, move between ordinary memory and the GPU. */
static const double start_seconds = 0.4, job_seconds = 200e-6, thread_bandwidth = 5e9, bus_bandwidth = 40e9;

static vastpix_status parse_device(const char *name, int *device, vastpix_error *error) {
    *device = !strcmp(name, "auto") ? AUTO : !strcmp(name, "cpu") ? CPU : ANY_GPU;
    if (*device != ANY_GPU || !strcmp(name, "cuda"))
        return VASTPIX_OK;
    const char *digits = strncmp(name, "cuda:", 5) ? "" : name + 5;
    if (!*digits || strlen(digits) > 4 || digits[strspn(digits, "0123456789")])
        return vp_usage(error, "the device '%.40s' is unknown; choose auto, cpu, cuda or cuda:N", name);
    *device = (int)strtol(digits, NULL, 10);
    return VASTPIX_OK;
}

/* The inputs, then the output. */
static const vp_port *port_at(const vp_call *call, int index) {
    return index < call->graph.input_count ? &call->inputs[index] : &call->output;
}

/* Sets `device` to the GPU that holds the call's GPU arrays, and counts them. */
static vastpix_status locate_arrays(const vp_call *call, int *device, int *count, vastpix_error *error) {
    *count = 0;
    for (int i = 0; i <= call->graph.input_count; i++) {
        const vp_view *view = &port_at(call, i)->view;
        if (!view->on_gpu)
            continue;
        int ordinal = -1;
        vastpix_status status =
            *device == CPU ? vp_usage(error, "it is on the GPU, but the device is cpu; choose auto or cuda")
                           : vp_locate_view(view, &ordinal, error);
        if (!status && *device >= 0 && *device != ordinal)
            status =
                vp_usage(error, "it is on cuda:%d, but the job is on cuda:%d; use one GPU", ordinal, *device);
        if (status) {
            vp_prefix_error(error, i < call->graph.input_count ? "an input array" : "the output array");
            return status;
        }
        *device = ordinal;
        ++*count;
    }
    return VASTPIX_OK;
}

static double compute_seconds(const vp_graph *graph, const vp_backend_model *model) {
    double nanoseconds = 0;
    for (const vp_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->kind == VP_NODE_STEP)
            nanoseconds +=
                model->nanoseconds(&node->op) *
                vp_sample_count(vp_is_step(node, VP_STEP_histogram) ? &node->op.input : &node->shape);
    return nanoseconds * 1e-9;
}

static bool gpu_would_be_faster(const vp_call *call) {
    const vp_graph *graph = &call->graph;
    const vastpix_shape *result = vp_result_shape(graph);
    double threads = (double)call->options.threads, bytes = (double)vp_shape_bytes(result);
    for (int i = 0; i < graph->input_count; i++)
        bytes += (double)vp_shape_bytes(&graph->nodes[i].shape);
    double share = vp_is_empty(graph->part) ? 0
                                            : (double)graph->part.width / (double)result->width *
                                                  (double)graph->part.height / (double)result->height;
    double bandwidth =
        threads * thread_bandwidth < bus_bandwidth ? threads * thread_bandwidth : bus_bandwidth;
    double on_cpu = share * compute_seconds(graph, &vp_cpu_model) / threads;
    double on_gpu = (vp_cuda_is_started(0) ? 0 : start_seconds / (double)call->jobs_to_come) + job_seconds +
                    share * (bytes / bandwidth + compute_seconds(graph, &vp_cuda_model));
    vp_explain(&call->options,
               "auto: the steps would take about %.3g s on the CPU, and %.3g s on a GPU with its start and "
               "transfers",
               on_cpu, on_gpu);
    return on_gpu < on_cpu;
}

static void explain_device(const vp_call *call, int device, const char *reason) {
    vastpix_device_info info;
    if (call->options.explain && vastpix_device(device == CPU ? 0 : device + 1, &info))
        vp_explain(&call->options, "device: %s, %s (%s)", info.name, reason, info.description);
}

static vastpix_status open_backend(vp_call *call, vp_backend **backend, vastpix_error *error) {
    int device, gpu_arrays;
    VP_TRY(parse_device(call->options.device, &device, error));
    bool automatic = device == AUTO;
    VP_TRY(locate_arrays(call, &device, &gpu_arrays, error));
    bool uses_host = gpu_arrays <= call->graph.input_count;
    if (uses_host)
        vp_settle_threads(&call->options);
    call->options.threads = vp_max(call->options.threads, 1);
    const char *reason = !automatic   ? "as asked"
                         : gpu_arrays ? "where the arrays are"
                                      : "expected to finish first";
    if (device == AUTO && !gpu_would_be_faster(call))
        device = CPU;
    if (device != CPU) {
        bool may_fall_back = device == AUTO;
        device = device < 0 ? 0 : device;
        vastpix_error refusal;
        vastpix_status status = may_fall_back ? vp_cuda_check_compiler(device, &refusal) : VASTPIX_OK;
        if (!status)
            status = vp_open_cuda(device, gpu_arrays ? &call->options.stream : NULL,
                                  uses_host || call->options.wait, backend, may_fall_back ? &refusal : error);
        if (!status)
            explain_device(call, device, reason);
        if (!status || !may_fall_back)
            return status;
        vp_explain(&call->options, "auto: %s", refusal.message);
        reason = "because no GPU is usable";
    }
    explain_device(call, CPU, reason);
    return vp_open_cpu(call->options.isa, &call->arena, backend, error);
}

/* NULL unless the port is a file's. */
static vp_codec_share *share_at(const vp_call *call, int index) {
    const vp_port *port = port_at(call, index);
    return port->source ? &port->source->share : port->sink ? &port->sink->share : NULL;
}

int64_t vp_held_bytes(const vp_call *call) {
    int64_t held = 0;
    for (int i = 0; i <= call->graph.input_count; i++)
        held = vp_add(held, share_at(call, i) ? vp_counted_bytes(share_at(call, i)) : 0);
    return held;
}

/* The files' codecs get equal parts of half the budget. Returns what they want in all. */
static int64_t share_with_codecs(const vp_call *call, int64_t budget) {
    vp_codec_share *shares[VP_MAX_INPUTS + 1];
    int64_t count = 0, wanted = 0;
    for (int i = 0; i <= call->graph.input_count; i++)
        if (share_at(call, i) && share_at(call, i)->wanted_bytes)
            shares[count++] = share_at(call, i);
    for (int64_t i = 0; i < count; i++) {
        shares[i]->allowance = budget / (2 * count);
        wanted = vp_add(wanted, shares[i]->wanted_bytes);
    }
    return wanted;
}

static vastpix_status make_plan(vp_call *call, vp_backend *backend, vp_plan_request *request, vp_plan *plan,
                                vastpix_error *error) {
    const vastpix_options *options = &call->options;
    vp_place *places = vp_arena_alloc(&call->arena, call->graph.input_count, sizeof *places);
    if (!places)
        return vp_no_memory(error);
    static const char *const policies[] = {"auto", "off", "always"};
    int fusion = VP_FUSE_IF_QUICKER;
    VP_TRY(vp_parse_choice("VASTPIX_FUSION", vp_environment("VASTPIX_FUSION"), policies, VP_COUNT(policies),
                           &fusion, error));
    vp_join_lines(&call->graph, backend->model.joins_lines);
    for (int i = 0; i < call->graph.input_count; i++)
        places[i] = vp_port_place(&call->inputs[i]);
    int64_t host_budget = vp_host_budget(options) / call->budget_shares,
            budget = options->memory ? vp_max(host_budget, 1) : 0;
    /* The default budget grows by what is held, and a given one includes it. */
    const int64_t held = vp_held_bytes(call), to_share = budget ? vp_max(host_budget - held, 0) : host_budget;
    *request = (vp_plan_request){.graph = &call->graph,
                                 .backend = &backend->model,
                                 .inputs = places,
                                 .overwritten = call->overwritten,
                                 .output = vp_port_place(&call->output),
                                 .host_budget = budget ? host_budget : vp_add(host_budget, held),
                                 .held_bytes = held,
                                 .most_held_bytes = vp_most_held_bytes(options) / call->budget_shares,
                                 .codec_bytes = share_with_codecs(call, to_share),
                                 .band_rows = call->output.sink ? call->output.sink->share.band_rows : 0,
                                 .gpu_budget = budget,
                                 .budget_is_fixed = budget != 0,
                                 .threads = (int)options->threads,
                                 .max_tile_width = options->tile_width,
                                 .max_tile_height = options->tile_height,
                                 .fusion = fusion};
    if (backend->model.is_gpu && !budget) {
        VP_TRY(vp_cuda_budget(backend, false, &request->gpu_budget, error));
        VP_TRY(vp_make_plan(request, &call->arena, plan, error));
        if (vp_cuda_has_room(backend, plan))
            return VASTPIX_OK;
        VP_TRY(vp_cuda_budget(backend, true, &request->gpu_budget, error));
    }
    return vp_make_plan(request, &call->arena, plan, error);
}

/* A GPU may have less than the budget, or lose it to another process at any time. Then the tiles shrink. */
static vastpix_status plan_and_run(vp_call *call, vp_backend *backend, vastpix_error *error) {
    vp_plan_request request;
    vp_plan plan;
    uint8_t *memory;
    VP_TRY(make_plan(call, backend, &request, &plan, error));
    vastpix_status status;
    vastpix_error refusal;
    while ((status = backend->reserve(backend, &plan, &memory, &refusal))) {
        int64_t refused = plan.backend_bytes;
        request.gpu_budget = refused / 2;
        request.budget_is_fixed = false;
        if (status == VASTPIX_ERROR_MEMORY && backend->model.is_gpu)
            VP_TRY(vp_make_plan(&request, &call->arena, &plan, error));
        if (plan.backend_bytes >= refused) {
            *error = refusal;
            return status;
        }
        vp_explain(&call->options, "memory: the GPU has no room for %s", vp_describe_bytes(refused).text);
    }
    return vp_run_job(&(vp_job){&call->graph, &plan, backend, memory, call->inputs, call->output,
                                &call->listener, &call->arena},
                      error);
}

vastpix_status vp_dispatch(vp_call *call, vastpix_error *error) {
    vp_backend *backend;
    VP_TRY(open_backend(call, &backend, error));
    return backend->close(
        backend, vp_is_empty(call->graph.part) ? VASTPIX_OK : plan_and_run(call, backend, error), error);
}

vastpix_status vastpix_gpu_alloc(const vastpix_shape *shape, const char *device, vastpix_array *array,
                                 vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (array)
        array->data = NULL;
    int ordinal;
    VP_TRY(shape && device && array ? vp_check_shape(shape, error) : vp_missing_argument(error));
    if (parse_device(device, &ordinal, error) || ordinal < ANY_GPU)
        return vp_usage(error, "the device '%.40s' is not a GPU; choose cuda or cuda:N", device);
    *array = vastpix_packed(NULL, *shape);
    array->on_gpu = true;
    return vp_cuda_alloc(ordinal == ANY_GPU ? 0 : ordinal, vp_shape_bytes(shape), &array->data, error);
}

void vastpix_gpu_free(void *data) {
    if (data)
        vp_cuda_free(data);
}

void vastpix_release_memory(void) {
    vp_cuda_release_memory();
}

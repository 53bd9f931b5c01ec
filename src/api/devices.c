/* The devices: their descriptions, their memory for callers, and the choice between them. */
#include "api/devices.h"

#include "api/budget.h"
#include "base/pool.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "cuda/foresight.h"
#include "cuda/known_jobs.h"
#include "cuda/memory.h"
#include "io/foreign/foreign.h"

#include <stdlib.h>
#include <string.h>

enum { AUTO = -3, CPU = -2, ANY_GPU = -1 }; /* or a GPU's ordinal */

/* Loading the driver and NVRTC and starting a context; a job's launches and waits; and the bytes a second
 * that one thread, and the bus, move between ordinary memory and the GPU. */
static const double start_seconds = 0.4, job_seconds = 200e-6, thread_bandwidth = 5e9, bus_bandwidth = 40e9;
/* Compiling a typical kernel; and one core's time for the shortest job that later processes are told of. */
static const double kernel_seconds = 0.6, least_marked_seconds = 0.01;

/* What this process has lost by staying on the CPU, where a GPU only lacked the kernels. */
static _Atomic double forgone_seconds;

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

vastpix_status vp_locate_array(const vp_view *view, bool is_input, int *device, vastpix_error *error) {
    int ordinal = -1;
    vastpix_status status =
        *device == CPU ? vp_usage(error, "it is on the GPU, but the device is cpu; choose auto or cuda")
                       : vp_locate_view(view, &ordinal, error);
    if (!status && *device >= 0 && *device != ordinal)
        status =
            vp_usage(error, "it is on cuda:%d, but the job is on cuda:%d; use one GPU", ordinal, *device);
    *device = ordinal;
    return vp_blame(is_input ? "an input array" : "the output array", status, error);
}

/* Sets `device` to the GPU that holds the call's GPU arrays, and counts them. */
static vastpix_status locate_arrays(const vp_call *call, int *device, int *count, vastpix_error *error) {
    *count = 0;
    for (int i = 0; i <= call->graph.input_count; i++) {
        const vp_view *view = &vp_port_at(call, i)->view;
        if (view->on_gpu)
            VP_TRY(vp_locate_array(view, i < call->graph.input_count, device, error));
        *count += view->on_gpu;
    }
    return VASTPIX_OK;
}

static double compute_seconds(const vp_graph *graph, const vp_backend_model *model) {
    double nanoseconds = 0;
    for (const vp_value *value = graph->values; value < graph->values + graph->count; value++)
        if (value->op && !value->op->step->copy && !value->result)
            nanoseconds += model->nanoseconds(vp_kernel_op(value->op)) *
                           vp_sample_count(vp_scans(value->op) ? &value->op->input : &value->shape);
    return nanoseconds * 1e-9;
}

/* What the CPU loses where the default budget is too small, and a GPU's own memory would do. */
static double spilled_seconds(const vp_call *call) {
    enum { ARRAYS_AT_ONCE = 4 };
    const vp_graph *graph = &call->graph;
    const int64_t room = vp_call_budget(call) / ARRAYS_AT_ONCE;
    double nanoseconds = 0;
    for (const vp_value *value = graph->values; value < graph->values + graph->count; value++)
        if (value->op && !call->options.memory && vp_shape_bytes(&value->shape) > room)
            nanoseconds += value->op->step->spilled_nanoseconds * vp_sample_count(&value->shape);
    return nanoseconds * 1e-9;
}

/* A GPU would gain this much on each job, once it has the kernels. Nobody knows how many such jobs will come,
 * so compiling is worth it when doing without has cost as much. */
static bool is_worth_compiling(const vp_call *call, double gain) {
    const vp_graph *graph = &call->graph;
    const double kernels = graph->count - graph->input_count,
                 compilers = (double)vp_min(call->options.threads, VP_MOST_COMPILERS),
                 seconds = kernel_seconds * (1 + kernels / compilers), forgone = forgone_seconds + gain;
    const bool is_worth_it = forgone + gain * (double)(call->jobs_to_come - 1) > seconds;
    vp_explain(&call->options, "auto: compiling the GPU's kernels would take about %.2g s more", seconds);
    forgone_seconds = is_worth_it ? 0 : forgone;
    return is_worth_it;
}

static bool gpu_would_be_faster(const vp_call *call) {
    const vp_graph *graph = &call->graph;
    const vastpix_shape *result = vp_result_shape(graph);
    double threads = (double)call->options.threads, bytes = (double)vp_shape_bytes(result);
    for (int i = 0; i < graph->input_count; i++)
        bytes += (double)vp_shape_bytes(vp_shape_of(graph, i));
    const double share = call->share ? (double)vp_pixel_count(&call->share->part.extent) * result->channels /
                                           vp_sample_count(result)
                                     : 1;
    double bandwidth =
        threads * thread_bandwidth < bus_bandwidth ? threads * thread_bandwidth : bus_bandwidth;
    double on_cpu = share * (compute_seconds(graph, &vp_cpu_model) / threads + spilled_seconds(call));
    double on_gpu = (vp_cuda_is_started(0) ? 0 : start_seconds / (double)call->jobs_to_come) + job_seconds +
                    share * (bytes / bandwidth + compute_seconds(graph, &vp_cuda_model));
    vp_explain(&call->options,
               "auto: the steps would take about %.3g s on the CPU, and %.3g s on a GPU with its start and "
               "transfers",
               on_cpu, on_gpu);
    return on_gpu < on_cpu && (vp_is_known_job(graph) || is_worth_compiling(call, on_cpu - on_gpu));
}

static void explain_device(const vp_call *call, int device, const char *reason) {
    vastpix_device_info info;
    if (call->options.explain && vastpix_device(device == CPU ? 0 : device + 1, &info))
        vp_explain(&call->options, "device: %s, %s (%s)", info.name, reason, info.description);
}

vastpix_status vp_open_backend(vp_call *call, vp_arena *arena, vp_backend **backend, vastpix_error *error) {
    int device, gpu_arrays;
    VP_TRY(parse_device(call->options.device, &device, error));
    bool automatic = device == AUTO;
    VP_TRY(locate_arrays(call, &device, &gpu_arrays, error));
    bool uses_host = gpu_arrays + (call->output.rows && gpu_arrays) < vp_port_count(call);
    if (uses_host)
        vp_settle_threads(&call->options);
    const int64_t threads = call->options.threads;
    call->options.threads = vp_max(threads, 1);
    call->compilers = 0;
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
        /* A job that is prepared during a capture must not touch that stream. */
        const bool is_capturing = call->gpu.is_capturing;
        call->gpu = (vp_gpu_use){.ordinal = device,
                                 .has_stream = gpu_arrays && !is_capturing,
                                 .stream = call->options.stream,
                                 .finishes = !is_capturing && (uses_host || call->options.wait),
                                 .is_capturing = is_capturing};
        if (!status)
            status = vp_open_cuda(&call->gpu, backend, may_fall_back ? &refusal : error);
        if (!status) {
            explain_device(call, device, reason);
            if (vp_note_job(&call->graph,
                            uses_host && compute_seconds(&call->graph, &vp_cpu_model) > least_marked_seconds))
                call->compilers = threads ? (int)threads : vp_usable_cores();
        }
        if (!status || !may_fall_back)
            return status;
        vp_explain(&call->options, "auto: %s", refusal.message);
        reason = "because no GPU is usable";
    }
    explain_device(call, CPU, reason);
    return vp_open_cpu(call->options.isa, arena, backend, error);
}

const char *vastpix_isa(size_t index) {
    return vp_cpu_isa(index);
}

int vastpix_cores(void) {
    return vp_usable_cores();
}

bool vastpix_device(size_t index, vastpix_device_info *info) {
    if (!info || index > INT32_MAX)
        return false;
    if (index > 0)
        return vp_describe_gpu((int)index - 1, info);
    *info = (vastpix_device_info){.name = "cpu", .usable = true};
    int cores = vp_usable_cores();
    snprintf(info->description, sizeof info->description, "%d %s, %s", cores, cores == 1 ? "core" : "cores",
             vp_cpu_isa(0));
    return true;
}

bool vastpix_format_library(size_t index, vastpix_device_info *info) {
    if (!info || index > 1)
        return false;
    (index ? vp_describe_gdal : vp_describe_openslide)(info);
    return true;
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

#include "cuda/device.h"

#include <stdlib.h>
#include <string.h>

enum { OLDEST_ARCHITECTURE = 50 };

static vp_gpu gpus[VP_MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static vastpix_status examine(vp_gpu *gpu, int ordinal, vastpix_error *error) {
    int major, minor, has_watchdog;
    VP_TRY(VP_CU(error, cuDeviceGet, &gpu->handle, ordinal));
    VP_TRY(VP_CU(error, cuDeviceGetName, gpu->name, sizeof gpu->name, gpu->handle));
    VP_TRY(VP_CU(error, cuDeviceTotalMem, &gpu->total_bytes, gpu->handle));
    VP_TRY(VP_CU(error, cuDeviceGetAttribute, &major, VP_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                 gpu->handle));
    VP_TRY(VP_CU(error, cuDeviceGetAttribute, &minor, VP_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                 gpu->handle));
    VP_TRY(VP_CU(error, cuDeviceGetAttribute, &has_watchdog, VP_CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
                 gpu->handle));
    VP_TRY(VP_CU(error, cuDeviceGetAttribute, &gpu->multiprocessors,
                 VP_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->handle));
    VP_TRY(VP_CU(error, cuDeviceGetAttribute, &gpu->shared_bytes,
                 VP_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu->handle));
    gpu->architecture = 10 * major + minor;
    gpu->drives_display = has_watchdog;
    if (gpu->architecture < OLDEST_ARCHITECTURE)
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "the %s has compute capability %d.%d, and 5.0 is needed; use the device cpu",
                       gpu->name, major, minor);
    return vp_open_compiler(gpu->architecture, vp_driver_version(), &gpu->compiler, error);
}

vastpix_status vp_find_gpu(int ordinal, vp_gpu **gpu, vastpix_error *error) {
    VP_TRY(vp_start_driver(error));
    if (ordinal >= vp_gpu_count() || ordinal >= VP_MAX_GPUS)
        return vp_fail(error, VASTPIX_ERROR_DEVICE, "there is no GPU cuda:%d; the last one is cuda:%d",
                       ordinal, vp_gpu_count() - 1);
    *gpu = &gpus[ordinal];
    pthread_mutex_lock(&lock);
    vastpix_status status = (*gpu)->compiler ? VASTPIX_OK : examine(*gpu, ordinal, error);
    pthread_mutex_unlock(&lock);
    return status;
}

bool vp_gpu_is_started(int ordinal) {
    return gpus[ordinal].context != NULL;
}

vastpix_status vp_enter_gpu(vp_gpu *gpu, vastpix_error *error) {
    if (!gpu->context) {
        /* The driver counts references to one context, so threads that race here do no harm. */
        vp_cu_context context;
        VP_TRY(VP_CU(error, cuDevicePrimaryCtxRetain, &context, gpu->handle));
        gpu->context = context;
    }
    return VP_CU(error, cuCtxPushCurrent, gpu->context);
}

void vp_leave_gpu(void) {
    vp_cu_context popped;
    vp_cu.cuCtxPopCurrent(&popped);
}

struct vp_loaded_kernel {
    vp_kernel_spec spec;
    pthread_mutex_t loading; /* so that workers that want one kernel compile it once */
    vp_binary binary;        /* between compiling and loading */
    _Atomic(vp_cu_function) function;
    struct vp_loaded_kernel *next;
    _Alignas(8) char generated[]; /* the spec's data */
};

/* A file may have several defines that are not always there, so the values alone do not tell. */
static bool same_names(const vp_kernel_spec *a, const vp_kernel_spec *b) {
    for (int i = 0; i < a->define_count; i++)
        if (a->names[i] != b->names[i] && strcmp(a->names[i], b->names[i]) != 0)
            return false;
    return true;
}

static bool same_spec(const vp_kernel_spec *a, const vp_kernel_spec *b) {
    return a->define_count == b->define_count && !memcmp(a->values, b->values, sizeof a->values) &&
           same_names(a, b) && !strcmp(a->file, b->file) &&
           !memcmp(&a->program, &b->program, sizeof a->program) && a->generated.bytes == b->generated.bytes &&
           (!a->generated.bytes || !memcmp(a->generated.data, b->generated.data, a->generated.bytes));
}

static vp_loaded_kernel *search_bucket(vp_loaded_kernel *kernel, const vp_kernel_spec *spec) {
    while (kernel && !same_spec(&kernel->spec, spec))
        kernel = kernel->next;
    return kernel;
}

static vp_loaded_kernel *find_entry(vp_gpu *gpu, const vp_kernel_spec *spec) {
    unsigned hash = 0;
    for (int i = 0; i < spec->define_count; i++)
        hash = hash * 31 + (unsigned)spec->values[i];
    hash = hash * 31 + (unsigned)spec->generated.bytes;
    _Atomic(vp_loaded_kernel *) *bucket = &gpu->kernels[hash % VP_KERNEL_BUCKETS];
    vp_loaded_kernel *kernel = search_bucket(*bucket, spec);
    if (kernel)
        return kernel;
    pthread_mutex_lock(&lock);
    kernel = search_bucket(*bucket, spec);
    if (!kernel && (kernel = calloc(1, sizeof *kernel + spec->generated.bytes))) {
        kernel->spec = *spec;
        if (spec->generated.bytes)
            kernel->spec.generated.data =
                memcpy(kernel->generated, spec->generated.data, spec->generated.bytes);
        kernel->next = *bucket;
        pthread_mutex_init(&kernel->loading, NULL);
        *bucket = kernel;
    }
    pthread_mutex_unlock(&lock);
    return kernel;
}

vp_loaded_kernel *vp_unloaded_kernel(vp_gpu *gpu, const vp_kernel_spec *spec) {
    vp_loaded_kernel *kernel = find_entry(gpu, spec);
    return kernel && !kernel->function ? kernel : NULL;
}

static void drop_binary(vp_loaded_kernel *kernel) {
    free(kernel->binary.code);
    kernel->binary = (vp_binary){0};
}

static vastpix_status compile_once(vp_gpu *gpu, vp_loaded_kernel *kernel, vastpix_error *error) {
    if (kernel->function || kernel->binary.code ||
        !vp_compile(gpu->compiler, &kernel->spec, &kernel->binary, error))
        return VASTPIX_OK;
    drop_binary(kernel);
    return error->status;
}

vastpix_status vp_compile_ahead(vp_gpu *gpu, vp_loaded_kernel *kernel, vastpix_error *error) {
    pthread_mutex_lock(&kernel->loading);
    const vastpix_status status = compile_once(gpu, kernel, error);
    pthread_mutex_unlock(&kernel->loading);
    return status;
}

static vastpix_status load(vp_gpu *gpu, vp_loaded_kernel *kernel, vastpix_error *error) {
    vp_cu_module module = NULL;
    vp_cu_function function;
    VP_TRY(compile_once(gpu, kernel, error));
    const vastpix_status status = VP_CU(error, cuModuleLoadData, &module, kernel->binary.code);
    drop_binary(kernel);
    VP_TRY(status);
    VP_TRY(VP_CU(error, cuModuleGetFunction, &function, module, "vastpix_kernel"));
    if (kernel->spec.large_shared_bytes > VP_USUAL_SHARED_BYTES)
        VP_TRY(VP_CU(error, cuFuncSetAttribute, function, VP_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     kernel->spec.large_shared_bytes));
    kernel->function = function;
    return VASTPIX_OK;
}

vastpix_status vp_find_kernel(vp_gpu *gpu, const vp_kernel_spec *spec, vp_cu_function *function,
                              vastpix_error *error) {
    vp_loaded_kernel *kernel = find_entry(gpu, spec);
    if (!kernel)
        return vp_no_memory(error);
    vastpix_status status = VASTPIX_OK;
    if (!kernel->function) {
        pthread_mutex_lock(&kernel->loading);
        if (!kernel->function)
            status = load(gpu, kernel, error);
        pthread_mutex_unlock(&kernel->loading);
    }
    *function = kernel->function;
    return status;
}

/* A backend is a workspace: scratch memory and workers, which are kept for the next job so that a warm call
 * neither allocates nor waits. */
#include "cuda/cuda.h"

#include "cuda/capture.h"
#include "cuda/chain.h"
#include "cuda/foresight.h"
#include "cuda/kernel.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_IDLE_WORKSPACES = 8 };

typedef struct {
    vp_cu_address address;
    int64_t bytes;
} allocation;

typedef struct workspace {
    vp_backend backend;
    vp_gpu *gpu;
    allocation memory, rows;
    vp_cu_event memory_done; /* after the last job that used either */
    vp_worker workers[VP_MAX_GPU_WORKERS];
    int workers_in_use;
    bool uses_memory, finishes;
    struct workspace *next;
} workspace;

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(workspace *) idle;

static int64_t no_scratch(const vp_op *op) {
    (void)op;
    return 0;
}

static int64_t constant_bytes(const vp_op *op) {
    return op->step->gpu->constant_bytes ? op->step->gpu->constant_bytes(op) : 0;
}

static bool joins(const vp_op *whole) {
    return whole->step->gpu->joins && whole->step->gpu->joins(whole);
}

/* Even the threads of one launch share a state, so every kernel of a reduction is atomic. */
static bool shares_state(const vp_op *op) {
    (void)op;
    return true;
}

static bool works_in_place(const vp_op *op) {
    (void)op;
    return false;
}

static int64_t tile_scratch_bytes(const vp_op *op, const vp_extent *tile) {
    return op->step->gpu->tile_scratch_bytes ? op->step->gpu->tile_scratch_bytes(op, tile) : 0;
}

const vp_backend_model vp_cuda_model = {.is_gpu = true,
                                        .nanoseconds = vp_gpu_cost,
                                        .scratch_bytes = no_scratch,
                                        .constant_bytes = constant_bytes,
                                        .joins = joins,
                                        .shares_state = shares_state,
                                        .works_in_place = works_in_place,
                                        .tile_scratch_bytes = tile_scratch_bytes,
                                        .most_seam_pixels = VP_GIB,
                                        .fuses = vp_gpu_fuses};
/* A seam step takes a tile in single launches, which must not freeze a desktop. */
static const int64_t most_seam_pixels_with_display = 64 * VP_MIB;

static vastpix_status free_memory(workspace *space, allocation *memory, vastpix_error *error) {
    const vp_cu_address address = memory->address;
    if (!address)
        return VASTPIX_OK;
    VP_TRY(VP_CU(error, cuEventSynchronize, space->memory_done));
    *memory = (allocation){0};
    return VP_CU(error, cuMemFree, address);
}

/* What fails here is lost with the context anyway. */
static void destroy(workspace *space) {
    vastpix_error ignored;
    if (!vp_enter_gpu(space->gpu, &ignored)) {
        free_memory(space, &space->memory, &ignored);
        free_memory(space, &space->rows, &ignored);
        for (int i = 0; i < VP_MAX_GPU_WORKERS; i++)
            vp_destroy_worker(&space->workers[i]);
        if (space->memory_done)
            vp_cu.cuEventDestroy(space->memory_done);
        vp_leave_gpu();
    }
    free(space);
}

void vp_cuda_release_memory(void) {
    vastpix_error forked;
    vp_release_captured_memory();
    if (!idle || vp_start_driver(&forked))
        return;
    pthread_mutex_lock(&idle_lock);
    workspace *space = atomic_exchange(&idle, NULL);
    pthread_mutex_unlock(&idle_lock);
    for (workspace *next; space; space = next) {
        next = space->next;
        destroy(space);
    }
}

static vastpix_status grow_memory(workspace *space, allocation *memory, int64_t bytes, vastpix_error *error) {
    VP_TRY(free_memory(space, memory, error));
    vp_release_captured_memory();
    if (!space->memory_done)
        VP_TRY(VP_CU(error, cuEventCreate, &space->memory_done, VP_CU_EVENT_DISABLE_TIMING));
    vp_cu_address address;
    unsigned result = vp_cu.cuMemAlloc(&address, bytes);
    if (result == VP_CU_ERROR_OUT_OF_MEMORY) {
        vp_cuda_release_memory();
        result = vp_cu.cuMemAlloc(&address, bytes);
    }
    VP_TRY(vp_cu_check(result, "cuMemAlloc", error));
    *memory = (allocation){.address = address, .bytes = bytes};
    return VASTPIX_OK;
}

static vastpix_status take_memory(workspace *space, allocation *kept, int64_t bytes, uint8_t **memory,
                                  vastpix_error *error) {
    if (bytes > kept->bytes)
        VP_TRY(grow_memory(space, kept, bytes, error));
    if (bytes) {
        VP_TRY(VP_CU(error, cuStreamWaitEvent, space->workers[0].stream, space->memory_done, 0));
        space->uses_memory = true;
    }
    *memory = (uint8_t *)(uintptr_t)kept->address; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
    return VASTPIX_OK;
}

bool vp_cuda_has_room(const vp_backend *backend, const vp_plan *plan) {
    return plan->backend_bytes <= ((const workspace *)backend)->memory.bytes;
}

static vastpix_status reserve_rows(vp_backend *self, int64_t bytes, uint8_t **memory, vastpix_error *error) {
    return take_memory((workspace *)self, &((workspace *)self)->rows, bytes, memory, error);
}

static vastpix_status reserve(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error) {
    workspace *space = (workspace *)self;
    VP_TRY(take_memory(space, &space->memory, plan->backend_bytes, memory, error));
    for (; space->workers_in_use < plan->workers; space->workers_in_use++)
        VP_TRY(vp_prepare_worker(&space->workers[space->workers_in_use], space->gpu, NULL, error));
    for (int i = 0; i < plan->workers; i++) {
        space->workers[i].wanted_slot_bytes = plan->pinned_slot;
        space->workers[i].copiers = plan->copiers;
    }
    return VASTPIX_OK;
}

static vp_worker *worker_of(vp_backend *self, int worker) {
    return &((workspace *)self)->workers[worker];
}

const vp_worker *vp_first_worker(const vp_backend *backend) {
    return ((const workspace *)backend)->workers;
}

static vastpix_status enter(vp_backend *self, int worker, vastpix_error *error) {
    return vp_enter_gpu(worker_of(self, worker)->gpu, error);
}

static void leave(vp_backend *self) {
    (void)self;
    vp_leave_gpu();
}

static vastpix_status run(vp_backend *self, int worker, const vp_task *tasks, int count,
                          vastpix_error *error) {
    return vp_launch_tasks(&worker_of(self, worker)->launcher, tasks, count, error);
}

/* From memory that is not pinned, the driver takes a copy before it returns. */
static vastpix_status upload(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error) {
    return VP_CU(error, cuMemcpyHtoDAsync, vp_cu_address_of(to), from, bytes,
                 worker_of(self, worker)->stream);
}

static vastpix_status copy(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    return vp_worker_copy(worker_of(self, worker), to, from, error);
}

static vastpix_status clear(vp_backend *self, int worker, const vp_view *view, vastpix_error *error) {
    return vp_worker_clear(worker_of(self, worker), view, error);
}

static vastpix_status wait_for(vp_backend *self, int worker, vastpix_error *error) {
    return VP_CU(error, cuStreamSynchronize, worker_of(self, worker)->stream);
}

static vp_phrase describe(const vp_backend *self, const vp_op *op) {
    (void)self;
    return vp_describe_gpu_kernel(op);
}

static vastpix_status finish(workspace *space, vastpix_error *error) {
    if (space->finishes)
        VP_TRY(wait_for(&space->backend, 0, error));
    if (space->uses_memory)
        VP_TRY(VP_CU(error, cuEventRecord, space->memory_done, space->workers[0].stream));
    /* More than this is given back, because other libraries in the process may need it. */
    const int64_t max_kept_bytes = vp_max(2 * VP_GIB, (int64_t)space->gpu->total_bytes / 16);
    if (space->rows.bytes > max_kept_bytes)
        VP_TRY(free_memory(space, &space->rows, error));
    return space->memory.bytes > max_kept_bytes ? free_memory(space, &space->memory, error) : VASTPIX_OK;
}

static vastpix_status close_cuda(vp_backend *self, vastpix_status status, vastpix_error *error) {
    workspace *space = (workspace *)self;
    if (!status)
        status = finish(space, error);
    /* After a failure nothing of this job may still be running, or be handed to the next one. */
    vastpix_error ignored;
    for (int worker = 0; status && worker < space->workers_in_use; worker++)
        wait_for(self, worker, &ignored);
    vp_leave_gpu();
    if (status) {
        destroy(space);
        return status;
    }
    pthread_mutex_lock(&idle_lock);
    space->next = idle;
    idle = space;
    pthread_mutex_unlock(&idle_lock);
    return VASTPIX_OK;
}

/* Scratch that another stream has used would make this one wait for it, so each stream gets a workspace of
 * its own, up to a limit. NULL if a new one should be made. */
static workspace *take_idle(const vp_gpu *gpu, const vp_cu_stream *stream) {
    pthread_mutex_lock(&idle_lock);
    workspace *found = NULL, *before_found = NULL;
    int count = 0;
    bool matches = false;
    for (workspace *space = idle, *before = NULL; space && !matches; before = space, space = space->next) {
        if (space->gpu != gpu)
            continue;
        const vp_worker *worker = &space->workers[0];
        matches =
            stream ? worker->stream == *stream : worker->own_stream && worker->stream == worker->own_stream;
        if (matches || ++count >= MAX_IDLE_WORKSPACES) {
            found = space;
            before_found = before;
        }
    }
    if (before_found)
        before_found->next = found->next;
    else if (found)
        idle = found->next;
    pthread_mutex_unlock(&idle_lock);
    return found;
}

/* A graph would keep the addresses of scratch memory and constants, which later jobs overwrite. */
static vastpix_status check_stream(vp_gpu_use *use, vastpix_error *error) {
    unsigned capture = 0;
    VP_TRY(VP_CU(error, cuStreamIsCapturing, use->stream, &capture));
    use->is_capturing = capture;
    return capture ? vp_refuse_capture(error, "it reads a file, or the host has to count its rows")
                   : VASTPIX_OK;
}

vastpix_status vp_open_cuda(vp_gpu_use *use, vp_backend **backend, vastpix_error *error) {
    vp_gpu *gpu;
    VP_TRY(vp_find_gpu(use->ordinal, &gpu, error));
    VP_TRY(vp_enter_gpu(gpu, error));
    vp_cu_stream given = use->stream;
    const vp_cu_stream *stream = use->has_stream ? &given : NULL;
    if (stream && check_stream(use, error)) {
        vp_leave_gpu();
        return error->status;
    }
    workspace *space = take_idle(gpu, stream);
    if (!space && !(space = calloc(1, sizeof *space))) {
        vp_leave_gpu();
        return vp_no_memory(error);
    }
    space->backend = (vp_backend){.model = vp_cuda_model,
                                  .reserve = reserve,
                                  .reserve_rows = reserve_rows,
                                  .enter = enter,
                                  .leave = leave,
                                  .run = run,
                                  .upload = upload,
                                  .copy = copy,
                                  .clear = clear,
                                  .wait = wait_for,
                                  .describe = describe,
                                  .close = close_cuda};
    if (gpu->drives_display)
        space->backend.model.most_seam_pixels = most_seam_pixels_with_display;
    space->gpu = gpu;
    space->finishes = use->finishes;
    space->uses_memory = false;
    vastpix_status status = vp_prepare_worker(&space->workers[0], gpu, stream, error);
    space->workers_in_use = !status;
    if (status)
        return close_cuda(&space->backend, status, error);
    *backend = &space->backend;
    return VASTPIX_OK;
}

vastpix_status vp_cuda_budget(vp_backend *backend, bool fresh, int64_t *budget, vastpix_error *error) {
    workspace *space = (workspace *)backend;
    if (fresh || !space->gpu->free_bytes) {
        size_t free_bytes, total_bytes;
        VP_TRY(VP_CU(error, cuMemGetInfo, &free_bytes, &total_bytes));
        space->gpu->free_bytes = (long long)free_bytes + space->memory.bytes;
    }
    *budget = space->gpu->free_bytes / 2;
    return VASTPIX_OK;
}

vastpix_status vp_cuda_check_compiler(int ordinal, vastpix_error *error) {
    vp_gpu *gpu;
    VP_TRY(vp_find_gpu(ordinal, &gpu, error));
    return vp_check_compiler(gpu->compiler, error);
}

bool vp_cuda_is_started(int ordinal) {
    return vp_gpu_is_started(ordinal);
}

bool vp_describe_gpu(int ordinal, vastpix_device_info *info) {
    vastpix_error error;
    bool has_driver = !vp_start_driver(&error);
    if (ordinal >= (has_driver ? vp_gpu_count() : 1))
        return false;
    vp_gpu *gpu;
    snprintf(info->name, sizeof info->name, has_driver ? "cuda:%d" : "cuda", ordinal);
    info->usable =
        has_driver && !vp_find_gpu(ordinal, &gpu, &error) && !vp_check_compiler(gpu->compiler, &error);
    if (!info->usable) {
        snprintf(info->description, sizeof info->description, "%s", error.message);
        return true;
    }
    int nvrtc = vp_compiler_version(gpu->compiler), driver = vp_driver_version();
    snprintf(info->description, sizeof info->description,
             "%s, %s, compute capability %d.%d, CUDA driver %d.%d, NVRTC %d.%d", gpu->name,
             vp_describe_bytes((int64_t)gpu->total_bytes).text, gpu->architecture / 10,
             gpu->architecture % 10, driver / 1000, driver % 1000 / 10, nvrtc / 100, nvrtc % 100);
    return true;
}

vastpix_status vp_locate_view(const vp_view *view, int *ordinal, vastpix_error *error) {
    VP_TRY(vp_start_driver(error));
    unsigned attributes[] = {VP_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, VP_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                             VP_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, VP_CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned memory_type = 0;
    vp_cu_address start = 0;
    size_t bytes = 0;
    void *answers[] = {&memory_type, ordinal, &start, &bytes};
    VP_TRY(VP_CU(error, cuPointerGetAttributes, VP_COUNT(attributes), attributes, answers,
                 vp_cu_address_of(view->data)));
    if (!memory_type || *ordinal < 0)
        return vp_usage(
            error, "it is marked on_gpu, but CUDA does not know its address; clear on_gpu for host memory");
    uintptr_t low, high;
    vp_view_bounds(view, &low, &high);
    if (bytes && (low < start || high > start + bytes))
        return vp_usage(
            error, "it reaches outside its GPU allocation of %zu bytes; check its size, type and strides",
            bytes);
    return VASTPIX_OK;
}

#include "cuda/capture.h"

#include "cuda/cuda.h"
#include "cuda/kernel.h"
#include "cuda/worker.h"

#include <stdlib.h>

typedef struct graph_memory {
    vp_gpu *gpu;
    vp_cu_address address;
    int64_t bytes;
    struct graph_memory *next;
} graph_memory;

typedef struct {
    vp_backend backend;
    vp_worker worker;
    vp_worker stand_by; /* on a stream of its own: it uploads, and rehearses */
    bool rehearses;
    unsigned callers_mode;
    graph_memory *memory; /* until the graph has it */
} capture;

/* What graphs have left. The driver tells of that where it may not be called, and freeing would wait for the
 * GPU, so this serves later graphs. */
static graph_memory *unused;
static pthread_mutex_t unused_lock = PTHREAD_MUTEX_INITIALIZER;

static void leave_unused(void *list) {
    pthread_mutex_lock(&unused_lock);
    for (graph_memory *memory = list, *next; memory; memory = next) {
        next = memory->next;
        memory->next = unused;
        unused = memory;
    }
    pthread_mutex_unlock(&unused_lock);
}

/* One of at least so many bytes, and at most twice as many; or without a GPU, any. NULL if there is none. */
static graph_memory *take_unused(const vp_gpu *gpu, int64_t bytes) {
    pthread_mutex_lock(&unused_lock);
    graph_memory **link = &unused;
    while (*link && gpu && ((*link)->gpu != gpu || (*link)->bytes < bytes || (*link)->bytes > 2 * bytes))
        link = &(*link)->next;
    graph_memory *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&unused_lock);
    return found;
}

void vp_release_captured_memory(void) {
    vastpix_error ignored;
    for (graph_memory *memory; (memory = take_unused(NULL, 0)); free(memory)) {
        if (vp_start_driver(&ignored) || vp_enter_gpu(memory->gpu, &ignored))
            continue;
        vp_cu.cuMemFree(memory->address);
        vp_leave_gpu();
    }
}

static vastpix_status reserve(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error) {
    capture *c = (capture *)self;
    const int64_t bytes = plan->backend_bytes;
    *memory = NULL;
    if (plan->workers > 1)
        return vp_refuse_capture(error, "an array is on the host");
    if (!bytes)
        return VASTPIX_OK;
    graph_memory *taken = take_unused(c->worker.gpu, bytes);
    if (!taken) {
        if (!(taken = malloc(sizeof *taken)))
            return vp_no_memory(error);
        *taken = (graph_memory){.gpu = c->worker.gpu, .bytes = bytes};
        if (VP_CU(error, cuMemAlloc, &taken->address, bytes)) {
            free(taken);
            return error->status;
        }
    }
    taken->next = c->memory;
    c->memory = taken;
    *memory =
        (uint8_t *)(uintptr_t)taken->address; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
    return VASTPIX_OK;
}

static vastpix_status load_kernel(const vp_launcher *self, const vp_launch *launch, vastpix_error *error) {
    vp_cu_function function;
    return vp_find_kernel(((const vp_worker *)self)->gpu, &launch->spec, &function, error);
}

static vastpix_status run(vp_backend *self, int worker, const vp_task *tasks, int count,
                          vastpix_error *error) {
    (void)worker;
    capture *c = (capture *)self;
    return vp_launch_tasks(c->rehearses ? &c->stand_by.launcher : &c->worker.launcher, tasks, count, error);
}

/* Only constants come here, since an answer to a tile follows the download of its summary. */
static vastpix_status upload(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error) {
    (void)worker;
    vp_cu_stream stream = ((capture *)self)->stand_by.stream;
    VP_TRY(VP_CU(error, cuMemcpyHtoDAsync, vp_cu_address_of(to), from, bytes, stream));
    return VP_CU(error, cuStreamSynchronize, stream);
}

static vastpix_status wait_for(vp_backend *self, int worker, vastpix_error *error) {
    (void)self, (void)worker;
    return vp_refuse_capture(error,
                             "the host has a part in it, as for an array there, a check of the samples, "
                             "or regions in more than one tile");
}

static vastpix_status copy(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    capture *c = (capture *)self;
    if (!to->on_gpu || !from->on_gpu)
        return wait_for(self, worker, error);
    return c->rehearses ? vp_launch_copy(&c->stand_by.launcher, to, from, error)
                        : vp_worker_copy(&c->worker, to, from, error);
}

static vastpix_status clear(vp_backend *self, int worker, const vp_view *view, vastpix_error *error) {
    (void)worker;
    capture *c = (capture *)self;
    return c->rehearses ? vp_launch_copy(&c->stand_by.launcher, view, NULL, error)
                        : vp_worker_clear(&c->worker, view, error);
}

vastpix_status vp_end_rehearsal(vp_backend *backend, vastpix_error *error) {
    capture *c = (capture *)backend;
    unsigned state;
    vp_cu_graph graph;
    vp_cu_object owner;
    c->rehearses = false;
    if (!c->memory)
        return VASTPIX_OK;
    VP_TRY(VP_CU(error, cuStreamGetCaptureInfo_v2, c->worker.stream, &state, NULL, &graph, NULL, NULL));
    VP_TRY(VP_CU(error, cuUserObjectCreate, &owner, c->memory, leave_unused, 1,
                 VP_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    c->memory = NULL;
    if (!VP_CU(error, cuGraphRetainUserObject, graph, owner, 1, VP_CU_GRAPH_USER_OBJECT_MOVE))
        return VASTPIX_OK;
    vp_cu.cuUserObjectRelease(owner, 1);
    return error->status;
}

static vastpix_status close_capture(vp_backend *self, vastpix_status status, vastpix_error *error) {
    (void)error;
    capture *c = (capture *)self;
    leave_unused(c->memory);
    vp_destroy_worker(&c->stand_by);
    if (c->callers_mode != VP_CU_STREAM_CAPTURE_MODE_RELAXED)
        vp_cu.cuThreadExchangeStreamCaptureMode(&c->callers_mode);
    vp_leave_gpu();
    return status;
}

static vastpix_status start(capture *c, vp_gpu *gpu, vp_cu_stream stream, vastpix_error *error) {
    /* In any other mode, allocating would spoil the capture. */
    VP_TRY(VP_CU(error, cuThreadExchangeStreamCaptureMode, &c->callers_mode));
    VP_TRY(vp_prepare_worker(&c->worker, gpu, &stream, error));
    VP_TRY(vp_prepare_worker(&c->stand_by, gpu, NULL, error));
    c->stand_by.launcher.launch = load_kernel;
    return VASTPIX_OK;
}

vastpix_status vp_open_capture(int ordinal, void *stream, vp_arena *arena, vp_backend **backend,
                               vastpix_error *error) {
    vp_gpu *gpu;
    capture *c = vp_arena_alloc(arena, 1, sizeof *c);
    VP_TRY(c ? vp_find_gpu(ordinal, &gpu, error) : vp_no_memory(error));
    VP_TRY(vp_enter_gpu(gpu, error));
    *c = (capture){.backend = {.model = vp_cuda_model,
                               .reserve = reserve,
                               .run = run,
                               .upload = upload,
                               .copy = copy,
                               .clear = clear,
                               .wait = wait_for,
                               .close = close_capture},
                   .rehearses = true,
                   .callers_mode = VP_CU_STREAM_CAPTURE_MODE_RELAXED};
    *backend = &c->backend;
    return start(c, gpu, stream, error) ? close_capture(*backend, error->status, error) : VASTPIX_OK;
}

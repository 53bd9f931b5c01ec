/* The stand-in for libcuda.so.1: each function checks what the real one would, and takes the lock. */
#include "stand_in.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MULTIPROCESSORS = 2, CONTEXT = 1, SHARED_BYTES = 64 << 10, USUAL_SHARED_BYTES = 48 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int contexts_pushed;
static long calls_until_fault, streams_and_events;
static unsigned fault_to_inject;

static unsigned unlock(unsigned result) {
    result = first_fault() ? first_fault() : result;
    pthread_mutex_unlock(&lock);
    return result;
}

static unsigned injected_fault(void) {
    return calls_until_fault && !--calls_until_fault ? fault_to_inject : 0;
}

/* These evaluate to the result of a call that needs a current context. One that gives something back does so
 * even when it is made to fail, because its caller can do nothing more about it. */
#define LOCKED(result) (!contexts_pushed ? INVALID_CONTEXT : (pthread_mutex_lock(&lock), unlock(result)))
#define IN_CONTEXT(result) LOCKED(injected_fault() ? fault_to_inject : (unsigned)(result))
#define GIVING_BACK(result) LOCKED((result) ? INVALID_VALUE : injected_fault())

static char *pointer(vp_cu_address address) {
    return (char *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): the GPU's memory is the host's */
}

static bool is_on_gpu(const void *start, size_t bytes) {
    const allocation *found = find_allocation(start, bytes);
    return found && !found->is_pinned;
}

/* Ordinary host memory is read or written before the call returns. */
static unsigned copy(vp_cu_stream stream, work item, bool to_gpu, bool from_gpu) {
    const size_t written = (item.height - 1) * item.to_pitch + item.width,
                 read = (item.height - 1) * item.from_pitch + item.width;
    if (!item.width)
        return 0;
    if (is_on_gpu(item.to, written) != to_gpu || is_on_gpu(item.from, read) != from_gpu ||
        (item.height > 1 && (item.to_pitch < item.width || item.from_pitch < item.width ||
                             (item.to_pitch | item.from_pitch) > INT32_MAX)))
        return INVALID_VALUE;
    enqueue(stream, item, find_allocation(item.from, read) ? 0 : read);
    if (!find_allocation(item.to, written))
        reach(end_of(stream));
    return 0;
}

static work line(void *to, const void *from, size_t bytes) {
    return (work){.kind = COPY, .to = to, .from = from, .width = bytes, .height = 1};
}

static char *start_of(const struct vp_cu_copy_end *end) {
    return (end->memory_type == VP_CU_MEMORYTYPE_HOST ? (char *)end->host : pointer(end->device)) +
           end->y * end->pitch + end->x_bytes;
}

/* Freeing waits for all work, as it does on a GPU. */
static unsigned free_memory(void *start, bool is_pinned) {
    finish_all();
    return forbid_unless_relaxed() ? CAPTURE_UNSUPPORTED : deallocate(start, is_pinned) ? 0 : INVALID_VALUE;
}

static unsigned describe_pointer(unsigned count, const unsigned *attributes, void **answers,
                                 const char *address) {
    const allocation *found = find_allocation(address, 1);
    for (unsigned i = 0; found && i < count; i++) {
        switch (attributes[i]) {
        case VP_CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *)answers[i] = found->is_pinned ? VP_CU_MEMORYTYPE_HOST : VP_CU_MEMORYTYPE_DEVICE;
            break;
        case VP_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)answers[i] = 0; break;
        case VP_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            *(vp_cu_address *)answers[i] = vp_cu_address_of(found->start);
            break;
        case VP_CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answers[i] = found->bytes; break;
        default: return INVALID_VALUE;
        }
    }
    return 0;
}

/* The loader knows a module by its path, so each needs a new one. */
static void *load_module(const stand_in_header *header) {
    static unsigned loaded;
    char path[64];
    snprintf(path, sizeof path, "/tmp/vastpix-module-%u-XXXXXX", loaded++);
    int file = memcmp(header->magic, STAND_IN_MAGIC, sizeof header->magic) ? -1 : mkstemp(path);
    if (file < 0)
        return NULL;
    void *module =
        write(file, header + 1, header->bytes) == (ssize_t)header->bytes ? dlopen(path, RTLD_NOW) : NULL;
    close(file);
    unlink(path);
    return module;
}

#pragma GCC visibility push(default)

/* Makes the nth call from now fail; 0 for none. Returns how many calls the last such order had left. */
long stand_in_fail_call(long nth, unsigned result) {
    pthread_mutex_lock(&lock);
    long left = calls_until_fault;
    calls_until_fault = nth;
    fault_to_inject = result;
    pthread_mutex_unlock(&lock);
    return left;
}

/* Allocations, streams, events, and this thread's pushed contexts. Call it while no job runs. */
long stand_in_objects(void) {
    return allocation_count() + streams_and_events + contexts_pushed;
}

#define DECLARE(function, symbol, parameters) unsigned symbol parameters;
VP_CU_FUNCTIONS(DECLARE)

unsigned cuInit(unsigned flags) {
    return flags ? INVALID_VALUE : 0;
}

unsigned cuDriverGetVersion(int *version) {
    *version = 12000;
    return 0;
}

unsigned cuGetErrorString(unsigned result, const char **text) {
    *text = result == ILLEGAL_ADDRESS ? "a kernel left its memory, or was misaligned"
            : result == LAUNCH_FAILED ? "a kernel's threads wait for each other in vain"
                                      : "the stand-in refused the call";
    return 0;
}

unsigned cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

unsigned cuDeviceGet(int *device, int ordinal) {
    *device = 0;
    return ordinal ? INVALID_VALUE : 0;
}

unsigned cuDeviceGetName(char *name, int bytes, int device) {
    snprintf(name, bytes, "stand-in %d", device);
    return 0;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    *value = attribute == VP_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT                ? MULTIPROCESSORS
             : attribute == VP_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR          ? 9
             : attribute == VP_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? SHARED_BYTES
                                                                                     : 0;
    return device ? INVALID_VALUE : 0;
}

unsigned cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = gpu_capacity;
    return device ? INVALID_VALUE : 0;
}

/* With STAND_IN_TAKEN, the GPU is in exclusive mode and another process has it. */
unsigned cuDevicePrimaryCtxRetain(vp_cu_context *context, int device) {
    *context = (vp_cu_context)pointer(CONTEXT);
    return device ? INVALID_VALUE : getenv("STAND_IN_TAKEN") ? DEVICE_UNAVAILABLE : 0;
}

unsigned cuCtxPushCurrent_v2(vp_cu_context context) {
    pthread_mutex_lock(&lock);
    unsigned result = unlock(context ? injected_fault() : INVALID_CONTEXT);
    contexts_pushed += !result;
    return result;
}

unsigned cuCtxPopCurrent_v2(vp_cu_context *context) {
    *context = (vp_cu_context)pointer(CONTEXT);
    return GIVING_BACK((contexts_pushed--, 0));
}

unsigned cuPointerGetAttributes(unsigned count, unsigned *attributes, void **answers, vp_cu_address address) {
    pthread_mutex_lock(&lock);
    return unlock(injected_fault() ? fault_to_inject
                                   : describe_pointer(count, attributes, answers, pointer(address)));
}

unsigned cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    *total = gpu_capacity;
    return IN_CONTEXT((*free_bytes = gpu_capacity - gpu_bytes_in_use(), 0));
}

unsigned cuMemAlloc_v2(vp_cu_address *address, size_t bytes) {
    return IN_CONTEXT(forbid_unless_relaxed()                                 ? CAPTURE_UNSUPPORTED
                      : !bytes                                                ? INVALID_VALUE
                      : (*address = vp_cu_address_of(allocate(bytes, false))) ? 0
                                                                              : VP_CU_ERROR_OUT_OF_MEMORY);
}

unsigned cuMemFree_v2(vp_cu_address address) {
    return GIVING_BACK(free_memory(pointer(address), false));
}

unsigned cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    return IN_CONTEXT(!bytes || flags                     ? INVALID_VALUE
                      : (*memory = allocate(bytes, true)) ? 0
                                                          : VP_CU_ERROR_OUT_OF_MEMORY);
}

unsigned cuMemFreeHost(void *memory) {
    return GIVING_BACK(free_memory(memory, true));
}

unsigned cuMemcpyHtoDAsync_v2(vp_cu_address to, const void *from, size_t bytes, vp_cu_stream stream) {
    return IN_CONTEXT(copy(stream, line(pointer(to), from, bytes), true, false));
}

unsigned cuMemcpyDtoHAsync_v2(void *to, vp_cu_address from, size_t bytes, vp_cu_stream stream) {
    return IN_CONTEXT(copy(stream, line(to, pointer(from), bytes), false, true));
}

unsigned cuMemcpyDtoDAsync_v2(vp_cu_address to, vp_cu_address from, size_t bytes, vp_cu_stream stream) {
    return IN_CONTEXT(copy(stream, line(pointer(to), pointer(from), bytes), true, true));
}

unsigned cuMemcpy2DAsync_v2(const vp_cu_copy *asked, vp_cu_stream stream) {
    work item = line(start_of(&asked->to), start_of(&asked->from), asked->width_bytes);
    item.height = asked->height;
    item.to_pitch = asked->to.pitch;
    item.from_pitch = asked->from.pitch;
    return IN_CONTEXT(copy(stream, item, asked->to.memory_type == VP_CU_MEMORYTYPE_DEVICE,
                           asked->from.memory_type == VP_CU_MEMORYTYPE_DEVICE));
}

unsigned cuMemsetD8Async(vp_cu_address to, unsigned char value, size_t bytes, vp_cu_stream stream) {
    work item = {.kind = FILL, .to = pointer(to), .width = bytes, .value = value};
    return IN_CONTEXT(!bytes || is_on_gpu(item.to, bytes) ? (enqueue(stream, item, 0), 0) : INVALID_VALUE);
}

unsigned cuStreamCreate(vp_cu_stream *stream, unsigned flags) {
    return IN_CONTEXT(flags != VP_CU_STREAM_NON_BLOCKING                 ? INVALID_VALUE
                      : (*stream = new_stream()) && ++streams_and_events ? 0
                                                                         : VP_CU_ERROR_OUT_OF_MEMORY);
}

unsigned cuStreamDestroy_v2(vp_cu_stream stream) {
    return GIVING_BACK((streams_and_events--, !stream));
}

unsigned cuStreamSynchronize(vp_cu_stream stream) {
    return IN_CONTEXT(forbid_on(stream) || forbid_unless_relaxed() ? CAPTURE_UNSUPPORTED
                                                                   : (reach(end_of(stream)), 0));
}

unsigned cuStreamIsCapturing(vp_cu_stream stream, unsigned *capture) {
    return IN_CONTEXT((*capture = is_capturing(stream), 0));
}

unsigned cuStreamGetCaptureInfo_v2(vp_cu_stream stream, unsigned *capture, uint64_t *id, vp_cu_graph *graph,
                                   const vp_cu_node **last, size_t *count) {
    return IN_CONTEXT(id || last || count || !(*capture = is_capturing(stream))
                          ? INVALID_VALUE
                          : (*graph = current_graph(), 0));
}

unsigned cuThreadExchangeStreamCaptureMode(unsigned *mode) {
    exchange_mode(mode);
    return 0;
}

unsigned cuUserObjectCreate(vp_cu_object *object, void *data, void (*destroy)(void *), unsigned references,
                            unsigned flags) {
    return IN_CONTEXT(references != 1 || flags != VP_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC ||
                              !(*object = malloc(sizeof **object))
                          ? INVALID_VALUE
                          : (**object = (struct CUuserObject_st){.pointer = data, .destroy = destroy}, 0));
}

unsigned cuUserObjectRelease(vp_cu_object object, unsigned references) {
    return GIVING_BACK((release_object(object), references != 1));
}

unsigned cuGraphRetainUserObject(vp_cu_graph graph, vp_cu_object object, unsigned references,
                                 unsigned flags) {
    return IN_CONTEXT(references != 1 || flags != VP_CU_GRAPH_USER_OBJECT_MOVE
                          ? INVALID_VALUE
                          : (keep_object(graph, object), 0));
}

/* Only programs call these. A graph serves as its own instance. */
unsigned cuStreamBeginCapture_v2(vp_cu_stream stream, unsigned mode);
unsigned cuStreamEndCapture(vp_cu_stream stream, vp_cu_graph *graph);
unsigned cuGraphInstantiateWithFlags(vp_cu_graph *instance, vp_cu_graph graph, unsigned long long flags);
unsigned cuGraphLaunch(vp_cu_graph instance, vp_cu_stream stream);
unsigned cuGraphExecDestroy(vp_cu_graph instance);
unsigned cuGraphDestroy(vp_cu_graph graph);

unsigned cuStreamBeginCapture_v2(vp_cu_stream stream, unsigned mode) {
    return IN_CONTEXT(mode ? INVALID_VALUE : begin_capture(stream));
}

unsigned cuStreamEndCapture(vp_cu_stream stream, vp_cu_graph *graph) {
    return IN_CONTEXT(end_capture(stream, graph));
}

unsigned cuGraphInstantiateWithFlags(vp_cu_graph *instance, vp_cu_graph graph, unsigned long long flags) {
    *instance = graph;
    return flags ? INVALID_VALUE : 0;
}

unsigned cuGraphLaunch(vp_cu_graph instance, vp_cu_stream stream) {
    return IN_CONTEXT((launch_graph(instance, stream), 0));
}

unsigned cuGraphExecDestroy(vp_cu_graph instance) {
    return instance ? 0 : INVALID_VALUE;
}

unsigned cuGraphDestroy(vp_cu_graph graph) {
    return GIVING_BACK((destroy_graph(graph), 0));
}

unsigned cuStreamWaitEvent(vp_cu_stream stream, vp_cu_event event, unsigned flags) {
    return IN_CONTEXT(flags ? INVALID_VALUE
                            : (enqueue(stream, (work){.kind = WAIT, .awaited = *event}, 0), 0));
}

unsigned cuEventCreate(vp_cu_event *event, unsigned flags) {
    (void)flags;
    return IN_CONTEXT(
        (*event = calloc(1, sizeof **event)) && ++streams_and_events ? 0 : VP_CU_ERROR_OUT_OF_MEMORY);
}

unsigned cuEventDestroy_v2(vp_cu_event event) {
    return GIVING_BACK((free(event), streams_and_events--, 0));
}

unsigned cuEventRecord(vp_cu_event event, vp_cu_stream stream) {
    return IN_CONTEXT(forbid_on(stream) ? CAPTURE_UNSUPPORTED : (*event = end_of(stream), 0));
}

unsigned cuEventSynchronize(vp_cu_event event) {
    return IN_CONTEXT(forbid_unless_relaxed() ? CAPTURE_UNSUPPORTED : (reach(*event), 0));
}

/* With STAND_IN_REFUSES_MODULES, a job ends at its first kernel. */
unsigned cuModuleLoadData(vp_cu_module *module, const void *image) {
    return IN_CONTEXT(!getenv("STAND_IN_REFUSES_MODULES") && (*module = load_module(image)) ? 0
                                                                                            : INVALID_IMAGE);
}

unsigned cuModuleGetFunction(vp_cu_function *function, vp_cu_module module, const char *name) {
    return IN_CONTEXT(!strcmp(name, "vastpix_kernel") && (*function = dlsym(module, "stand_in_module"))
                          ? 0
                          : INVALID_VALUE);
}

unsigned cuFuncSetAttribute(vp_cu_function function, unsigned attribute, int value) {
    return IN_CONTEXT(attribute != VP_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > SHARED_BYTES
                          ? INVALID_VALUE
                          : (*((const stand_in_kernel *)function)->allowed_shared_bytes = value, 0));
}

/* vastpix's blocks have one axis. */
unsigned cuLaunchKernel(vp_cu_function function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        vp_cu_stream stream, void **arguments, void **extra) {
    const stand_in_kernel *kernel = (const stand_in_kernel *)function;
    if (blocks < 1 || blocks > INT32_MAX || threads != kernel->threads || threads > STAND_IN_MAX_THREADS ||
        blocks_y - 1 >= UINT16_MAX || blocks_z - 1 >= UINT16_MAX || threads_y != 1 || threads_z != 1 ||
        (shared_bytes > USUAL_SHARED_BYTES && shared_bytes > *kernel->allowed_shared_bytes) || extra)
        return INVALID_VALUE;
    work item = {
        .kind = LAUNCH, .from = arguments[0], .kernel = kernel, .blocks = {blocks, blocks_y, blocks_z}};
    return IN_CONTEXT((enqueue(stream, item, kernel->argument_bytes), 0));
}

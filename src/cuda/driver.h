/* The CUDA driver, loaded at run time. The declarations follow cuda.h, which a test checks where it exists.
 */
#ifndef VP_CUDA_DRIVER_H
#define VP_CUDA_DRIVER_H

#include "base/error.h"

typedef struct CUctx_st *vp_cu_context;
typedef struct CUmod_st *vp_cu_module;
typedef struct CUfunc_st *vp_cu_function;
typedef struct CUstream_st *vp_cu_stream;
typedef struct CUevent_st *vp_cu_event;
typedef struct CUgraph_st *vp_cu_graph;
typedef struct CUgraphNode_st *vp_cu_node;
typedef struct CUuserObject_st *vp_cu_object;
typedef unsigned long long vp_cu_address;

/* X(name without its CU_ or CUDA_ prefix, the prefix, value) */
#define VP_CU_CONSTANTS(X) \
    X(ERROR_OUT_OF_MEMORY, CUDA_, 2) \
    X(ERROR_NOT_INITIALIZED, CUDA_, 3) \
    X(ERROR_NO_DEVICE, CUDA_, 100) \
    X(ERROR_STREAM_CAPTURE_UNSUPPORTED, CUDA_, 900) \
    X(ERROR_CAPTURED_EVENT, CUDA_, 907) \
    X(DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_, 16) \
    X(DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, CU_, 17) \
    X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_, 75) \
    X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, CU_, 76) \
    X(DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, CU_, 97) \
    X(FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_, 8) \
    X(POINTER_ATTRIBUTE_MEMORY_TYPE, CU_, 2) \
    X(POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_, 9) \
    X(POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_, 11) \
    X(POINTER_ATTRIBUTE_RANGE_SIZE, CU_, 12) \
    X(MEMORYTYPE_HOST, CU_, 1) \
    X(MEMORYTYPE_DEVICE, CU_, 2) \
    X(STREAM_NON_BLOCKING, CU_, 1) \
    X(STREAM_CAPTURE_MODE_RELAXED, CU_, 2) \
    X(USER_OBJECT_NO_DESTRUCTOR_SYNC, CU_, 1) \
    X(GRAPH_USER_OBJECT_MOVE, CU_, 1) \
    X(EVENT_DISABLE_TIMING, CU_, 2)

#define VP_CU_CONSTANT(name, prefix, value) VP_CU_##name = (value),
enum { VP_CU_CONSTANTS(VP_CU_CONSTANT) };

/* CUDA_MEMCPY2D */
typedef struct {
    struct vp_cu_copy_end {
        size_t x_bytes, y;
        unsigned memory_type;
        void *host;
        vp_cu_address device;
        void *array;
        size_t pitch;
    } from, to;
    size_t width_bytes, height;
} vp_cu_copy;

/* X(function, exported symbol, parameters). Without its _v2, a name is the 32-bit ABI. */
#define VP_CU_FUNCTIONS(X) \
    X(cuInit, cuInit, (unsigned)) \
    X(cuDriverGetVersion, cuDriverGetVersion, (int *)) \
    X(cuGetErrorString, cuGetErrorString, (unsigned, const char **)) \
    X(cuDeviceGetCount, cuDeviceGetCount, (int *)) \
    X(cuDeviceGet, cuDeviceGet, (int *, int)) \
    X(cuDeviceGetName, cuDeviceGetName, (char *, int, int)) \
    X(cuDeviceGetAttribute, cuDeviceGetAttribute, (int *, unsigned, int)) \
    X(cuDeviceTotalMem, cuDeviceTotalMem_v2, (size_t *, int)) \
    X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (vp_cu_context *, int)) \
    X(cuCtxPushCurrent, cuCtxPushCurrent_v2, (vp_cu_context)) \
    X(cuCtxPopCurrent, cuCtxPopCurrent_v2, (vp_cu_context *)) \
    X(cuPointerGetAttributes, cuPointerGetAttributes, (unsigned, unsigned *, void **, vp_cu_address)) \
    X(cuMemGetInfo, cuMemGetInfo_v2, (size_t *, size_t *)) \
    X(cuMemAlloc, cuMemAlloc_v2, (vp_cu_address *, size_t)) \
    X(cuMemFree, cuMemFree_v2, (vp_cu_address)) \
    X(cuMemHostAlloc, cuMemHostAlloc, (void **, size_t, unsigned)) \
    X(cuMemFreeHost, cuMemFreeHost, (void *)) \
    X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (vp_cu_address, const void *, size_t, vp_cu_stream)) \
    X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (void *, vp_cu_address, size_t, vp_cu_stream)) \
    X(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, (vp_cu_address, vp_cu_address, size_t, vp_cu_stream)) \
    X(cuMemcpy2DAsync, cuMemcpy2DAsync_v2, (const vp_cu_copy *, vp_cu_stream)) \
    X(cuMemsetD8Async, cuMemsetD8Async, (vp_cu_address, unsigned char, size_t, vp_cu_stream)) \
    X(cuStreamCreate, cuStreamCreate, (vp_cu_stream *, unsigned)) \
    X(cuStreamDestroy, cuStreamDestroy_v2, (vp_cu_stream)) \
    X(cuStreamSynchronize, cuStreamSynchronize, (vp_cu_stream)) \
    X(cuStreamIsCapturing, cuStreamIsCapturing, (vp_cu_stream, unsigned *)) \
    X(cuStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2, \
      (vp_cu_stream, unsigned *, uint64_t *, vp_cu_graph *, const vp_cu_node **, size_t *)) \
    X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, (unsigned *)) \
    X(cuUserObjectCreate, cuUserObjectCreate, \
      (vp_cu_object *, void *, void (*)(void *), unsigned, unsigned)) \
    X(cuUserObjectRelease, cuUserObjectRelease, (vp_cu_object, unsigned)) \
    X(cuGraphRetainUserObject, cuGraphRetainUserObject, (vp_cu_graph, vp_cu_object, unsigned, unsigned)) \
    X(cuStreamWaitEvent, cuStreamWaitEvent, (vp_cu_stream, vp_cu_event, unsigned)) \
    X(cuEventCreate, cuEventCreate, (vp_cu_event *, unsigned)) \
    X(cuEventDestroy, cuEventDestroy_v2, (vp_cu_event)) \
    X(cuEventRecord, cuEventRecord, (vp_cu_event, vp_cu_stream)) \
    X(cuEventSynchronize, cuEventSynchronize, (vp_cu_event)) \
    X(cuModuleLoadData, cuModuleLoadData, (vp_cu_module *, const void *)) \
    X(cuModuleGetFunction, cuModuleGetFunction, (vp_cu_function *, vp_cu_module, const char *)) \
    X(cuFuncSetAttribute, cuFuncSetAttribute, (vp_cu_function, unsigned, int)) \
    X(cuLaunchKernel, cuLaunchKernel, \
      (vp_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, vp_cu_stream, \
       void **, void **))

#define VP_CU_MEMBER(function, symbol, parameters) \
    unsigned(*function) parameters; /* NOLINT: a declarator \
                                     */
typedef struct {
    VP_CU_FUNCTIONS(VP_CU_MEMBER)
} vp_cu_driver;

/* Usable once vp_start_driver has succeeded. */
extern vp_cu_driver vp_cu;

/* Loads and starts the driver the first time. The error says what is missing and how to get it. */
vastpix_status vp_start_driver(vastpix_error *error);

/* Both need a started driver. The version is 1000 * major + 10 * minor. */
int vp_driver_version(void);
int vp_gpu_count(void);

vastpix_status vp_cu_check(unsigned result, const char *function, vastpix_error *error);

/* Calls the driver, and gives its result as a status. */
#define VP_CU(error, function, ...) vp_cu_check(vp_cu.function(__VA_ARGS__), #function, error)

static inline vp_cu_address vp_cu_address_of(const void *pointer) {
    return (uintptr_t)pointer;
}

#endif

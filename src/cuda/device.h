/* A GPU: its properties, its primary context, and the kernels loaded on it. All of it lasts for the process.
 */
#ifndef VP_CUDA_DEVICE_H
#define VP_CUDA_DEVICE_H

#include "cuda/compiler.h"
#include "cuda/driver.h"

#include <pthread.h>
#include <stdatomic.h>

enum { VP_MAX_GPUS = 64, VP_KERNEL_BUCKETS = 256 };

typedef struct {
    int handle, architecture, multiprocessors, shared_bytes;
    bool drives_display;
    char name[128];
    size_t total_bytes;
    vp_compiler *compiler;
    _Atomic(vp_cu_context) context;
    atomic_llong free_bytes; /* when last asked */
    _Atomic(struct vp_loaded_kernel *) kernels[VP_KERNEL_BUCKETS];
} vp_gpu;

/* Checks that kernels can be compiled for the GPU, without the cost of starting a context. */
vastpix_status vp_find_gpu(int ordinal, vp_gpu **gpu, vastpix_error *error);

/* True if entering would be quick. It never loads the driver. */
bool vp_gpu_is_started(int ordinal);

/* Make the GPU's context the thread's current one, and put back the one before. */
vastpix_status vp_enter_gpu(vp_gpu *gpu, vastpix_error *error);
void vp_leave_gpu(void);

typedef struct vp_loaded_kernel vp_loaded_kernel;

/* NULL if the kernel is loaded already, or if memory ran out. */
vp_loaded_kernel *vp_unloaded_kernel(vp_gpu *gpu, const vp_kernel_spec *spec);
/* Keeps the binary for vp_find_kernel. Any thread may call this. */
vastpix_status vp_compile_ahead(vp_gpu *gpu, vp_loaded_kernel *kernel, vastpix_error *error);

/* Compiles and loads the kernel the first time. The context must be current. */
vastpix_status vp_find_kernel(vp_gpu *gpu, const vp_kernel_spec *spec, vp_cu_function *function,
                              vastpix_error *error);

#endif

/* The CUDA backend. */
#ifndef VP_CUDA_H
#define VP_CUDA_H

#include "plan/backend.h"

extern const vp_backend_model vp_cuda_model;

/* Describes GPU `ordinal`, or at 0 why there is none. False after the last. */
bool vp_describe_gpu(int ordinal, vastpix_device_info *info);

/* Fails unless kernels can be compiled for this GPU. A job would find that out only on its way. */
vastpix_status vp_cuda_check_compiler(int ordinal, vastpix_error *error);

/* True if a job on this GPU would not have to start it first. */
bool vp_cuda_is_started(int ordinal);

/* Checks that the view lies within one CUDA allocation, and tells on which GPU. */
vastpix_status vp_locate_view(const vp_view *view, int *ordinal, vastpix_error *error);

/* What a job asks of a GPU. */
typedef struct {
    int ordinal;
    bool has_stream; /* otherwise worker 0 has one of its own */
    void *stream;
    bool finishes;     /* closing waits for the work */
    bool is_capturing; /* opening sets this, and fails, if the stream is; see capture.h */
} vp_gpu_use;

/* Until the backend is closed, the GPU's context is current on this thread. */
vastpix_status vp_open_cuda(vp_gpu_use *use, vp_backend **backend, vastpix_error *error);

/* The default budget. Asking the driver is slow, so unless `fresh` this is from the last answer. */
vastpix_status vp_cuda_budget(vp_backend *backend, bool fresh, int64_t *budget, vastpix_error *error);

/* True if the plan needs no more memory than the backend has kept from earlier jobs. */
bool vp_cuda_has_room(const vp_backend *backend, const vp_plan *plan);

void vp_cuda_release_memory(void);

#endif

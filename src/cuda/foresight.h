/* A backend for a rehearsal. It runs nothing, but notes the kernels that a job lacks, so that they can be
 * compiled side by side before the job asks for them one after the other. */
#ifndef VP_CUDA_FORESIGHT_H
#define VP_CUDA_FORESIGHT_H

#include "cuda/worker.h"

enum { VP_MOST_FORESEEN = 64 };
/* Each compiler takes about 100 MiB. */
enum { VP_MOST_COMPILERS = 8 };

typedef struct {
    vp_backend backend;
    vp_launcher launcher;
    vp_gpu *gpu;
    vp_loaded_kernel *kernels[VP_MOST_FORESEEN];
    int count;
} vp_foresight;

/* `worker` is the one that will run the job. */
void vp_start_foresight(vp_foresight *foresight, const vp_worker *worker);

vastpix_status vp_compile_foreseen(vp_foresight *foresight, int threads, vastpix_error *error);

/* The first worker of a backend from vp_open_cuda. */
const vp_worker *vp_first_worker(const vp_backend *backend);

#endif

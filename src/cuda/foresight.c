#include "cuda/foresight.h"

#include "base/pool.h"
#include "cuda/cuda.h"
#include "cuda/kernel.h"

static vastpix_status note_kernel(const vp_launcher *self, const vp_launch *launch, vastpix_error *error) {
    (void)error;
    vp_foresight *foresight = (vp_foresight *)((const char *)self - offsetof(vp_foresight, launcher));
    vp_loaded_kernel *kernel = vp_unloaded_kernel(foresight->gpu, &launch->spec);
    for (int i = 0; i < foresight->count; i++)
        kernel = foresight->kernels[i] == kernel ? NULL : kernel;
    if (kernel && foresight->count < VP_MOST_FORESEEN)
        foresight->kernels[foresight->count++] = kernel;
    return VASTPIX_OK;
}

static vastpix_status run(vp_backend *self, int worker, const vp_task *tasks, int count,
                          vastpix_error *error) {
    (void)worker;
    return vp_launch_tasks(&((vp_foresight *)self)->launcher, tasks, count, error);
}

/* What comes next may depend on the samples. */
static vastpix_status stop(vp_backend *self, int worker, vastpix_error *error) {
    (void)self, (void)worker;
    return vp_fail(error, VASTPIX_CANCELLED, "a rehearsal has no results");
}

static vastpix_status upload(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error) {
    (void)to, (void)from, (void)bytes;
    return stop(self, worker, error);
}

static vastpix_status copy(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    (void)from;
    return to->on_gpu ? VASTPIX_OK : stop(self, worker, error);
}

static vastpix_status clear(vp_backend *self, int worker, const vp_view *view, vastpix_error *error) {
    (void)self, (void)worker, (void)view, (void)error;
    return VASTPIX_OK;
}

void vp_start_foresight(vp_foresight *foresight, const vp_worker *worker) {
    *foresight = (vp_foresight){.backend = {.model = vp_cuda_model,
                                            .run = run,
                                            .upload = upload,
                                            .copy = copy,
                                            .clear = clear,
                                            .wait = stop},
                                .launcher = worker->launcher,
                                .gpu = worker->gpu};
    foresight->launcher.launch = note_kernel;
}

static vastpix_status compile_one(void *context, int worker, int64_t index, vastpix_error *error) {
    (void)worker;
    const vp_foresight *foresight = context;
    return vp_compile_ahead(foresight->gpu, foresight->kernels[index], error);
}

vastpix_status vp_compile_foreseen(vp_foresight *foresight, int threads, vastpix_error *error) {
    return foresight->count > 1 ? vp_for_each((int)vp_min(threads, VP_MOST_COMPILERS), foresight->count,
                                              compile_one, foresight, error)
                                : VASTPIX_OK;
}

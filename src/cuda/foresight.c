#include "cuda/foresight.h"

#include "base/pool.h"
#include "cuda/cuda.h"
#include "cuda/kernel.h"

/* Each compiler takes about 100 MiB. */
enum { MOST_COMPILERS = 8 };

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

/* Of what decides most of a job's kernels. A wrong guess either way costs only time. */
static uint64_t hash_of(const vp_graph *graph) {
    uint64_t hash = 0;
    for (const vp_value *value = graph->values + graph->input_count; value < graph->values + graph->count;
         value++) {
        const vp_op *op = value->op;
        const uint64_t traits[] = {(uintptr_t)op->step, op->input.type,       op->output.type,
                                   op->input.channels,  op->input.width % 16, op->halo_x,
                                   op->halo_y,          op->halo_z,           op->constant_bytes};
        for (size_t i = 0; i < VP_COUNT(traits); i++)
            hash = (hash ^ traits[i]) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

bool vp_start_foresight(vp_foresight *foresight, const vp_worker *worker, const vp_graph *graph) {
    const uint64_t hash = hash_of(graph);
    if (atomic_exchange(&worker->gpu->known_jobs[(hash >> 48) % VP_KERNEL_BUCKETS], hash) == hash)
        return false;
    *foresight = (vp_foresight){.backend = {.model = vp_cuda_model,
                                            .run = run,
                                            .upload = upload,
                                            .copy = copy,
                                            .clear = clear,
                                            .wait = stop},
                                .launcher = worker->launcher,
                                .gpu = worker->gpu};
    foresight->launcher.launch = note_kernel;
    return true;
}

static vastpix_status compile_one(void *context, int worker, int64_t index, vastpix_error *error) {
    (void)worker;
    const vp_foresight *foresight = context;
    return vp_compile_ahead(foresight->gpu, foresight->kernels[index], error);
}

vastpix_status vp_compile_foreseen(vp_foresight *foresight, int threads, vastpix_error *error) {
    return foresight->count > 1 ? vp_for_each((int)vp_min(threads, MOST_COMPILERS), foresight->count,
                                              compile_one, foresight, error)
                                : VASTPIX_OK;
}

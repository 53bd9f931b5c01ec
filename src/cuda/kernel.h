/* A step's record for the GPU, and what the backend does with it. */
#ifndef VP_CUDA_KERNEL_H
#define VP_CUDA_KERNEL_H

#include "cuda/cells.h"

/* Set `cells`, `launch` or both. Anything else may be left out. Both see the first plane of a task, and their
 * launches are repeated for the others. */
struct vp_gpu_kernel {
    /* Describes the task as one launch of cells, which can be fused with others; false if it is not that. The
     * kernel comes cleared. The task may lack its arrays, and then only asks what the cell would be. */
    bool (*cells)(vp_cell_kernel *kernel, const vp_task *task);
    /* For every other task. */
    vastpix_status (*launch)(const vp_launcher *launcher, const vp_task *task, vastpix_error *error);
    /* For --explain: the file that `launch` uses; or, for cells too, the method that the op gets. */
    const char *file;
    const char *(*method)(const vp_op *op);
    double (*nanoseconds)(const vp_op *op); /* for one sample on an H100, beyond moving its bytes */

    /* As in vp_backend_model. */
    int64_t (*constant_bytes)(const vp_op *op);
    int64_t (*tile_scratch_bytes)(const vp_op *op, const vp_extent *tile);
    bool (*joins)(const vp_op *whole);
};

/* The time for one sample of the op on an H100. */
static inline double vp_gpu_cost(const vp_op *op) {
    return vp_gpu_nanoseconds(op, op->step->gpu->nanoseconds ? op->step->gpu->nanoseconds(op) : 0);
}

/* False if the step is not done by one launch of cells. */
bool vp_describe_cells(vp_cell_kernel *kernel, const vp_task *task);

/* One task, or a chain. */
vastpix_status vp_launch_tasks(const vp_launcher *launcher, const vp_task *tasks, int count,
                               vastpix_error *error);
vp_phrase vp_describe_gpu_kernel(const vp_op *op);

#endif

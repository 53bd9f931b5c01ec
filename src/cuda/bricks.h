/* The host's side of kernels/brick.cuh. */
#ifndef VP_CUDA_BRICKS_H
#define VP_CUDA_BRICKS_H

#include "cuda/kernel.h"

enum { VP_BRICK_THREADS = 256 };

typedef struct {
    int cell_rows, cell_planes;
    int halves, lane_bytes;
} vp_brick;

/* For the lanes of lanes.cuh. */
static inline vp_brick vp_brick_of_lanes(const vp_op *op, int cell_rows, int cell_planes) {
    const int64_t size = vp_type_size(op->input.type);
    return (vp_brick){.cell_rows = cell_rows,
                      .cell_planes = cell_planes,
                      .halves = size <= 2 ? 2 : 1,
                      .lane_bytes = (int)vp_max(size, 4)};
}

/* Makes the cell thinner until a brick with the op's window fits shared memory; false if none does. */
bool vp_fit_brick(const vp_op *op, vp_brick *brick);

/* The brick fits. `begun` has VP_BRICK_THREADS, and the step's own defines. */
vastpix_status vp_launch_bricks(const vp_launcher *launcher, const vp_task *task, const vp_brick *brick,
                                const vp_launch *begun, vastpix_error *error);

#endif

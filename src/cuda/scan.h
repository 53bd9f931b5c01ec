/* The host's side of kernels/scan.cuh, the skeleton of reductions that have one zone. */
#ifndef VP_CUDA_SCAN_H
#define VP_CUDA_SCAN_H

#include "cuda/kernel.h"

enum { VP_SCAN_THREADS = 512 };

typedef struct {
    int interleaved; /* the channels that a block takes together: 1, or all of a packed view's */
    int most_slices; /* the kernel may have up to this many blocks read the same samples */
    double nanoseconds;
} vp_scan_layout;

/* Scans the samples into `state`. `launch` has VP_SCAN_THREADS, or else large shared memory, and the step's
 * own defines and numbers. */
vastpix_status vp_launch_scan(const vp_launcher *launcher, vp_launch *launch, vp_view samples,
                              const vp_view *state, vp_scan_layout layout, vastpix_error *error);

/* For the node that finishes a reduction: a block, or the launch's `blocks`, for each row of the result, with
 * the operands in `a` and `b`. */
vastpix_status vp_launch_finish(const vp_launcher *launcher, vp_launch *launch, const vp_task *task,
                                vastpix_error *error);

#endif

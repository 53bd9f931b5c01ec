/* The host's side of windows of any size: cells while they fit in registers, and beyond that the skeletons
 * window.cuh, line.cuh and stretches.cuh. */
#ifndef VP_CUDA_WINDOWS_H
#define VP_CUDA_WINDOWS_H

#include "cuda/kernel.h"

enum { VP_WARP = 32, VP_WINDOW_THREADS = 256, VP_STRETCH_THREADS = 128 };

/* What decides whether a window fits in cells. */
typedef struct {
    vp_rect window;                                                        /* as offsets from its output */
    int64_t (*operations)(const vp_op *op, int64_t samples, int64_t rows); /* for a cell of this size */
    bool shares_no_rows; /* its outputs share no work, so a cell may be one row */
} vp_stencil;

/* The taps of a cell whose window is done along the rows, and then down the columns. */
static inline int64_t vp_separable_taps(vp_window size, int64_t samples, int64_t rows) {
    return samples * ((rows + size.height - 1) * size.width + rows * size.height);
}

/* The rows of the op's cells; 0 if its window is too large for any. */
int vp_cell_rows(const vp_op *op, const vp_stencil *stencil);

/* Describes such cells and begins their launch; false if there are none. Light work on bytes gets taller
 * cells if its rows are unaligned, and gives the limit on their registers; other work gives 0. */
bool vp_begin_window_cells(vp_cell_kernel *kernel, const vp_task *task, const vp_stencil *stencil,
                           const char *file, int registers_if_taller);

/* Divides a piece of the output into work items, sets the launch's `count`, and returns how many a block
 * takes. */
typedef int64_t vp_divider(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch);

/* For window.cuh. A thread has several outputs, unless the step's code is too long to repeat. */
vp_divider vp_divide_windows, vp_divide_long_windows;
/* For line.cuh: what a divider does, given the `run` of outputs that suits the step if the GPU is full. */
int64_t vp_divide_lines(const vp_launcher *launcher, const vp_op *op, vp_rect piece, int64_t run,
                        vp_launch *launch);

/* For stretches.cuh: the same, given the size of its terms, and whether one can hold two samples. */
int64_t vp_divide_stretches(const vp_op *op, vp_rect piece, int64_t term_bytes, bool may_pair,
                            vp_launch *launch);

static inline int64_t vp_line_team(const vp_op *op) {
    return op->params.size.height == 1 ? VP_WARP : 1;
}

/* `begun` has its skeleton's threads, and the step's own defines and numbers. */
vastpix_status vp_launch_windows(const vp_launcher *launcher, const vp_task *task, vp_rect window,
                                 const vp_launch *begun, vp_divider *divide, vastpix_error *error);

/* True for an array of about a video frame's size. All its cells run at once, so a launch lasts as long as
 * its slowest cell on the rim, and less work for each beats less work in all. Smaller arrays share the
 * kernels of large ones. */
static inline bool vp_is_frame_sized(const vp_op *op) {
    const int64_t samples = op->input.width * op->input.height * op->input.channels;
    return op->input.height > 1 && vp_shape_planes(&op->input) == 1 && samples >= 256 * VP_KIB &&
           samples <= 3 * VP_MIB;
}

#endif

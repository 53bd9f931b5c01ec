/* The host's side of kernels/cell.cuh: the grid of cells over a task, and which of them need no checks. */
#ifndef VP_CUDA_CELLS_H
#define VP_CUDA_CELLS_H

#include "cuda/launch.h"

typedef struct {
    int samples, rows;
    int step;    /* samples from a pixel to the next; 0 for a pointwise step, to which rows are flat */
    bool planar; /* a cell has one channel */
    int left, right, up, down; /* the halo in pixels */
    bool fixed_grid;           /* cells start at multiples of their size in the whole array */
    bool is_rigid;             /* its kernel works only with these samples and rows */
    int margin_x, margin_y;    /* cells this near to the array's edge are on the rim, whatever they read */
    double operations;         /* about how many instructions an output takes */
    bool needs_channels;       /* though pointwise, it must know the channel of each sample */
    bool stands_alone;         /* it cannot be a stage of a chain */
    bool shared_compute;
    bool shuffles_stores; /* as for unaligned rows, even if they are aligned */
    int max_registers; /* keeps the rim's code from costing the inner cells their occupancy; 0 for no limit */
    vp_launch launch;  /* begun, with the step's own defines and numbers */
} vp_cell_kernel;

/* All but the launch, which is large, and which vp_begin_launch clears. */
static inline void vp_clear_cells(vp_cell_kernel *kernel) {
    memset(kernel, 0, offsetof(vp_cell_kernel, launch));
}

static inline void vp_set_halo(vp_cell_kernel *kernel, vp_rect window) {
    kernel->left = (int)-window.x;
    kernel->up = (int)-window.y;
    kernel->right = (int)vp_right(window) - 1;
    kernel->down = (int)vp_bottom(window) - 1;
}

/* These begin the launch of a step that has no halo, and of one whose halo the caller sets afterwards. They
 * take the instructions for an output from u8, and from other types. */
void vp_begin_pointwise(vp_cell_kernel *kernel, const vp_op *op, const char *file, double of_bytes,
                        double of_others);
void vp_begin_stencil(vp_cell_kernel *kernel, const vp_op *op, const char *file, double of_bytes,
                      double of_others);

/* Interleaves up to four channels, and is planar beyond that. */
void vp_choose_channel_layout(vp_cell_kernel *kernel, const vp_op *op);

/* Light work on unaligned rows of bytes is bound by its loads, of which taller cells need fewer. */
void vp_stretch_unaligned_cells(vp_cell_kernel *kernel, const vp_task *task, int rows, int max_registers);

/* The fewest samples that fill a 16-byte vector of the widest operand, and a word of the narrowest. */
int vp_vector_samples(const vp_op *op);

/* Adds the defines that tile.cuh needs. */
void vp_define_tiles(const vp_cell_kernel *kernel, const vp_op *op, vp_kernel_spec *spec);

/* Uses up the kernel's launch. */
vastpix_status vp_launch_cells(const vp_launcher *launcher, vp_cell_kernel *kernel, const vp_task *task,
                               vastpix_error *error);

#endif

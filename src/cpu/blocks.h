/* Runs block kernels over a task: in place where no border is near, and on padded copies elsewhere. */
#ifndef VP_CPU_BLOCKS_H
#define VP_CPU_BLOCKS_H

#include "cpu/kernel.h"

enum { VP_BLOCK_BUFFER = 16384 };

/* Without the kernel's spare bytes, which follow these. */
int64_t vp_block_scratch_bytes(const vp_op *op);
void vp_apply_blocks(const vp_task *task, vp_block_kernel kernel);

/* Fills `padded` from `input` by the border rule. Its rectangle is some outputs grown by the step's halo. */
void vp_pad(const vp_op *op, const vp_view *input, const vp_view *padded);

/* The same for each plane of the halo, from the first. They lie `padded->z.stride` apart. */
void vp_pad_planes(const vp_op *op, const vp_view *input, const vp_view *padded);

/* The outputs that border=blank leaves to be computed; the others are set to 0. */
vp_rect vp_blank_frame(const vp_task *task);

/* Sets every sample of a packed view. */
void vp_fill_view(const vp_view *view, double value);

/* Repeats the first `period` bytes until there are `total`. */
void vp_repeat(uint8_t *bytes, int64_t period, int64_t total);

#endif

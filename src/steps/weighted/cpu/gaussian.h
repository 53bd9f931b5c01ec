/* The kernels of a Gaussian whose weights are whole numbers, or f32. */
#ifndef VP_WEIGHTED_CPU_GAUSSIAN_H
#define VP_WEIGHTED_CPU_GAUSSIAN_H

#include "cpu/kernels/vector.h"
#include "steps/weighted/weighted.h"

void KERNEL(gaussian_of_bytes)(const vp_block *block);

/* False if the block is not one for it. */
bool KERNEL(gaussian_of_reals)(const vp_block *block);

#endif

/* The kernel of a Gaussian whose weights are whole numbers. */
#ifndef VP_WEIGHTED_CPU_GAUSSIAN_H
#define VP_WEIGHTED_CPU_GAUSSIAN_H

#include "cpu/kernels/vector.h"
#include "steps/weighted/weighted.h"

void KERNEL(gaussian_of_bytes)(const vp_block *block);

#endif

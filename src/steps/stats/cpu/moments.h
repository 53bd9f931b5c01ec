#ifndef VP_CPU_MOMENTS_H
#define VP_CPU_MOMENTS_H

#include "cpu/kernels/vector.h"
#include "steps/stats/stats.h"

/* Adds each channel to a row of the state of `stats`. */
void KERNEL(add_moments)(const vp_view *samples, uint8_t *rows, int64_t row_stride);

#endif

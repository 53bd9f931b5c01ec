/* The CPU's wavelet steps: which rows are whose parents, and the edges. */
#ifndef VP_CPU_WAVELET_H
#define VP_CPU_WAVELET_H

#include "cpu/kernels.h"

int64_t vp_wavelet_scratch_bytes(const vp_op *op);
bool vp_cpu_forward_wavelet(const vp_cpu_kernels *kernels, const vp_task *task);
bool vp_cpu_inverse_wavelet(const vp_cpu_kernels *kernels, const vp_task *task);

#endif

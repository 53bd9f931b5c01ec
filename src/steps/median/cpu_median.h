/* The CPU's median and percentile: what each method needs around its kernel. */
#ifndef VP_CPU_MEDIAN_H
#define VP_CPU_MEDIAN_H

#include "cpu/blocks.h"
#include "steps/median/choice.h"

bool vp_cpu_median(const vp_cpu_kernels *kernels, const vp_task *task);
int64_t vp_median_scratch_bytes(const vp_op *op);

#endif

/* The parts of the median's definition that its kernels share. */
#ifndef VP_MEDIAN_H
#define VP_MEDIAN_H

#include "steps/step.h"

/* The mean of the two middle samples, ready for vp_store. It never overflows. */
double vp_middle_mean(double low, double high);

/* True if a full window has two middle samples to average. */
static inline bool vp_median_averages(const vp_op *op) {
    return op->params.even == VP_EVEN_MEAN && op->params.size.width * op->params.size.height % 2 == 0;
}

#endif

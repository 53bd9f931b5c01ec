/* The functions of expr/functions.h, on runs of f32 or f64. */
#ifndef VP_EXPR_CPU_FUNCTIONS_H
#define VP_EXPR_CPU_FUNCTIONS_H

#include "cpu/kernels/vector.h"
#include "expr/formula.h"

/* Only pow and atan2 read `second`. */
void KERNEL(apply_function)(const vp_term *term, const void *first, const void *second, void *to,
                            int64_t count);

#endif

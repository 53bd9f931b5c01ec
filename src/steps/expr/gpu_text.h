/* A formula's terms as CUDA, for gpu/formula.cuh and gpu/formula_pairs.cu. */
#ifndef VP_CUDA_FORMULA_H
#define VP_CUDA_FORMULA_H

#include "cuda/compiler.h"
#include "steps/expr/expr.h"

/* True if gpu/formula_pairs.cu can compute the op's formula. */
bool vp_formula_fits_pairs(const vp_op *op);

vp_generated vp_formula_text(const vp_op *op, bool in_pairs);

/* About how many instructions an output takes. */
int64_t vp_formula_operations(const vp_formula *formula);

#endif

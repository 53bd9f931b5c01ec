/* The user's own formula. The op's constants are its terms. */
#ifndef VP_EXPR_H
#define VP_EXPR_H

#include "expr/formula.h"
#include "op/step.h"

typedef struct {
    const char *code;
    const vp_formula *formula; /* in the arena given to `bind` */
} vp_expr_params;
VP_OWN_PARAMS(vp_expr_params, vp_expr_of);

static inline const vp_formula *vp_formula_of(const vp_op *op) {
    return vp_expr_of(op)->formula;
}

VP_DECLARE_KERNELS(expr);

#endif

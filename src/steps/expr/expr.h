/* The user's own formula, and those that other steps are made of. The op's constants are its terms.
 *
 * A formula of at most two arrays with the same channels is a node of `expr`, which has the kernels that
 * fuse. Any other is a node of `expr_of_many`, whose op has the output's channels for its input's. */
#ifndef VP_EXPR_H
#define VP_EXPR_H

#include "expr/formula.h"
#include "op/graph.h"

/* A kernel's own argument. */
typedef struct {
    int64_t term_count;
    vp_number numbers[VP_MAX_FORMULA_OPERANDS];
} vp_formula_args;

/* The last three are in the arena given to `bind`. */
typedef struct {
    const char *code;
    const vp_formula *formula;
    const vp_formula_types *types;
    const vp_formula_args *args;
    int second; /* the array that a node of `expr` reads beside the first, or 0; -1 if it takes the other step
                 */
} vp_expr_params;
VP_OWN_PARAMS(vp_expr_params, vp_expr_of);

static inline const vp_formula *vp_formula_of(const vp_op *op) {
    return vp_expr_of(op)->formula;
}

static inline bool vp_reads_many(const vp_op *op) {
    return vp_expr_of(op)->second < 0;
}

VP_DECLARE_KERNELS(expr);
VP_DECLARE_KERNELS(expr_of_many);

/* ---- For other steps ---- */

typedef struct {
    const char *name;
    int array; /* a value of the graph; negative for a number */
    vastpix_type type;
    double number;
} vp_named_operand;

static inline vp_named_operand vp_array_called(const char *name, int array) {
    return (vp_named_operand){.name = name, .array = array};
}

/* The type must hold the number. */
static inline vp_named_operand vp_number_called(const char *name, vastpix_type type, double number) {
    return (vp_named_operand){.name = name, .array = -1, .type = type, .number = number};
}

#define VP_FORMULA_OPERANDS(...) \
    (const vp_named_operand[]){__VA_ARGS__}, (int)VP_COUNT(((const vp_named_operand[]){__VA_ARGS__}))

/* Adds a formula whose result has this shape and type. The first operand is the array a. */
int vp_add_formula(vp_graph *graph, const vastpix_shape *shape, const char *code,
                   const vp_named_operand *operands, int count);

#endif

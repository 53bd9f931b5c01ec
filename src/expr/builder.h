/* Makes the terms of a formula: types them, picks their lanes, folds constants, and makes equal ones only
 * once. Terms are named by their index. Once memory has run out, every function gives term 0, and finishing
 * fails. */
#ifndef VP_BUILDER_H
#define VP_BUILDER_H

#include "expr/formula.h"

typedef struct {
    const vp_formula_types *types;
    vp_arena *arena;
    vp_term *terms;
    int32_t *known; /* a hash table of indexes plus 1, with twice the capacity */
    int count, capacity;
    bool failed;
} vp_builder;

/* False if memory ran out. */
bool vp_start_building(vp_builder *builder, const vp_formula_types *types, vp_arena *arena);

int vp_add_integer(vp_builder *builder, int64_t value);
int vp_add_real(vp_builder *builder, double value);
/* For X to DEPTH. */
int vp_add_position(vp_builder *builder, vp_operation operation);
int vp_add_formula_sample(vp_builder *builder, vp_read read, int dx, int dy, int dz);
/* `number` is counted among the operands that are numbers. */
int vp_add_number(vp_builder *builder, int number, vastpix_type type);

/* Operands that the operation does not have are ignored. Those of shifts and bit operations must be integers.
 */
int vp_add_operation(vp_builder *builder, vp_operation operation, int a, int b, int c);
/* 1 where the term is not 0, else 0. */
int vp_add_truth(vp_builder *builder, int term);

static inline bool vp_is_real_term(const vp_builder *builder, int term) {
    return vp_is_float(builder->terms[term].lane_type);
}

/* Keeps what `result` needs, and gives out the slots. Leaves the window alone. False if memory ran out. */
bool vp_finish_building(vp_builder *builder, int result, vp_formula *formula);

#endif

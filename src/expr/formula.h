/* A user's formula as a list of typed terms, each of which uses only earlier ones. Both backends run this, so
 * no text of the user's ever reaches a compiler. docs/expressions.md defines the language. */
#ifndef VP_FORMULA_H
#define VP_FORMULA_H

#include "base/arena.h"
#include "base/view.h"

enum { VP_MAX_FORMULA_BYTES = 16384, VP_MAX_FORMULA_DEPTH = 64, VP_MAX_FORMULA_REACH = 32 };

/* OP(name, operands). */
/* clang-format off */
#define VP_OPERATIONS(OP) \
    OP(CONSTANT, 0) OP(NUMBER, 0) OP(A, 0) OP(B, 0) OP(X, 0) OP(Y, 0) OP(Z, 0) OP(WIDTH, 0) OP(HEIGHT, 0) OP(DEPTH, 0) \
    OP(CONVERT, 1) OP(NEGATE, 1) OP(ABS, 1) OP(SQRT, 1) OP(FLOOR, 1) OP(ROUND, 1) \
    OP(EXP, 1) OP(LOG, 1) OP(SIN, 1) OP(COS, 1) \
    OP(ADD, 2) OP(SUBTRACT, 2) OP(MULTIPLY, 2) OP(DIVIDE, 2) OP(FLOOR_DIVIDE, 2) OP(MODULO, 2) OP(POW, 2) OP(ATAN2, 2) \
    OP(SHIFT_LEFT, 2) OP(SHIFT_RIGHT, 2) OP(AND, 2) OP(OR, 2) OP(XOR, 2) OP(MIN, 2) OP(MAX, 2) \
    OP(LESS, 2) OP(AT_MOST, 2) OP(EQUAL, 2) OP(UNEQUAL, 2) OP(SELECT, 3)
/* clang-format on */

#define VP_OPERATION_NAME(name, operands) VP_DO_##name,
typedef enum { VP_OPERATIONS(VP_OPERATION_NAME) } vp_operation;

int vp_operand_count(vp_operation operation);

static inline bool vp_is_comparison(vp_operation operation) {
    return operation >= VP_DO_LESS && operation <= VP_DO_UNEQUAL;
}

/* Those of functions.h, which are computed in f64. */
static inline bool vp_is_function(vp_operation operation) {
    return (operation >= VP_DO_EXP && operation <= VP_DO_COS) || operation == VP_DO_POW ||
           operation == VP_DO_ATAN2;
}

/* What A and B read. A is the first array, in the output's own channel; B is any other sample. */
typedef struct {
    int16_t array;   /* counted among the operands that are arrays */
    int16_t channel; /* from 1; 0 for the output's own */
    vastpix_type type;
} vp_read;

typedef union {
    int64_t whole;
    double real;
    vp_read read;
} vp_number;

/* The lane is i16, i32, i64, f32 or f64. An integer lane holds the term's whole range, and its operands', so
 * computing in it gives what 64 bits would. Operands are in the term's lane; but those of CONVERT may be in
 * any, and a comparison's result and SELECT's condition are integers as wide as the reals beside them.
 *
 * There is no padding, so that terms can be compared as bytes. */
typedef struct {
    vp_operation operation;
    vastpix_type lane_type;
    int32_t operands[3]; /* for A and B: dx, dy and dz; for NUMBER, which one */
    int32_t slot;        /* terms that are never needed together share one; a uniform one keeps its own */
    vp_number value;     /* of a constant, or of A or B */
    int64_t low, high;   /* of an integer */
} vp_term;

/* True for a term without operands that is the same at every position. */
static inline bool vp_is_uniform(const vp_term *term) {
    return term->operation == VP_DO_CONSTANT || term->operation == VP_DO_NUMBER ||
           (term->operation >= VP_DO_WIDTH && term->operation <= VP_DO_DEPTH);
}

/* True for a difference that only the next term reads, to take its absolute value. The two share a slot, and
 * can be run as one. */
static inline bool vp_is_distance(const vp_term *term, const vp_term *end) {
    return term->operation == VP_DO_SUBTRACT && term + 1 < end && term[1].slot == term->slot;
}

/* The last term is the result, in a lane that can be stored straight into the output's type. */
typedef struct {
    vp_term *terms;
    int count, slot_count;
    int varying_slot_count; /* those of the uniform terms come after these */
    vp_rect window;         /* the offsets in the text, and (0, 0) */
    int halo_z;
    bool uses_position, uses_z; /* the second is about `z` and `depth` */
    bool names_channels;
    uint32_t named_operands; /* a bit for each that the text names */
    vastpix_type output;
} vp_formula;

enum { VP_MAX_FORMULA_OPERANDS = 16 };

typedef struct {
    const char *name;
    vastpix_type type;
    int channels;                     /* 0 for a number */
    const char *const *channel_names; /* or NULL */
} vp_formula_operand;

typedef struct {
    vastpix_shape input;
    vastpix_type whole_output, real_output; /* the type that a result of each kind is stored in */
    vp_formula_operand operands[VP_MAX_FORMULA_OPERANDS]; /* the first is the input */
    int operand_count;
    bool is_trial; /* of the input and the operands only the names are known */
} vp_formula_types;

/* The error shows the text with a caret. A trial finds only what is wrong for every input. */
vastpix_status vp_compile_formula(const char *text, const vp_formula_types *types, vp_arena *arena,
                                  vp_formula *formula, vastpix_error *error);

/* Whether a formula could use an operand of this name. */
bool vp_can_name_operand(const char *name);

/* Makes the formula that is 1 where `formula` reads a hole, else 0. Of the arrays, those with a bit in
 * `masks` have become masks of their holes, and the others have none. False if memory ran out. */
bool vp_formula_of_holes(const vp_formula *formula, const vp_formula_types *types, uint32_t masks,
                         vp_arena *arena, vp_formula *holes);

/* The definition of a term that has operands, in 64 bits. `from` is the lane of the first operand. */
vp_number vp_evaluate(const vp_term *term, vastpix_type from, const vp_number operands[3]);

#endif

#include "expr/formula.h"

#include "base/both.h"

#include "expr/functions.h"

int vp_operand_count(vp_operation operation) {
#define OPERAND_COUNT(name, operands) operands,
    static const int counts[] = {VP_OPERATIONS(OPERAND_COUNT)};
    return counts[operation];
}

static int64_t floor_divide(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return b ? (int64_t)(0 - (uint64_t)a) : 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t on_integers(vp_operation operation, int64_t a, int64_t b) {
    switch (operation) {
    case VP_DO_NEGATE: return (int64_t)(0 - (uint64_t)a);
    case VP_DO_ABS: return a < 0 ? (int64_t)(0 - (uint64_t)a) : a;
    case VP_DO_ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
    case VP_DO_SUBTRACT: return (int64_t)((uint64_t)a - (uint64_t)b);
    case VP_DO_MULTIPLY: return (int64_t)((uint64_t)a * (uint64_t)b);
    case VP_DO_FLOOR_DIVIDE: return floor_divide(a, b);
    case VP_DO_MODULO: return b ? (int64_t)((uint64_t)a - (uint64_t)floor_divide(a, b) * (uint64_t)b) : 0;
    case VP_DO_SHIFT_LEFT: return (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
    case VP_DO_SHIFT_RIGHT: return a >> ((uint64_t)b < 64 ? b : 63);
    case VP_DO_AND: return a & b;
    case VP_DO_OR: return a | b;
    case VP_DO_XOR: return a ^ b;
    case VP_DO_MIN: return vp_min(a, b);
    case VP_DO_MAX: return vp_max(a, b);
    case VP_DO_LESS: return a < b;
    case VP_DO_AT_MOST: return a <= b;
    case VP_DO_EQUAL: return a == b;
    case VP_DO_UNEQUAL: return a != b;
    default: return a;
    }
}

static double modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Rounded to f32, each of these but the functions is what f32 arithmetic gives. */
static double on_reals(vp_operation operation, double a, double b) {
    switch (operation) {
    case VP_DO_NEGATE: return -a;
    case VP_DO_ABS: return fabs(a);
    case VP_DO_SQRT: return sqrt(a);
    case VP_DO_FLOOR: return floor(a);
    case VP_DO_ROUND: return rint(a);
    case VP_DO_EXP: return vp_formula_exp(a);
    case VP_DO_LOG: return vp_formula_log(a);
    case VP_DO_SIN:
    case VP_DO_COS: return vp_formula_sine(a, operation == VP_DO_COS);
    case VP_DO_POW: return vp_formula_pow(a, b);
    case VP_DO_ATAN2: return vp_formula_atan2(a, b);
    case VP_DO_ADD: return a + b;
    case VP_DO_SUBTRACT: return a - b;
    case VP_DO_MULTIPLY: return a * b;
    case VP_DO_DIVIDE: return a / b;
    case VP_DO_MODULO: return modulo(a, b);
    case VP_DO_MIN:
    case VP_DO_MAX:
        return isnan(a) || isnan(b)                                              ? NAN
               : (vp_order_key(a) < vp_order_key(b)) == (operation == VP_DO_MIN) ? a
                                                                                 : b;
    case VP_DO_LESS: return a < b;
    case VP_DO_AT_MOST: return a <= b;
    case VP_DO_EQUAL: return a == b;
    case VP_DO_UNEQUAL: return a != b;
    default: return a;
    }
}

vp_number vp_evaluate(const vp_term *term, vastpix_type from, const vp_number operands[3]) {
    if (term->operation == VP_DO_SELECT)
        return operands[operands[0].whole ? 1 : 2];
    if (vp_is_float(from)) {
        double result = on_reals(term->operation, operands[0].real, operands[1].real);
        return vp_is_float(term->lane_type) ? (vp_number){.real = vp_quantize(term->lane_type, result)}
                                            : (vp_number){(int64_t)result};
    }
    int64_t result = on_integers(term->operation, operands[0].whole, operands[1].whole);
    if (!vp_is_float(term->lane_type))
        return (vp_number){result};
    return (vp_number){.real = term->lane_type == VASTPIX_F32 ? (float)result : (double)result};
}

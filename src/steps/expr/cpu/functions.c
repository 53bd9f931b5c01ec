/* Plain loops, which the compiler turns into vectors. */
#include "steps/expr/cpu/functions.h"

#include "expr/functions.h"

enum { RUN = 256 };

#define EACH(expression) \
    for (int64_t i = 0; i < count; i++) \
        to[i] = expression; \
    break

static void apply(vp_operation operation, const double *restrict a, const double *restrict b,
                  double *restrict to, int64_t count) {
    switch (operation) {
    case VP_DO_EXP: EACH(vp_formula_exp(a[i]));
    case VP_DO_LOG: EACH(vp_formula_log(a[i]));
    case VP_DO_POW: EACH(vp_formula_pow(a[i], b[i]));
    case VP_DO_ATAN2: EACH(vp_formula_atan2(a[i], b[i]));
    case VP_DO_SIN: EACH(vp_near_sine(a[i], 0));
    default: EACH(vp_near_sine(a[i], 1));
    }
    for (int64_t i = 0; (operation == VP_DO_SIN || operation == VP_DO_COS) && i < count; i++)
        if (vp_size_of(a[i]) >= VP_FAR_ANGLE)
            to[i] = vp_far_sine(a[i], operation == VP_DO_COS);
}

void KERNEL(apply_function)(const vp_term *term, const void *first, const void *second, void *to,
                            int64_t count) {
    second = vp_operand_count(term->operation) > 1 ? second : first;
    if (term->lane_type == VASTPIX_F64) {
        apply(term->operation, first, second, to, count);
        return;
    }
    for (int64_t start = 0; start < count; start += RUN) {
        double a[RUN], b[RUN], results[RUN];
        const int64_t length = vp_min(RUN, count - start);
        for (int64_t i = 0; i < length; i++) {
            a[i] = ((const float *)first)[start + i];
            b[i] = ((const float *)second)[start + i];
        }
        apply(term->operation, a, b, results, length);
        for (int64_t i = 0; i < length; i++)
            ((float *)to)[start + i] = (float)results[i];
    }
}

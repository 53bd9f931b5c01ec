/* Integer helpers for sizes. Sums and products saturate, so an overflow fails a budget instead of wrapping.
 */
#ifndef VP_SIZES_H
#define VP_SIZES_H

#include <stdint.h>

#define VP_KIB ((int64_t)1 << 10)
#define VP_MIB ((int64_t)1 << 20)
#define VP_GIB ((int64_t)1 << 30)
#define VP_HUGE ((int64_t)1 << 61)

static inline int64_t vp_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t vp_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t vp_clamp(int64_t value, int64_t low, int64_t high) {
    return vp_min(vp_max(value, low), high);
}

/* These three take any sign of `a`, and a positive `b`. */
static inline int64_t vp_floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t vp_ceil_div(int64_t a, int64_t b) {
    /* A division takes long, and most sizes that are divided here make just one piece. */
    return a > 0 && a <= b ? 1 : a / b + (a % b > 0);
}

static inline int64_t vp_round_up(int64_t a, int64_t b) {
    return vp_ceil_div(a, b) * b;
}

/* These two take 0 to VP_HUGE. */
static inline int64_t vp_add(int64_t a, int64_t b) {
    return vp_min(a + b, VP_HUGE);
}

static inline int64_t vp_mul(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? VP_HUGE : vp_min(product, VP_HUGE);
}

#endif

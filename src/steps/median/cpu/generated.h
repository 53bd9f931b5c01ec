/* What the networks that the build generates are written in. TYPE names the type of each. */
#ifndef VP_MEDIAN_GENERATED_H
#define VP_MEDIAN_GENERATED_H

#include "steps/median/cpu/middle.h"

/* Thousands of calls that each still had to choose their type would take long to compile. */
#define FUNCTIONS_FOR(type) \
    INLINE vec lower_##type(vec a, vec b) { \
        return minimum(key_kind(type), a, b); \
    } \
    INLINE vec higher_##type(vec a, vec b) { \
        return maximum(key_kind(type), a, b); \
    } \
    INLINE vec input_##type(const uint8_t *at) { \
        return to_key(type, load(at)); \
    }
FUNCTIONS_FOR(U8)
FUNCTIONS_FOR(U16)
FUNCTIONS_FOR(I16)
FUNCTIONS_FOR(I32)
FUNCTIONS_FOR(F32)
FUNCTIONS_FOR(F64)

typedef vec Lane;
#define lower EXPAND_AND_JOIN(lower, TYPE)
#define higher EXPAND_AND_JOIN(higher, TYPE)

#endif

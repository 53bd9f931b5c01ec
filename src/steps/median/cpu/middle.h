/* Running a network, and from the keys that it has picked to a median. */
#ifndef VP_MIDDLE_H
#define VP_MIDDLE_H

#include "cpu/kernels/keys.h"
#include "steps/median/cpu/methods.h"

INLINE void interpret(const vp_program *program, lane_type kind, uint8_t *slots) {
    for (const vp_exchange *next = program->exchanges, *end = next + program->exchange_count; next < end;
         next++) {
        const uint8_t *first = slots + next->a, *second = slots + next->b;
        uint8_t *low = slots + next->low, *high = slots + next->high;
        UNROLLED
        for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES) {
            vec a = load(first + at), b = load(second + at);
            store(low + at, minimum(kind, a, b));
            store(high + at, maximum(kind, a, b));
        }
    }
}

/* Of two middle samples, without overflow. */
INLINE vec mean(lane_type type, vec a, vec b) {
    if (!is_real(type)) {
        vec floored = add(type, a & b, shift_right(type, a ^ b, 1));
        return add(type, floored, (a ^ b) & floored & splat(type, 1));
    }
    vec half = splat(type, 0.5), sum = add(type, a, b);
    vec overflowed = equal(type, absolute(type, sum), splat(type, __builtin_inf()));
    return canonical(type, pick(overflowed, add(type, multiply(type, a, half), multiply(type, b, half)),
                                multiply(type, sum, half)));
}

INLINE vec median_from_keys(lane_type type, bool averages, vec lower, vec upper, vec largest) {
    vec median = averages ? mean(type, from_key(type, lower), from_key(type, upper)) : from_key(type, upper);
    if (!is_real(type))
        return median;
    return nan_where(type, greater(key_kind(type), largest, to_key(type, splat(type, __builtin_inf()))),
                     median);
}

#endif

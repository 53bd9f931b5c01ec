/* What a neighbour adds to a centre's sums: its weight, and the product of that and its difference. */
#ifndef VP_BILATERAL_TERMS_H
#define VP_BILATERAL_TERMS_H

#include "cpu/kernels/vector.h"
#include "steps/bilateral/bilateral.h"

/* Rows of terms are made in two stages, so that neither runs out of registers. In between, a weight is
 * factor * 2^rest; `weights` has the factors, and `products` the differences. */
typedef struct {
    uint8_t *weights, *products, *rests;
} terms;

/* The factor has the weight in space and the whole part of the exponent. That is exact, as neither is below
 * 2^-60. A neighbour that is left out gets three zeros. */
INLINE void begin_terms(lane_type kind, vec scale, vec in_space, vec difference, terms to, int64_t at) {
    /* A sum with this has the nearest whole number in its low bits. */
    const vec rounder = splat(kind, kind == F32 ? 0x1.8p23 : 0x1.8p52),
              most = splat(kind, -VP_LEAST_EXPONENT);
    const vec scaled = multiply(kind, difference, scale), square = multiply(kind, scaled, scaled),
              whole = subtract(kind, rounder, square),
              factor = add(kind == F32 ? I32 : I64, in_space, shift_left(kind, whole, kind == F32 ? 23 : 52)),
              rest = subtract(kind, subtract(kind, rounder, whole), square);
    store(to.products + at, zero_if_greater(kind, square, most, difference));
    store(to.weights + at, zero_if_greater(kind, square, most, factor));
    store(to.rests + at, zero_if_greater(kind, square, most, rest));
}

/* Keeps the compiler from moving the work for `v` to where it is used. */
INLINE vec in_order(vec v) {
#ifndef VP_PORTABLE
    __asm__ volatile("" : "+v"(v));
#endif
    return v;
}

/* The vectors that are completed side by side, as each step of a polynomial waits for the one before. */
enum { SIDE_BY_SIDE = 8 };

INLINE void complete_vectors(lane_type kind, int64_t count, terms all, int64_t first) {
    static const double series[] = VP_POWER_SERIES;
    const int length = kind == F32 ? VP_SINGLE_TERMS : VP_DOUBLE_TERMS;
    vec powers[SIDE_BY_SIDE];
    UNROLLED
    for (int64_t m = 0; m < count; m++)
        powers[m] = splat(kind, series[length - 1]);
    UNROLLED
    for (int k = length - 2; k >= 0; k--) {
        UNROLLED
        for (int64_t m = 0; m < count; m++)
            powers[m] =
                in_order(add(kind, multiply(kind, powers[m], load(all.rests + first + m * VECTOR_BYTES)),
                             splat(kind, series[k])));
    }
    UNROLLED
    for (int64_t m = 0; m < count; m++) {
        const int64_t at = first + m * VECTOR_BYTES;
        const vec weight = multiply(kind, powers[m], load(all.weights + at));
        store(all.weights + at, weight);
        store(all.products + at, multiply(kind, weight, load(all.products + at)));
    }
}

INLINE void complete_terms(lane_type kind, terms all, int64_t bytes) {
    const int64_t step = (int64_t)SIDE_BY_SIDE * VECTOR_BYTES;
    int64_t at = 0;
    for (; at + step <= bytes; at += step)
        complete_vectors(kind, SIDE_BY_SIDE, all, at);
    for (; at < bytes; at += VECTOR_BYTES)
        complete_vectors(kind, 1, all, at);
}

/* Bytes have so few differences that their weights for the range can be in a table. */
enum { TABLE_BYTES = 256 * sizeof(float) };
INLINE bool has_table(lane_type kind, lane_type from) {
    return LOOKS_UP_QUICKLY && kind == F32 && from == U8;
}

static inline void fill_table(uint8_t *table, vec scale) {
    float differences[TABLE_BYTES / sizeof(float)];
    uint8_t rests[TABLE_BYTES];
    const terms all = {table, (uint8_t *)differences, rests};
    for (size_t i = 0; i < VP_COUNT(differences); i++)
        differences[i] = (float)i;
    for (int64_t at = 0; at < TABLE_BYTES; at += VECTOR_BYTES)
        begin_terms(F32, scale, splat(F32, 1), load(all.products + at), all, at);
    complete_terms(F32, all, TABLE_BYTES);
}

/* Centres, and the samples that lie at one offset from them. */
typedef struct {
    vec scale, in_space;
    const uint8_t *own, *others, *table;
} row_pair;

/* Begins the terms of the vector at sample i. With a table they are complete at once. */
INLINE void weigh_vector(lane_type kind, lane_type from, const row_pair *pair, terms to, int64_t i) {
    const lane_type lanes = has_table(kind, from) ? I32 : kind;
    const vec difference =
        subtract(lanes, load_as(lanes, from, pair->others, i), load_as(lanes, from, pair->own, i));
    const int64_t at = i * size_of(kind);
    if (!has_table(kind, from)) {
        begin_terms(kind, pair->scale, pair->in_space, difference, to, at);
        return;
    }
    const vec weight = multiply(F32, pair->in_space, look_up(pair->table, absolute(I32, difference)));
    store(to.weights + at, weight);
    store(to.products + at, multiply(F32, weight, (vec) __builtin_convertvector((vi32)difference, vf32)));
}

#endif

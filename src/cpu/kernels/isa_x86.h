/* The primitives of vector.h for SSE2, AVX2 and AVX-512. */
#ifndef VP_ISA_X86_H
#define VP_ISA_X86_H

#include <immintrin.h>

#if VECTOR_BYTES == 64
#define X86(name) _mm512_##name
#define FROM_128(v) ((vec)_mm512_castsi128_si512(v))
#define FROM_HALF(v) ((vec)_mm512_castsi256_si512((__m256i)(v)))
#define LOW_128(v) _mm512_castsi512_si128(v)
#define LOW_HALF(v) _mm512_castsi512_si256(v)
#define LOW_HALF_F32(v) ((__m256)LOW_HALF(v))
#elif VECTOR_BYTES == 32
#define X86(name) _mm256_##name
#define FROM_128(v) ((vec)_mm256_castsi128_si256(v))
#define FROM_HALF(v) FROM_128((__m128i)(v))
#define LOW_128(v) _mm256_castsi256_si128(v)
#define LOW_HALF(v) LOW_128(v)
#define LOW_HALF_F32(v) ((__m128)LOW_HALF(v))
#else
#define X86(name) _mm_##name
#define FROM_128(v) ((vec)(v))
#define FROM_HALF(v) ((vec)(v))
#define LOW_128(v) (v)
#define LOW_HALF(v) (v)
#define LOW_HALF_F32(v) ((__m128)(v))
#endif

INLINE vec load_low(const uint8_t *from, int64_t bytes) {
    if (bytes == VECTOR_BYTES)
        return load(from);
#if VECTOR_BYTES == 64
    if (bytes == 32)
        return FROM_HALF(_mm256_loadu_si256((const __m256i *)from));
#endif
    if (bytes == 16)
        return FROM_128(_mm_loadu_si128((const __m128i *)from));
    if (bytes == 8)
        return FROM_128(_mm_loadl_epi64((const __m128i *)from));
    int32_t word = 0;
    memcpy(&word, from, bytes);
    return FROM_128(_mm_cvtsi32_si128(word));
}

INLINE void store_low(uint8_t *to, int64_t bytes, vec v) {
    if (bytes == VECTOR_BYTES)
        store(to, v);
#if VECTOR_BYTES == 64
    else if (bytes == 32)
        _mm256_storeu_si256((__m256i *)to, LOW_HALF(v));
#endif
    else if (bytes == 16)
        _mm_storeu_si128((__m128i *)to, LOW_128(v));
    else if (bytes == 8)
        _mm_storel_epi64((__m128i *)to, LOW_128(v));
    else
        memcpy(to, &(int32_t){_mm_cvtsi128_si32(LOW_128(v))}, bytes);
}

INLINE vec minimum(lane_type kind, vec a, vec b) {
    switch (kind) {
    case U8: return X86(min_epu8)(a, b);
    case I16: return X86(min_epi16)(a, b);
    case F32: return (vec)X86(min_ps)((vf32)a, (vf32)b);
    case F64: return (vec)X86(min_pd)((vf64)a, (vf64)b);
#if VECTOR_BYTES == 16
    case U16: return _mm_sub_epi16(a, _mm_subs_epu16(a, b));
#else
    case U16: return X86(min_epu16)(a, b);
    case I32: return X86(min_epi32)(a, b);
#endif
#if VECTOR_BYTES == 64
    default: return _mm512_min_epi64(a, b);
#else
    default: return pick(greater(kind, a, b), b, a);
#endif
    }
}

INLINE vec maximum(lane_type kind, vec a, vec b) {
    switch (kind) {
    case U8: return X86(max_epu8)(a, b);
    case I16: return X86(max_epi16)(a, b);
    case F32: return (vec)X86(max_ps)((vf32)a, (vf32)b);
    case F64: return (vec)X86(max_pd)((vf64)a, (vf64)b);
#if VECTOR_BYTES == 16
    case U16: return _mm_add_epi16(b, _mm_subs_epu16(a, b));
#else
    case U16: return X86(max_epu16)(a, b);
    case I32: return X86(max_epi32)(a, b);
#endif
#if VECTOR_BYTES == 64
    default: return _mm512_max_epi64(a, b);
#else
    default: return pick(greater(kind, a, b), a, b);
#endif
    }
}

INLINE vec add_saturated_u8(vec a, vec b) {
    return X86(adds_epu8)(a, b);
}

INLINE vec subtract_saturated_u8(vec a, vec b) {
    return X86(subs_epu8)(a, b);
}

INLINE vec average_u8(vec a, vec b) {
    return X86(avg_epu8)(a, b);
}

INLINE vec square_root(lane_type kind, vec v) {
    return kind == F32 ? (vec)X86(sqrt_ps)((vf32)v) : (vec)X86(sqrt_pd)((vf64)v);
}

INLINE vec round_f32_to_i32(vec v) {
    return X86(cvtps_epi32)((vf32)v);
}

INLINE vec widen_i32_to_f64(vec v) {
    return (vec)X86(cvtepi32_pd)(LOW_HALF(v));
}

INLINE vec widen_f32_to_f64(vec v) {
    return (vec)X86(cvtps_pd)(LOW_HALF_F32(v));
}

INLINE vec round_f64_to_i32(vec v) {
    return FROM_HALF(X86(cvtpd_epi32)((vf64)v));
}

INLINE vec round_f64_to_f32(vec v) {
    return FROM_HALF(X86(cvtpd_ps)((vf64)v));
}

INLINE vec load_widened(lane_type from, lane_type to, const uint8_t *samples, int64_t bytes) {
#if VECTOR_BYTES == 16
    vec v = load_low(samples, bytes);
    if (from == U8)
        v = _mm_unpacklo_epi8(v, _mm_setzero_si128());
    if (to == I16)
        return v;
    return from == I16 ? _mm_srai_epi32(_mm_unpacklo_epi16(v, v), 16)
                       : _mm_unpacklo_epi16(v, _mm_setzero_si128());
#else
    if (from == U8 && to == I32)
        return X86(cvtepu8_epi32)(LOW_128(load_low(samples, bytes)));
    /* GCC merges the load into the conversion only if it never passes through a whole vector. */
    __typeof__(LOW_HALF((vec){0})) half;
    if (bytes == sizeof half)
        memcpy(&half, samples, sizeof half);
    else
        half = LOW_HALF(load_low(samples, bytes));
    return from == U8    ? X86(cvtepu8_epi16)(half)
           : from == I16 ? X86(cvtepi16_epi32)(half)
                         : X86(cvtepu16_epi32)(half);
#endif
}

INLINE vec narrow_integers(lane_type from, lane_type to, vec v) {
#if VECTOR_BYTES == 64
    if (to == I16)
        return FROM_HALF(_mm512_cvtsepi32_epi16(v));
    v = maximum(from, v, (vec){0});
    if (from == I16)
        return FROM_HALF(_mm512_cvtusepi16_epi8(v));
    return to == U16 ? FROM_HALF(_mm512_cvtusepi32_epi16(v)) : FROM_128(_mm512_cvtusepi32_epi8(v));
#else
#if VECTOR_BYTES == 32
    __m128i low = LOW_128(v), high = _mm256_extracti128_si256(v, 1);
    if (to == U16)
        return FROM_128(_mm_packus_epi32(low, high));
#else
    __m128i low = v, high = v;
    if (to == U16) {
        low = _mm_sub_epi32(maximum(I32, v, (vec){0}), _mm_set1_epi32(32768));
        return _mm_xor_si128(_mm_packs_epi32(low, low), _mm_set1_epi16(INT16_MIN));
    }
#endif
    if (from == I32)
        low = high = _mm_packs_epi32(low, high);
    return FROM_128(to == I16 ? low : _mm_packus_epi16(low, high));
#endif
}

INLINE vec multiply_high_i16(vec a, vec b) {
    return X86(mulhi_epi16)(a, b);
}

INLINE vec dot_i16_pairs(vec a, vec b) {
    return X86(madd_epi16)(a, b);
}

#if VECTOR_BYTES > 16
INLINE vec absolute_whole(lane_type kind, vec v) {
    return kind == I16 ? X86(abs_epi16)(v) : X86(abs_epi32)(v);
}

#define HAS_LOAD_RGB
INLINE vec load_rgb(const uint8_t *from) {
    const __m128i spread = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
#if VECTOR_BYTES == 64
    const __m512i words = _mm512_setr_epi32(0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0);
    return _mm512_shuffle_epi8(_mm512_permutexvar_epi32(words, _mm512_maskz_loadu_epi32(0xFFF, from)),
                               _mm512_broadcast_i32x4(spread));
#else
    __m128i high = _mm_srli_si128(_mm_loadu_si128((const __m128i *)(from + 8)), 4);
    return _mm256_shuffle_epi8(_mm256_inserti128_si256(load_low(from, 16), high, 1),
                               _mm256_broadcastsi128_si256(spread));
#endif
}
#endif

INLINE uint64_t byte_mask(vec v) {
#if VECTOR_BYTES == 64
    return _mm512_movepi8_mask(v);
#else
    return (uint32_t)X86(movemask_epi8)(v);
#endif
}

INLINE int32_t sum_i32(vec v) {
#if VECTOR_BYTES == 64
    return _mm512_reduce_add_epi32(v);
#else
    __m128i sum = LOW_128(v);
#if VECTOR_BYTES == 32
    sum = _mm_add_epi32(sum, _mm256_extracti128_si256(v, 1));
#endif
    sum = _mm_add_epi32(sum, _mm_srli_si128(sum, 8));
    return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_si128(sum, 4)));
#endif
}

INLINE vec add_exact_product(vec sum, vec a, vec b) {
#if VECTOR_BYTES > 16
    /* With the intrinsic, GCC keeps a second copy of each sum for the cast. */
    __asm__("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return add(F64, sum, multiply(F64, a, b));
#endif
}

INLINE vec running_sums(vec v) {
#if VECTOR_BYTES == 64
    v = add(I32, v, _mm512_slli_epi64(v, 32));
    v = add(I32, v, _mm512_maskz_shuffle_epi32(0xCCCC, v, _MM_PERM_BBBB));
    v = add(I32, v, _mm512_maskz_permutex_epi64(0xCC, _mm512_shuffle_epi32(v, _MM_PERM_DDDD), 0));
    return add(I32, v, _mm512_maskz_permutexvar_epi32(0xFF00, splat(I32, 7), v));
#elif VECTOR_BYTES == 32
    v = add(I32, v, _mm256_slli_si256(v, 4));
    v = add(I32, v, _mm256_slli_si256(v, 8));
    return add(I32, v, _mm256_inserti128_si256((vec){0}, _mm_shuffle_epi32(LOW_128(v), 0xFF), 1));
#else
    v = add(I32, v, _mm_slli_si128(v, 4));
    return add(I32, v, _mm_slli_si128(v, 8));
#endif
}

INLINE vec last_i32(vec v) {
#if VECTOR_BYTES == 64
    return _mm512_permutexvar_epi32(splat(I32, 15), v);
#elif VECTOR_BYTES == 32
    return _mm256_permutevar8x32_epi32(v, splat(I32, 7));
#else
    return _mm_shuffle_epi32(v, 0xFF);
#endif
}

#if VECTOR_BYTES == 64
INLINE vec among_32(const uint8_t *table, vec indexes) {
    return _mm512_permutex2var_epi32(load(table), indexes, load(table + VECTOR_BYTES));
}

/* Most vectors want only early entries, and permuting those is quicker than gathering. */
#define LOOKS_UP_QUICKLY true
INLINE vec look_up(const uint8_t *table, vec indexes) {
    if (_mm512_test_epi32_mask(indexes, splat(I32, ~127)))
        return _mm512_i32gather_epi32(indexes, table, 4);
    const __mmask16 is_odd = _mm512_test_epi32_mask(indexes, splat(I32, 32));
    vec halves[2];
    for (int64_t half = 0; half < 2; half++, table += (int64_t)4 * VECTOR_BYTES)
        halves[half] = _mm512_mask_blend_epi32(is_odd, among_32(table, indexes),
                                               among_32(table + (int64_t)2 * VECTOR_BYTES, indexes));
    return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(indexes, splat(I32, 64)), halves[0], halves[1]);
}
#endif

INLINE vec load_blocks(const uint8_t *from, int64_t stride __attribute__((unused))) {
    vec v = load_low(from, 16);
#if VECTOR_BYTES == 64
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(from + stride)), 1);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(from + 2 * stride)), 2);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(from + 3 * stride)), 3);
#elif VECTOR_BYTES == 32
    v = _mm256_inserti128_si256(v, _mm_loadu_si128((const __m128i *)(from + stride)), 1);
#endif
    return v;
}

INLINE vec interleave(int64_t size, bool upper_halves, vec a, vec b) {
    switch (size) {
    case 1: return upper_halves ? X86(unpackhi_epi8)(a, b) : X86(unpacklo_epi8)(a, b);
    case 2: return upper_halves ? X86(unpackhi_epi16)(a, b) : X86(unpacklo_epi16)(a, b);
    case 4: return upper_halves ? X86(unpackhi_epi32)(a, b) : X86(unpacklo_epi32)(a, b);
    default: return upper_halves ? X86(unpackhi_epi64)(a, b) : X86(unpacklo_epi64)(a, b);
    }
}

#endif

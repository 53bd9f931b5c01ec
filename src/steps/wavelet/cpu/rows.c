#include "steps/wavelet/cpu/rows.h"

/* Both round down. Samples that stay in their own type fill a vector with twice as many. */
INLINE vec mean_of_two(lane_type kind, lane_type type, vec a, vec b) {
    if (kind == type && kind != U8)
        return add(kind, a & b, shift_right(kind, a ^ b, 1));
    return kind == U8 ? subtract(U8, average_u8(a, b), (a ^ b) & splat(U8, 1))
                      : shift_right(kind, add(kind, a, b), 1);
}

INLINE vec mean_of_four(lane_type kind, lane_type type, vec a, vec b, vec c, vec d) {
    if (kind == U8) {
        /* Two halves that were rounded away make a whole. */
        vec first = mean_of_two(U8, U8, a, b), second = mean_of_two(U8, U8, c, d);
        return subtract(U8, average_u8(first, second),
                        (first ^ second) & ~((a ^ b) & (c ^ d)) & splat(U8, 1));
    }
    if (kind == type && size_of(kind) == 2) {
        const vec first = mean_of_two(kind, type, a, b), second = mean_of_two(kind, type, c, d);
        return add(kind, mean_of_two(kind, type, first, second),
                   (first ^ second) & (a ^ b) & (c ^ d) & splat(kind, 1));
    }
    if (type == I32 && kind == I32) {
        /* The sum would need 34 bits, so quarters and remainders are added apart. */
        vi32 quarters = ((vi32)a >> 2) + ((vi32)b >> 2) + ((vi32)c >> 2) + ((vi32)d >> 2);
        return (vec)(quarters + ((((vi32)a & 3) + ((vi32)b & 3) + ((vi32)c & 3) + ((vi32)d & 3)) >> 2));
    }
    vec sum = add(kind, add(kind, add(kind, a, b), c), d);
    if (!is_real(kind))
        return shift_right(kind, sum, 2);
    vec quarter = multiply(kind, sum, splat(kind, 0.25));
    return is_real(type) ? quarter : floor_f64(quarter);
}

/* For samples whose parents are in their own row, `offset` samples away. */
INLINE vec predict_within(const vp_wavelet_row *row, lane_type kind, lane_type type, int64_t i,
                          int64_t offset) {
    vec left = load_as(kind, type, row->row, i - offset), right = load_as(kind, type, row->row, i + offset);
    return type < I32 ? mean_of_two(kind, type, left, right)
                      : mean_of_four(kind, type, left, right, left, right);
}

/* For samples whose parents are in the rows above and below: diagonally, or else straight. */
INLINE vec predict_across(const vp_wavelet_row *row, lane_type kind, lane_type type, int64_t i,
                          int64_t offset, vec diagonal) {
    vec above = load_as(kind, type, row->above, i), below = load_as(kind, type, row->below, i);
    vec corners = mean_of_four(
        kind, type, load_as(kind, type, row->above, i - offset), load_as(kind, type, row->above, i + offset),
        load_as(kind, type, row->below, i - offset), load_as(kind, type, row->below, i + offset));
    return pick(diagonal, corners,
                type < I32 ? mean_of_two(kind, type, above, below)
                           : mean_of_four(kind, type, above, above, below, below));
}

INLINE lane_type wide_kind(lane_type type) {
    return type == U8 ? I16 : type < I32 ? I32 : type;
}

/* A vector of bytes from `row` minus `predicted`, as two vectors of i16. */
INLINE void store_differences(uint8_t *out, const uint8_t *row, int64_t index, vec predicted) {
    uint8_t bytes[VECTOR_BYTES];
    store(bytes, predicted);
    UNROLLED
    for (int64_t half = 0; half < VECTOR_BYTES; half += VECTOR_BYTES / 2)
        store_as(I16, I16, out, index + half,
                 subtract(I16, load_as(I16, U8, row, index + half), load_as(I16, U8, bytes, half)));
}

INLINE void forward_row(vp_wavelet_row row, lane_type type, bool magnitudes, int64_t row_span) {
    const lane_type kind = type == U8 || (magnitudes && type < I32) ? type
                           : magnitudes && type == I32              ? F64
                                                                    : wide_kind(type);
    const int64_t step = row.op->input.channels;
    FOR_EACH_VECTOR(i, kind, row.count) {
        vec spans = load_as(kind == U16 ? I16 : kind, U8, row.spans, i),
            sample = load_as(kind, type, row.row, i), predicted = {0};
        prefetch(row.row, row.row_ahead + i * size_of(type));
        prefetch(row.out, row.out_ahead + i * size_of(magnitudes ? kind : wide_kind(type)));
        if (kind == U8 && !magnitudes && VECTOR_BYTES == 64)
            prefetch(row.out, row.out_ahead + 2 * i + 64);
        vec at_row_span = equal(kind, spans, splat(kind, (double)row_span));
        if (row.above)
            predicted = predict_across(&row, kind, type, i, row_span * step, at_row_span);
        UNROLLED
        for (int64_t span = 1; span < row_span; span *= 2)
            predicted = pick(equal(kind, spans, splat(kind, (double)span)),
                             predict_within(&row, kind, type, i, span * step), predicted);
        if (kind == U8 && !magnitudes) {
            store_differences(row.out, row.row, i, predicted);
            continue;
        }
        vec v = subtract(kind, sample, predicted);
        if (magnitudes)
            v = kind < I32
                    ? subtract(kind, maximum(kind, sample, predicted), minimum(kind, sample, predicted))
                    : absolute(kind, v);
        if (magnitudes && !row.above)
            v = is_real(kind) ? nan_where(kind, at_row_span, v) : v & ~at_row_span;
        store_as(kind, kind, row.out, i, v);
    }
}

INLINE void forward(const vp_wavelet_row *row, lane_type type, bool magnitudes) {
    switch (row->row_span) {
    case 1: forward_row(*row, type, magnitudes, 1); break;
    case 2: forward_row(*row, type, magnitudes, 2); break;
    case 4: forward_row(*row, type, magnitudes, 4); break;
    default: forward_row(*row, type, magnitudes, 8); break;
    }
}

void KERNEL(forward_wavelet)(const vp_wavelet_row *row) {
    if (row->op->step == &vp_step_wavelet_detail)
        WITH_CONSTANT_TYPE(row->op->input.type, forward(row, TYPE, true))
    else
        WITH_CONSTANT_TYPE(row->op->input.type, forward(row, TYPE, false))
}

INLINE void inverse_row(vp_wavelet_row row, lane_type type, int64_t span) {
    const lane_type kind = wide_kind(type);
    const int64_t offset = span * row.op->input.channels;
    const vec level = splat(kind, (double)span);
    for (int64_t i = 0; i < row.count; i += lanes_of(kind)) {
        vec spans = load_as(kind, U8, row.spans, i), v = load_as(kind, type, row.row, i);
        vec at_span = equal(kind, spans, level);
        if (span == row.row_span)
            v = pick(greater(kind, level, spans), v,
                     add(kind, v, predict_across(&row, kind, type, i, offset, at_span)));
        else
            v = pick(at_span, add(kind, v, predict_within(&row, kind, type, i, offset)), v);
        store_as(kind, type, row.out, i, v);
    }
}

void KERNEL(inverse_wavelet)(const vp_wavelet_row *row, int64_t span) {
    WITH_CONSTANT_TYPE(row->op->input.type, inverse_row(*row, TYPE, span))
}

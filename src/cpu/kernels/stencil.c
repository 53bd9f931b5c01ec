#include "cpu/kernels/vector.h"

/* sqrt(g^2 + k^2), scaled as the reference scales it. */
INLINE vec scaled_length(lane kind, vec g, vec k) {
    const double limit = kind == F32 ? 0x1p50 : 0x1p450, step = kind == F32 ? 0x1p100 : 0x1p600;
    vec size = add(kind, absolute(kind, g), absolute(kind, k));
    vec large = greater(kind, size, splat(kind, limit)), small = greater(kind, splat(kind, 1 / limit), size);
    vec up = splat(kind, step), down = splat(kind, 1 / step), one = splat(kind, 1);
    vec scale = pick(large, down, pick(small, up, one)), back = pick(large, up, pick(small, down, one));
    g = multiply(kind, g, scale);
    k = multiply(kind, k, scale);
    return multiply(kind, square_root(kind, add(kind, multiply(kind, g, g), multiply(kind, k, k))), back);
}

/* Squares of bytes add up exactly in f32, and its root rounds to the same integer as the true one. */
INLINE vec length_u8(vec g, vec k) {
    vu32 result = {0}, bytes = (vu32)splat(I32, 255);
    UNROLLED
    for (int shift = 0; shift < 32; shift += 8) {
        vec squares =
            square_sum_i16_pairs((vec)(((vu32)g >> shift & bytes) | ((vu32)k >> shift & bytes) << 16));
        vec root = square_root(F32, (vec) __builtin_convertvector((vi32)squares, vf32));
        result |= (vu32)round_f32_to_i32(minimum(F32, root, splat(F32, 255))) << shift;
    }
    return (vec)result;
}

INLINE void roberts_block(const vp_block *block, lane kind, lane from, lane to, int norm) {
    const int64_t right = block->task->op->input.channels;
    FOR_EACH_ROW(row, block) {
        const uint8_t *below = row.a + row.a_stride;
        FOR_EACH_VECTOR(i, kind, row.count) {
            prefetch_next_rows(&row, 1, from, to, i);
            vec a = load_as(kind, from, row.a, i), b = load_as(kind, from, row.a, i + right);
            vec c = load_as(kind, from, below, i), d = load_as(kind, from, below, i + right), v;
            vec g = kind == U8 ? distance_u8(a, d) : subtract(kind, a, d);
            vec k = kind == U8 ? distance_u8(c, b) : subtract(kind, c, b);
            if (kind == U8)
                v = norm == VP_L1 ? add_saturated_u8(g, k) : length_u8(g, k);
            else if (norm == VP_L1)
                v = add(kind, absolute(kind, g), absolute(kind, k));
            else if (norm == VP_SUM || !is_real(kind))
                v = absolute(kind, add(kind, g, k));
            else if (is_real(from))
                v = scaled_length(kind, g, k);
            else
                v = square_root(kind, add(kind, multiply(kind, g, g), multiply(kind, k, k)));
            store_as(kind, to, row.out, i, v);
        }
    }
}

void KERNEL(roberts)(const vp_block *block) {
    const vp_op *op = block->task->op;
    lane from = op->input.type, to = op->output.type;
    int norm = op->params.norm;
    if (from == U8 && to == U8 && norm == VP_L1)
        roberts_block(block, U8, U8, U8, VP_L1);
    else if (from == U8 && to == U8 && norm == VP_L2)
        roberts_block(block, U8, U8, U8, VP_L2);
    else if (from == U8 && (to == U8 || to == I16) && norm != VP_L2)
        roberts_block(block, I16, U8, to, norm);
    else if (from < I32 && to <= I32 && norm != VP_L2)
        WITH_CONSTANT_TYPE(from, if (TYPE < I32) roberts_block(block, I32, TYPE, to, norm))
    else if (from == to)
        WITH_CONSTANT_TYPE(from, roberts_block(block, TYPE == F32 ? F32 : F64, TYPE, TYPE, norm))
    else
        roberts_block(block, F64, from, to, norm);
}

/* Bytes compare as signed in one instruction, so they are loaded with their top bit flipped. */
INLINE vec load_comparable(lane kind, lane type, const uint8_t *row, int64_t index) {
    return type == U8 ? load(row + index) ^ splat(U8, 128) : load_as(kind, type, row, index);
}

/* `above`, `middle` and `below` hold the left, centre and right samples of their rows. */
INLINE vec lbp_code(lane kind, bool or_equal, const vec above[3], const vec middle[3], const vec below[3]) {
    const vec ring[8] = {middle[0], below[0], below[1], below[2], middle[2], above[2], above[1], above[0]};
    vec code = {0};
    UNROLLED
    for (int bit = 0; bit < 8; bit++) {
        /* Averaging with a mask shifts the code down and puts the mask's bit on top. */
        if (kind == U8)
            code = average_u8(
                code, (vec)(or_equal ? (vi8)middle[1] > (vi8)ring[bit] : (vi8)ring[bit] > (vi8)middle[1]));
        else
            code |= (or_equal ? at_least(kind, ring[bit], middle[1]) : greater(kind, ring[bit], middle[1])) &
                    splat(kind == F64   ? I64
                          : kind == F32 ? I32
                                        : kind,
                          1 << bit);
    }
    if (kind == F64)
        return subtract(F64, code | splat(F64, 0x1p52), splat(F64, 0x1p52));
    return kind == U8 && or_equal ? ~code : code;
}

/* Several rows at once share their loads. */
INLINE void lbp_rows(const vp_block *row, lane type, bool or_equal, int64_t rows) {
    const lane kind = type == U16 ? I32 : type;
    const int64_t step = row->task->op->input.channels;
    FOR_EACH_VECTOR(i, kind, row->count) {
        vec lines[3][3];
        prefetch_next_rows(row, rows, type, U8, i);
        UNROLLED
        for (int64_t y = -1; y <= rows; y++) {
            UNROLLED
            for (int64_t x = -1; x <= 1; x++)
                lines[(y + 1) % 3][x + 1] =
                    load_comparable(kind, type, row->a + y * row->a_stride, i + x * step);
            if (y > 0)
                store_as(kind == F32 ? I32 : kind, U8, row->out + (y - 1) * row->out_stride, i,
                         lbp_code(kind, or_equal, lines[(y - 1) % 3], lines[y % 3], lines[(y + 1) % 3]));
        }
    }
}

INLINE void lbp_block(const vp_block *block, lane type, bool or_equal) {
    FOR_EACH_ROW(row, block) {
        if (type == U8 && row.rows >= 2) {
            lbp_rows(&row, type, or_equal, 2);
            skip_rows(&row, 1);
        } else {
            lbp_rows(&row, type, or_equal, 1);
        }
    }
}

void KERNEL(lbp)(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->params.compare == VP_GE)
        WITH_CONSTANT_TYPE(op->input.type, lbp_block(block, TYPE, true))
    else
        WITH_CONSTANT_TYPE(op->input.type, lbp_block(block, TYPE, false))
}

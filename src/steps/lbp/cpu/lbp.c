#include "steps/lbp/lbp.h"

#include "cpu/kernels/vector.h"

/* Only signed samples compare in one instruction, so the others are loaded with their top bit flipped. */
INLINE vec load_comparable(lane_type type, const uint8_t *row, int64_t index) {
    const vec v = load(row + index * size_of(type));
    return type == U8 ? v ^ splat(U8, 128) : type == U16 ? v ^ splat(U16, 32768) : v;
}

/* `above`, `middle` and `below` hold the left, centre and right samples of their rows. */
INLINE vec lbp_code(lane_type kind, bool or_equal, const vec above[3], const vec middle[3],
                    const vec below[3]) {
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
INLINE void lbp_rows(const vp_block *row, lane_type type, bool or_equal, int64_t rows) {
    const lane_type kind = type == U16 ? I16 : type;
    const int64_t step = row->task->op->input.channels;
    FOR_EACH_VECTOR(i, kind, row->count) {
        vec lines[3][3];
        prefetch_next_rows(row, rows, type, U8, i);
        UNROLLED
        for (int64_t y = -1; y <= rows; y++) {
            UNROLLED
            for (int64_t x = -1; x <= 1; x++)
                lines[(y + 1) % 3][x + 1] = load_comparable(type, row->a + y * row->a_stride, i + x * step);
            if (y > 0)
                store_as(kind == F32 ? I32 : kind, U8, row->out + (y - 1) * row->out_stride, i,
                         lbp_code(kind, or_equal, lines[(y - 1) % 3], lines[y % 3], lines[(y + 1) % 3]));
        }
    }
}

INLINE void lbp_block(const vp_block *block, lane_type type, bool or_equal) {
    FOR_EACH_ROW(row, block) {
        if (size_of(type) <= 2 && row.rows >= 2) {
            lbp_rows(&row, type, or_equal, 2);
            skip_rows(&row, 1);
        } else {
            lbp_rows(&row, type, or_equal, 1);
        }
    }
}

static void run_lbp(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (vp_lbp_of(op)->compare == VP_GE)
        WITH_CONSTANT_TYPE(op->input.type, lbp_block(block, TYPE, true))
    else
        WITH_CONSTANT_TYPE(op->input.type, lbp_block(block, TYPE, false))
}

CPU_KERNEL(lbp) = {.block = run_lbp, .nanoseconds_per_byte = 0.15};

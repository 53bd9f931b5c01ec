/* Medians by selection networks: the smallest ones compiled, the others interpreted. */
#include "cpu/kernels/vector.h"

INLINE lane key_kind(lane type) {
    return type == F32 ? I32 : type == F64 ? I64 : type;
}

/* Its own inverse. As integers, the results are in the floats' order, with -0 below +0. */
INLINE vec flip(lane type, vec v) {
    if (type == F32)
        return v ^ (vec)((vu32)((vi32)v >> 31) >> 1);
    return type == F64 ? v ^ (vec)((vu64)greater(I64, (vec){0}, v) >> 1) : v;
}

INLINE vec middle(lane kind, vec a, vec b, vec c) {
    return maximum(kind, minimum(kind, a, b), minimum(kind, maximum(kind, a, b), c));
}

INLINE vec load_key(lane type, const uint8_t *row, int64_t index, vec *nans) {
    vec v = load(row + index * size_of(type));
    *nans |= is_nan(type, v);
    return flip(type, v);
}

INLINE void line_block(const vp_block *block, lane type, int64_t window) {
    const lane kind = key_kind(type);
    const int64_t step = block->task->op->input.channels;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, type, row.count) {
            vec nans = {0}, a = load_key(type, row.a, i - step, &nans), b = load_key(type, row.a, i + step, &nans);
            if (window == 5) {
                /* Neither the least nor the greatest of four can be the median of five. */
                vec c = load_key(type, row.a, i - 2 * step, &nans), d = load_key(type, row.a, i + 2 * step, &nans);
                vec low = maximum(kind, minimum(kind, a, b), minimum(kind, c, d));
                b = minimum(kind, maximum(kind, a, b), maximum(kind, c, d));
                a = low;
            }
            vec median = middle(kind, a, b, load_key(type, row.a, i, &nans));
            store(row.out + i * size_of(type), nan_where(type, nans, flip(type, median)));
        }
    }
}

typedef struct {
    vec low, middle, high, nans;
} triple;

INLINE triple sort_triple(lane type, const uint8_t *row, int64_t index, int64_t step) {
    const lane kind = key_kind(type);
    vec nans = {0}, a = load_key(type, row, index - step, &nans), b = load_key(type, row, index, &nans);
    vec c = load_key(type, row, index + step, &nans), low = minimum(kind, a, b), high = maximum(kind, a, b);
    return (triple){minimum(kind, low, c), maximum(kind, low, minimum(kind, high, c)), maximum(kind, high, c), nans};
}

/* With each row sorted, the median of nine is the middle of the greatest low, the middle middle and the least
 * high. Two windows, one above the other, share two rows. */
INLINE void square_rows(const vp_block *row, lane type, int64_t rows) {
    const lane kind = key_kind(type);
    const int64_t step = row->task->op->input.channels;
    FOR_EACH_VECTOR(i, type, row->count) {
        triple a = sort_triple(type, row->a, i, step), b = sort_triple(type, row->a + row->a_stride, i, step);
        UNROLLED for (int64_t y = 0; y < rows; y++) {
            triple c = sort_triple(type, row->a + (y ? 2 : -1) * row->a_stride, i, step);
            vec median = middle(kind, maximum(kind, maximum(kind, a.low, b.low), c.low),
                                middle(kind, a.middle, b.middle, c.middle),
                                minimum(kind, minimum(kind, a.high, b.high), c.high));
            store(row->out + y * row->out_stride + i * size_of(type),
                  nan_where(type, a.nans | b.nans | c.nans, flip(type, median)));
        }
    }
}

INLINE void square_block(const vp_block *block, lane type) {
    FOR_EACH_ROW(row, block) {
        if (row.rows >= 2) {
            square_rows(&row, type, 2);
            skip_rows(&row, 1);
        } else {
            square_rows(&row, type, 1);
        }
    }
}

void KERNEL(median)(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->params.size.height == 3)
        WITH_CONSTANT_TYPE(op->input.type, square_block(block, TYPE))
    else if (op->params.size.width == 3)
        WITH_CONSTANT_TYPE(op->input.type, line_block(block, TYPE, 3))
    else
        WITH_CONSTANT_TYPE(op->input.type, line_block(block, TYPE, 5))
}

/* Subtracting this from a flipped float moves the negative NaNs from the bottom of the order to the top, so a
 * window holds a NaN exactly if its largest key is one. */
INLINE vec nan_rotation(lane type) {
    return type == F32 ? splat(I32, 0x1p23 - 1) : type == F64 ? splat(I64, 0x1p52 - 1) : (vec){0};
}

INLINE vec load_value(lane type, const uint8_t *slot) {
    return flip(type, add(key_kind(type), load(slot), nan_rotation(type)));
}

INLINE vec mean(lane type, vec a, vec b) {
    if (!is_real(type)) {
        vec floored = add(type, a & b, shift_right(type, a ^ b, 1));
        return add(type, floored, (a ^ b) & floored & splat(type, 1));
    }
    vec half = splat(type, 0.5), sum = add(type, a, b);
    vec overflowed = equal(type, absolute(type, sum), splat(type, __builtin_inf()));
    return canonical(type, pick(overflowed, add(type, multiply(type, a, half), multiply(type, b, half)),
                                multiply(type, sum, half)));
}

INLINE void interpret(const vp_program *program, lane kind, uint8_t *slots) {
    for (const vp_exchange *next = program->exchanges, *end = next + program->exchange_count; next < end; next++) {
        const uint8_t *first = slots + next->a, *second = slots + next->b;
        uint8_t *low = slots + next->low, *high = slots + next->high;
        UNROLLED for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES) {
            vec a = load(first + at), b = load(second + at);
            store(low + at, minimum(kind, a, b));
            store(high + at, maximum(kind, a, b));
        }
    }
}

INLINE void run_tile(const vp_program_run *run, lane type, int64_t corner) {
    const vp_program program = *run->program;
    const int64_t stride = run->stride;
    uint8_t *const slots = run->slots, *slot = slots;
    for (int64_t y = 0; y < program.window_height + program.tile - 1; y++) {
        for (int64_t x = 0; x < program.window_width; x++, slot += VP_SLOT_BYTES) {
            const uint8_t *samples = run->in + corner + y * stride + x * size_of(type);
            UNROLLED for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES)
                store(slot + at, subtract(key_kind(type), flip(type, load(samples + at)), nan_rotation(type)));
        }
    }
    interpret(&program, key_kind(type), slots);
    for (int64_t y = 0; y < program.tile; y++) {
        const vp_program_output output = program.outputs[y];
        uint8_t *out = run->out + corner + y * stride;
        UNROLLED for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES) {
            vec v = load_value(type, slots + output.upper + at);
            if (program.averages)
                v = mean(type, load_value(type, slots + output.lower + at), v);
            store(out + at, nan_where(type, is_nan(type, load_value(type, slots + output.largest + at)), v));
        }
    }
}

void KERNEL(program)(const vp_program_run *run) {
    /* From right to left: what a last, partial slot spills into the next row is then overwritten. */
    for (int64_t x = run->row_bytes - VP_SLOT_BYTES; x >= 0; x -= VP_SLOT_BYTES)
        for (int64_t y = 0; y < run->rows; y += run->program->tile)
            WITH_CONSTANT_TYPE(run->type, run_tile(run, TYPE, y * run->stride + x))
}

/* Each round of interleaving rotates the bits of a sample's position by one. */
INLINE void transpose_square(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t size) {
    const int64_t side = 16 / size;
    vec16 rows[16], mixed[16];
    UNROLLED for (int64_t i = 0; i < side; i++) memcpy(&rows[i], from + i * from_stride, 16);
    UNROLLED for (int round = 0; round < __builtin_ctzll(side); round++) {
        UNROLLED for (int64_t i = 0; i < side; i++) mixed[i] = interleave(size, i % 2, rows[i / 2], rows[i / 2 + side / 2]);
        UNROLLED for (int64_t i = 0; i < side; i++) rows[i] = mixed[i];
    }
    UNROLLED for (int64_t i = 0; i < side; i++) memcpy(to + i * to_stride, &rows[i], 16);
}

void KERNEL(transpose)(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t rows,
                       int64_t columns, int64_t size) {
    const int64_t side = 16 / size;
    for (int64_t y = 0; y < rows; y += side) {
        for (int64_t x = 0; x < columns; x += side) {
            uint8_t *square = to + x * to_stride + y * size;
            const uint8_t *source = from + y * from_stride + x * size;
            switch (size) {
            case 1: transpose_square(square, to_stride, source, from_stride, 1); break;
            case 2: transpose_square(square, to_stride, source, from_stride, 2); break;
            case 4: transpose_square(square, to_stride, source, from_stride, 4); break;
            default: transpose_square(square, to_stride, source, from_stride, 8); break;
            }
        }
    }
}

INLINE bool any_nan(const vp_view *view, lane type) {
    int64_t count = view->rect.width * view->channels;
    vec nans = {0};
    for (int64_t y = 0; y < view->rect.height; y++) {
        const uint8_t *row = view->data + y * view->row_stride;
        FOR_EACH_VECTOR(i, type, count) {
            nans |= is_nan(type, load(row + i * size_of(type)));
        }
        for (int64_t i = 0; count < lanes_of(type) && i < count; i++)
            nans[0] |= __builtin_isnan(vp_load(view->type, row + i * size_of(type)));
    }
    for (int i = 1; i < lanes_of(I64); i++)
        nans[0] |= nans[i];
    return nans[0] != 0;
}

bool KERNEL(has_nan)(const vp_view *view) {
    return view->type == VASTPIX_F32 ? any_nan(view, F32) : any_nan(view, F64);
}

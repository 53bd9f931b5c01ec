/* The smallest medians, straight from the rows. */
#include "steps/median/cpu/middle.h"

INLINE vec middle(lane_type kind, vec a, vec b, vec c) {
    return maximum(kind, minimum(kind, a, b), minimum(kind, maximum(kind, a, b), c));
}

INLINE bool any_lane(vec mask) {
    for (int i = 1; i < lanes_of(I64); i++)
        mask[0] |= mask[i];
    return mask[0] != 0;
}

INLINE vec load_key(lane_type type, const uint8_t *row, int64_t index, vec *nans) {
    vec v = load(row + index * size_of(type));
    *nans |= is_nan(type, v);
    return flip(type, v);
}

/* `window` is 2 to 5. */
INLINE void line_block(const vp_block *block, lane_type type, int64_t window) {
    const lane_type kind = key_kind(type);
    const int64_t step = block->task->op->input.channels;
    const bool averages = vp_median_of(block->task->op)->even == VP_EVEN_MEAN;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, type, row.count) {
            vec nans = {0}, a = load_key(type, row.a, i - step, &nans), b = load_key(type, row.a, i, &nans),
                median;
            if (window >= 4) {
                /* The least and the greatest of four are never wanted. */
                vec c = load_key(type, row.a, i - 2 * step, &nans),
                    d = load_key(type, row.a, i + step, &nans);
                vec inner = maximum(kind, minimum(kind, a, b), minimum(kind, c, d));
                b = minimum(kind, maximum(kind, a, b), maximum(kind, c, d));
                a = inner;
            }
            if (window % 2)
                median = flip(type, middle(kind, a, b, load_key(type, row.a, i + window / 2 * step, &nans)));
            else
                median =
                    averages ? mean(type, flip(type, a), flip(type, b)) : flip(type, maximum(kind, a, b));
            store(row.out + i * size_of(type), nan_where(type, nans, median));
        }
    }
}

typedef struct {
    vec low, middle, high;
    vec odd; /* where a sample is NaN; for plain floats, where the centre is NaN or -0 */
} triple;

/* Sorting floats as they are is twice as fast as sorting keys, and right unless there is a NaN or a -0. */
INLINE vec is_odd(lane_type type, vec v) {
    return is_nan(type, v) | equal(key_kind(type), v, splat(type, -0.0));
}

INLINE triple sort_triple(lane_type type, bool plain, const uint8_t *row, int64_t index, int64_t step) {
    const lane_type kind = plain ? type : key_kind(type);
    vec odd = {0}, v[3];
    UNROLLED
    for (int64_t i = 0; i < 3; i++)
        v[i] = plain ? load(row + (index + (i - 1) * step) * size_of(type))
                     : load_key(type, row, index + (i - 1) * step, &odd);
    vec low = minimum(kind, v[0], v[1]), high = maximum(kind, v[0], v[1]);
    return (triple){minimum(kind, low, v[2]), maximum(kind, low, minimum(kind, high, v[2])),
                    maximum(kind, high, v[2]), plain ? is_odd(type, v[1]) : odd};
}

/* With each row sorted, the median of nine is the middle of the greatest low, the middle middle and the least
 * high. Two windows, one above the other, share two rows. False if the two lowest rows have an odd float. */
INLINE bool square_rows(const vp_block *row, lane_type type, bool plain, int64_t rows, int64_t step) {
    const lane_type kind = plain ? type : key_kind(type);
    vec odd = {0};
    /* The samples beside the row are never a centre. */
    for (int64_t y = 1; plain && y <= rows; y++) {
        for (int64_t i = 0; i < step; i += lanes_of(type)) {
            const uint8_t *line = row->a + y * row->a_stride;
            odd |= is_odd(type, load(line + (i - step) * size_of(type))) |
                   is_odd(type, load(line + (row->count + step - lanes_of(type) - i) * size_of(type)));
        }
    }
    FOR_EACH_VECTOR(i, type, row->count) {
        prefetch_next_rows(row, rows, type, type, i);
        triple a = sort_triple(type, plain, row->a, i, step),
               b = sort_triple(type, plain, row->a + row->a_stride, i, step);
        UNROLLED
        for (int64_t y = 0; y < rows; y++) {
            triple c = sort_triple(type, plain, row->a + (y ? 2 : -1) * row->a_stride, i, step);
            vec median = middle(kind, maximum(kind, maximum(kind, a.low, b.low), c.low),
                                middle(kind, a.middle, b.middle, c.middle),
                                minimum(kind, minimum(kind, a.high, b.high), c.high));
            odd |= y ? c.odd : b.odd;
            store(row->out + y * row->out_stride + i * size_of(type),
                  plain ? median : nan_where(type, a.odd | b.odd | c.odd, flip(type, median)));
        }
    }
    return !any_lane(odd);
}

/* Whether the two rows that `square_rows` does not check, with the samples beside them, are plain. */
INLINE bool starts_plain(const vp_block *block, lane_type type, int64_t step) {
    vec odd = {0};
    for (int64_t y = -1; y <= 0; y++) {
        FOR_EACH_VECTOR(i, type, block->count + 2 * step) {
            odd |= is_odd(type, load(block->a + y * block->a_stride + (i - step) * size_of(type)));
        }
    }
    return !any_lane(odd);
}

/* Data that has odd floats usually has many, so after the first the block stays with keys. */
INLINE void square_block(const vp_block *block, lane_type type, int64_t step) {
    bool plain = is_real(type) && block->rows > 1 && starts_plain(block, type, step);
    FOR_EACH_ROW(row, block) {
        if (row.rows < 2) {
            square_rows(&row, type, false, 1, step);
            break;
        }
        plain = plain && square_rows(&row, type, true, 2, step);
        if (!plain)
            square_rows(&row, type, false, 2, step);
        skip_rows(&row, 1);
    }
}

void KERNEL(median_direct)(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->params.size.height == 3 && op->input.channels == 1)
        WITH_CONSTANT_TYPE(op->input.type, square_block(block, TYPE, 1))
    else if (op->params.size.height == 3)
        WITH_CONSTANT_TYPE(op->input.type, square_block(block, TYPE, op->input.channels))
    else if (op->params.size.width == 2)
        WITH_CONSTANT_TYPE(op->input.type, line_block(block, TYPE, 2))
    else if (op->params.size.width == 4)
        WITH_CONSTANT_TYPE(op->input.type, line_block(block, TYPE, 4))
    else if (op->params.size.width == 3)
        WITH_CONSTANT_TYPE(op->input.type, line_block(block, TYPE, 3))
    else
        WITH_CONSTANT_TYPE(op->input.type, line_block(block, TYPE, 5))
}

INLINE bool any_nan(const vp_view *view, lane_type type) {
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
    return any_lane(nans);
}

bool KERNEL(has_nan)(const vp_view *view) {
    return view->type == VASTPIX_F32 ? any_nan(view, F32) : any_nan(view, F64);
}

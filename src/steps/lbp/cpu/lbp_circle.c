#include "cpu/kernels/vector.h"
#include "steps/lbp/lbp.h"

/* Codes are in unsigned lanes: U16 for 8 points, or else I32. */
INLINE vec shift_down(lane_type kind, vec v, int bits) {
    return kind == U16 ? (vec)((vu16)v >> bits) : (vec)((vu32)v >> bits);
}

INLINE vec count_ones(lane_type kind, vec v) {
    const vec ones = ~(vec){0};
    v = subtract(kind, v, shift_down(kind, v, 1) & (vec)((vu8)ones & 0x55));
    v = add(kind, v & (vec)((vu8)ones & 0x33), shift_down(kind, v, 2) & (vec)((vu8)ones & 0x33));
    v = add(kind, v, shift_down(kind, v, 4)) & (vec)((vu8)ones & 0x0F);
    return kind == U16 ? v : shift_down(kind, multiply(kind, v, splat(I32, 0x01010101)), 24);
}

INLINE vec map_codes(lane_type kind, vec code, int points, int method) {
    const vec zero = {0}, one = splat(kind, 1),
              all = shift_down(kind, ~zero, 8 * (int)size_of(kind) - points);
#define ROTATED(v) ((shift_left(kind, v, 1) | shift_down(kind, v, points - 1)) & all)
    if (method == VP_LBP_DEFAULT)
        return code;
    if (method == VP_LBP_ROR) {
        const vec sign = shift_left(kind, one, 8 * (int)size_of(kind) - 1);
        vec best = code ^ sign;
        for (int turn = 1; turn < points; turn++) {
            code = ROTATED(code);
            best = minimum(kind == U16 ? I16 : I32, best, code ^ sign);
        }
        return best ^ sign;
    }
    vec starts = code & ~ROTATED(code), before_start = subtract(kind, starts, one),
        ones = count_ones(kind, code);
#undef ROTATED
    vec is_uniform = equal(kind, starts & before_start, zero);
    if (method == VP_LBP_UNIFORM)
        return pick(is_uniform, ones, splat(kind, points + 1));
    const vec count = splat(kind, points);
    vec start = count_ones(kind, before_start & all);
    vec turn = subtract(kind, count, start) & differs(kind, start, zero);
    vec index = add(kind, multiply(kind, subtract(kind, ones, one), count), add(kind, turn, one));
    return pick(is_uniform, index & differs(kind, code, zero), splat(kind, points * (points - 1) + 2));
}

/* A value that is negative where a diagonal's sum is: 70711 d + 29289 s, for the corner's difference d and
 * the two sides' s. */
INLINE vec diagonal_sign(lane_type kind, vec d, vec s) {
    /* This holds for any s of two bytes. */
    if (kind == I16)
        return add(I16, d, multiply_high_i16(s, splat(I16, 27146)));
    /* Over 70711, the sum is 0 or at least 1.4e-5 from it. The first part is exact wherever the two nearly
     * cancel, and the second errs by under 4e-6 before it is lifted by half of that gap. */
    return (vec)(((vf32)d + (vf32)s * (53.0F / 128)) + ((vf32)s * (float)(1309.0 / 128 / 70711) + 0x1p-17F));
}

/* A value that is negative where point `bit` is below the centre. For floats, a diagonal whose sum may have
 * been rounded to the wrong side of 0 clears its lane of `are_sure`. */
INLINE vec point_sign(lane_type kind, lane_type from, const vec differences[8], int bit, vec *are_sure) {
    const vec own = differences[bit], before = differences[(bit + 7) % 8], after = differences[(bit + 1) % 8];
    if (bit % 2 == 0)
        return own;
    if (from != F32)
        return diagonal_sign(kind, own, add(kind, before, after));
    const vec terms = add(F32, absolute(F32, own), add(F32, absolute(F32, before), absolute(F32, after))),
              sum = add(F32, own, multiply(F32, add(F32, before, after), splat(F32, 29289.0 / 70711)));
    *are_sure &=
        at_least(F32, subtract(F32, multiply(F32, absolute(F32, sum), splat(F32, 0x1p21)), terms), (vec){0});
    return sum;
}

/* The bits of eight points at radius 1, for a vector of samples: in lanes of U16 from bytes, else of I32. */
INLINE vec usual_bits(const vp_block *row, lane_type from, int64_t step, int64_t index, vec *are_sure) {
    static const int8_t places[8][2] = {{1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}, {0, 1}, {1, 1}};
    const lane_type kind = from == U8 ? I16 : F32;
    vec centre = load_as(kind, from, row->a, index), differences[8], code = {0};
    UNROLLED
    for (int bit = 0; bit < 8; bit++)
        differences[bit] = subtract(
            kind, load_as(kind, from, row->a + places[bit][1] * row->a_stride, index + places[bit][0] * step),
            centre);
    UNROLLED
    for (int bit = 7; bit >= 0; bit--) {
        const vec sign = point_sign(kind, from, differences, bit, are_sure);
        /* In 16-bit lanes a negative sum has ones from bit 9 up. */
        if (kind == I16)
            code |= (bit ? sign : shift_down(U16, sign, 1)) & splat(U16, 256 << bit);
        else if (from != F32)
            code |= shift_down(I32, sign, 31 - bit) & splat(I32, 1 << bit);
        else
            code = subtract(I32, add(I32, code, code), at_least(F32, sign, (vec){0}));
    }
    return kind == I16 ? shift_down(U16, ~code, 8) : from != F32 ? code ^ splat(I32, 255) : code;
}

INLINE void point_sums(const vp_block *row, lane_type kind, lane_type from, const vp_circle_point *point,
                       int64_t index, const vec *centres, vec *sums) {
    FOR_EACH_MEMBER(m, kind)
        sums[m] = (vec){0};
    for (int k = 0; k < 4; k++) {
        if (point->weights[k] == 0)
            continue;
        const vec weight = splat(kind, point->weights[k]);
        const uint8_t *line = row->a + (point->dy + k / 2) * row->a_stride;
        const int64_t first = index + (int64_t)(point->dx + k % 2) * row->task->op->input.channels;
        FOR_EACH_MEMBER(m, kind) {
            vec difference =
                subtract(kind, load_as(kind, from, line, first + m * lanes_of(kind)), centres[m]);
            sums[m] = add(kind, sums[m], multiply(kind, weight, difference));
        }
    }
}

/* These two take a group of vectors. */
INLINE void find_variances(const vp_block *row, lane_type from, int64_t index) {
    const vp_circle_point *points = row->task->op->constants;
    const int count = vp_lbp_of(row->task->op)->points;
    vec centres[MAX_GROUP], sums[MAX_GROUP];
    vf64 totals[MAX_GROUP] = {0}, squares[MAX_GROUP] = {0};
    FOR_EACH_MEMBER(m, F64)
        centres[m] = load_as(F64, from, row->a, index + m * lanes_of(F64));
    for (int i = 0; i < count; i++) {
        point_sums(row, F64, from, &points[i], index, centres, sums);
        FOR_EACH_MEMBER(m, F64) {
            vf64 difference = (vf64)sums[m] * (1 / points[i].total);
            totals[m] += difference;
            squares[m] += difference * difference;
        }
    }
    FOR_EACH_MEMBER(m, F64) {
        vec variance = (vec)((squares[m] - totals[m] * totals[m] / (double)count) / (double)count);
        store_as(F64, F64, row->out, index + m * lanes_of(F64), variance & ~greater(F64, (vec){0}, variance));
    }
}

INLINE void find_codes(const vp_block *row, lane_type kind, lane_type from, int64_t index, uint32_t *codes) {
    const vp_circle_point *points = row->task->op->constants;
    vec centres[MAX_GROUP], sums[MAX_GROUP], bits[MAX_GROUP] = {0};
    const lane_type whole = kind == F64 ? I64 : I32;
    FOR_EACH_MEMBER(m, kind)
        centres[m] = load_as(kind, from, row->a, index + m * lanes_of(kind));
    for (int i = vp_lbp_of(row->task->op)->points - 1; i >= 0; i--) {
        point_sums(row, kind, from, &points[i], index, centres, sums);
        FOR_EACH_MEMBER(m, kind)
            bits[m] = subtract(whole, add(whole, bits[m], bits[m]), at_least(kind, sums[m], (vec){0}));
    }
    FOR_EACH_MEMBER(m, kind) {
        for (int64_t i = 0; i < lanes_of(kind); i++)
            codes[m * lanes_of(kind) + i] = kind == F64 ? (uint32_t)bits[m][i] : ((vu32)bits[m])[i];
    }
}

static void store_codes(const vp_op *op, uint32_t codes[VP_MAX_VECTOR], uint8_t *out, int64_t index) {
    const lane_type type = op->output.type;
    for (int64_t i = 0; i < VP_MAX_VECTOR; i += lanes_of(I32)) {
        vec mapped = map_codes(I32, load((uint8_t *)&codes[i]), vp_lbp_of(op)->points, vp_lbp_of(op)->method);
        store_as(I32, type == F64 ? I32 : type, type == F64 ? (uint8_t *)codes : out,
                 type == F64 ? i : index + i, mapped);
    }
    for (int64_t i = 0; type == F64 && i < VP_MAX_VECTOR; i++)
        memcpy(out + (index + i) * 8, &(double){codes[i]}, 8);
}

INLINE void any_circle(const vp_block *block, lane_type kind, lane_type from) {
    const vp_op *op = block->task->op;
    FOR_EACH_ROW(row, block) {
        if (kind == F64 && vp_lbp_of(op)->method == VP_LBP_VAR) {
            FOR_EACH_GROUP(i, F64, row.count)
                find_variances(&row, from, i);
            continue;
        }
        FOR_EACH_RUN(first, VP_MAX_VECTOR, row.count) {
            uint32_t codes[VP_MAX_VECTOR];
            FOR_EACH_GROUP(i, kind, VP_MAX_VECTOR)
                find_codes(&row, kind, from, first + i, &codes[i]);
            store_codes(op, codes, row.out, first);
        }
    }
}

/* Those for VP_MAX_VECTOR samples, by the sums of the definition. */
static void find_exact_bits(const vp_block *row, int64_t first, int16_t *bits) {
    uint32_t codes[VP_MAX_VECTOR];
    FOR_EACH_GROUP(i, F64, VP_MAX_VECTOR)
        find_codes(row, F64, F32, first + i, &codes[i]);
    for (int i = 0; i < VP_MAX_VECTOR; i++)
        bits[i] = (int16_t)codes[i];
}

/* Eight points at radius 1. */
INLINE void usual_circle(const vp_block *block, lane_type from, int method) {
    const int64_t step = block->task->op->input.channels;
    FOR_EACH_ROW(rows, block) {
        const vp_block row = rows;
        FOR_EACH_RUN(first, from == U8 ? lanes_of(I16) : VP_MAX_VECTOR, row.count) {
            vec are_sure = ~(vec){0};
            if (from == U8) {
                prefetch_next_rows(&row, 1, U8, U8, first);
                store_as(I16, U8, row.out, first,
                         map_codes(U16, usual_bits(&row, U8, step, first, &are_sure), 8, method));
                continue;
            }
            int16_t bits[VP_MAX_VECTOR];
            for (int64_t i = 0; i < VP_MAX_VECTOR; i += lanes_of(I32)) {
                prefetch_next_rows(&row, 1, from, U8, first + i);
                store_as(I32, I16, (uint8_t *)bits, i, usual_bits(&row, from, step, first + i, &are_sure));
            }
            if (byte_mask(~are_sure))
                find_exact_bits(&rows, first, bits);
            for (int64_t i = 0; i < VP_MAX_VECTOR; i += lanes_of(I16))
                store_as(I16, U8, row.out, first + i, map_codes(U16, load((uint8_t *)&bits[i]), 8, method));
        }
    }
}

static void run_lbp_circle(const vp_block *block) {
    const vp_op *op = block->task->op;
    bool is_usual = (op->input.type < VASTPIX_I32 || op->input.type == VASTPIX_F32) &&
                    vp_lbp_of(op)->points == 8 && vp_lbp_of(op)->radius == 1;
    if (is_usual && vp_lbp_of(op)->method == VP_LBP_UNIFORM)
        WITH_CONSTANT_TYPE(op->input.type,
                           if (TYPE < I32 || TYPE == F32) usual_circle(block, TYPE, VP_LBP_UNIFORM))
    else if (is_usual && vp_lbp_of(op)->method != VP_LBP_VAR)
        WITH_CONSTANT_TYPE(op->input.type,
                           if (TYPE < I32 || TYPE == F32) usual_circle(block, TYPE, vp_lbp_of(op)->method))
    else if (vp_lbp_of(op)->sum_type == VASTPIX_I32)
        WITH_CONSTANT_TYPE(op->input.type, if (TYPE < I32) any_circle(block, I32, TYPE))
    else
        WITH_CONSTANT_TYPE(op->input.type, any_circle(block, F64, TYPE))
}

static double circle_nanoseconds(const vp_op *op) {
    return 0.03 * vp_lbp_of(op)->points * (double)vp_type_size(vp_lbp_of(op)->sum_type);
}

CPU_KERNEL(lbp_circle) = {
    .block = run_lbp_circle, .nanoseconds_per_byte = 0.5, .nanoseconds = circle_nanoseconds};

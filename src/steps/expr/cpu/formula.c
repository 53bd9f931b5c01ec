/* Runs a formula a term at a time over runs of samples, so that choosing what to do costs little beside doing
 * it. Each slot of the spare bytes holds a run; its lanes beyond the run's end are arbitrary. */
#include "cpu/blocks.h"
#include "cpu/kernels/strips.h"
#include "steps/expr/cpu/functions.h"
#include "steps/expr/cpu/gather.h"
#include "steps/expr/expr.h"

#include <math.h>

typedef struct {
    const vp_block *row;
    const vp_term *terms, *end;
    int64_t y, first, count; /* the run's row in the block, its first sample in that row, and its length */
    int64_t slot_bytes;
    /* Of a formula of many arrays: the pixels of the run, and room for its samples of one array. Else 0 and
     * NULL. */
    int64_t pixels;
    uint8_t *room;
} run;

INLINE uint8_t *slot_of(const run *r, const vp_term *term) {
    return r->row->spare + term->slot * r->slot_bytes;
}

#define WITH_CONSTANT_LANE(kind, statement) \
    switch ((lane_type)(kind)) { \
        CONSTANT_CASE(I16, statement) \
        CONSTANT_CASE(I32, statement) \
        CONSTANT_CASE(F32, statement) \
        CONSTANT_CASE(F64, statement) \
    default: CONSTANT_CASE(I64, statement) \
    }

INLINE lane_type bits_of(lane_type kind) {
    return kind == F32 ? I32 : kind == F64 ? I64 : kind;
}

INLINE vec negated(lane_type kind, vec v) {
    return is_real(kind) ? v ^ splat(kind, -0.0) : subtract(kind, (vec){0}, v);
}

/* Of reals, each order gives its second operand for a NaN or two zeros; together they give the NaN, or -0. */
INLINE vec least_of(lane_type kind, vec a, vec b) {
    return is_real(kind) ? minimum(kind, a, b) | minimum(kind, b, a) : minimum(kind, a, b);
}

INLINE vec rounded(lane_type kind, vec v) {
    const vec large = splat(kind, kind == F32 ? 0x1p23 : 0x1p52), size = absolute(kind, v);
    return pick(greater(kind, large, size), subtract(kind, add(kind, size, large), large) | (v ^ size), v);
}

INLINE vec floored(lane_type kind, vec v) {
    vec nearest = rounded(kind, v);
    return subtract(kind, nearest, greater(kind, nearest, v) & splat(kind, 1));
}

typedef VECTOR_OF(int64_t) vi64;

/* By a number or a vector of them, which is less than the lanes' bits. */
#define SHIFTED(kind, left, v, by16, by32, by64) \
    ((kind) == I16   ? (left) ? (vec)((vu16)(v) << (by16)) : (vec)((vi16)(v) >> (by16)) \
       : (kind) == I32 ? (left) ? (vec)((vu32)(v) << (by32)) : (vec)((vi32)(v) >> (by32)) \
       : (left) ? (vec)((vu64)(v) << (by64)) \
                     : (vec)((vi64)(v) >> (by64)))

INLINE vec shifted(lane_type kind, bool left, vec v, vec count) {
    const vec most = splat(kind, 8 * (double)size_of(kind) - 1),
              is_within = equal(kind, count & ~most, (vec){0});
    count = pick(is_within, count, most);
    return SHIFTED(kind, left, v, (vi16)count, (vi32)count, (vi64)count) & (left ? is_within : ~(vec){0});
}

/* Four vectors a turn, because a loop's branch costs more than most operations. A slot has whole turns. */
#define EACH_VECTOR(expression) \
    for (int64_t turn = 0; turn < bytes; turn += (int64_t)4 * VECTOR_BYTES) { \
        UNROLLED \
        for (int64_t i = 0; i < 4; i++) { \
            const int64_t at = turn + i * VECTOR_BYTES; \
            __attribute__((unused)) const vec a = load(first + at), b = load(second + at), \
                                              c = load(third + at); \
            store(to + at, expression); \
        } \
    } \
    return true

/* False for the operations that take a sample at a time. */
INLINE bool operate(const run *r, const vp_term *term, lane_type kind) {
    const vp_term *by = &r->terms[term->operands[1]];
    const uint8_t *first = slot_of(r, &r->terms[term->operands[0]]), *second = slot_of(r, by);
    const uint8_t *third = slot_of(r, &r->terms[term->operands[2]]);
    uint8_t *to = slot_of(r, term);
    const int64_t bytes = r->count * size_of(kind);
    const vec one = splat(bits_of(kind), 1);
    const bool left = term->operation == VP_DO_SHIFT_LEFT;
    switch (term->operation) {
    case VP_DO_NEGATE: EACH_VECTOR(negated(kind, a));
    case VP_DO_ABS: EACH_VECTOR(absolute(kind, a));
    case VP_DO_ADD: EACH_VECTOR(add(kind, a, b));
    case VP_DO_SUBTRACT:
        if (vp_is_distance(term, r->end)) {
            EACH_VECTOR(absolute(kind, subtract(kind, a, b)));
        }
        EACH_VECTOR(subtract(kind, a, b));
    case VP_DO_MULTIPLY: EACH_VECTOR(multiply(kind, a, b));
    case VP_DO_MIN: EACH_VECTOR(least_of(kind, a, b));
    case VP_DO_MAX:
        EACH_VECTOR(is_real(kind) ? negated(kind, least_of(kind, negated(kind, a), negated(kind, b)))
                                  : maximum(kind, a, b));
    case VP_DO_LESS: EACH_VECTOR(greater(kind, b, a) & one);
    case VP_DO_AT_MOST: EACH_VECTOR(at_least(kind, b, a) & one);
    case VP_DO_EQUAL: EACH_VECTOR(equal(kind, a, b) & one);
    case VP_DO_UNEQUAL: EACH_VECTOR(differs(kind, a, b) & one);
    case VP_DO_SELECT: EACH_VECTOR(pick(negated(bits_of(kind), a), b, c));
    default: break;
    }
    if (is_real(kind)) {
        switch (term->operation) {
        case VP_DO_SQRT: EACH_VECTOR(square_root(kind, a));
        case VP_DO_FLOOR: EACH_VECTOR(floored(kind, a));
        case VP_DO_ROUND: EACH_VECTOR(rounded(kind, a));
        case VP_DO_DIVIDE: EACH_VECTOR(divide(kind, a, b));
        default: return false;
        }
    }
    switch (term->operation) {
    case VP_DO_AND: EACH_VECTOR(a & b);
    case VP_DO_OR: EACH_VECTOR(a | b);
    case VP_DO_XOR: EACH_VECTOR(a ^ b);
    case VP_DO_SHIFT_LEFT:
    case VP_DO_SHIFT_RIGHT:
        if (by->low == by->high && by->low >= 0 && by->low < 8 * size_of(kind)) {
            const int count = (int)by->low;
            EACH_VECTOR(SHIFTED(kind, left, a, count, count, count));
        }
        EACH_VECTOR(shifted(kind, left, a, b));
    default: return false;
    }
}

/* Quotients of i32 round down to the same integer in f64. */
static void divide_i32(const run *r, const vp_term *term) {
    const uint8_t *first = slot_of(r, &r->terms[term->operands[0]]),
                  *second = slot_of(r, &r->terms[term->operands[1]]);
    uint8_t *to = slot_of(r, term);
    const bool wants_rest = term->operation == VP_DO_MODULO;
    for (int64_t i = 0, count = r->count; i < count; i += lanes_of(F64)) {
        vec a = load_as(F64, I32, first, i), b = load_as(F64, I32, second, i),
            quotient = floor_f64(divide(F64, a, b));
        vec result = wants_rest ? subtract(F64, a, multiply(F64, quotient, b)) : quotient;
        store_low(to + 4 * i, VECTOR_BYTES / 2, round_f64_to_i32(result & differs(F64, b, (vec){0})));
    }
}

/* i64 division, and the remainder of reals, which no processor has for vectors. */
static void operate_singly(const run *r, const vp_term *term) {
    const uint8_t *first = slot_of(r, &r->terms[term->operands[0]]),
                  *second = slot_of(r, &r->terms[term->operands[1]]);
    for (int64_t i = 0; i < r->count; i++) {
        if (term->lane_type == VASTPIX_F32) {
            vp_number operands[3] = {{.real = ((const float *)first)[i]},
                                     {.real = ((const float *)second)[i]}};
            ((float *)slot_of(r, term))[i] = (float)vp_evaluate(term, term->lane_type, operands).real;
        } else {
            vp_number operands[3] = {((const vp_number *)first)[i], ((const vp_number *)second)[i]};
            ((vp_number *)slot_of(r, term))[i] = vp_evaluate(term, term->lane_type, operands);
        }
    }
}

/* These set each lane of the slot `to` to `expression` of its index `i`, as cases of a switch. */
/* clang-format off */
#define FILL(type, expression) \
    for (int64_t i = 0; i < count; i++) \
        ((type *)to)[i] = (type)(expression); \
    break
#define FILL_INTEGERS(expression) \
    case I16: FILL(int16_t, expression); \
    case I32: FILL(int32_t, expression); \
    case I64: FILL(int64_t, expression)
#define FILL_REALS(expression) \
    case F32: FILL(float, expression); \
    default: FILL(double, expression)
#define FILL_ANY(kind, expression) switch (kind) { FILL_INTEGERS(expression); FILL_REALS(expression); }
/* clang-format on */

static void convert(void *restrict to, lane_type kind, const void *restrict samples, lane_type from,
                    int64_t count) {
    switch (from) {
    case I16: FILL_ANY(kind, ((const int16_t *)samples)[i]) break;
    case I32: FILL_ANY(kind, ((const int32_t *)samples)[i]) break;
    case I64: FILL_ANY(kind, ((const int64_t *)samples)[i]) break;
    case F32: FILL(double, ((const float *)samples)[i]);
    default: FILL(float, ((const double *)samples)[i]);
    }
}

static void fill_with_position(const run *r, const vp_term *term) {
    const vp_block *row = r->row;
    const vastpix_shape *input = &row->task->op->input;
    void *to = slot_of(r, term);
    const int64_t count = r->count, y = row->y + r->y;
    if (term->operation == VP_DO_Z) {
        FILL_ANY((lane_type)term->lane_type, row->task->out->z.start)
        return;
    }
    const bool is_x = term->operation == VP_DO_X;
    if (!row->is_flat && (!is_x || input->channels == 1)) {
        const int64_t start = is_x ? row->x + r->first : y;
        FILL_ANY((lane_type)term->lane_type, start + (is_x ? i : 0))
        return;
    }
    const uint32_t channels = input->channels, skipped = row->is_flat ? r->first : r->first % channels;
    const uint32_t pitch =
        row->is_flat ? row->out_stride / vp_type_size(row->task->op->output.type) : UINT32_MAX;
    const int64_t x = row->is_flat ? row->x : row->x + r->first / channels;
    FILL_ANY((lane_type)term->lane_type,
             is_x ? x + (skipped + (uint32_t)i) % pitch / channels : y + (skipped + (uint32_t)i) / pitch)
}

/* For the terms that are the same everywhere. */
static void fill_once(const vp_op *op, const vp_term *term, void *to, int64_t count) {
    const vp_number value =
        term->operation == VP_DO_NUMBER ? vp_expr_of(op)->args->numbers[term->operands[0]] : term->value;
    const double real = value.real;
    const int64_t whole = term->operation == VP_DO_WIDTH    ? op->input.width
                          : term->operation == VP_DO_HEIGHT ? op->input.height
                          : term->operation == VP_DO_DEPTH  ? vp_max(op->input.depth, 1)
                                                            : value.whole;
    switch ((lane_type)term->lane_type) {
        FILL_INTEGERS(whole);
        FILL_REALS(real);
    }
}

INLINE void load_samples(const run *r, const vp_term *term, lane_type type) {
    const lane_type kind = type == U8 ? I16 : type == U16 ? I32 : type;
    const vp_block *row = r->row;
    const int64_t stride = term->operation == VP_DO_A ? row->a_stride : row->b_stride, count = r->count;
    const uint8_t *samples =
        r->room ? gather(row->task, term, size_of(type), row->x, row->y, r->pixels, r->room)
                : (term->operation == VP_DO_A ? row->a + row->a_planes[term->operands[2]]
                                              : row->b + row->b_planes[term->operands[2]]) +
                      term->operands[1] * stride +
                      (r->first + (int64_t)term->operands[0] * row->task->op->input.channels) * size_of(type);
    uint8_t *to = slot_of(r, term);
    const int64_t ahead = row_ahead(row, stride);
    FOR_EACH_GROUP(i, kind, count) {
        prefetch_group(kind, type, samples, i, ahead);
        FOR_EACH_MEMBER(member, kind) {
            const int64_t at = i + member * lanes_of(kind);
            store(to + at * size_of(kind), load_as(kind, type, samples, at));
        }
    }
}

INLINE void store_samples(const run *r, const vp_term *term, lane_type kind, lane_type type) {
    const uint8_t *results = slot_of(r, term);
    uint8_t *out = r->row->out + r->first * size_of(type);
    const int64_t count = r->count;
    const int64_t ahead = row_ahead(r->row, r->row->out_stride);
    FOR_EACH_GROUP(i, kind, count) {
        prefetch_group(kind, type, out, i, ahead);
        FOR_EACH_MEMBER(member, kind) {
            const int64_t at = i + member * lanes_of(kind);
            store_as(kind, type, out, at, load(results + at * size_of(kind)));
        }
    }
}

INLINE void store_result(const run *r, const vp_term *term, lane_type type) {
    WITH_CONSTANT_LANE(term->lane_type, {
        const lane_type kind = TYPE;
        if (is_real(kind) || (kind != I64 && !is_real(type)))
            store_samples(r, term, kind, type);
    })
}

static void run_term(const run *r, const vp_term *term) {
    if (term->operation == VP_DO_A || term->operation == VP_DO_B) {
        WITH_CONSTANT_TYPE(term->value.read.type, load_samples(r, term, TYPE))
    } else if (term->operation >= VP_DO_X && term->operation <= VP_DO_Z) {
        fill_with_position(r, term);
    } else if (term->operation == VP_DO_CONVERT) {
        const vp_term *from = &r->terms[term->operands[0]];
        convert(slot_of(r, term), term->lane_type, slot_of(r, from), from->lane_type, r->count);
    } else if (vp_is_function(term->operation)) {
        KERNEL(apply_function)
        (term, slot_of(r, &r->terms[term->operands[0]]), slot_of(r, &r->terms[term->operands[1]]),
         slot_of(r, term), r->count);
    } else if (term->operation > VP_DO_CONVERT) {
        bool done = false;
        WITH_CONSTANT_LANE(vp_is_comparison(term->operation) ? r->terms[term->operands[0]].lane_type
                                                             : term->lane_type,
                           done = operate(r, term, TYPE))
        if (!done)
            (term->lane_type == VASTPIX_I32 ? divide_i32 : operate_singly)(r, term);
    }
}

/* A formula's slots together stay in the L1 cache, as long as each holds VP_MAX_VECTOR of any lane. For many
 * arrays, each holds a whole pixel. */
static int64_t slot_bytes_of(const vp_op *op) {
    const int64_t usual = vp_clamp(24 * VP_KIB / vp_formula_of(op)->slot_count / 512, 1, 8) * 512;
    return vp_reads_many(op) ? vp_max(usual, vp_round_up(op->output.channels * (int64_t)sizeof(double), 512))
                             : usual;
}

/* Fills the slots that stay the same. Returns the most samples of a run. */
static int64_t start_runs(const vp_block *block, run *r) {
    const vp_op *op = block->task->op;
    const vp_formula *formula = vp_formula_of(op);
    *r = (run){block, formula->terms, formula->terms + formula->count, .slot_bytes = slot_bytes_of(op)};
    int64_t widest = vp_reads_many(op) ? vp_max(vp_type_size(op->output.type), 2) : 2;
    for (const vp_term *term = r->terms; term < r->end; term++)
        widest = vp_max(widest, vp_type_size(term->lane_type));
    for (const vp_term *term = r->terms; term < r->end; term++)
        if (vp_is_uniform(term))
            fill_once(op, term, slot_of(r, term), r->slot_bytes / widest);
    return r->slot_bytes / widest;
}

static void run_terms(const run *r) {
    for (const vp_term *term = r->terms; term < r->end; term += 1 + vp_is_distance(term, r->end))
        run_term(r, term);
    WITH_CONSTANT_TYPE(r->row->task->op->output.type, store_result(r, r->end - 1, TYPE))
}

static void run_formula(const vp_block *block) {
    run r;
    const int64_t length = start_runs(block, &r);
    FOR_EACH_ROW(row, block) {
        r.row = &row;
        for (int64_t next = 0; next < row.count; next += length) {
            r.first = next;
            r.count = widen_last(&r.first, length, row.count);
            run_terms(&r);
        }
        r.y++;
    }
}

/* Each run is a block of its own. One that is shorter than a vector goes by way of the room. */
static bool run_of_many(const vp_task *task) {
    const vp_rect rect = vp_blank_frame(task);
    const int64_t channels = task->out->channels;
    const int64_t own_plane = 0;
    vp_block block = {
        .task = task, .rows = 1, .spare = task->scratch, .a_planes = &own_plane, .b_planes = &own_plane};
    run r;
    const int64_t most_pixels = start_runs(&block, &r) / channels;
    r.room = task->scratch + vp_formula_of(task->op)->slot_count * r.slot_bytes;
    for (block.y = rect.y; block.y < vp_bottom(rect); block.y++) {
        for (block.x = rect.x; block.x < vp_right(rect); block.x += r.pixels) {
            uint8_t *out = vp_at(task->out, block.x, block.y);
            r.pixels = vp_min(most_pixels, vp_right(rect) - block.x);
            r.count = vp_max(r.pixels * channels, VP_MAX_VECTOR);
            block.out = r.count > r.pixels * channels ? r.room : out;
            run_terms(&r);
            if (block.out != out)
                memcpy(out, r.room, r.pixels * task->out->pixel_stride);
        }
    }
    return true;
}

static int64_t spare_bytes(const vp_op *op) {
    return (vp_formula_of(op)->slot_count + vp_reads_many(op)) * slot_bytes_of(op);
}

static double term_nanoseconds(const vp_op *op) {
    const vp_formula *formula = vp_formula_of(op);
    int functions = 0;
    for (int i = 0; i < formula->count; i++)
        functions += vp_is_function(formula->terms[i].operation);
    return 5 * functions +
           0.015 * formula->count * (double)vp_type_size(formula->terms[formula->count - 1].lane_type);
}

CPU_KERNEL(expr) = {.block = run_formula,
                    .scratch_bytes = spare_bytes,
                    .nanoseconds_per_byte = 0.1,
                    .nanoseconds = term_nanoseconds};
CPU_KERNEL(expr_of_many) = {.run = run_of_many,
                            .scratch_bytes = spare_bytes,
                            .nanoseconds_per_byte = 0.3,
                            .nanoseconds = term_nanoseconds};

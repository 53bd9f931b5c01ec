/* An output row is summed over z and y into a line, and then along x. A tile goes in strips of columns, which
 * share their taps along x. */
#include "steps/geometry/resize.h"

#include "steps/geometry/cpu/resized_holes.h"

enum { STRIP_SAMPLES = 2048, PADDING = 4 };

/* The scratch, whose reals are of the sums' type. */
typedef struct {
    int64_t columns, taps; /* the most outputs of a strip, and the weights that each has room for */
    const uint8_t **rows;
    double *row_weights;
    int32_t *firsts, *counts; /* in pixels of the line */
    uint8_t *weights, *line, *sums;
} strip;

enum { ROWS, ROW_WEIGHTS, FIRSTS, COUNTS, WEIGHTS, LINE, SUMS, PARTS };

static int64_t strip_columns(const vp_op *op) {
    const vp_resized_axis *x = vp_resized(op, VP_X);
    return vp_clamp((int64_t)(STRIP_SAMPLES / (x->shrink > 1 ? x->shrink : 1)) / op->input.channels, 1,
                    x->to);
}

/* Where a part of the scratch starts. Each has room for so many doubles. */
static int64_t start_of(const vp_op *op, int part) {
    const vp_resized_axis *x = vp_resized(op, VP_X);
    const int64_t columns = strip_columns(op), channels = op->input.channels;
    const int64_t counts[PARTS] = {
        [ROWS] = vp_most_rows(op),
        [ROW_WEIGHTS] = vp_most_rows(op),
        [FIRSTS] = columns,
        [COUNTS] = columns,
        [WEIGHTS] = vp_mul(columns, vp_most_taps(x)),
        [LINE] = vp_mul((int64_t)((double)columns * x->shrink) + 3 * (int64_t)PADDING, channels),
        [SUMS] = columns * channels};
    int64_t bytes = 0;
    for (int i = 0; i < part; i++)
        bytes = vp_add(bytes, vp_round_up(vp_mul(counts[i], sizeof(double)), VP_MAX_VECTOR));
    return bytes;
}

static strip lay_out(const vp_op *op, uint8_t *scratch) {
    return (strip){.columns = strip_columns(op),
                   .taps = vp_most_taps(vp_resized(op, VP_X)),
                   .rows = (const uint8_t **)(scratch + start_of(op, ROWS)),
                   .row_weights = (double *)(scratch + start_of(op, ROW_WEIGHTS)),
                   .firsts = (int32_t *)(scratch + start_of(op, FIRSTS)),
                   .counts = (int32_t *)(scratch + start_of(op, COUNTS)),
                   .weights = scratch + start_of(op, WEIGHTS),
                   .line = scratch + start_of(op, LINE),
                   .sums = scratch + start_of(op, SUMS)};
}

/* Returns how many rows the output row takes, from column `x` on. */
static int64_t list_rows(const vp_task *task, const strip *s, int64_t x, int64_t y) {
    const vp_resized_axis *along_y = vp_resized(task->op, VP_Y), *along_z = vp_resized(task->op, VP_Z);
    const vp_taps rows = vp_taps_of(along_y, y), planes = vp_taps_of(along_z, task->out->z.start);
    int64_t count = 0;
    for (int64_t k = 0; k < planes.count; k++) {
        for (int64_t j = 0; j < rows.count; j++, count++) {
            s->rows[count] = vp_at(task->in, x, vp_tap_place(along_y, &rows, j)) +
                             (vp_tap_place(along_z, &planes, k) - task->in->z.start) * task->in->z.stride;
            s->row_weights[count] = vp_tap_weight(along_z, &planes, k) * vp_tap_weight(along_y, &rows, j);
        }
    }
    return count;
}

INLINE void sum_rows(const strip *s, lane_type kind, lane_type type, int64_t rows, int64_t count,
                     int64_t ahead, uint8_t *to) {
    const uint8_t *const *from = s->rows;
    const double *weights = s->row_weights;
    if (count < VP_MAX_VECTOR) {
        for (int64_t i = 0; i < count; i++) {
            vec sum = splat(kind, -0.0);
            for (int64_t k = 0; k < rows; k++)
                sum = add(kind, sum,
                          multiply(kind, splat(kind, weights[k]),
                                   splat(kind, vp_load((vastpix_type)type, from[k] + i * size_of(type)))));
            store_low(to + i * size_of(kind), size_of(kind), sum);
        }
        return;
    }
    FOR_EACH_GROUP(i, kind, count) {
        vec sums[MAX_GROUP], weight = splat(kind, weights[0]);
        prefetch_group(kind, type, from[0], i, ahead);
        FOR_EACH_MEMBER(m, kind)
            sums[m] = multiply(kind, weight, load_as(kind, type, from[0], i + m * lanes_of(kind)));
        for (int64_t k = 1; k < rows; k++) {
            weight = splat(kind, weights[k]);
            prefetch_group(kind, type, from[k], i, ahead);
            FOR_EACH_MEMBER(m, kind)
                sums[m] = add(kind, sums[m],
                              multiply(kind, weight, load_as(kind, type, from[k], i + m * lanes_of(kind))));
        }
        FOR_EACH_MEMBER(m, kind)
            store(to + (i + m * lanes_of(kind)) * size_of(kind), sums[m]);
    }
}

/* With a constant number of `taps`, a sum has no branch: a tap that an output lacks adds -0, which changes
 * nothing. */
#define DEFINE_SUM_COLUMNS(name, real) \
    INLINE void name##_of(const strip *s, int64_t columns, int64_t channels, int64_t taps) { \
        typedef real sum_type; \
        const sum_type *restrict line = (const sum_type *)s->line, *restrict weights = \
                                                                       (const sum_type *)s->weights; \
        const int32_t *restrict firsts = s->firsts, *restrict counts = s->counts; \
        sum_type *restrict sums = (sum_type *)s->sums; \
        for (int64_t i = 0; i < columns; i++, weights += taps ? taps : s->taps) { \
            for (int64_t c = 0; c < channels; c++) { \
                const sum_type *first = line + firsts[i] * channels + c; \
                sum_type sum = weights[0] * first[0]; \
                for (int64_t k = 1; k < (taps ? taps : counts[i]); k++) \
                    sum += weights[k] * \
                           *(!taps || k < counts[i] ? &first[k * channels] : &(const sum_type){0}); \
                sums[i * channels + c] = sum; \
            } \
        } \
    } \
    static void name(const strip *s, const vp_resized_axis *x, int64_t columns, int64_t channels) { \
        typedef real sum_type; \
        const sum_type *restrict line = (const sum_type *)s->line; \
        sum_type *restrict sums = (sum_type *)s->sums; \
        if (x->factor == 2 && channels == 1) { \
            for (int64_t i = 0; i < columns; i++) \
                sums[i] = (sum_type)0.5 * line[2 * i] + (sum_type)0.5 * line[2 * i + 1]; \
            return; \
        } \
        switch (channels == 1 ? s->taps : channels == 3 ? -s->taps : 0) { \
        case 1: name##_of(s, columns, 1, 1); break; \
        case 2: name##_of(s, columns, 1, 2); break; \
        case 3: name##_of(s, columns, 1, 3); break; \
        case 4: name##_of(s, columns, 1, 4); break; \
        case -2: name##_of(s, columns, 3, 2); break; \
        case -3: name##_of(s, columns, 3, 3); break; \
        case -4: name##_of(s, columns, 3, 4); break; \
        default: name##_of(s, columns, channels, 0); \
        } \
    }
DEFINE_SUM_COLUMNS(sum_single_columns, float)
DEFINE_SUM_COLUMNS(sum_double_columns, double)

INLINE void store_sums(lane_type kind, lane_type type, const uint8_t *sums, int64_t count, uint8_t *out) {
    for (int64_t i = 0; count < lanes_of(kind) && i < count; i++)
        vp_store((vastpix_type)type, out + i * size_of(type),
                 vp_load((vastpix_type)kind, sums + i * size_of(kind)));
    FOR_EACH_VECTOR(i, kind, count)
        store_as(kind, type, out, i, load(sums + i * size_of(kind)));
}

/* Lists the taps of `columns` outputs from `left` on. Returns the columns of the input that they span. */
static vp_rect list_taps(const vp_op *op, const strip *s, int64_t left, int64_t columns) {
    const vp_resized_axis *x = vp_resized(op, VP_X);
    const vastpix_type sum_type = vp_resize_of(op)->sum_type;
    vp_op plain = *op;
    vp_resize_of(&plain)->holes = NULL;
    vp_box span = vp_flat_box((vp_rect){left, 0, columns, 1});
    vp_operand_box(&plain, 0, false, &span);
    for (int64_t i = 0; i < columns && x->factor != 1 && !(x->factor == 2 && op->input.channels == 1); i++) {
        const vp_taps taps = vp_taps_of(x, left + i);
        s->firsts[i] = (int32_t)(taps.first - span.start[VP_X]);
        s->counts[i] = (int32_t)taps.count;
        for (int64_t k = 0; k < s->taps; k++)
            vp_store(sum_type, s->weights + (i * s->taps + k) * vp_type_size(sum_type),
                     k < taps.count ? vp_tap_weight(x, &taps, k) : -0.0);
    }
    return vp_plane_of(&span);
}

INLINE void resize_strip(const vp_task *task, const strip *s, lane_type kind, int64_t left, int64_t columns) {
    const vp_op *op = task->op;
    const vp_resized_axis *x = vp_resized(op, VP_X);
    const vp_rect span = list_taps(op, s, left, columns);
    const int64_t channels = op->input.channels, pixel = channels * size_of(kind);
    const int64_t first = vp_max(span.x, 0), end = vp_min(vp_right(span), x->from);
    const int64_t ahead = (int64_t)(vp_resized(op, VP_Y)->shrink + 0.5) * task->in->row_stride;
    uint8_t *inside = s->line + (first - span.x) * pixel;
    for (int64_t y = task->out->rect.y; y < vp_bottom(task->out->rect); y++) {
        const int64_t rows = list_rows(task, s, first, y);
        WITH_CONSTANT_TYPE(op->input.type,
                           sum_rows(s, kind, TYPE, rows, (end - first) * channels, ahead, inside))
        for (int64_t i = span.x; i < first; i++)
            memcpy(s->line + (i - span.x) * pixel, inside, pixel);
        for (int64_t i = end; i < vp_right(span); i++)
            memcpy(s->line + (i - span.x) * pixel, inside + (end - 1 - first) * pixel, pixel);
        if (x->factor != 1)
            (kind == F32 ? sum_single_columns : sum_double_columns)(s, x, columns, channels);
        WITH_CONSTANT_TYPE(op->output.type, store_sums(kind, TYPE, x->factor == 1 ? s->line : s->sums,
                                                       columns * channels, vp_at(task->out, left, y)))
    }
}

/* The mean of 4 or 8 narrow integers is exact in f32, so whole numbers give the same. Two neighbours are a
 * word. */
#define DEFINE_HALVE(name, half, word) \
    INLINE void name(const uint8_t *const *from, int count, unsigned sign, int64_t first, int64_t columns, \
                     uint8_t *restrict out) { \
        typedef half half_type; \
        typedef word word_type; \
        const int shift = __builtin_ctz(2 * count); \
        for (int64_t i = first; i < first + columns; i++) { \
            word_type sum = 0, pair; \
            for (int k = 0; k < count; k++) { \
                memcpy(&pair, from[k] + i * sizeof pair, sizeof pair); \
                pair ^= (word_type)(sign | sign << 16); \
                sum += (half_type)pair + (pair >> 8 * sizeof(half_type)); \
            } \
            const half_type mean = \
                (half_type)((word_type)(sum + count - 1 + (sum >> shift & 1)) >> shift ^ sign); \
            memcpy(out + i * sizeof mean, &mean, sizeof mean); \
        } \
    }
DEFINE_HALVE(halve_bytes, uint8_t, uint16_t)
DEFINE_HALVE(halve_shorts, uint16_t, uint32_t)

static bool only_halves(const vp_op *op) {
    const int64_t rows = vp_resized(op, VP_Y)->factor * vp_resized(op, VP_Z)->factor;
    return vp_resized(op, VP_X)->factor == 2 && (rows == 2 || rows == 4) && op->input.channels == 1 &&
           op->input.type == op->output.type && vp_type_size(op->input.type) <= 2;
}

/* The next rows are fetched a few lines at a time, between the sums: all at once they would stall it. */
INLINE void halve_row(const uint8_t *const *rows, int count, int size, unsigned sign, int64_t columns,
                      int64_t ahead, uint8_t *restrict out) {
    enum { LINE_BYTES = 64, LINES = 2 };
    const uint8_t *from[] = {rows[0], rows[1], rows[2 % count], rows[3 % count]};
    const int64_t piece = LINES * LINE_BYTES / (2 * size);
    int64_t i = 0;
    for (; i + piece <= columns; i += piece) {
        for (int k = 0; k < count; k++)
            for (int64_t line = 0; line < LINES; line++)
                __builtin_prefetch(from[k] + ahead + 2 * i * size + line * LINE_BYTES);
        size == 1 ? halve_bytes(from, count, 0, i, piece, out)
                  : halve_shorts(from, count, sign, i, piece, out);
    }
    size == 1 ? halve_bytes(from, count, 0, i, columns - i, out)
              : halve_shorts(from, count, sign, i, columns - i, out);
}

static void halve(const vp_task *task, const strip *s) {
    const vp_rect rect = task->out->rect;
    const unsigned sign = task->out->type == VASTPIX_I16 ? 0x8000 : 0;
    const int64_t ahead = vp_resized(task->op, VP_Y)->factor * task->in->row_stride;
    for (int64_t y = rect.y; y < vp_bottom(rect); y++) {
        const bool has_two = list_rows(task, s, 2 * rect.x, y) == 2;
        uint8_t *out = vp_at(task->out, rect.x, y);
        if (task->out->type == VASTPIX_U8)
            has_two ? halve_row(s->rows, 2, 1, 0, rect.width, ahead, out)
                    : halve_row(s->rows, 4, 1, 0, rect.width, ahead, out);
        else
            has_two ? halve_row(s->rows, 2, 2, sign, rect.width, ahead, out)
                    : halve_row(s->rows, 4, 2, sign, rect.width, ahead, out);
    }
}

static void resize_plainly(const vp_task *task) {
    const strip s = lay_out(task->op, task->scratch);
    const vp_rect rect = task->out->rect;
    if (only_halves(task->op)) {
        halve(task, &s);
        return;
    }
    for (int64_t left = rect.x; left < vp_right(rect); left += s.columns) {
        if (vp_resize_of(task->op)->sum_type == VASTPIX_F32)
            resize_strip(task, &s, F32, left, vp_min(s.columns, vp_right(rect) - left));
        else
            resize_strip(task, &s, F64, left, vp_min(s.columns, vp_right(rect) - left));
    }
}

static bool run_resize(const vp_task *task) {
    resize_plainly(task);
    if (vp_resize_of(task->op)->holes)
        mend_rect(task, task->out->rect);
    return true;
}

static int64_t scratch_bytes(const vp_op *op) {
    return start_of(op, PARTS);
}

static double nanoseconds(const vp_op *op) {
    const vp_resized_axis *x = vp_resized(op, VP_X);
    return 0.15 * (double)vp_most_rows(op) * x->shrink + 0.5 * (double)vp_most_taps(x);
}

CPU_KERNEL(resize) = {.run = run_resize, .scratch_bytes = scratch_bytes, .nanoseconds = nanoseconds};

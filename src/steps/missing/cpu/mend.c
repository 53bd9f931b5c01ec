/* A tile is searched as a whole, and then in pieces. A piece that may need mending takes the rows of its
 * windows one after the other, and adds each to the outputs that it belongs to. The compiler turns those
 * loops into vectors. */
#include "steps/missing/mend.h"

#include "cpu/blocks.h"
#include "cpu/kernels/vector.h"

enum { PIECE_SAMPLES = 64, PIECE_ROWS = 32, SIGNAL_PIECE_SAMPLES = PIECE_SAMPLES * PIECE_ROWS };

/* What is summed over a window. */
enum { WEIGHTED_SAMPLES, VALID_WEIGHTS, HOLES, SUMS };

static vp_window piece_size(const vp_op *op) {
    const bool is_flat = op->input.height == 1;
    return (vp_window){.width =
                           vp_max((is_flat ? SIGNAL_PIECE_SAMPLES : PIECE_SAMPLES) / op->input.channels, 1),
                       .height = is_flat ? 1 : PIECE_ROWS};
}

/* The scratch. */
typedef struct {
    const vp_task *task;
    const vp_mending *mending;
    vp_rect rect;
    int64_t count, padded; /* the samples of a row of outputs, and with the rest of their windows */
    double *terms, *row_sums, *sums;
} piece;

INLINE bool row_has_suspects(const vp_suspects *suspects, lane_type type, const uint8_t *row, int64_t count) {
    if (count < lanes_of(type)) {
        bool found = false;
        for (int64_t i = 0; i < count; i++) {
            const double marker = vp_load((vastpix_type)type, row + i * size_of(type));
            found |= suspects->lie_above ? !(marker < suspects->limit) : !(marker > suspects->limit);
        }
        return found;
    }
    const vec limit = splat(type, suspects->limit);
    vec are_clear = ~(vec){0};
    if (suspects->lie_above) {
        FOR_EACH_VECTOR(i, type, count)
            are_clear &= greater(type, limit, load(row + i * size_of(type)));
    } else {
        FOR_EACH_VECTOR(i, type, count)
            are_clear &= greater(type, load(row + i * size_of(type)), limit);
    }
    return byte_mask(~are_clear);
}

static bool has_suspects(const vp_task *task, vp_rect outputs) {
    const vp_op *op = task->op;
    const vp_view *marker = &task->in[2];
    const vp_rect rect = vp_intersect(vp_grow(outputs, op->halo_x, op->halo_y), vp_whole(&op->input));
    const int64_t z = task->out->z.start;
    bool found = false;
    for (int64_t dz = vp_max(-op->halo_z, -z); dz <= op->halo_z && z + dz < vp_max(op->input.depth, 1); dz++)
        for (int64_t y = rect.y; y < vp_bottom(rect) && !found; y++)
            WITH_CONSTANT_TYPE(marker->type,
                               found = row_has_suspects(&op->suspects, TYPE,
                                                        vp_at(marker, rect.x, y) + dz * marker->z.stride,
                                                        rect.width * marker->channels))
    return found;
}

INLINE void widen_samples(lane_type type, const uint8_t *from, int64_t count, double *to) {
    for (int64_t i = 0; count < lanes_of(F64) && i < count; i++)
        to[i] = vp_load((vastpix_type)type, from + i * size_of(type));
    FOR_EACH_VECTOR(i, F64, count)
        store((uint8_t *)(to + i), load_as(F64, type, from, i));
}

/* Sets the terms of `pixels` from `place` on, which are the array's from x on. */
static void take_pixels(const piece *p, int64_t place, int64_t x, int64_t y, int64_t planes, int64_t pixels) {
    const vp_view *in = &p->task->in[1], *marker = &p->task->in[2];
    const int64_t count = pixels * in->channels;
    double *restrict samples = p->terms + place * in->channels, *restrict valid = samples + p->padded,
                     *restrict holes = valid + p->padded;
    WITH_CONSTANT_TYPE(in->type, widen_samples(TYPE, vp_at(in, x, y) + planes * in->z.stride, count, samples))
    WITH_CONSTANT_TYPE(marker->type,
                       widen_samples(TYPE, vp_at(marker, x, y) + planes * marker->z.stride, count, holes))
    const double low = p->mending->low, high = p->mending->high;
    for (int64_t i = 0; i < count; i++) {
        valid[i] = ((holes[i] < low) | (holes[i] > high)) ? 1 : 0;
        samples[i] = valid[i] != 0 ? samples[i] : 0;
        holes[i] = 1 - valid[i];
    }
}

/* Sets the terms for a row of the piece's windows. */
static void take_row(const piece *p, int64_t y, int64_t dz) {
    const vp_op *op = p->task->op;
    const int64_t row = vp_border_row(op, y), planes = vp_border_plane(op, p->task->out->z.start, dz),
                  channels = op->input.channels;
    const int64_t left = p->rect.x + vp_window_rect(op).x, pixels = p->padded / channels;
    const bool exists = row >= 0 && planes != VP_NO_PLANE;
    const int64_t first = exists ? vp_max(-left, 0) : 0,
                  end = exists ? vp_min(op->input.width - left, pixels) : 0;
    if (exists)
        take_pixels(p, first, left + first, row, planes, end - first);
    for (int64_t i = first ? 0 : end; i < pixels; i = i + 1 == first ? end : i + 1) {
        const int64_t column = exists ? vp_border_index(op->params.border, left + i, op->input.width) : -1;
        if (column >= 0)
            take_pixels(p, i, column, row, planes, 1);
        for (int64_t k = i * channels; column < 0 && k < (i + 1) * channels; k++) {
            p->terms[k] =
                op->params.border == VP_SHRINK ? NAN : vp_quantize(op->input.type, op->params.value);
            p->terms[VALID_WEIGHTS * p->padded + k] = 1;
            p->terms[HOLES * p->padded + k] = 0;
        }
    }
}

INLINE void add_times(double *restrict sums, double weight, const double *restrict terms, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += weight * terms[i];
}

/* The sums are rounded up to whole groups, for which all buffers have room. */
static void sum_row(const piece *p, int sum) {
    const vp_op *op = p->task->op;
    const vp_rect window = vp_window_rect(op);
    for (int64_t i = 0; i < p->count; i += MAX_GROUP * lanes_of(F64)) {
        vec sums[MAX_GROUP] = {{0}};
        const double *terms = p->terms + sum * p->padded + i;
        for (int64_t dx = window.x; dx < vp_right(window); dx++, terms += op->input.channels) {
            const vec weight = splat(F64, sum == HOLES ? 1 : vp_mend_weight(op, VP_X, dx));
            FOR_EACH_MEMBER(m, F64)
                sums[m] = add(F64, sums[m],
                              multiply(F64, weight, load((const uint8_t *)(terms + m * lanes_of(F64)))));
        }
        FOR_EACH_MEMBER(m, F64)
            store((uint8_t *)(p->row_sums + i + m * lanes_of(F64)), sums[m]);
    }
}

INLINE double *sums_of(const piece *p, int sum, int64_t y) {
    return p->sums + (sum * p->rect.height + y - p->rect.y) * p->count;
}

/* For a percentile, the terms of all rows are kept instead. */
INLINE double *kept_row(const piece *p, int64_t y, int64_t dz) {
    const vp_op *op = p->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t row =
        (dz - vp_window_front(op)) * (p->rect.height + window.height - 1) + y - p->rect.y - window.y;
    return p->sums + SUMS * p->rect.height * p->count + row * p->padded;
}

static void add_row(const piece *p, int64_t y, int64_t dz) {
    const vp_op *op = p->task->op;
    const vp_rect window = vp_window_rect(op);
    take_row(p, y, dz);
    double *kept = p->mending->ranks ? kept_row(p, y, dz) : NULL;
    for (int64_t i = 0; kept && i < p->padded; i++)
        kept[i] = p->terms[HOLES * p->padded + i] != 0 ? NAN : p->terms[i];
    for (int sum = kept || p->mending->spreads ? HOLES : 0; sum < SUMS; sum++) {
        sum_row(p, sum);
        for (int64_t output = vp_max(y - vp_bottom(window) + 1, p->rect.y);
             output <= y - window.y && output < vp_bottom(p->rect); output++)
            add_times(sums_of(p, sum, output),
                      sum == HOLES ? 1 : vp_mend_weight(op, VP_Z, dz) * vp_mend_weight(op, VP_Y, y - output),
                      p->row_sums, p->count);
    }
}

static double rank_at(const piece *p, int64_t y, int64_t sample) {
    const vp_op *op = p->task->op;
    const vp_rect window = vp_window_rect(op);
    double samples[VP_MOST_MENDED_RANKS];
    int count = 0;
    for (int64_t dz = vp_window_front(op); dz < vp_window_front(op) + op->params.size.depth; dz++) {
        for (int64_t dy = window.y; dy < vp_bottom(window); dy++) {
            const double *row = kept_row(p, y + dy, dz) + sample;
            for (int64_t dx = 0; dx < window.width; dx++)
                if (!isnan(row[dx * op->input.channels]))
                    samples[count++] = row[dx * op->input.channels];
        }
    }
    return vp_rank_among(p->mending, samples, count);
}

INLINE void settle_row(const piece *p, lane_type type, int64_t y, const double *markers) {
    const vp_mending mending = *p->mending;
    const double *holes = sums_of(p, HOLES, y), *sums = sums_of(p, WEIGHTED_SAMPLES, y),
                 *weights = sums_of(p, VALID_WEIGHTS, y);
    uint8_t *out = vp_at(p->task->out, p->rect.x, y);
    double *results = p->row_sums;
    widen_samples(type, out, p->count, results);
    for (int64_t i = 0; i < p->count; i++) {
        if (holes[i] == 0 && !(results[i] >= mending.no_data_low && results[i] <= mending.no_data_high))
            continue;
        const bool is_hole = vp_is_hole(&mending, markers[i]),
                   is_wanted = holes[i] != 0 && !mending.spreads && (!is_hole || mending.fills);
        const double mended = !is_wanted ? NAN : mending.ranks ? rank_at(p, y, i) : sums[i] / weights[i];
        vp_settle_output(&mending, (vastpix_type)type, is_hole, holes[i] != 0, mended,
                         out + i * size_of(type));
    }
}

static bool is_all_holes(const piece *p) {
    const vp_view *marker = &p->task->in[2];
    for (int64_t y = p->rect.y; y < vp_bottom(p->rect); y++) {
        WITH_CONSTANT_TYPE(marker->type, widen_samples(TYPE, vp_at(marker, p->rect.x, y), p->count, p->terms))
        bool has_valid = false;
        for (int64_t i = 0; i < p->count; i++)
            has_valid |= !vp_is_hole(p->mending, p->terms[i]);
        if (has_valid)
            return false;
    }
    return true;
}

static void mend_piece(piece *p) {
    const vp_op *op = p->task->op;
    const vp_view *marker = &p->task->in[2];
    const vp_rect window = vp_window_rect(op);
    p->count = p->rect.width * op->input.channels;
    p->padded = p->count + (window.width - 1) * op->input.channels;
    if (!p->mending->fills && is_all_holes(p)) {
        const vp_view out = vp_subview(p->task->out, p->rect);
        if (p->mending->marks)
            vp_fill_view(&out, p->mending->no_data);
        return;
    }
    memset(p->sums, 0, SUMS * p->rect.height * p->count * sizeof *p->sums);
    for (int64_t dz = vp_window_front(op); dz < vp_window_front(op) + op->params.size.depth; dz++)
        for (int64_t y = p->rect.y + window.y; y < vp_bottom(p->rect) + vp_bottom(window) - 1; y++)
            add_row(p, y, dz);
    for (int64_t y = p->rect.y; y < vp_bottom(p->rect); y++) {
        WITH_CONSTANT_TYPE(marker->type, widen_samples(TYPE, vp_at(marker, p->rect.x, y), p->count, p->terms))
        WITH_CONSTANT_TYPE(op->output.type, settle_row(p, TYPE, y, p->terms))
    }
}

/* In doubles: where the row sums and the sums start, and where they end. */
static void lay_out(const vp_op *op, int64_t ends[3]) {
    const vp_window most = piece_size(op), window = op->params.size;
    const int64_t count = most.width * op->input.channels,
                  padded = count + (window.width - 1) * op->input.channels;
    ends[0] = SUMS * padded + VP_MAX_VECTOR;
    ends[1] = ends[0] + count + VP_MAX_VECTOR;
    ends[2] =
        ends[1] + SUMS * most.height * count +
        (vp_mend_of(op)->mending->ranks ? window.depth * (most.height + window.height - 1) * padded : 0);
}

static bool run_mend(const vp_task *task) {
    const vp_op *op = task->op;
    const int64_t z = task->out->z.start;
    const vp_rect rect = vp_intersect(task->out->rect, vp_unblanked(op));
    if (vp_is_empty(rect) || z < vp_blank_planes(op) ||
        z >= vp_max(op->input.depth, 1) - vp_blank_planes(op) || !has_suspects(task, rect))
        return true;
    const vp_window most = piece_size(op);
    int64_t ends[3];
    lay_out(op, ends);
    double *scratch = memset(task->scratch, 0, ends[1] * sizeof *scratch);
    piece p = {.task = task,
               .mending = vp_mend_of(op)->mending,
               .terms = scratch,
               .row_sums = scratch + ends[0],
               .sums = scratch + ends[1]};
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        p.rect = vp_piece(rect, most.width, most.height, i);
        if (has_suspects(task, p.rect))
            mend_piece(&p);
    }
    return true;
}

static int64_t scratch_bytes(const vp_op *op) {
    int64_t ends[3];
    lay_out(op, ends);
    return ends[2] * (int64_t)sizeof(double);
}

/* As if every tenth piece had holes. */
static double nanoseconds(const vp_op *op) {
    return 0.03 * (double)((op->params.size.width + op->params.size.height) * op->params.size.depth);
}

CPU_KERNEL(mend) = {.run = run_mend,
                    .scratch_bytes = scratch_bytes,
                    .nanoseconds_per_byte = 0.02,
                    .nanoseconds = nanoseconds};

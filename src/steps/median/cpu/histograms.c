/* Any window on u8, at a cost that does not grow with it. Each column has a histogram of the window's rows,
 * in 16 coarse bins with 16 fine ones each. A window's coarse histogram gains a column and loses one at each
 * move; a fine one catches up only when it is needed (after Perreault and Hebert, 2007). Here the bins are
 * running sums, so one comparison finds the wanted one. */
#include "steps/median/cpu/ranks.h"

enum { BINS = 16 };

typedef uint16_t column_bins __attribute__((vector_size(2 * BINS)));
enum { WIDE_VECTORS = 4 * BINS / VECTOR_BYTES };

/* A window of 65,536 samples or more needs wide bins. */
typedef struct {
    column_bins narrow;
    vec wide[WIDE_VECTORS]; /* of i32 */
} window_bins;

INLINE void add_column(window_bins *bins, bool wide, const column_bins *entering,
                       const column_bins *leaving) {
    if (!wide) {
        bins->narrow += *entering - *leaving;
        return;
    }
    UNROLLED
    for (int64_t i = 0; i < WIDE_VECTORS; i++)
        bins->wide[i] = add(I32, bins->wide[i],
                            subtract(I32, load_as(I32, U16, (const uint8_t *)entering, i * lanes_of(I32)),
                                     load_as(I32, U16, (const uint8_t *)leaving, i * lanes_of(I32))));
}

INLINE void sum_columns(window_bins *bins, bool wide, const column_bins *columns, int64_t count) {
    const column_bins none = {0};
    window_bins sum = {0};
    for (int64_t i = 0; i < count; i++)
        add_column(&sum, wide, &columns[i], &none);
    if (wide)
        memcpy(bins->wide, sum.wide, sizeof sum.wide);
    else
        bins->narrow = sum.narrow;
}

/* The bin of the sample that has `rank` others before it. */
INLINE int64_t find_bin(const window_bins *bins, bool wide, int64_t rank) {
    int64_t passed = 0;
    if (wide) {
        UNROLLED
        for (int i = 0; i < WIDE_VECTORS; i++)
            passed += __builtin_popcountll(
                byte_mask(at_least(I32, (vec)((vi32){0} + (int32_t)rank), bins->wide[i])));
        return passed / 4;
    }
    const vec ranks = (vec)((vu16){0} + (uint16_t)rank);
    UNROLLED
    for (size_t at = 0; at < sizeof bins->narrow; at += VECTOR_BYTES) {
        vec sums = load_low((const uint8_t *)&bins->narrow + at, vp_min(VECTOR_BYTES, sizeof bins->narrow));
        passed += __builtin_popcount((uint32_t)byte_mask(equal(U16, minimum(U16, sums, ranks), sums)));
    }
    return passed / 2;
}

INLINE int64_t sum_at(const window_bins *bins, bool wide, int64_t bin) {
    if (!wide)
        return bins->narrow[bin];
    int32_t sum;
    memcpy(&sum, (const uint8_t *)bins->wide + bin * sizeof sum, sizeof sum);
    return sum;
}

typedef struct {
    column_bins *coarse, *fine; /* the latter has all columns for one coarse bin, then for the next */
    int64_t columns, width;
    window_bins coarse_sum, fine_sums[BINS];
    int64_t fine_x[BINS]; /* the window that each of those is for */
} histograms;

INLINE uint8_t find_value(histograms *h, bool wide, int64_t x, int64_t rank) {
    int64_t bin = find_bin(&h->coarse_sum, wide, rank), behind = x - h->fine_x[bin];
    const column_bins *columns = h->fine + bin * h->columns;
    window_bins *fine = &h->fine_sums[bin];
    if (2 * behind > h->width)
        sum_columns(fine, wide, columns + x, h->width);
    else
        for (int64_t i = x - behind; i < x; i++)
            add_column(fine, wide, &columns[i + h->width], &columns[i]);
    h->fine_x[bin] = x;
    rank -= sum_at(&h->coarse_sum, wide, (bin - 1) & (BINS - 1)) & -(int64_t)(bin > 0);
    return (uint8_t)(bin * BINS + find_bin(fine, wide, rank));
}

/* Adds (+1) or removes (-1) a row of the piece, as far as it exists. */
INLINE void change_row(const vp_rank_run *run, const histograms *h, int sign, int64_t y) {
    static const uint16_t steps[2 * BINS] = {[BINS] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const vp_rect rect = run->padded.rect,
                  part = vp_intersect(existing_part(run), (vp_rect){rect.x, rect.y + y, rect.width, 1});
    const uint8_t *row = run->padded.data + y * rect.width;
    column_bins *const coarse = h->coarse, *const fine = h->fine, in_coarse, in_fine;
    const int64_t columns = h->columns;
    for (int64_t x = part.x - rect.x, end = x + part.width * part.height; x < end; x++) {
        int64_t value = row[x];
        memcpy(&in_coarse, steps + BINS - value / BINS, sizeof in_coarse);
        memcpy(&in_fine, steps + BINS - value % BINS, sizeof in_fine);
        coarse[x] += sign > 0 ? in_coarse : -in_coarse;
        fine[value / BINS * columns + x] += sign > 0 ? in_fine : -in_fine;
    }
}

INLINE void filter_row(const vp_rank_run *run, histograms *h, bool wide, uint8_t *out) {
    const vp_op *op = run->op;
    const bool shrinks = op->params.border == VP_SHRINK;
    const int64_t outputs = run->out.rect.width, step = run->out.pixel_stride;
    wanted result = what_is_wanted(op, vp_window_area(op), 0);
    for (int bin = 0; bin < BINS; bin++)
        h->fine_x[bin] = -h->width;
    sum_columns(&h->coarse_sum, wide, h->coarse, h->width);
    for (int64_t x = 0; x < outputs; x++) {
        if (x)
            add_column(&h->coarse_sum, wide, &h->coarse[x - 1 + h->width], &h->coarse[x - 1]);
        if (shrinks)
            result = what_is_wanted(op, sum_at(&h->coarse_sum, wide, BINS - 1), 0);
        int value = find_value(h, wide, x, result.rank);
        if (result.is_mean) {
            int sum = value + find_value(h, wide, x, result.rank - 1);
            value = sum / 2 + (sum & sum >> 1 & 1);
        }
        out[x * step] = (uint8_t)value;
    }
}

void KERNEL(histograms)(const vp_rank_run *run) {
    const vp_window size = run->op->params.size;
    /* An odd number keeps the fine bins of one column in different sets of the cache. */
    histograms h = {
        .coarse = (column_bins *)run->buffers[0], .columns = run->padded.rect.width | 1, .width = size.width};
    h.fine = h.coarse + h.columns;
    memset(h.coarse, 0, h.columns * VP_COLUMN_HISTOGRAM_BYTES);
    for (int64_t y = 1 - size.height; y < run->out.rect.height; y++) {
        change_row(run, &h, 1, y + size.height - 1);
        if (y < 0)
            continue;
        uint8_t *out = run->out.data + y * run->out.row_stride;
        if (vp_window_area(run->op) > UINT16_MAX)
            filter_row(run, &h, true, out);
        else
            filter_row(run, &h, false, out);
        change_row(run, &h, -1, y);
    }
}

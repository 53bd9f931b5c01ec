/* One channel of a row as its runs. */
#ifndef VP_RUNS_H
#define VP_RUNS_H

#include "steps/regions/cpu/marks.h"

typedef struct {
    int32_t start, end;
} run;

/* Lists the runs of samples that are not 0, or of those that are; returns how many. It may write one more. */
INLINE int64_t list_mask_runs(lane_type type, const uint8_t *row, int64_t stride, int64_t width,
                              bool of_zeros, run *runs) {
    enum { PIECE = 16 * WORD };
    int32_t *edges = &runs->start;
    int64_t count = 0;
    uint64_t carry = 0;
    for (int64_t left = 0; left < width; left += PIECE) {
        uint64_t words[PIECE / WORD];
        mark_row(type, row + left * stride, stride, vp_min(PIECE, width - left), PREFETCH_BYTES, words, NULL);
        for (int64_t x = left; x < vp_min(left + PIECE, width); x += WORD) {
            const uint64_t within = UINT64_MAX >> vp_max(x + WORD - width, 0),
                           word = words[(x - left) / WORD], marks = (of_zeros ? ~word : word) & within;
            for (uint64_t changes = marks ^ (marks << 1 | carry); changes; changes &= changes - 1)
                edges[count++] = (int32_t)x + __builtin_ctzll(changes);
            carry = marks >> (WORD - 1);
        }
    }
    edges[count] = (int32_t)width;
    return (count + 1) / 2;
}

INLINE double sample_at(lane_type type, const uint8_t *sample) {
    switch (type) {
    case U8: return *sample;
    case U16: return *(const uint16_t *)sample;
    case I16: return *(const int16_t *)sample;
    case I32: return *(const int32_t *)sample;
    case F32: return *(const float *)sample;
    default: return *(const double *)sample;
    }
}

/* A bit for each sample from `x` on that differs from the one before it. */
INLINE uint64_t mark_changes(lane_type type, const uint8_t *row, int64_t stride, int64_t x, int64_t width) {
    const int64_t size = size_of(type);
    const lane_type kind = type == U16 ? I16 : type;
    if (stride != size || !x || x + WORD > width) {
        uint64_t changes = 0;
        for (int64_t i = x; i < vp_min(x + WORD, width); i++)
            changes |=
                (uint64_t)(!i || sample_at(type, row + i * stride) != sample_at(type, row + (i - 1) * stride))
                << (i - x);
        return changes;
    }
    uint8_t flags[WORD];
    prefetch(row, x * size + PREFETCH_BYTES);
    for (int64_t i = 0; i < WORD; i += lanes_of(kind)) {
        const uint8_t *samples = row + (x + i) * size;
        store_as(kind, U8, flags, i, differs(kind, load(samples), load(samples - size)) & splat(kind, 255));
    }
    return top_bits(flags);
}

/* The same for runs of equal samples that are not 0. Each NaN is one. */
INLINE int64_t list_value_runs(lane_type type, const uint8_t *row, int64_t stride, int64_t width, run *runs) {
    int64_t count = 0;
    bool is_in_run = false;
    for (int64_t x = 0; x < width; x += WORD) {
        for (uint64_t changes = mark_changes(type, row, stride, x, width); changes; changes &= changes - 1) {
            const int32_t at = (int32_t)x + __builtin_ctzll(changes);
            runs[count].end = at;
            count += is_in_run;
            runs[count].start = at;
            is_in_run = sample_at(type, row + at * stride) != 0;
        }
    }
    runs[count].end = (int32_t)width;
    return count + is_in_run;
}

/* The runs of a tile with its overlap, row after row and plane after plane. */
typedef struct {
    vp_box tile;
    int64_t width, height, depth;
    int32_t *row_starts; /* the first run of each row, and then the count of all */
    run *runs;
    int32_t *parents, *values; /* a parent is an earlier run, and a root has its region's weight or label */
} tile_runs;

/* For the kernels of a step that labels its operand itself. Unless the task summarises, this leaves the label
 * of each run of its one channel in `values`. */
void KERNEL(label_runs)(const vp_task *task, tile_runs *runs);
int64_t KERNEL(run_bytes)(const vp_op *op, const vp_extent *tile);

#endif

/* What the rank methods share: sorting the samples of a padded piece, and storing results. */
#ifndef VP_RANKS_H
#define VP_RANKS_H

#include "op/border.h"
#include "steps/median/cpu/methods.h"

/* The low half of an entry is a sample's position in the piece. */
typedef struct {
    uint64_t *entries;
    uint8_t *spare; /* the other buffer */
    uint32_t count;
} sorted_samples;

/* Those in `rect` of the piece that count: no NaN, and nothing beyond a shrinking border. */
sorted_samples KERNEL(sort_samples)(const vp_rank_run *run, vp_rect rect);

/* The part of the piece that is not beyond a shrinking border. */
INLINE vp_rect existing_part(const vp_rank_run *run) {
    vp_rect rect = run->padded.rect;
    return run->op->params.border == VP_SHRINK ? vp_intersect(rect, vp_existing(run->op)) : rect;
}

/* Gives every sample the rank `count` if it does not exist, and else one more, which is what a NaN keeps. */
INLINE void mark_gaps(const vp_rank_run *run, int32_t *ranks, int64_t x_step, int64_t y_step,
                      uint32_t count) {
    vp_rect rect = run->padded.rect, part = existing_part(run);
    for (int64_t y = rect.y; y < vp_bottom(rect); y++)
        for (int64_t x = rect.x; x < vp_right(rect); x++)
            ranks[(x - rect.x) * x_step + (y - rect.y) * y_step] =
                (int32_t)count + (x >= part.x && x < vp_right(part) && y >= part.y && y < vp_bottom(part));
}

/* Of the set bit that has `skipped` others below it. */
INLINE int64_t position_of_bit(uint64_t bits, int64_t skipped) {
#if defined(__BMI2__) && !defined(VP_PORTABLE)
    /* Before Zen 3, AMD's deposit takes hundreds of cycles. */
    if (!__builtin_cpu_is("amdfam17h") && !__builtin_cpu_is("amdfam15h"))
        return __builtin_ctzll(_pdep_u64((uint64_t)1 << skipped, bits));
#endif
    int64_t position = 0;
    UNROLLED
    for (int width = 32; width; width /= 2) {
        int64_t passed = __builtin_popcountll(bits >> position & (((uint64_t)1 << width) - 1));
        int64_t beyond = -(int64_t)(passed <= skipped);
        skipped -= passed & beyond;
        position += width & beyond;
    }
    return position;
}

/* What a window of `count` samples and `nans` NaNs gives. */
typedef struct {
    int64_t rank;
    bool is_nan, is_mean; /* of that rank and the one before */
} wanted;

INLINE wanted what_is_wanted(const vp_op *op, int64_t count, int64_t nans) {
    return (wanted){vp_wanted_rank(op, count), !count || (nans && op->params.nan != VP_NAN_OMIT),
                    vp_median_of(op)->even == VP_EVEN_MEAN && count % 2 == 0};
}

INLINE void store_sample(const vp_rank_run *run, uint8_t *out, uint64_t entry) {
    const uint8_t *samples = run->padded.data;
    switch (run->padded.pixel_stride) {
    case 1: *out = samples[(uint32_t)entry]; break;
    case 2: memcpy(out, samples + 2 * (int64_t)(uint32_t)entry, 2); break;
    case 4: memcpy(out, samples + 4 * (int64_t)(uint32_t)entry, 4); break;
    default: memcpy(out, samples + 8 * (int64_t)(uint32_t)entry, 8); break;
    }
}

void KERNEL(store_mean)(const vp_rank_run *run, uint8_t *out, uint64_t lower, uint64_t upper);

#endif

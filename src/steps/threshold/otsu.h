/* Otsu's method: how samples are binned, and the exact choice of a split. */
#ifndef VP_OTSU_H
#define VP_OTSU_H

#include "op/step.h"

enum { VP_OTSU_BINS = 256, VP_OTSU_MAX_VALUES = 1 << 17 };

/* One channel's binning. The GPU reads it too, so it holds doubles only. */
typedef struct {
    double low, high; /* the finite range; low > high if there is no finite sample */
    double shrink;    /* a power of two that keeps 256 * (high - low) finite; 0 for a bin a value */
} vp_bins;

vp_bins vp_otsu_bins(double low, double high, bool whole_numbers);
int64_t vp_bin_count(const vp_bins *bins);

/* The bin of a sample in the range. */
static inline int64_t vp_bin(const vp_bins *bins, double value) {
    if (bins->shrink == 0)
        return (int64_t)(value - bins->low);
    double low = bins->low * bins->shrink;
    double place = VP_OTSU_BINS * (value * bins->shrink - low) / (bins->high * bins->shrink - low);
    return vp_min((int64_t)place, VP_OTSU_BINS - 1);
}

/* The last bin of the lower class: the first maximum of the between-class variance. With one occupied bin,
 * that bin; with none, the last. */
int64_t vp_otsu_split(const uint64_t *counts, int64_t bin_count);

/* The level above which exactly the samples in bins after `split` lie. */
double vp_otsu_level(const vp_bins *bins, int64_t split);

/* The scalar reference, on `count` samples: each becomes 1 if it is above the split, else 0; NaN stays.
 * False if memory ran out. */
bool vp_otsu_classify(double *samples, int64_t count, bool whole_numbers);

#endif

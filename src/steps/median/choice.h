/* Which method computes a median or percentile, and about how long it takes. */
#ifndef VP_MEDIAN_CHOICE_H
#define VP_MEDIAN_CHOICE_H

#include "steps/median/median.h"

/* The fastest; or the one that its parameters asks for, if it can take the window. */
vp_median_method vp_choose_median(const vp_op *op, bool on_gpu);

/* For one output sample, on an AVX2 core or an H100. */
double vp_median_nanoseconds(const vp_op *op, bool on_gpu);

/* Up to this area, the CPU leaves NaNs out with a network for each window; past it, by ranks. */
enum { VP_MAX_OMITTING_AREA = 36 };

/* How the GPU's bit planes hold a window that is at least as wide as high; see median_planes.cu. */
typedef struct {
    int band_rows, bands, row_words;
} vp_plane_layout;

vp_plane_layout vp_lay_out_planes(vp_window size, bool pairs);

/* In a volume, the GPU's bit planes hold a window as slices across x, each of so many words; see
 * median_slices.cu. */
enum { VP_SLICE_THREADS = 128, VP_MAX_SLICE_WORDS = 26 };

static inline int64_t vp_slice_words(const vp_op *op) {
    return vp_ceil_div(op->params.size.height * op->params.size.depth, 32);
}

static inline vp_window vp_widest_first(vp_window size) {
    return (vp_window){.width = vp_max(size.width, size.height),
                       .height = vp_min(size.width, size.height),
                       .depth = size.depth};
}

#endif

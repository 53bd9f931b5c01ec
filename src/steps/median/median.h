/* What the kernels of median and percentile share. A median is the percentile 50, which may average. */
#ifndef VP_MEDIAN_H
#define VP_MEDIAN_H

#include "steps/morphology/morphology.h"

/* The ways to compute them. choice.c says where each is used. */
typedef enum {
    VP_ANY_METHOD,
    VP_DIRECT_NETWORK,
    VP_TILED_NETWORK,
    VP_HISTOGRAMS,
    VP_SLIDING_RANKS,
    VP_BIT_PLANES,
    VP_SORTED_RUNS,
    VP_SORTED_SWEEP,
    VP_WAVELET_MATRIX,
    VP_BISECTION,
    VP_METHOD_COUNT
} vp_median_method;

extern const char *const vp_median_method_names[VP_METHOD_COUNT];

enum { VP_EVEN_MEAN, VP_EVEN_UPPER };

typedef struct {
    double q;
    int even, shape;
    int64_t disk_samples;
    int method; /* the vp_median_method that $VASTPIX_MEDIAN asks for */
} vp_median_params;
VP_OWN_PARAMS(vp_median_params, vp_median_of);

extern const vp_step vp_step_median;
VP_DECLARE_KERNELS(median);

/* Ready for vp_store. It never overflows. */
static inline double vp_middle_mean(double low, double high) {
    const double sum = low + high;
    return isinf(sum) ? low / 2 + high / 2 : sum / 2;
}

/* Of the wanted sample among `count`, from 0; of the upper one if two are averaged. */
static inline int64_t vp_wanted_rank(const vp_op *op, int64_t count) {
    return vp_min(count - 1, (int64_t)((double)count * vp_median_of(op)->q / 100));
}

/* In a volume it is a ball. */
static inline bool vp_is_disk(const vp_op *op) {
    return vp_median_of(op)->shape == VP_DISK;
}

/* Of a full window. */
static inline int64_t vp_ranked_samples(const vp_op *op) {
    return vp_is_disk(op) ? vp_median_of(op)->disk_samples : vp_window_samples(op);
}

static inline int vp_full_rank(const vp_op *op) {
    return (int)vp_wanted_rank(op, vp_ranked_samples(op));
}

/* True if a full window has two middle samples to average. */
static inline bool vp_median_averages(const vp_op *op) {
    return vp_median_of(op)->even == VP_EVEN_MEAN && vp_window_samples(op) % 2 == 0;
}

static inline bool vp_omits_nan(const vp_op *op) {
    return op->params.nan == VP_NAN_OMIT && vp_is_float(op->input.type);
}

/* True if windows can have fewer samples than their area. */
static inline bool vp_may_have_gaps(const vp_op *op) {
    return op->params.border == VP_SHRINK || vp_omits_nan(op);
}

/* True if any window, full or with gaps, can have two middle samples to average. */
static inline bool vp_may_average(const vp_op *op) {
    return vp_median_averages(op) || (vp_median_of(op)->even == VP_EVEN_MEAN && vp_may_have_gaps(op));
}

#endif

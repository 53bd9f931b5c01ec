/* The steps that divide up a range of values: normalize and histogram. */
#ifndef VP_RANGE_H
#define VP_RANGE_H

#include "op/step.h"

/* A range cut into equal parts: a value lies parts * (value * shrink - low) / span of them from its start.
 * `shrink` is a power of two that keeps this finite. The GPU reads it too. */
typedef struct {
    double parts, shrink, low, span;
} vp_ruler;

static inline double vp_measure(const vp_ruler *ruler, double value) {
    return ruler->parts * (value * ruler->shrink - ruler->low) / ruler->span;
}

/* True if the op needs the finite range of all its input's channels. That has low > high if it is empty. */
static inline bool vp_needs_range(const vp_op *op) {
    return op->step->id == VP_STEP_normalize ||
           (op->step->id == VP_STEP_histogram && op->params.limits.low > op->params.limits.high);
}

/* normalize stores vp_measure(ruler, sample) + least. */
typedef struct {
    vp_ruler ruler;
    double least;
} vp_stretch;

vp_stretch vp_make_stretch(const vp_op *op, vp_range range);

/* histogram counts the samples within `counted`, in bin min(bins - 1, floor(vp_measure(ruler, sample))). If
 * the op has `whole_numbers`, that is min(bins - 1, sample - counted.low). */
typedef struct {
    vp_range counted;
    vp_ruler ruler;
} vp_binning;

/* `range` is needed only if vp_needs_range says so. */
vp_binning vp_make_binning(const vp_op *op, const vp_range *range);

/* -1 for a sample that is not counted. */
static inline int64_t vp_histogram_bin(const vp_op *op, const vp_binning *binning, double value) {
    if (!(value >= binning->counted.low && value <= binning->counted.high))
        return -1;
    return vp_min((int64_t)vp_measure(&binning->ruler, value), op->params.bins - 1);
}

/* The cells that a rectangle of the input touches, by column and row. */
vp_rect vp_cells_of(const vp_op *op, vp_rect rect);

#endif

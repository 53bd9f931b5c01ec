/* gaussian, box and convolve: sums over a window, as the op's `sums` describes them.
 *
 * The table holds weights of the sums' type. convolve has one for each sample of the window, row by row, and
 * skips those that are 0. gaussian has those of a row if the window is wider than 1, then those of a column
 * if it is taller. box has none. */
#ifndef VP_WEIGHTED_H
#define VP_WEIGHTED_H

#include "op/window.h"

static inline bool vp_is_smoothing(const vp_op *op) {
    return op->step->id == VP_STEP_gaussian || op->step->id == VP_STEP_box;
}

static inline double vp_weight(const vp_op *op, int64_t index) {
    return op->constants
               ? vp_load(op->sums.type, (const uint8_t *)op->constants + index * vp_type_size(op->sums.type))
               : 1;
}

/* True if a sum can follow the window along, by adding what enters it and subtracting what leaves. */
static inline bool vp_has_running_sum(const vp_op *op) {
    return op->step->id == VP_STEP_box && op->sums.is_exact;
}

/* A convolution from bytes to bytes or i16 may need only i16 sums: they start from offset / scale, and are
 * then divided by 2^places. Returns the places, 0 to 7 and only 0 for i16; or -1 if it needs more. */
int vp_short_sum_places(const vp_op *op);

/* A smoothing whose window is no line, as one along the rows and then one down the columns. */
void vp_split_smoothing(const vp_op *whole, vp_op parts[2]);

#endif

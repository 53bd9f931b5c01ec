/* Grey morphology: the least or the greatest sample of each window. */
#ifndef VP_MORPHOLOGY_H
#define VP_MORPHOLOGY_H

#include "op/window.h"

static inline bool vp_is_extreme(const vp_op *op) {
    return op->step->id == VP_STEP_erode || op->step->id == VP_STEP_dilate;
}

/* How far a disc or a cross reaches to each side, `dy` rows below its centre; 0 beyond its last row. */
int64_t vp_half_chord(const vp_op *op, int64_t dy);

/* open or close, as erode and dilate in their order. */
void vp_split_opening(const vp_op *whole, vp_op parts[2]);
/* erode or dilate by a rectangle that is no line, as one along the rows and then one down the columns. */
void vp_split_extreme(const vp_op *whole, vp_op parts[2]);

#endif

/* Grey morphology: the least or the greatest sample of each window. */
#ifndef VP_MORPHOLOGY_H
#define VP_MORPHOLOGY_H

#include "op/graph.h"
#include "op/window.h"

enum { VP_RECT, VP_DISK, VP_CROSS };

typedef struct {
    int shape;
    int invert; /* of tophat */
} vp_morphology_params;
VP_OWN_PARAMS(vp_morphology_params, vp_morphology_of);

extern const vp_step vp_step_erode, vp_step_dilate, vp_step_open, vp_step_close;
VP_DECLARE_KERNELS(extreme);

/* clang-format off */
#define VP_MORPHOLOGY_PARAMS \
    VP_SIZE_PARAM, \
    VP_PARAM(vp_morphology_params, shape, VP_PARAM_CHOICE, "rect|disk|cross", "rect", \
             "disk and cross need an odd, square size; in a volume a disk is a ball"), \
    VP_NAN_PARAM
/* clang-format on */

/* A ball, or a cross in three dimensions, is rows that extend `half` to each side. These are the op's
 * constants, from the longest to the shortest, and the last has a `half` of -1. */
typedef struct {
    int32_t dy, dz, half;
} vp_chord;

/* How far a disc or a cross extends to each side, `dy` rows below its centre; 0 beyond its last row. */
int64_t vp_half_chord(const vp_op *op, int64_t dy);

#endif

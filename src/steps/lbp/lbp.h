/* lbp_circle. Its table has a vp_circle_point for each bit, from bit 0. */
#ifndef VP_LBP_H
#define VP_LBP_H

#include "op/step.h"

#define VP_MAX_POINTS 32 /* a macro, so that the help can spell it */

/* A point between four pixels. Its sum is that of their differences from the centre, each times its weight,
 * leaving out those of weight 0. The weights are whole numbers without a common factor, so that the sum is
 * exact for types of up to 16 bits. The GPU reads this too. */
typedef struct {
    int32_t dx, dy;    /* of the top-left pixel */
    double weights[4]; /* top left, top right, bottom left, bottom right */
    double total;      /* of the weights */
} vp_circle_point;

#endif

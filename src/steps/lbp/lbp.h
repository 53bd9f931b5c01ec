/* Local binary patterns. The constants of lbp_circle are a vp_circle_point for each bit, from bit 0. */
#ifndef VP_LBP_H
#define VP_LBP_H

#include "op/step.h"

enum { VP_GT, VP_GE };
enum { VP_LBP_DEFAULT, VP_LBP_ROR, VP_LBP_UNIFORM, VP_LBP_NRI_UNIFORM, VP_LBP_VAR };

typedef struct {
    int compare; /* of lbp; the others are lbp_circle's */
    int points, method;
    double radius;
    vastpix_type sum_type; /* i32 or f64 */
} vp_lbp_params;
VP_OWN_PARAMS(vp_lbp_params, vp_lbp_of);

VP_DECLARE_KERNELS(lbp);
VP_DECLARE_KERNELS(lbp_circle);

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

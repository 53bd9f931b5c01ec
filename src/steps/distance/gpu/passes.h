/* What the steps along each axis of `distance` share on both devices.
 *
 * Squared distances are whole numbers: each axis has a whole weight, which stands for the square of its
 * spacing. So the least of them is the same by any method. */
#ifndef VP_DISTANCE_PASSES_H
#define VP_DISTANCE_PASSES_H

/* Far, in each type that holds distances or their squares between the axes; in f64 it is infinity. */
enum { VP_FAR_SHORT = 0xFFFF, VP_FAR_WHOLE = 0x3FFFFFFF };
#define VP_FAR (1LL << 60)

typedef struct {
    long long weight;       /* of this axis */
    long long first_weight; /* of x, if the operand is the plain distance along that; else 0 */
    double unit, most;      /* of the result, if this is the last axis; else the first is 0 */
} vp_distance_pass;

/* Through f64, the root of a whole number below 2^50 is still rounded correctly. */
VP_ON_BOTH float vp_last_distance(const vp_distance_pass *pass, double root) {
    const double distance = root * pass->unit;
    return (float)(distance < pass->most ? distance : pass->most);
}

#endif

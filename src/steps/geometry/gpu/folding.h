/* Which samples an output of a fold takes, for both devices. */
#ifndef VP_FOLDING_H
#define VP_FOLDING_H

/* The last adds the squares of the differences from a second operand, which has one sample along the axis. */
enum { VP_FOLD_MAX, VP_FOLD_MIN, VP_FOLD_MEDIAN, VP_FOLD_SUM, VP_FOLD_SQUARES };

/* After x, y, z and the batch. */
enum { VP_CHANNEL_AXIS = 4 };

/* Each `group` samples along an axis become one. Two neighbours along a batch axis are `inner` items apart.
 */
typedef struct {
    long long length, group, groups, inner;
    int axis, method, skips_nan;
} vp_folding;

typedef struct {
    long long first, count, centre;
} vp_group;

VP_ON_BOTH vp_group vp_group_of(const vp_folding *folding, long long output) {
    const int has_other_axes = folding->axis == 3;
    const long long row = has_other_axes ? output / folding->inner : output,
                    outer = has_other_axes ? row / folding->groups : 0;
    const long long within = output - row * folding->inner,
                    start = (row - outer * folding->groups) * folding->group;
    const vp_group group = {(outer * folding->length + start) * folding->inner + within,
                            folding->length - start < folding->group ? folding->length - start
                                                                     : folding->group,
                            outer * folding->inner + within};
    return group;
}

#endif

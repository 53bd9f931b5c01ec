/* What both devices know of regions.h: the places of a tile's faces, as op/step.h lays them out. */
#ifndef VP_FACES_H
#define VP_FACES_H

/* Which samples are in regions. Those of the last kind are u8, and have a class each. */
enum { VP_BY_MASK, VP_BY_VALUE, VP_BY_ZEROS, VP_BY_CLASS };
enum { VP_WEIGHTLESS_CLASS = 1, VP_WEIGHTY_CLASS, VP_SPOILING_CLASS };

/* The latter is the weight of a region that is never kept, and the rank of one that has none. */
enum { VP_NO_REGION = -0x7FFFFFFF - 1, VP_SPOILT = 0x7FFFFFFE };

/* A tile has at most 2^30 samples. */
typedef struct {
    int tile[3], samples[3];
} vp_face_layout;

/* The two axes that a face across `axis` lies along. */
VP_ON_BOTH int vp_first_along(int axis) {
    return axis == 0;
}

VP_ON_BOTH int vp_second_along(int axis) {
    return axis == 2 ? 1 : 2;
}

/* Of the sample at `u` and `v` along those, in the first or the `last` face. */
VP_ON_BOTH int vp_face_place(const vp_face_layout *faces, int axis, bool last, int u, int v) {
    const int before = 2 * ((axis > 0 ? faces->samples[0] : 0) + (axis > 1 ? faces->samples[1] : 0));
    return before + last * faces->samples[axis] + v * faces->tile[vp_first_along(axis)] + u;
}

/* Sets the position of a place in a tile of this extent; false if it lies beyond it. */
VP_ON_BOTH bool vp_locate_place(const vp_face_layout *faces, const int extent[3], int place,
                                int position[3]) {
    int axis = 0;
    for (; axis < 2 && place >= 2 * faces->samples[axis]; axis++)
        place -= 2 * faces->samples[axis];
    const bool last = place >= faces->samples[axis];
    const int first = vp_first_along(axis), second = vp_second_along(axis);
    place -= last * faces->samples[axis];
    position[axis] = last ? extent[axis] - 1 : 0;
    position[second] = place < faces->tile[first] ? 0 : place / faces->tile[first];
    position[first] = place - position[second] * faces->tile[first];
    return position[first] < extent[first] && position[second] < extent[second];
}

#endif

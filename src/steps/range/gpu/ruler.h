/* Ranges of values, and their division into equal parts, for both devices. Each stage of a chain includes
 * this anew. */
#if defined(__cplusplus) || !defined(VP_RULER_H)
#define VP_RULER_H

/* It is empty if low > high. */
typedef struct {
    double low, high;
} vp_range;

/* A row of the step `range` holds the greatest ~key and the greatest key of the finite samples, where the key
 * is vp_order_key. Both are 0 if there are none. */
VP_ON_BOTH vp_range vp_range_of(const vp_word keys[2]) {
    const vp_range range = {keys[1] ? vp_from_order_key(~keys[0]) : INFINITY,
                            keys[1] ? vp_from_order_key(keys[1]) : -INFINITY};
    return range;
}

/* A value lies parts * (value * shrink - low) / span parts from the start. `shrink` is a power of two that
 * keeps this finite. */
typedef struct {
    double parts, shrink, low, span;
} vp_ruler;

VP_ON_BOTH vp_ruler vp_make_ruler(vp_range range, double parts) {
    const double shrink = fabs(range.low) > 0x1p960 || fabs(range.high) > 0x1p960 ? 0x1p-64 : 1;
    /* Adding 0 makes a range that starts at -0 the same as one that starts at +0. */
    const vp_ruler ruler = {parts, shrink, range.low * shrink + 0, range.high * shrink - range.low * shrink};
    return ruler;
}

VP_ON_BOTH double vp_measure(const vp_ruler *ruler, double value) {
    return ruler->parts * (value * ruler->shrink - ruler->low) / ruler->span;
}

/* normalize stores vp_measure(ruler, sample) + least. */
typedef struct {
    vp_ruler ruler;
    double least;
} vp_stretch;

VP_ON_BOTH vp_stretch vp_make_stretch(vp_range from, vp_range to) {
    const vp_stretch stretch = {vp_make_ruler(from, to.high - to.low), to.low};
    const vp_stretch flat = {{1, 1, from.low == from.high ? from.low + 0 : 0, 1}, 0};
    return from.low < from.high ? stretch : flat;
}

#endif

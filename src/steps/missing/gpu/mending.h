/* What a mend does, for both devices. */
#ifndef VP_MENDING_H
#define VP_MENDING_H

/* A larger median is computed another way. */
enum { VP_MOST_MENDED_RANKS = 49, VP_FEW_WEIGHTS = 32 };

typedef struct {
    double low, high; /* the marker's interval */
    /* Nothing needs mending unless a marker is NaN, or at or beyond this limit. Those take in the holes, and
     * every sample that could pull a result onto the no-data value. */
    double limit;
    double no_data, no_data_low, no_data_high, beside_no_data; /* with `marks` */
    double q;
    int looks_above, marks, fills, ranks, averages, weighs;
    /* With `weighs`: from the centre outwards, along x, then y, then z. If these are too few, the constants
     * have them. */
    double weights[VP_FEW_WEIGHTS];
} vp_mending;

#endif

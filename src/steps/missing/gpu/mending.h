/* What a mend does, for both devices. */
#ifndef VP_MENDING_H
#define VP_MENDING_H

/* A larger median is computed another way. */
enum { VP_MOST_MENDED_RANKS = 49, VP_FEW_WEIGHTS = 32 };

typedef struct {
    double low, high; /* the marker's interval */

    double no_data, no_data_low, no_data_high, beside_no_data; /* with `marks` */
    double q;
    int marks, fills, ranks, averages, weighs;
    int spreads; /* nothing is computed again: a result whose window has a hole is one */
    /* With `weighs`: from the centre outwards, along x, then y, then z. If these are too few, the constants
     * have them. */
    double weights[VP_FEW_WEIGHTS];
} vp_mending;

/* The GPU mends pieces of this many samples and rows. */
enum { VP_MEND_PIECE_SAMPLES = 32, VP_MEND_PIECE_ROWS = 8, VP_MEND_SEARCHED_ROWS = 64 };

/* Each plane has a count, and a list with room for all its pieces, of which `across` make a row. */
typedef struct {
    vp_mending mending;
    unsigned long long counts, lists, watch; /* the last is 0 if there is none */
    unsigned across, room;
} vp_mend_args;

#endif

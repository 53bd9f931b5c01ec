/* The own arguments of stretches.cuh. */
#ifndef VP_STRETCH_ARGS_H
#define VP_STRETCH_ARGS_H

enum { VP_LONGEST_RUN = 1024 };

typedef struct {
    unsigned lines;
    unsigned in_line; /* the items, or if they are staged the blocks */
    int skipped;      /* the place of a line's first window in its stretch */
    int in_block;     /* the stretches, if they are staged */
    unsigned gaps;    /* for an even side its reciprocal, with 32 binary places; else 0 */
} vp_stretch_args;

#endif

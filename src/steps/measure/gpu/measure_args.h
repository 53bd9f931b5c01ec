/* The own arguments of measure's kernels. It follows objects.h. */
#ifndef VP_MEASURE_ARGS_H
#define VP_MEASURE_ARGS_H

/* A block takes this many rows of one plane, so that the sums of its own positions fit 32 bits. */
enum { VP_MEASURED_ROWS = 64, VP_LISTED_ROWS = 8 };

typedef struct {
    vp_measuring of;
    unsigned long long keys, rows, list; /* addresses */
    long long count, item, z;
    int owned_width, owned_height, channel;
    unsigned blocks_across, plane_blocks;
} vp_measure_args;

#endif

/* The own arguments of components.cu: one channel of a tile with its overlap, whose rows are words of 32
 * samples. It follows faces.h. */
#ifndef VP_COMPONENT_ARGS_H
#define VP_COMPONENT_ARGS_H

enum {
    VP_IN_PATCHES,     /* a block unites the runs of a patch in shared memory */
    VP_ACROSS_PATCHES, /* runs are united with their neighbours in other patches and planes */
    VP_FLATTEN,        /* each run gets its root for a parent, and the roots get the weights */
    VP_READ_LINKS,     /* the answer */
    VP_COUNT_ROOTS,    /* these three rank the roots that take a label of their own */
    VP_ADD_UP_BLOCKS,
    VP_NUMBER_ROOTS,
    VP_WRITE_LINKS, /* these two are the summary */
    VP_COUNT_ROWS,
    VP_JUDGE, /* `chosen` becomes the samples that are kept */
    VP_WRITE_LABELS
};

enum { VP_COUNTING_THREADS = 1024 };

typedef struct {
    /* Addresses. The first four have a word for each of the tile's: its samples in regions, the starts of its
     * runs, its runs that are ranked, and how many of those its block has before it. */
    unsigned long long members, starts, chosen, ranks;
    unsigned long long blocks; /* for each item: the ranked roots before each block, and then all */
    unsigned long long nodes;  /* a parent and a value for each run */
    unsigned long long links;
    int extent[3], owned[3], written[3];
    int edges[3][2]; /* the tile's positions that spoil a region; or -1 */
    unsigned words_across, item_words, words, item_blocks;
    unsigned patch_shift, patches_across, plane_patches; /* a patch is 1 << patch_shift words wide */
    unsigned min, limit, enough; /* the last is a weight past which nothing is added */
    unsigned places;
    int is_answered, gives_total;
    vp_face_layout faces;
} vp_component_args;

#endif

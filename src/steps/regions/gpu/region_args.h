/* The own arguments of regions.cu and kept.cu: one channel of a tile, whose rows are words of 32 samples. */
#ifndef VP_REGION_ARGS_H
#define VP_REGION_ARGS_H

typedef struct {
    unsigned long long marks, nodes, links; /* addresses */
    unsigned words_across, words;
    unsigned patch_shift, patches_across; /* a block's patch is 1 << patch_shift words wide */
    unsigned faces_across, faces_down, enough;
} vp_region_args;

#endif

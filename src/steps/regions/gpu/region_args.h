/* The own arguments of regions.cu and kept.cu: one channel of a tile, whose rows are words of 32 samples. It
 * follows faces.h. */
#ifndef VP_REGION_ARGS_H
#define VP_REGION_ARGS_H

typedef struct {
    unsigned long long marks, nodes, links; /* addresses */
    unsigned words_across, plane_words, words;
    unsigned patch_shift, patches_across; /* a block's patch is 1 << patch_shift words wide */
    unsigned enough, depth;               /* the latter is 0 unless regions go on across planes */
    vp_face_layout faces;
} vp_region_args;

#endif

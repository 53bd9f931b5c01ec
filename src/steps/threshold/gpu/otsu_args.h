/* What the host and otsu_level.cu share. It follows otsu_split.h. */
#ifndef VP_OTSU_ARGS_H
#define VP_OTSU_ARGS_H

enum { VP_SUM_PARTS, VP_SPLIT_PARTS, VP_CHOOSE_PART, VP_OTSU_STAGES };

/* What a block finds in its share of the bins. */
typedef struct {
    vp_class sum;
    vp_split best;
} vp_otsu_part;

typedef struct {
    vp_word ignored; /* as in vp_counted */
    vp_word parts;   /* the address of those of all channels and planes */
} vp_otsu_args;

#endif

/* One level of a pyramid from the one before. Each pixel stands for two by two, or fewer at an odd edge. */
#ifndef VP_HALVING_H
#define VP_HALVING_H

#include "base/slice.h"
#include "io/metadata.h"

/* A sample is the mean of those that are not missing, which integers round half up. */
typedef struct {
    int x, y, alpha; /* positions among the axes. The last is -1, or that of channels which end in alpha */
    bool is_premultiplied; /* else colours are weighed by their alpha */
    bool has_classes;      /* the most frequent value takes the place of the mean; of equals, the first */
    bool has_no_data;
    double no_data;
} vp_halving;

vp_halving vp_halving_for(const vp_axes *axes, const vp_metadata *metadata);

/* The axes of a level, from 0. */
vp_axes vp_level_axes(vp_axes axes, int level);

/* Where a slice that starts at even x and y lies in the next level. */
vp_slice vp_halved_slice(const vp_halving *halving, vp_slice slice);

/* `valid` has a byte for each pixel of a plane of `from`, which is 0 where that is missing; or it is NULL. */
void vp_halve_samples(const vp_halving *halving, const vp_slice *to, const vp_slice *from,
                      const uint8_t *valid);

#endif

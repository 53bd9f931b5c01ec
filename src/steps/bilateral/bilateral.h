/* The bilateral filter: centre + sum(w d) / sum(w), for each neighbour's difference d from the centre.
 *
 * The constants are a weight in space for each sample of the window, as convolve's does; it is 0 outside the
 * disc, and at the centre, whose w is 1. A neighbour's w is that times 2^e, for e = -(d * scale)^2. */
#ifndef VP_BILATERAL_H
#define VP_BILATERAL_H

#include "op/window.h"

typedef struct {
    double sigma, range;
    double scale;
    vastpix_type sum_type; /* of the weights too: f32 or f64 */
} vp_bilateral_params;
VP_OWN_PARAMS(vp_bilateral_params, vp_bilateral_of);

VP_DECLARE_KERNELS(bilateral);

/* A neighbour with a lower e is left out. That spares denormals, and lets an infinite one do no harm. */
enum { VP_LEAST_EXPONENT = -60 };

/* 2^e is 2^round(e) times a polynomial in the rest, by Horner's rule: this many terms of the series. */
enum { VP_SINGLE_TERMS = 7, VP_DOUBLE_TERMS = 13 };

/* (ln 2)^n / n! */
#define VP_POWER_SERIES \
    { \
        1, 0x1.62e42fefa39efp-1, 0x1.ebfbdff82c58fp-3, 0x1.c6b08d704a0cp-5, 0x1.3b2ab6fba4e77p-7, \
            0x1.5d87fe78a6731p-10, 0x1.430912f86c787p-13, 0x1.ffcbfc588b0c7p-17, 0x1.62c0223a5c824p-20, \
            0x1.b5253d395e7c4p-24, 0x1.e4cf5158b8ecap-28, 0x1.e8cac7351bb25p-32, 0x1.c3bd650fc2986p-36 \
    }

#endif

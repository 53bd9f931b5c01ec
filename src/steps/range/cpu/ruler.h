/* vp_measure on vectors. */
#ifndef VP_RANGE_CPU_RULER_H
#define VP_RANGE_CPU_RULER_H

#include "cpu/kernels/vector.h"
#include "steps/range/range.h"

/* In f64 lanes. */
INLINE vec measure(vp_ruler ruler, vec v) {
    return (vec)(ruler.parts * ((vf64)v * ruler.shrink - ruler.low) / ruler.span);
}

#endif

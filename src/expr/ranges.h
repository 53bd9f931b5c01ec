/* The values that an integer term can take. */
#ifndef VP_RANGES_H
#define VP_RANGES_H

#include "expr/formula.h"

/* Sets the term's range from its operands', of which it ignores those that it does not have. */
void vp_find_bounds(vp_term *term, const vp_term *a, const vp_term *b, const vp_term *c);

#endif

/* A column of erode or dilate, or a row whose stretches fit shared memory. */
#include "extreme_terms.cuh"

using Out = A;

#include "stretches.cuh"

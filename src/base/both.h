/* For a header that both the C compiler and NVRTC compile, so that the two devices have one definition.
 * cuda/kernels/prelude.cuh gives these names to the GPU. */
#ifndef VP_BOTH_H
#define VP_BOTH_H

#include <math.h>
#include <stdint.h>

#define VP_ON_BOTH static inline __attribute__((always_inline, unused))
#define VP_SELDOM_ON_BOTH static inline

typedef uint64_t vp_word;

#endif

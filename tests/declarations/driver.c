/* Compiles only if our declarations of the CUDA driver agree with cuda.h. */
#include <cuda.h>

#include "cuda/driver.h"

#define CHECK_CONSTANT(name, prefix, value) _Static_assert((int)prefix##name == (value), #name);
VP_CU_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FIELD(ours, theirs) \
    _Static_assert(offsetof(vp_cu_copy, ours) == offsetof(CUDA_MEMCPY2D, theirs), #theirs)
CHECK_FIELD(from.memory_type, srcMemoryType);
CHECK_FIELD(from.host, srcHost);
CHECK_FIELD(from.device, srcDevice);
CHECK_FIELD(from.pitch, srcPitch);
CHECK_FIELD(to.memory_type, dstMemoryType);
CHECK_FIELD(to.host, dstHost);
CHECK_FIELD(to.device, dstDevice);
CHECK_FIELD(to.pitch, dstPitch);
CHECK_FIELD(width_bytes, WidthInBytes);
CHECK_FIELD(height, Height);
_Static_assert(sizeof(vp_cu_copy) == sizeof(CUDA_MEMCPY2D), "CUDA_MEMCPY2D");

/* Every driver since 11.3 has this, but the header of CUDA 13 shows only its successor. */
#if CUDA_VERSION >= 13000
CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *,
                                   const CUgraphNode **, size_t *);
#endif

/* cuda.h makes a plain name a macro for its current symbol, which is longer if it has a version. With its own
 * struct in place of ours, the function types can be compared exactly. */
#define vp_cu_copy CUDA_MEMCPY2D
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` is part of a type */
#define CHECK_FUNCTION(function, symbol, parameters) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&(symbol)), CUresult(*) parameters), #symbol); \
    _Static_assert(sizeof EXPANDED_NAME(function) == sizeof #symbol, #symbol);
/* NOLINTEND(bugprone-macro-parentheses) */
#define EXPANDED_NAME(function) #function
VP_CU_FUNCTIONS(CHECK_FUNCTION)

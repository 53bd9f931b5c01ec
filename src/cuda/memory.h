/* GPU memory that belongs to the caller. */
#ifndef VP_CUDA_MEMORY_H
#define VP_CUDA_MEMORY_H

#include "base/error.h"

/* Sets `data` only on success, and to NULL for no bytes. */
vastpix_status vp_cuda_alloc(int ordinal, int64_t bytes, void **data, vastpix_error *error);
void vp_cuda_free(void *data);

#endif

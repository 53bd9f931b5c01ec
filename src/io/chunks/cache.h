/* Serves any slices of an array whose chunks have to be decoded whole, and decodes each chunk about once. */
#ifndef VP_CHUNK_CACHE_H
#define VP_CHUNK_CACHE_H

#include "base/slice.h"
#include "io/port.h"

typedef struct {
    vp_axes axes; /* with their chunks */
    vastpix_type type;
    const int *order;     /* of the axes within a decoded chunk, as vp_packed_slice takes it */
    int64_t worker_bytes; /* what decoding takes beside the chunk */

    /* Fills the chunk, at least where it lies in the array; or else points `fill` to the one value that all
     * its samples have. Workers call it at once, each with its own number, which is below the threads. */
    vastpix_status (*decode)(void *context, int worker, const vp_slice *chunk, const void **fill,
                             vastpix_error *error);
    void *context;
} vp_chunked_array;

typedef struct vp_chunk_cache vp_chunk_cache;

/* NULL if memory ran out. */
vp_chunk_cache *vp_new_chunk_cache(const vp_chunked_array *array, int threads);
void vp_free_chunk_cache(vp_chunk_cache *cache);

/* Sets what the cache holds and wants. */
void vp_state_cache_needs(const vp_chunk_cache *cache, vp_codec_share *share);

/* With `may_spill`, chunks that will be needed again but that the share cannot hold go to a temporary file.
 */
vastpix_status vp_read_chunks(vp_chunk_cache *cache, const vp_slice *slice, const vp_codec_share *share,
                              bool may_spill, vastpix_error *error);

#endif

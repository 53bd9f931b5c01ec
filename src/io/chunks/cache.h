/* Serves any slices of an array whose chunks have to be decoded whole, and decodes each chunk about once. */
#ifndef VP_CHUNK_CACHE_H
#define VP_CHUNK_CACHE_H

#include "base/slice.h"
#include "io/port.h"

/* One chunk that is being decoded. */
typedef struct {
    vp_slice chunk;
    int64_t
        samples; /* from the start of its memory, that are needed. A decoder that gives all says so here */
    const void *fill; /* a decoder that finds the chunk absent points this to the value of all its samples */
} vp_decoding;

typedef struct {
    vp_axes axes; /* with their chunks */
    vastpix_type type;
    const int *order;     /* of the axes within a decoded chunk, as vp_packed_slice takes it */
    int64_t worker_bytes; /* what decoding takes beside the chunk */

    bool decodes_starts; /* the start of a chunk may cost less than all of it; else all is asked for */

    /* Fills the chunk, at least where it lies in the array. Workers call it at once, each with its own
     * number, which is below the threads. */
    vastpix_status (*decode)(void *context, int worker, vp_decoding *decoding, vastpix_error *error);
    void *context;
} vp_chunked_array;

typedef struct vp_chunk_cache vp_chunk_cache;

/* NULL if memory ran out. */
vp_chunk_cache *vp_new_chunk_cache(const vp_chunked_array *array, int threads);
void vp_free_chunk_cache(vp_chunk_cache *cache);

/* Sets what the cache holds and wants. */
void vp_state_cache_needs(const vp_chunk_cache *cache, vp_codec_share *share);

/* What the reader is going to ask for. Unless it is single slices, chunks that will be needed again but that
 * the share cannot hold go to a temporary file. Only if it is all of the array may a chunk's start be used
 * before its checksum has been seen. */
typedef enum { VP_SINGLE_SLICES, VP_PART_OF_ARRAY, VP_ALL_OF_ARRAY } vp_reading_plan;

vastpix_status vp_read_chunks(vp_chunk_cache *cache, const vp_slice *slice, const vp_codec_share *share,
                              vp_reading_plan plan, vastpix_error *error);

#endif

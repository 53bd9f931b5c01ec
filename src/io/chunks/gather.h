/* Takes an array's slices in any order, and hands on each chunk as soon as it is complete. Further levels are
 * made from the complete chunks, so what is handed on never depends on the order. */
#ifndef VP_GATHER_H
#define VP_GATHER_H

#include "io/chunks/halving.h"
#include "io/port.h"

typedef struct {
    vp_axes axes; /* of level 0, with their chunks */
    vastpix_type type;
    int levels; /* at least 1 */
    vp_halving halving;
    int64_t worker_bytes; /* what storing takes */

    /* Takes whole chunks, less what lies past the level's end. Workers call it at once, each with its own
     * number, which is below the threads. */
    vastpix_status (*store)(void *context, int worker, int level, const vp_slice *chunks,
                            vastpix_error *error);
    /* NULL unless a mask says which pixels are valid; then it gives that as vp_halve_samples takes it. */
    vastpix_status (*find_valid)(void *context, int level, vp_rect rect, uint8_t *valid,
                                 vastpix_error *error);
    void *context;
} vp_chunked_output;

/* For the series of a sink's metadata. The members from `worker_bytes` on are left to the format. */
vp_chunked_output vp_chunked_output_for(const vp_metadata *metadata);

typedef struct vp_gatherer vp_gatherer;

/* NULL if memory ran out. */
vp_gatherer *vp_new_gatherer(const vp_chunked_output *output, int threads);
void vp_free_gatherer(vp_gatherer *gatherer);

/* Sets what the gatherer holds and wants. */
void vp_state_gatherer_needs(const vp_gatherer *gatherer, vp_codec_share *share);

/* Each sample comes once. Unfinished chunks that the share cannot hold are in a temporary file. */
vastpix_status vp_gather(vp_gatherer *gatherer, const vp_slice *slice, const vp_codec_share *share,
                         vastpix_error *error);

/* The least multiple of `side` along an axis whose pieces can be halved one by one. */
int64_t vp_side_to_halve(const vp_chunked_output *output, int axis, int64_t side);

#endif

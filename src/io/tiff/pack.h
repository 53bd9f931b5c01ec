/* Compressing one chunk. */
#ifndef VP_TIFF_PACK_H
#define VP_TIFF_PACK_H

#include "io/sink.h"
#include "io/tiff/grid.h"
#include "io/tiff/handle.h"

/* Starts zeroed; one for each thread. */
typedef struct {
    struct libdeflate_compressor *deflaters[2]; /* for samples, and for differences */
    vp_blob differences;
} vp_packer;

typedef struct {
    vp_blob buffer;
    const uint8_t *data; /* in the buffer */
    int64_t bytes;
} vp_packed_chunk;

int vp_tiff_compression_tag(vp_compression compression);

/* Sets what JPEG needs beside its compression tag. False on failure. */
bool vp_set_jpeg_tags(TIFF *tiff, bool is_rgb);

/* Fills what lies past the page's edges: with zeros, or for JPEG, which would blur those in, with the edge.
 */
void vp_pad_chunk(const vp_view *chunk, const vp_grid *grid, vp_compression compression);

/* `predictor` is the value of TIFF's tag. */
vastpix_status vp_pack_chunk(vp_packer *packer, const vp_view *chunk, vp_compression compression,
                             int predictor, vp_packed_chunk *packed, vastpix_error *error);
void vp_free_packer(vp_packer *packer);

#endif

/* Between a chunk's bytes and those that its file holds. */
#ifndef VP_ZARR_CODECS_H
#define VP_ZARR_CODECS_H

#include "io/zarr/array.h"

/* Higher levels take several times as long, for a few percent. */
enum { VP_GZIP_LEVEL = 2, VP_ZSTD_LEVEL = 1, VP_BLOSC_LEVEL = 1, VP_CODEC_BYTES = 512 << 10 };

/* Starts zeroed; one for each thread. */
typedef struct {
    vp_blob encoded, between;
    struct ZSTD_DCtx_s *from_zstd;
    struct ZSTD_CCtx_s *to_zstd;
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflater;
} vp_zarr_coder;

void vp_free_zarr_coder(vp_zarr_coder *coder);

/* No codec makes more of a chunk. */
static inline int64_t vp_most_encoded_bytes(int64_t bytes) {
    return vp_add(bytes, bytes / 4 + 64 * VP_KIB);
}

/* From the first `bytes` of the coder's `encoded`, to exactly the chunk's. */
vastpix_status vp_decode_zarr_chunk(vp_zarr_coder *coder, const vp_zarr_array *array, int64_t bytes,
                                    vp_blob chunk, vastpix_error *error);
/* The same for the start of a chunk, which proves nothing of the rest. False if that cannot be done. */
bool vp_decode_zarr_start(vp_zarr_coder *coder, const vp_zarr_array *array, int64_t bytes, vp_blob start);
/* Replaces the chunk by what the array's one codec makes of it, which lasts until the next call. */
vastpix_status vp_encode_zarr_chunk(vp_zarr_coder *coder, const vp_zarr_array *array, vp_blob *chunk,
                                    vastpix_error *error);

uint32_t vp_crc32c(const uint8_t *data, int64_t bytes);
/* Whether they end in the checksum of the others. */
bool vp_has_right_checksum(const uint8_t *data, int64_t bytes);

#endif

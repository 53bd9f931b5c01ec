/* How a Zarr array stores its samples. */
#ifndef VP_ZARR_ARRAY_H
#define VP_ZARR_ARRAY_H

#include "base/slice.h"
#include "io/encoding.h"
#include "io/zarr/node.h"

typedef enum { VP_GZIP_CODEC, VP_ZLIB_CODEC, VP_ZSTD_CODEC, VP_BLOSC_CODEC, VP_CRC32C_CODEC } vp_zarr_codec;

enum { VP_MOST_CODECS = 8, VP_CHECKSUM_BYTES = 4, VP_KEY_BYTES = 144 };

typedef struct {
    int version;
    vp_axes axes; /* without names. A chunk is what is encoded, so within a shard it is the inner one */
    vastpix_type type;
    vp_encoding encoding;
    int order[VASTPIX_MAX_RANK];          /* of the axes within a chunk, slowest first */
    vp_zarr_codec codecs[VP_MOST_CODECS]; /* in the order of encoding */
    int codec_count;
    bool has_fill; /* version 2 may lack one, which reads as 0 */
    double fill;
    bool has_key_prefix;
    char separator;

    bool is_sharded, index_comes_first, index_has_checksum, index_is_big_endian;
    int index_order[VASTPIX_MAX_RANK];
} vp_zarr_array;

vastpix_status vp_parse_zarr_array(const vp_zarr_node *node, vp_zarr_array *array, vastpix_error *error);

/* For an array in C order, little-endian, and with at most one codec. Takes over the names of its dimensions,
 * which may be NULL. The node's members are NULL if memory ran out. */
vp_zarr_node vp_new_zarr_array(const vp_zarr_array *array, json_t *dimensions);

/* The names of an array's dimensions, as xarray writes them; or NULL. */
static inline const json_t *vp_zarr_dimensions(const vp_zarr_node *node) {
    const json_t *names = json_object_get(node->document, "dimension_names");
    return json_is_array(names) ? names : json_object_get(node->attributes, "_ARRAY_DIMENSIONS");
}

/* The sides of a chunk, and of a file, which is a shard or else a chunk. */
void vp_zarr_sides(const vp_zarr_array *array, int64_t *chunk, int64_t *file);

/* The path, from the array's folder, of the file that holds the slice's first sample. */
void vp_zarr_key(const vp_zarr_array *array, const vp_slice *slice, char key[VP_KEY_BYTES]);

/* A shard's index has an offset and a length for each chunk. */
int64_t vp_chunks_in_shard(const vp_zarr_array *array);
int64_t vp_place_in_shard(const vp_zarr_array *array, const vp_slice *chunk);

#endif

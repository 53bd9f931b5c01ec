/* Uncompressed samples after a header: the body of NPY, PFM, binary PNM and raw files. */
#ifndef VP_RAW_H
#define VP_RAW_H

#include "io/encoding.h"
#include "io/sink.h"
#include "io/source.h"

typedef struct {
    int64_t offset;       /* of the first sample in the file */
    vp_encoding encoding; /* of whole bytes */
    enum {
        VP_TOP_DOWN,
        VP_BOTTOM_UP,
        VP_COLUMN_MAJOR /* y varies fastest, then x, then the channel; only for reading */
    } order;
} vp_raw_layout;

/* What --raw says: the width, the height and the channels, of which it gives `count`. */
typedef struct {
    int64_t sides[3];
    int count;
    vp_encoding encoding;
    vastpix_type type;
} vp_raw_description;

vastpix_status vp_parse_raw(const char *text, vp_raw_description *raw, vastpix_error *error);

static inline int64_t vp_stored_bytes(const vastpix_shape *shape, vp_encoding encoding) {
    return vp_mul(vp_mul(shape->width, shape->height), (int64_t)shape->channels * encoding.bits / 8);
}

/* Makes `source`, whose shape is set, read such samples. Fails if the file is too short for them. */
vastpix_status vp_open_raw(vp_source *source, const vp_raw_layout *layout, vastpix_error *error);

/* The same for a source whose `array` and type are set. Up to three axes are height, width and channels. */
vastpix_status vp_open_raw_array(vp_source *source, vp_raw_layout *layout, vastpix_error *error);

/* Writes a header of `layout->offset` bytes, and makes `sink` write its own type after it. */
vastpix_status vp_create_raw(vp_sink *sink, const char *header, const vp_raw_layout *layout,
                             vastpix_error *error);

#endif

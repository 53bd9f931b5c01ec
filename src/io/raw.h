/* Uncompressed samples after a header: the body of NPY and binary PNM files. */
#ifndef VP_RAW_H
#define VP_RAW_H

#include "io/sink.h"
#include "io/source.h"

typedef struct {
    int64_t offset; /* of the first sample in the file */
    char kind;      /* as in NumPy: b(ool), u(nsigned), i(nteger) or f(loat) */
    int size;
    bool big_endian;
    bool column_major; /* the whole array is stored with y varying fastest, then x, then the channel */
} vp_raw_layout;

/* The type that holds the layout's samples. False if there is none. */
bool vp_raw_type(const vp_raw_layout *layout, vastpix_type *type);

/* Makes `source`, whose shape is set, read such samples. Fails if the file is too short for them. */
vastpix_status vp_open_raw(vp_source *source, const vp_raw_layout *layout, vastpix_error *error);

/* Writes the header, and makes `sink` write its samples after it. */
vastpix_status vp_create_raw(vp_sink *sink, const char *header, int64_t header_bytes, bool big_endian,
                             vastpix_error *error);

#endif

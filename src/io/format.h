/* The file formats. A new one is a file that defines a vp_format, and a line in format.c. */
#ifndef VP_FORMAT_H
#define VP_FORMAT_H

#include "io/sink.h"
#include "io/source.h"

enum { VP_HEAD_BYTES = 64 };

typedef struct {
    const char *name;
    const char *extensions; /* lower case, each followed by a space: ".jpg .jpeg " */
    /* `head` is the file's first `length` bytes, padded with zeros to VP_HEAD_BYTES. */
    bool (*recognises)(const uint8_t *head, int64_t length);
    /* NULL if a file with this extension can hold the shape; otherwise what it can hold. */
    const char *(*refuses)(const vastpix_shape *shape, const char *extension);
    /* NULL if the codec was not there at build time; `package` provides it. */
    vastpix_status (*open)(vp_source *source, vastpix_error *error);
    vastpix_status (*create)(vp_sink *sink, vastpix_error *error);
    const char *package;
} vp_format;

extern const vp_format vp_format_png, vp_format_jpeg, vp_format_npy, vp_format_pnm, vp_format_text;

/* The formats that are built in; NULL after the last. */
const vp_format *vp_built_in_format(size_t index);

vastpix_status vp_format_of_content(const uint8_t *head, int64_t length, const vp_format **format,
                                    vastpix_error *error);
vastpix_status vp_format_for_output(const char *path, const vastpix_shape *shape, const vp_format **format,
                                    vastpix_error *error);

#endif

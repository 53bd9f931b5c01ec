/* Reading arrays from files. Pixels are numbered row after row, and are read in packed runs. */
#ifndef VP_SOURCE_H
#define VP_SOURCE_H

#include "base/view.h"

#include <stdio.h>

typedef struct vastpix_reader vp_source;

/* A format's `open` sets the shape, its `state`, and one of `read` and `read_row`. Its messages leave out the
 * path, which is added for it. */
struct vastpix_reader {
    vastpix_shape shape;
    bool has_alpha;     /* as the last channel */
    bool random_access; /* otherwise each run starts where the last one ended */
    vastpix_status (*read)(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                           vastpix_error *error);
    vastpix_status (*read_row)(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error);
    void (*release)(void *state); /* also called if `open` fails */
    void *state;

    const char *format;
    char *path;
    FILE *file; /* seekable */
    int64_t file_bytes;
    int64_t position;
    uint8_t *row; /* for runs that end within a row */
    bool failed;
};

vastpix_status vp_open_source(const char *path, vp_source **source, vastpix_error *error);
vastpix_status vp_read_pixels(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                              vastpix_error *error);
/* Reads what is left of a sequential source, so that damage is found even where no pixel was needed. */
vastpix_status vp_drain_source(vp_source *source, vastpix_error *error);
void vp_close_source(vp_source *source);

#define vp_corrupt(error, format, ...) \
    vp_fail(error, VASTPIX_ERROR_FILE, "the file is damaged or cut short (" format "); get a complete copy", \
            __VA_ARGS__)

/* The error for a read that returned too little: errno's, or else the end of the file. */
vastpix_status vp_read_failed(vastpix_error *error);

#endif

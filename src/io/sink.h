/* Writing arrays to files, in packed runs of pixels. */
#ifndef VP_SINK_H
#define VP_SINK_H

#include "base/view.h"
#include "io/atomic_file.h"

typedef struct vastpix_writer vp_sink;

/* A format's `create` sets its `state`, and one of `write` and `write_row`. Its messages leave out the path,
 * which is added for it. */
struct vastpix_writer {
    vastpix_shape shape;
    bool random_access; /* otherwise each run starts where the last one ended */
    vastpix_status (*write)(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                            vastpix_error *error);
    vastpix_status (*write_row)(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error);
    void (*release)(void *state); /* also called if `create` fails */
    void *state;

    char *path;
    vp_atomic_file output;
    int64_t written;
    uint8_t *row; /* for runs that end within a row */
    bool closed_to_writes;
};

/* Refuses a shape that the format cannot hold before it touches any file. */
vastpix_status vp_open_sink(const char *path, const vastpix_shape *shape, vp_sink **sink,
                            vastpix_error *error);
vastpix_status vp_write_pixels(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                               vastpix_error *error);
vastpix_status vp_commit_sink(vp_sink *sink, vastpix_error *error);
void vp_close_sink(vp_sink *sink);

#endif

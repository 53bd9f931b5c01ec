/* A signal that comes in pieces. Until it ends it is taken for the start of a very long one, of which each
 * push computes a part. */
#ifndef VP_STREAM_H
#define VP_STREAM_H

#include "api/call.h"

/* The length that it is taken to have, which leaves room for the steps that extend it. */
#define VP_ENDLESS (VP_MAX_SIDE / 2)

struct vastpix_stream {
    vp_call call;
    vp_input_notes notes;
    vastpix_shape shape, result; /* but for their widths */
    vp_blob kept, results;
    int64_t first_kept, received, given; /* in samples */
    bool is_over;
};

/* As vastpix_stream_open. `channel_names` may be NULL, and must outlive the stream. */
vastpix_status vp_open_stream(const vastpix_pipeline *pipeline, const vastpix_shape *shape,
                              const char *const *channel_names, bool shows_nan,
                              const vastpix_options *options, vastpix_stream **stream, vastpix_error *error);

#endif

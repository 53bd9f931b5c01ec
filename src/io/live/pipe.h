/* The two ends of a live job. Either may be a pipe, a device or a file, and neither is sought in. */
#ifndef VP_PIPE_H
#define VP_PIPE_H

#include "io/format.h"

/* Bytes as they arrive. Those that have been read but not yet taken are "in sight". Starts zeroed. Its
 * messages leave out the name. */
typedef struct {
    int descriptor;
    bool is_open, has_ended;
    const char *name;
    vp_listener *listener; /* is asked whether to cancel while nothing arrives */
    int64_t most_bytes;    /* that may be in sight */
    vp_blob buffer;
    int64_t start, end; /* of the bytes in sight, within `buffer` */
    int copy;           /* a file in memory, for the formats' readers; 0 until it is needed */
} vp_feed;

vastpix_status vp_open_feed(vp_feed *feed, const char *path, vastpix_error *error);
void vp_close_feed(vp_feed *feed);

static inline int64_t vp_in_sight(const vp_feed *feed) {
    return feed->end - feed->start;
}

/* Valid until more is awaited. */
static inline const uint8_t *vp_next_bytes(const vp_feed *feed) {
    return (const uint8_t *)feed->buffer.data + feed->start;
}

/* Waits until so many bytes are in sight, or the input has ended. */
vastpix_status vp_await(vp_feed *feed, int64_t bytes, vastpix_error *error);
/* The same, but it fails at the end. */
vastpix_status vp_insist_on(vp_feed *feed, int64_t bytes, vastpix_error *error);
/* Moves the next bytes out of the feed. It fails if they end before that. */
vastpix_status vp_take_bytes(vp_feed *feed, void *to, int64_t bytes, vastpix_error *error);

/* Makes `copy` hold the next bytes, which are in sight and stay there. */
vastpix_status vp_copy_ahead(vp_feed *feed, int64_t bytes, vastpix_error *error);
/* Opens them as a file. The source serves until the next copy. Its messages start with the feed's name. */
vastpix_status vp_open_ahead(vp_feed *feed, int64_t bytes, const vp_read_request *request, vp_source **source,
                             vastpix_error *error);

/* An output that is written through. It is made when it is first needed. Starts zeroed, but for its target.
 */
typedef struct {
    vp_target target; /* Y4M has no format */
    int descriptor;
    bool is_open;
    char path[32]; /* of the descriptor */
    vp_sink *text; /* of a table or a signal as text, which stays open between writes; or NULL */
} vp_outlet;

vastpix_status vp_choose_outlet(const char *path, const vastpix_options *options, vp_outlet *outlet,
                                vastpix_error *error);
/* Fails if the outlet is the file at `path`, which it would empty before that is read. */
vastpix_status vp_check_apart(const vp_outlet *outlet, const char *path, vastpix_error *error);
vastpix_status vp_put_bytes(vp_outlet *outlet, const void *data, int64_t bytes, vastpix_error *error);
/* Starts a file of the outlet's format within it. Close the sink even if this fails. */
vastpix_status vp_open_within(vp_outlet *outlet, const vastpix_shape *shape, const vp_metadata *metadata,
                              int threads, vp_sink **sink, vastpix_error *error);
/* Passes on what `text` has buffered. */
vastpix_status vp_flush_text(vp_outlet *outlet, vastpix_error *error);
bool vp_has_lost_reader(const vp_outlet *outlet);
/* `status` is the job's so far; returns it, or a failure of its own. */
vastpix_status vp_close_outlet(vp_outlet *outlet, vastpix_status status, vastpix_error *error);

#endif

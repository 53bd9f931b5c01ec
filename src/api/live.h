/* What the two kinds of job of vastpix_run_stream share. */
#ifndef VP_LIVE_H
#define VP_LIVE_H

#include "api/call.h"
#include "api/relay.h"
#include "io/live/frames.h"
#include "io/live/signals.h"

typedef struct {
    const vastpix_pipeline *pipeline;
    vastpix_options options;
    vp_listener listener, reading; /* the latter as in vp_relay */
    vp_read_request request;
    vp_feed feed;
    vp_outlet outlet;
} vp_live;

vastpix_status vp_filter_frames(vp_live *live, vp_frame_reader *reader, vastpix_error *error);
/* `channel_names` may be NULL. */
vastpix_status vp_filter_signal(vp_live *live, vp_signal_reader *reader, const char **channel_names,
                                vastpix_error *error);

/* Passes on how reading the feed ended, with its name before any message. */
vastpix_status vp_conclude_feeding(const vp_live *live, vastpix_status status, vastpix_error *error);

#endif

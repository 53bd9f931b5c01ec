/* What a call tells its caller on the way: progress, warnings and explanations. Only on the calling thread.
 */
#ifndef VP_LISTENER_H
#define VP_LISTENER_H

#include "base/error.h"

/* A call is made of parts, such as pages, whose weight is their samples. */
typedef struct {
    const vastpix_options *options;
    double samples, done_before, in_part;
    double fraction;       /* the last that was reported */
    uint64_t warnings[32]; /* hashes of those that were given */
} vp_listener;

/* Reports that this much of the current part is done; fails if the caller cancels. */
vastpix_status vp_report_progress(vp_listener *listener, double of_part, vastpix_error *error);

/* The same, without new progress. `listener` may be NULL. */
vastpix_status vp_heed_cancel(vp_listener *listener, vastpix_error *error);

/* A warning is heard once for each path, however many pages have cause for it, and whatever its numbers. */
void vp_warn(vp_listener *listener, const char *path, const char *format, ...) VP_PRINTF(3);

void vp_explain(const vastpix_options *options, const char *format, ...) VP_PRINTF(2);

#endif

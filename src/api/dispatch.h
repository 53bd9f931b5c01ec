/* Runs a call whose graph and output are set: chooses a backend, prepares a job within the budget, and runs
 * it. */
#ifndef VP_DISPATCH_H
#define VP_DISPATCH_H

#include "api/call.h"

vastpix_status vp_dispatch(vp_call *call, vastpix_error *error);

/* What the codecs of the files that are open cannot stream. */
int64_t vp_held_bytes(const vp_call *call);

#endif

/* A call's batch: as one job where that fits, and else in rounds of a few items. */
#ifndef VP_BATCH_H
#define VP_BATCH_H

#include "api/call.h"

/* Runs a call whose graph is made and whose ports are bound. It may change both. */
vastpix_status vp_run_batch(vp_call *call, vastpix_error *error);

#endif

/* Runs a call whose graph and output are set: chooses a backend, prepares a job within the budget, and runs
 * it. */
#ifndef VP_DISPATCH_H
#define VP_DISPATCH_H

#include "api/call.h"
#include "engine/job.h"

vastpix_status vp_dispatch(vp_call *call, vastpix_error *error);

/* Plans `graph`, which is the call's or one like it, and prepares `job` on the backend with that plan.
 * Release the job even if this fails. */
vastpix_status vp_plan_job(vp_call *call, vp_graph *graph, vp_arena *arena, vp_backend *backend,
                           vp_plan *plan, vp_job *job, vastpix_error *error);

#endif

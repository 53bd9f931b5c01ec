/* A file job whose samples other machines compute. */
#ifndef VP_DELEGATING_H
#define VP_DELEGATING_H

#include "api/call.h"

/* Fails if the job cannot be done so. Its inputs are bound. */
vastpix_status vp_check_delegation(const vp_call *call, const vp_target *target, vastpix_error *error);

/* Takes the place of running the graph. */
vastpix_status vp_delegate(vp_call *call, vastpix_error *error);

#endif

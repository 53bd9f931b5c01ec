/* Which backend runs a call. */
#ifndef VP_API_DEVICES_H
#define VP_API_DEVICES_H

#include "api/call.h"
#include "plan/backend.h"

/* Also settles the call's threads. A CPU's backend lives in `arena`. */
vastpix_status vp_open_backend(vp_call *call, vp_arena *arena, vp_backend **backend, vastpix_error *error);

/* Sets `device` to the GPU that holds an array. If it names one already, the array must be there. */
vastpix_status vp_locate_array(const vp_view *view, bool is_input, int *device, vastpix_error *error);

#endif

/* A file job whose inputs are whole series with named axes, and not single pages. */
#ifndef VP_SERIES_JOB_H
#define VP_SERIES_JOB_H

#include "api/call.h"
#include "io/stack/stack.h"

/* Replaces the inputs that are files by stacks, unless going page by page gives the same and no output needs
 * whole series. */
vastpix_status vp_stack_inputs(vp_call *call, const vp_target *target, bool needs_series,
                               vastpix_error *error);

/* Selects a series of each input, and sets their shapes. `batch` gets the axes that number the items. */
vastpix_status vp_enter_series(vp_call *call, int64_t index, vp_axes *batch, vastpix_error *error);

/* Describes the result of the call's graph as a series, starting from the main input's. New names and tables
 * are allocated in `arena`. */
vastpix_status vp_result_series(const vp_call *call, const vp_series *main, vp_arena *arena,
                                vp_series *result, vastpix_error *error);

/* Gives a series the names of --axes. A single page may be a stack of one, and the planes of a page an axis
 * before y. */
vastpix_status vp_name_series(vp_series *series, const char *names, vastpix_error *error);

#endif

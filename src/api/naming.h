/* What the axes of an array without names are. */
#ifndef VP_NAMING_H
#define VP_NAMING_H

#include "base/axes.h"
#include "plan/pipeline.h"

/* `pipeline` may be NULL. `records_axes`: the result goes to a file that says what its axes are. */
vastpix_status vp_guess_axes(const vastpix_pipeline *pipeline, bool records_axes, vp_axes *axes,
                             vastpix_error *error);

#endif

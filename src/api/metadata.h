/* Which of an input's metadata is still true of the result, and what a format loses of that. */
#ifndef VP_API_METADATA_H
#define VP_API_METADATA_H

#include "api/call.h"

/* Sets `kept` to the metadata that is still true after the steps. Clear it even if this fails. */
vastpix_status vp_follow_steps(const vp_call *call, vp_metadata *kept, vastpix_error *error);

/* The same for a result that goes to this file, with warnings of what the file loses. `series` is the result
 * as it was announced, or NULL. */
vastpix_status vp_carry_metadata(vp_call *call, const vp_target *target, const vp_series *series,
                                 bool replaces_input, vp_metadata *kept, vastpix_error *error);

/* Warns of what the target's format cannot hold. `series` and `of_alpha`, one more loss to name, may be NULL.
 */
void vp_warn_of_losses(vp_listener *listener, const vp_target *target, const vastpix_shape *shape,
                       const vp_series *series, const vp_metadata *kept, const char *of_alpha);

/* For a table whose header and other columns cannot go with the result. */
void vp_warn_of_lost_columns(vp_listener *listener, const vp_target *target);

#endif

/* What a file job's outputs would replace. */
#ifndef VP_REPLACING_H
#define VP_REPLACING_H

#include "api/call.h"

/* Sets `replaced` to the first input whose file the target is, or to NULL. */
vastpix_status vp_find_replaced_input(const vp_call *call, const vp_target *target,
                                      const vp_source **replaced, vastpix_error *error);

/* Fails if to replace this input would destroy what the job does not read or keep. Some of that shows only at
 * a page, or at the file's end, so it is asked for each page and after the last. */
vastpix_status vp_check_replacing(const vp_call *call, const vp_source *replaced, const vp_target *target,
                                  vastpix_error *error);

/* Fails if a further output's file, which `role` names, is an input or that of another output. */
vastpix_status vp_check_further_path(const vp_call *call, const char *role, const char *path,
                                     const char *other_path, vastpix_error *error);

#endif

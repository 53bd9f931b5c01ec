/* Temporary files, for arrays that a job needs again but that do not fit its budget. */
#ifndef VP_SPOOL_H
#define VP_SPOOL_H

#include "base/error.h"

/* An empty file in $TMPDIR or /var/tmp that vanishes when it is closed. -1 on failure. */
vastpix_status vp_temporary_file(int *descriptor, vastpix_error *error);

/* The error for a use of one that failed with errno. */
vastpix_status vp_spool_failed(vastpix_error *error);

#endif

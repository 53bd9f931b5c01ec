/* The errors that several formats have in common. They leave out the path. */
#ifndef VP_FAILURE_H
#define VP_FAILURE_H

#include "base/error.h"

#define vp_corrupt(error, format, ...) \
    vp_fail(error, VASTPIX_ERROR_FILE, "the file is damaged or cut short (" format "); get a complete copy", \
            __VA_ARGS__)

/* The error for a read that returned too little: errno's, or else the end of the file. */
vastpix_status vp_read_failed(vastpix_error *error);

/* The error for a write that failed with errno. */
vastpix_status vp_write_failed(vastpix_error *error);

#endif

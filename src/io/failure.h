/* The errors that several formats have in common. They leave out the path. */
#ifndef VP_FAILURE_H
#define VP_FAILURE_H

#include "base/error.h"

#include <inttypes.h>

#define vp_corrupt(error, format, ...) \
    vp_fail(error, VASTPIX_ERROR_FILE, "the file is damaged or cut short (" format "); get a complete copy", \
            __VA_ARGS__)

/* For a file that may well be intact. */
#define vp_unsupported(error, format, ...) \
    vp_fail(error, VASTPIX_ERROR_FILE, \
            "vastpix cannot read this kind of file (" format "); convert it first", __VA_ARGS__)

/* Returns `status`. If that is a failure, its message gets "SUBJECT: " before it. */
static inline vastpix_status vp_blame(const char *subject, vastpix_status status, vastpix_error *error) {
    if (status)
        vp_prefix_error(error, subject);
    return status;
}

static inline vastpix_status vp_input_changed(vastpix_error *error) {
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "the file changed while it was read; run the job again when nothing writes to it");
}

static inline vastpix_status vp_too_many_pixels(vastpix_error *error) {
    return vp_corrupt(error, "%s", "its header promises more pixels than it can hold");
}

static inline vastpix_status vp_bytes_follow(int64_t bytes, vastpix_error *error) {
    return vp_fail(
        error, VASTPIX_ERROR_FILE,
        "%" PRId64 " bytes follow the samples that its header announces; save one image in each file", bytes);
}

/* The error for a read that returned too little: errno's, or else the end of the file. */
vastpix_status vp_read_failed(vastpix_error *error);

/* The error for a write that failed with errno. */
vastpix_status vp_write_failed(vastpix_error *error);

#endif

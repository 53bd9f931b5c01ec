#include "io/failure.h"

#include <errno.h>
#include <string.h>

vastpix_status vp_read_failed(vastpix_error *error) {
    if (errno)
        return vp_fail(error, VASTPIX_ERROR_FILE, "cannot read: %s", strerror(errno));
    return vp_corrupt(error, "%s", "it ends before its last sample");
}

vastpix_status vp_write_failed(vastpix_error *error) {
    int cause = errno;
    const char *remedy = cause == ENOSPC || cause == EDQUOT || cause == EFBIG
                             ? "free some space, or write elsewhere"
                         : cause == ENOENT || cause == ENOTDIR ? "create its folder first"
                         : cause == EPIPE                      ? "what reads the output has stopped"
                         : cause == EISDIR                     ? "name a file in it"
                                                               : "choose another place";
    return vp_fail(error, VASTPIX_ERROR_FILE, "cannot write: %s; %s", strerror(cause), remedy);
}

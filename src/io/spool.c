#include "io/spool.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* /tmp comes last because it is often kept in memory. */
static const char *temporary_folder(void) {
    const char *chosen = vp_environment("TMPDIR");
    return chosen ? chosen : access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

vastpix_status vp_spool_failed(vastpix_error *error) {
    const char *cause = strerror(errno ? errno : EIO);
    return vp_fail(
        error, VASTPIX_ERROR_FILE,
        "cannot use a temporary file in %.300s: %s; set TMPDIR to a folder with room, or raise the "
        "memory budget",
        temporary_folder(), cause);
}

vastpix_status vp_temporary_file(int *descriptor, vastpix_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/vastpix-XXXXXX", temporary_folder());
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0)
        return vp_spool_failed(error);
    unlink(path);
    return VASTPIX_OK;
}

#include "io/spill.h"

#include "base/sizes.h"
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

vastpix_status vp_spill_failed(vastpix_error *error) {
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
    vp_fill_standard_descriptors();
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0)
        return vp_spill_failed(error);
    unlink(path);
    return VASTPIX_OK;
}

/* A small one is not aligned further: glibc could not use its block again for the next page's, so the heap
 * would grow. */
vastpix_status vp_open_stash(vp_stash *stash, int64_t bytes, int64_t allowance, vastpix_error *error) {
    if (bytes <= allowance)
        return (stash->memory = bytes < 8 * VP_MIB ? malloc(bytes + 1) : vp_alloc(bytes))
                   ? VASTPIX_OK
                   : vp_no_memory(error);
    VP_TRY(vp_temporary_file(&stash->descriptor, error));
    stash->spilled = true;
    return ftruncate(stash->descriptor, bytes) ? vp_spill_failed(error) : VASTPIX_OK;
}

vastpix_status vp_stash_put(const vp_stash *stash, int64_t offset, const void *data, int64_t bytes,
                            vastpix_error *error) {
    if (stash->spilled)
        return vp_write_at(stash->descriptor, data, bytes, offset) ? VASTPIX_OK : vp_spill_failed(error);
    memcpy(stash->memory + offset, data, bytes);
    return VASTPIX_OK;
}

vastpix_status vp_stash_get(const vp_stash *stash, int64_t offset, void *data, int64_t bytes,
                            vastpix_error *error) {
    if (stash->spilled)
        return vp_read_at(stash->descriptor, data, bytes, offset) ? VASTPIX_OK : vp_spill_failed(error);
    memcpy(data, stash->memory + offset, bytes);
    return VASTPIX_OK;
}

void vp_close_stash(vp_stash *stash) {
    if (stash->spilled)
        close(stash->descriptor);
    free(stash->memory);
    *stash = (vp_stash){0};
}

#include "io/atomic_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, NAME_ATTEMPTS = 100 };

vastpix_status vp_write_failed(vastpix_error *error) {
    int cause = errno;
    const char *remedy = cause == ENOSPC || cause == EDQUOT || cause == EFBIG
                             ? "free some space, or write elsewhere"
                         : cause == ENOENT || cause == ENOTDIR ? "create its folder first"
                                                               : "choose another place";
    return vp_fail(error, VASTPIX_ERROR_FILE, "cannot write: %s; %s", strerror(cause), remedy);
}

/* `name` in the folder of `path`; NULL if memory ran out. */
static char *beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    vp_string joined = {0};
    vp_append(&joined, "%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path, name);
    return joined.text;
}

/* Replacing a link would cut it, so the file that it points to is replaced. */
static char *follow_links(const char *path) {
    char *current = strdup(path), target[PATH_MAX];
    for (int i = 0; current && i < MAX_LINKS; i++) {
        ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *next = beside(current, target);
        free(current);
        current = next;
    }
    return current;
}

static int link_unnamed(int descriptor, const char *name) {
    char self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* Gives an unnamed file a temporary name, or creates a named one if `descriptor` is -1. Returns -1 on
 * failure. */
static int take_temporary_name(vp_atomic_file *output, int descriptor) {
    static atomic_uint counter;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".vastpix-%d-%u.part", (int)getpid(), atomic_fetch_add(&counter, 1));
        char *path = beside(output->destination, name);
        if (!path)
            return -1;
        int result = descriptor < 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                                    : link_unnamed(descriptor, path);
        if (result >= 0) {
            output->temporary = path;
            return result;
        }
        free(path);
        if (errno != EEXIST)
            break;
    }
    return -1;
}

/* An unnamed file vanishes even on SIGKILL. Not every file system has them, and naming one needs /proc. */
static int create_beside_destination(vp_atomic_file *output) {
    char *folder = beside(output->destination, ".");
    int descriptor =
        folder && !access("/proc/self/fd", X_OK) ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
    free(folder);
    return descriptor >= 0 ? descriptor : take_temporary_name(output, -1);
}

/* Only root may give a file away, so a failure to keep the owner is no error. */
static bool inherit_permissions(int descriptor, const struct stat *earlier) {
    bool same_group = !fchown(descriptor, earlier->st_uid, earlier->st_gid) ||
                      !fchown(descriptor, (uid_t)-1, earlier->st_gid);
    mode_t mode = earlier->st_mode & (same_group ? 0777 : 0707);
    return !fchmod(descriptor, mode) || errno == EPERM || errno == EOPNOTSUPP;
}

vastpix_status vp_atomic_open(vp_atomic_file *output, const char *path, vastpix_error *error) {
    struct stat earlier;
    bool exists = !stat(path, &earlier);
    if (exists ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT)
        return vp_write_failed(error);
    output->seekable = !exists || S_ISREG(earlier.st_mode);
    if (output->seekable && !(output->destination = follow_links(path)))
        return vp_no_memory(error);
    int descriptor = output->seekable ? create_beside_destination(output) : open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vp_write_failed(error);
    if ((!exists || !output->seekable || inherit_permissions(descriptor, &earlier)) &&
        (output->file = fdopen(descriptor, "wb")))
        return VASTPIX_OK;
    vastpix_status status = vp_write_failed(error);
    close(descriptor);
    return status;
}

vastpix_status vp_atomic_commit(vp_atomic_file *output, vastpix_error *error) {
    int descriptor = fileno(output->file);
    if (fflush(output->file) || ferror(output->file))
        return vp_write_failed(error);
    if (output->seekable) {
        /* A crash must not swap a good file for one whose data never reached the disk. */
        if (!access(output->destination, F_OK) && fsync(descriptor) && errno != EINVAL)
            return vp_write_failed(error);
        if (!output->temporary && take_temporary_name(output, descriptor) < 0)
            return vp_write_failed(error);
    }
    int closed = fclose(output->file);
    output->file = NULL;
    if (closed || (output->seekable && rename(output->temporary, output->destination)))
        return vp_write_failed(error);
    free(output->temporary);
    output->temporary = NULL;
    return VASTPIX_OK;
}

void vp_atomic_close(vp_atomic_file *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->destination);
    *output = (vp_atomic_file){0};
}

#include "io/atomic_file.h"

#include "base/sizes.h"
#include "base/system.h"
#include "base/text.h"
#include "io/failure.h"
#include "io/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40, NAME_ATTEMPTS = 100 };

/* `name` in the folder of `path`; NULL if memory ran out. */
static char *beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    vp_string joined = {0};
    vp_append(&joined, "%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path, name);
    return joined.text;
}

/* The descriptor of this process that the path stands for, or -1. */
static int named_descriptor(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < VP_COUNT(folders); i++) {
        const char *number = strncmp(path, folders[i], strlen(folders[i])) ? "" : path + strlen(folders[i]);
        if (*number && !number[strspn(number, "0123456789")])
            return (int)strtol(number, NULL, 10);
    }
    return -1;
}

/* Replacing a link would cut it, so the file that it points to is replaced. */
static char *follow_links(const char *path) {
    char *current = strdup(path), target[PATH_MAX];
    for (int i = 0; current && i < MAX_LINKS && named_descriptor(current) < 0; i++) {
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
        int result = descriptor < 0 ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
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
        folder && !access("/proc/self/fd", X_OK) ? open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666) : -1;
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

static vastpix_status adopt(FILE **file, int descriptor, vastpix_error *error) {
    if (descriptor >= 0 && (*file = fdopen(descriptor, "wb")))
        return VASTPIX_OK;
    vastpix_status status = vp_write_failed(error);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

static vastpix_status write_through(vp_atomic_file *output, int descriptor, bool must_seek,
                                    vastpix_error *error) {
    VP_TRY(adopt(must_seek ? &output->stream : &output->file, descriptor, error));
    if (!must_seek)
        return VASTPIX_OK;
    output->seekable = true;
    VP_TRY(vp_temporary_file(&descriptor, error));
    return adopt(&output->file, descriptor, error);
}

vastpix_status vp_atomic_open(vp_atomic_file *output, const char *path, bool must_seek,
                              vastpix_error *error) {
    if (!(output->destination = follow_links(vp_is_standard_stream(path) ? "/dev/fd/1" : path)))
        return vp_no_memory(error);
    int inherited = named_descriptor(output->destination);
    if (inherited >= 0)
        return write_through(output, fcntl(inherited, F_DUPFD_CLOEXEC, 0), must_seek, error);
    struct stat earlier;
    bool exists = !stat(path, &earlier);
    if (exists ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT)
        return vp_write_failed(error);
    if (exists && !S_ISREG(earlier.st_mode))
        return write_through(output, open(path, O_WRONLY | O_CLOEXEC), must_seek, error);
    output->seekable = output->replaces = true;
    VP_TRY(adopt(&output->file, create_beside_destination(output), error));
    return !exists || inherit_permissions(fileno(output->file), &earlier) ? VASTPIX_OK
                                                                          : vp_write_failed(error);
}

/* These two file systems then write a quarter faster; others would fill memory, or stop compressing. */
void vp_atomic_reserve(const vp_atomic_file *output, int64_t bytes) {
    struct statfs system;
    int descriptor = fileno(output->file);
    if (bytes >= 16 * VP_MIB && !fstatfs(descriptor, &system) &&
        (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC) &&
        bytes / system.f_bsize < (int64_t)system.f_bavail && output->replaces)
        fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, bytes);
}

static vastpix_status pass_on(const vp_atomic_file *output, vastpix_error *error) {
    int64_t copied = lseek(fileno(output->file), 0, SEEK_SET) ? VP_COPY_READ_FAILED : 1;
    while (copied > 0)
        copied = vp_copy_some(fileno(output->stream), fileno(output->file));
    return !copied                         ? VASTPIX_OK
           : copied == VP_COPY_READ_FAILED ? vp_spool_failed(error)
                                           : vp_write_failed(error);
}

vastpix_status vp_atomic_commit(vp_atomic_file *output, vastpix_error *error) {
    int descriptor = fileno(output->file);
    if (fflush(output->file) || ferror(output->file))
        return vp_write_failed(error);
    if (output->stream)
        VP_TRY(pass_on(output, error));
    if (output->replaces) {
        /* A crash must not swap a good file for one whose data never reached the disk. */
        if (!access(output->destination, F_OK) && fsync(descriptor) && errno != EINVAL)
            return vp_write_failed(error);
        if (!output->temporary && take_temporary_name(output, descriptor) < 0)
            return vp_write_failed(error);
    }
    FILE **last = output->stream ? &output->stream : &output->file;
    int closed = fclose(*last);
    *last = NULL;
    if (closed || (output->replaces && rename(output->temporary, output->destination)))
        return vp_write_failed(error);
    free(output->temporary);
    output->temporary = NULL;
    return VASTPIX_OK;
}

void vp_atomic_close(vp_atomic_file *output) {
    if (output->file)
        fclose(output->file);
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->destination);
    *output = (vp_atomic_file){0};
}

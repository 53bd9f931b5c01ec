#include "io/atomic_file.h"

#include "base/sizes.h"
#include "base/system.h"
#include "io/failure.h"
#include "io/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100 };

static int link_unnamed(int descriptor, const char *name) {
    char self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* Gives an unnamed file a temporary name, or creates a named one if `descriptor` is -1. Returns -1 on
 * failure. */
static int take_temporary_name(vp_atomic_file *output, int descriptor, mode_t mode) {
    static atomic_uint counter;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".vastpix-%d-%u.part", (int)getpid(), atomic_fetch_add(&counter, 1));
        char *path = vp_beside(output->destination, name);
        if (!path)
            return -1;
        int result = descriptor < 0 ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)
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
static int create_beside_destination(vp_atomic_file *output, mode_t mode) {
    char *folder = vp_beside(output->destination, ".");
    int descriptor =
        folder && !access("/proc/self/fd", X_OK) ? open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode) : -1;
    free(folder);
    return descriptor >= 0 ? descriptor : take_temporary_name(output, -1, mode);
}

/* A new file gets its folder's default ACL, so one is removed as well as copied. */
static bool inherit_attribute(int descriptor, const char *earlier_path, const char *name) {
    char value[XATTR_SIZE_MAX];
    ssize_t bytes = getxattr(earlier_path, name, value, sizeof value);
    if (bytes >= 0)
        return !fsetxattr(descriptor, name, value, bytes, 0);
    return errno == EOPNOTSUPP || (errno == ENODATA && (!fremovexattr(descriptor, name) || errno == ENODATA));
}

/* Only root may give a file away, so a failure to keep the owner is no error. If the group cannot be kept
 * either, its members become others, and neither they nor the new group may gain by that. */
bool vp_inherit_permissions(int descriptor, const char *earlier_path, const struct stat *earlier) {
    bool same_group = !fchown(descriptor, earlier->st_uid, earlier->st_gid) ||
                      !fchown(descriptor, (uid_t)-1, earlier->st_gid);
    mode_t mode = earlier->st_mode & (same_group ? 0777 | (S_ISDIR(earlier->st_mode) ? S_ISGID : 0)
                                                 : 0700 | (earlier->st_mode >> 3 & 7));
    /* On NFS 4 the list holds the mode too, and setting the mode would rewrite it. */
    return inherit_attribute(descriptor, earlier_path, "system.posix_acl_access") &&
           (!S_ISDIR(earlier->st_mode) ||
            inherit_attribute(descriptor, earlier_path, "system.posix_acl_default")) &&
           (!fchmod(descriptor, mode) || errno == EPERM || errno == EOPNOTSUPP) &&
           (!same_group || inherit_attribute(descriptor, earlier_path, "system.nfs4_acl"));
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
    vp_fill_standard_descriptors();
    if (!(output->destination = vp_destination(path)))
        return vp_no_memory(error);
    int inherited = vp_named_descriptor(output->destination);
    errno = EBADF;
    if (inherited >= 0 && !(fcntl(inherited, F_GETFL) & O_ACCMODE))
        return vp_write_failed(error);
    if (inherited >= 0)
        return write_through(output, fcntl(inherited, F_DUPFD_CLOEXEC, 0), must_seek, error);
    struct stat earlier;
    bool exists = !stat(path, &earlier);
    if (exists ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT)
        return vp_write_failed(error);
    if (exists && !S_ISREG(earlier.st_mode))
        return write_through(output, open(path, O_WRONLY | O_CLOEXEC), must_seek, error);
    output->seekable = output->replaces = true;
    VP_TRY(adopt(&output->file, create_beside_destination(output, exists ? 0600 : 0666), error));
    return !exists || vp_inherit_permissions(fileno(output->file), path, &earlier) ? VASTPIX_OK
                                                                                   : vp_write_failed(error);
}

/* ext4 and XFS write a quarter faster into reserved space. Other file systems would fill memory, or stop
 * compressing. */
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
           : copied == VP_COPY_READ_FAILED ? vp_spill_failed(error)
                                           : vp_write_failed(error);
}

vastpix_status vp_atomic_complete(vp_atomic_file *output, vastpix_error *error) {
    int descriptor = fileno(output->file);
    if (fflush(output->file) || ferror(output->file))
        return vp_write_failed(error);
    if (output->stream)
        VP_TRY(pass_on(output, error));
    if (output->replaces) {
        /* A crash must not swap a good file for one whose data never reached the disk. */
        if (!access(output->destination, F_OK) && fsync(descriptor) && errno != EINVAL)
            return vp_write_failed(error);
        if (!output->temporary && take_temporary_name(output, descriptor, 0) < 0)
            return vp_write_failed(error);
    }
    FILE **last = output->stream ? &output->stream : &output->file;
    int closed = fclose(*last);
    *last = NULL;
    return closed ? vp_write_failed(error) : VASTPIX_OK;
}

static bool exchange(const vp_atomic_file *output) {
    return !renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->destination, RENAME_EXCHANGE);
}

vastpix_status vp_atomic_publish(vp_atomic_file *output, bool may_retract, vastpix_error *error) {
    if (!output->replaces)
        return VASTPIX_OK;
    /* The earlier file then has the temporary name, and goes when this one is closed. */
    struct stat earlier;
    output->is_new = lstat(output->destination, &earlier) != 0;
    if (may_retract && !output->is_new && S_ISREG(earlier.st_mode) && exchange(output))
        return VASTPIX_OK;
    if (rename(output->temporary, output->destination))
        return vp_write_failed(error);
    free(output->temporary);
    output->temporary = NULL;
    return VASTPIX_OK;
}

void vp_atomic_retract(const vp_atomic_file *output) {
    if (output->temporary)
        exchange(output);
    else if (output->is_new)
        unlink(output->destination);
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

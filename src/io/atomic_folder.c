#include "io/atomic_folder.h"

#include "base/system.h"
#include "io/atomic_file.h"
#include "io/failure.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100, OPEN_FOLDERS = 16 };
static const char lock_name[] = "lock", folder_name[] = "store", earlier_name[] = "earlier";

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *path) {
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

/* The lock goes last, so that what a kill leaves of the removal is still taken for abandoned. */
static void remove_hidden(const char *hidden) {
    char *folder = vp_path_in(hidden, folder_name);
    if (folder)
        remove_tree(folder);
    free(folder);
    remove_tree(hidden);
}

/* A job marks its lock once it holds that. One that was killed between two renames may have left the earlier
 * folder, which stays. */
static void remove_if_abandoned(int parent, const char *parent_path, const char *name) {
    const int hidden = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
              lock = hidden < 0 ? -1 : openat(hidden, lock_name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    char *path = lock >= 0 && !fstat(lock, &info) && info.st_size && info.st_uid == geteuid() &&
                         !flock(lock, LOCK_EX | LOCK_NB) && faccessat(hidden, earlier_name, F_OK, 0)
                     ? vp_path_in(parent_path, name)
                     : NULL;
    if (path)
        remove_hidden(path);
    free(path);
    if (lock >= 0)
        close(lock);
    if (hidden >= 0)
        close(hidden);
}

static void remove_abandoned(const char *parent, const char *prefix) {
    DIR *folder = opendir(parent);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!strncmp(entry->d_name, prefix, strlen(prefix)))
            remove_if_abandoned(dirfd(folder), parent, entry->d_name);
    if (folder)
        closedir(folder);
}

/* Its name has the host's, because a lock may not show on other machines. */
static bool make_hidden(vp_atomic_folder *output, const char *parent) {
    static atomic_uint counter;
    struct utsname host = {0};
    char name[NAME_MAX];
    uname(&host);
    const int used = snprintf(name, sizeof name, ".vastpix-%s+", host.nodename);
    remove_abandoned(parent, name);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        snprintf(name + used, sizeof name - used, "%d-%u.part", (int)getpid(), atomic_fetch_add(&counter, 1));
        char *path = vp_path_in(parent, name);
        if (path && !mkdir(path, 0777)) {
            output->hidden = path;
            return true;
        }
        free(path);
        if (errno != EEXIST)
            break;
    }
    return false;
}

static bool take_lock(vp_atomic_folder *output) {
    char *path = vp_path_in(output->hidden, lock_name);
    output->lock = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    free(path);
    return output->lock >= 0 && (flock(output->lock, LOCK_EX) || !ftruncate(output->lock, 1));
}

static vastpix_status make_folder(vp_atomic_folder *output, vastpix_error *error) {
    struct stat earlier;
    const bool exists = !stat(output->destination, &earlier);
    if (!(output->folder = vp_path_in(output->hidden, folder_name)) ||
        !(output->earlier = vp_path_in(output->hidden, earlier_name)))
        return vp_no_memory(error);
    if ((exists && faccessat(AT_FDCWD, output->destination, W_OK, AT_EACCESS)) ||
        mkdir(output->folder, exists ? 0700 : 0777))
        return vp_write_failed(error);
    const int folder = exists ? open(output->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    const vastpix_status status =
        !exists || (folder >= 0 && vp_inherit_permissions(folder, output->destination, &earlier))
            ? VASTPIX_OK
            : vp_write_failed(error);
    if (folder >= 0)
        close(folder);
    return status;
}

vastpix_status vp_open_atomic_folder(vp_atomic_folder *output, const char *path, bool may_lack_parents,
                                     vastpix_error *error) {
    vp_fill_standard_descriptors();
    output->lock = -1;
    char *bare = strndup(path, vp_path_length(path));
    output->destination = !bare ? NULL : access(bare, F_OK) ? vp_destination(bare) : realpath(bare, NULL);
    free(bare);
    char *parent = output->destination ? vp_beside(output->destination, "./") : NULL;
    if (!parent)
        return vp_no_memory(error);
    for (char *slash; may_lack_parents && access(parent, F_OK) && (slash = strrchr(parent, '/'));)
        *slash = '\0';
    const bool is_made =
        make_hidden(output, may_lack_parents && access(parent, F_OK) ? "." : parent) && take_lock(output);
    const vastpix_status status = is_made ? make_folder(output, error) : vp_write_failed(error);
    free(parent);
    return status;
}

/* A crash must not swap a good store for one whose data never reached the disk. */
vastpix_status vp_complete_atomic_folder(const vp_atomic_folder *output, vastpix_error *error) {
    return !access(output->destination, F_OK) && syncfs(output->lock) ? vp_write_failed(error) : VASTPIX_OK;
}

static bool exchange(const vp_atomic_folder *output) {
    return !renameat2(AT_FDCWD, output->folder, AT_FDCWD, output->destination, RENAME_EXCHANGE);
}

vastpix_status vp_publish_atomic_folder(vp_atomic_folder *output, vastpix_error *error) {
    const bool is_new = access(output->destination, F_OK);
    if (!is_new && exchange(output)) {
        output->state = VP_EXCHANGED;
        return VASTPIX_OK;
    }
    if (!is_new && rename(output->destination, output->earlier))
        return vp_write_failed(error);
    if (rename(output->folder, output->destination)) {
        vp_write_failed(error);
        rename(output->earlier, output->destination);
        return error->status;
    }
    output->state = is_new ? VP_PUBLISHED_ANEW : VP_MOVED_IN;
    return VASTPIX_OK;
}

void vp_retract_atomic_folder(vp_atomic_folder *output) {
    if (output->state == VP_EXCHANGED)
        exchange(output);
    else if (output->state != VP_UNPUBLISHED && !rename(output->destination, output->folder))
        rename(output->earlier, output->destination);
    output->state = VP_UNPUBLISHED;
}

void vp_close_atomic_folder(vp_atomic_folder *output) {
    const bool has_stranded_earlier =
        output->state == VP_UNPUBLISHED && output->earlier && !access(output->earlier, F_OK);
    /* A network file system cannot remove a folder that holds an open file. */
    if (output->hidden && output->lock >= 0)
        close(output->lock);
    if (output->hidden && !has_stranded_earlier)
        remove_hidden(output->hidden);
    free(output->destination);
    free(output->hidden);
    free(output->folder);
    free(output->earlier);
    *output = (vp_atomic_folder){0};
}

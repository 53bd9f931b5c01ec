/* Where a path leads. */
#ifndef VP_PATH_H
#define VP_PATH_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

static inline bool vp_is_standard_stream(const char *path) {
    return path[0] == '-' && !path[1];
}

/* The descriptor of this process that the path stands for, or -1. */
int vp_named_descriptor(const char *path);

/* Without the slashes at its end. */
size_t vp_path_length(const char *path);

/* True if the path leads to something within the folder, with all links followed. Neither need exist. */
bool vp_lies_below(const char *path, const char *folder);

/* Each of these gives a string to be freed, or NULL if memory ran out. */

char *vp_path_in(const char *folder, const char *name);

/* `name` in the folder of `path`. */
char *vp_beside(const char *path, const char *name);

/* What writing to `path` writes to, even if that does not exist yet. Replacing a link would cut it, so this
 * is the file that it points to. */
char *vp_destination(const char *path);

/* Equal for paths that have one destination. Hard links differ, because replacing one leaves the others. */
char *vp_destination_key(const char *path);

static inline bool vp_is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif

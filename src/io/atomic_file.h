/* An output file that appears under its name only when it is complete. */
#ifndef VP_ATOMIC_FILE_H
#define VP_ATOMIC_FILE_H

#include "base/error.h"
#include "io/path.h"

#include <stdio.h>

/* Starts zeroed. */
typedef struct {
    FILE *file;
    bool seekable;
    bool replaces;     /* false for a device, a pipe or an inherited descriptor, which is written through */
    FILE *stream;      /* one of those, if `file` is a temporary file that stands in for it */
    char *destination; /* with symbolic links followed */
    char *temporary;   /* the name that it has meanwhile, if any */
    bool is_new;       /* it was published where there was no file */
} vp_atomic_file;

/* With `must_seek`, the file is seekable and readable whatever the path names. */
vastpix_status vp_atomic_open(vp_atomic_file *output, const char *path, bool must_seek, vastpix_error *error);
/* A hint that the file will have at least this size. */
void vp_atomic_reserve(const vp_atomic_file *output, int64_t bytes);
/* Does all that may fail for want of room, and changes no file but one that is written through. */
vastpix_status vp_atomic_complete(vp_atomic_file *output, vastpix_error *error);
/* Puts a complete file under its name. */
vastpix_status vp_atomic_publish(vp_atomic_file *output, bool may_retract, vastpix_error *error);
/* Undoes that, as far as the file system can exchange two names. */
void vp_atomic_retract(const vp_atomic_file *output);
/* Unless the file was published, this leaves no trace. */
void vp_atomic_close(vp_atomic_file *output);

/* Gives a new file or folder the owner, mode and ACL of the one that it replaces. False with errno set. */
bool vp_inherit_permissions(int descriptor, const char *earlier_path, const struct stat *earlier);

#endif

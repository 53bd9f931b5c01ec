/* An output file that appears under its name only when it is complete. */
#ifndef VP_ATOMIC_FILE_H
#define VP_ATOMIC_FILE_H

#include "base/error.h"

#include <stdio.h>

/* Starts zeroed. */
typedef struct {
    FILE *file;
    bool seekable;
    bool replaces;     /* false for a device, a pipe or an inherited descriptor, which is written through */
    FILE *stream;      /* one of those, if `file` is a temporary file that stands in for it */
    char *destination; /* with symbolic links followed */
    char *temporary;   /* the name that it has meanwhile, if any */
} vp_atomic_file;

static inline bool vp_is_standard_stream(const char *path) {
    return path[0] == '-' && !path[1];
}

/* With `must_seek`, the file is seekable and readable whatever the path names. */
vastpix_status vp_atomic_open(vp_atomic_file *output, const char *path, bool must_seek, vastpix_error *error);
/* A hint that the file will have at least this size. */
void vp_atomic_reserve(const vp_atomic_file *output, int64_t bytes);
vastpix_status vp_atomic_commit(vp_atomic_file *output, vastpix_error *error);
/* Without a commit, this leaves no trace. */
void vp_atomic_close(vp_atomic_file *output);

#endif

/* An output file that appears under its name only when it is complete. */
#ifndef VP_ATOMIC_FILE_H
#define VP_ATOMIC_FILE_H

#include "base/error.h"

#include <stdio.h>

/* Starts zeroed. */
typedef struct {
    FILE *file;
    bool seekable;     /* false for a device or a pipe, which is written through */
    char *destination; /* with symbolic links followed */
    char *temporary;   /* the name that it has meanwhile, if any */
} vp_atomic_file;

vastpix_status vp_atomic_open(vp_atomic_file *output, const char *path, vastpix_error *error);
vastpix_status vp_atomic_commit(vp_atomic_file *output, vastpix_error *error);
/* Without a commit, this leaves no trace. */
void vp_atomic_close(vp_atomic_file *output);

/* The error for a write that failed with errno. */
vastpix_status vp_write_failed(vastpix_error *error);

#endif

/* An output folder that appears under its name only when it is complete. It grows within a hidden folder
 * nearby. If its job is killed, the next one that writes there removes that. */
#ifndef VP_ATOMIC_FOLDER_H
#define VP_ATOMIC_FOLDER_H

#include "base/error.h"

/* Starts zeroed. */
typedef struct {
    char *destination; /* with symbolic links followed */
    char *hidden;      /* the folder that holds the next two, and may hold others' temporary files */
    char *folder;      /* that is being filled */
    char *earlier;     /* where what it replaces goes, if the file system cannot exchange two names */
    int lock;
    enum { VP_UNPUBLISHED, VP_PUBLISHED_ANEW, VP_EXCHANGED, VP_MOVED_IN } state;
} vp_atomic_folder;

/* With `may_lack_parents`, the folders above it need to exist only when it is published. */
vastpix_status vp_open_atomic_folder(vp_atomic_folder *output, const char *path, bool may_lack_parents,
                                     vastpix_error *error);
/* These four are as for an atomic file. */
vastpix_status vp_complete_atomic_folder(const vp_atomic_folder *output, vastpix_error *error);
vastpix_status vp_publish_atomic_folder(vp_atomic_folder *output, vastpix_error *error);
void vp_retract_atomic_folder(vp_atomic_folder *output);
void vp_close_atomic_folder(vp_atomic_folder *output);

#endif

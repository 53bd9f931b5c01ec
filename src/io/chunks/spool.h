/* Encoded chunks that wait in a temporary file, so that they can be written in order. Threads may share it.
 */
#ifndef VP_SPOOL_H
#define VP_SPOOL_H

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    int descriptor;
    bool is_open;
    atomic_llong bytes;
} vp_spool;

typedef struct {
    int64_t offset, bytes;
} vp_spooled;

/* It starts zeroed. The file lies in `folder`, where the result is going; or with NULL, where other
 * temporary files do. */
vastpix_status vp_open_spool(vp_spool *spool, const char *folder, vastpix_error *error);
void vp_close_spool(vp_spool *spool);

vastpix_status vp_spool_put(vp_spool *spool, const void *data, int64_t bytes, vp_spooled *chunk,
                            vastpix_error *error);
vastpix_status vp_spool_get(const vp_spool *spool, vp_spooled chunk, void *data, vastpix_error *error);
/* Gives back its room on the disk, where the file system can. */
void vp_spool_drop(const vp_spool *spool, vp_spooled chunk);

#endif

/* Temporary files, for arrays that a job needs again but that do not fit its budget. */
#ifndef VP_SPILL_H
#define VP_SPILL_H

#include "base/error.h"

/* An empty file in $TMPDIR or /var/tmp that vanishes when it is closed. -1 on failure. */
vastpix_status vp_temporary_file(int *descriptor, vastpix_error *error);

/* The error for a use of one that failed with errno. */
vastpix_status vp_spill_failed(vastpix_error *error);

/* Bytes that a codec has to put aside: in memory if they fit its allowance, else in a temporary file. Starts
 * zeroed. Threads may use different parts at once. */
typedef struct {
    uint8_t *memory;
    bool spilled;
    int descriptor;
} vp_stash;

static inline bool vp_stash_is_open(const vp_stash *stash) {
    return stash->memory || stash->spilled;
}

vastpix_status vp_open_stash(vp_stash *stash, int64_t bytes, int64_t allowance, vastpix_error *error);
vastpix_status vp_stash_put(const vp_stash *stash, int64_t offset, const void *data, int64_t bytes,
                            vastpix_error *error);
vastpix_status vp_stash_get(const vp_stash *stash, int64_t offset, void *data, int64_t bytes,
                            vastpix_error *error);
void vp_close_stash(vp_stash *stash);

#endif

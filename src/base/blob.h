/* A run of bytes that can grow. Start zeroed, and free `data`. */
#ifndef VP_BLOB_H
#define VP_BLOB_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void *data;
    int64_t bytes;
} vp_blob;

/* False if memory ran out. A zero follows the copy. */
bool vp_set_blob(vp_blob *blob, const void *data, int64_t bytes);
/* Without `data`, the new bytes are left for the caller to fill. False if memory ran out. */
bool vp_append_blob(vp_blob *blob, const void *data, int64_t bytes);
/* Makes room for at least `bytes`, and keeps the content. False if memory ran out. */
bool vp_grow_blob(vp_blob *blob, int64_t bytes);

#endif

#include "base/blob.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

bool vp_set_blob(vp_blob *blob, const void *data, int64_t bytes) {
    free(blob->data);
    *blob = (vp_blob){.data = calloc(bytes + 1, 1), .bytes = bytes};
    return blob->data && memcpy(blob->data, data, bytes);
}

bool vp_append_blob(vp_blob *blob, const void *data, int64_t bytes) {
    uint8_t *joined = realloc(blob->data, blob->bytes + bytes + 1);
    if (!joined)
        return false;
    if (data)
        memcpy(joined + blob->bytes, data, bytes);
    *blob = (vp_blob){.data = joined, .bytes = blob->bytes + bytes};
    return true;
}

bool vp_grow_blob(vp_blob *blob, int64_t bytes) {
    if (bytes <= blob->bytes)
        return true;
    bytes = vp_max(bytes, blob->bytes + blob->bytes / 2);
    void *data = realloc(blob->data, bytes);
    if (data)
        *blob = (vp_blob){.data = data, .bytes = bytes};
    return data;
}

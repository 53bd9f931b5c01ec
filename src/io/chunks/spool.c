#include "io/chunks/spool.h"

#include "base/system.h"
#include "io/failure.h"
#include "io/spill.h"

#include <fcntl.h>
#include <unistd.h>

vastpix_status vp_open_spool(vp_spool *spool, const char *folder, vastpix_error *error) {
    spool->descriptor = folder ? open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600) : -1;
    VP_TRY(spool->descriptor < 0 ? vp_temporary_file(&spool->descriptor, error) : VASTPIX_OK);
    spool->is_open = true;
    spool->bytes = 0;
    return VASTPIX_OK;
}

void vp_close_spool(vp_spool *spool) {
    if (spool->is_open)
        close(spool->descriptor);
    spool->is_open = false;
}

vastpix_status vp_spool_put(vp_spool *spool, const void *data, int64_t bytes, vp_spooled *chunk,
                            vastpix_error *error) {
    *chunk = (vp_spooled){.offset = atomic_fetch_add(&spool->bytes, bytes), .bytes = bytes};
    return vp_write_at(spool->descriptor, data, bytes, chunk->offset) ? VASTPIX_OK : vp_write_failed(error);
}

vastpix_status vp_spool_get(const vp_spool *spool, vp_spooled chunk, void *data, vastpix_error *error) {
    return vp_read_at(spool->descriptor, data, chunk.bytes, chunk.offset) ? VASTPIX_OK
                                                                          : vp_write_failed(error);
}

void vp_spool_drop(const vp_spool *spool, vp_spooled chunk) {
    fallocate(spool->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, chunk.offset, chunk.bytes);
}

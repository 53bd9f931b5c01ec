/* Writes the chunks of one Zarr array to their files. A chunk that holds only the fill value is left out. */
#ifndef VP_ZARR_CHUNK_WRITER_H
#define VP_ZARR_CHUNK_WRITER_H

#include "io/zarr/codecs.h"

/* Starts zeroed; one for each thread, whichever arrays it writes. */
typedef struct {
    vp_zarr_coder coder;
    vp_blob chunk;
} vp_zarr_worker;

void vp_free_zarr_worker(vp_zarr_worker *worker);
/* The memory that one worker takes. */
int64_t vp_zarr_worker_bytes(const vp_zarr_array *array);

typedef struct vp_zarr_writer vp_zarr_writer;

/* Where other machines may write the same file at once, each is made in the folder `scratch` and then moved;
 * else that is NULL. It must outlive the writer. Close the writer even if this fails. */
vastpix_status vp_open_zarr_writer(const char *folder, const char *scratch, const vp_zarr_array *array,
                                   vp_zarr_writer **made, vastpix_error *error);
void vp_close_zarr_writer(vp_zarr_writer *writer);

/* Takes whole chunks, less what lies past the array's end. A shard is written once it has all of its own.
 * Workers may call it at once. With `nan_is_fill`, NaN is stored as the fill value. */
vastpix_status vp_write_zarr_chunks(vp_zarr_writer *writer, vp_zarr_worker *worker, const vp_slice *chunks,
                                    bool nan_is_fill, vastpix_error *error);

#endif

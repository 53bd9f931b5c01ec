/* Reads the chunks of one Zarr array from their files. */
#ifndef VP_ZARR_CHUNK_READER_H
#define VP_ZARR_CHUNK_READER_H

#include "io/chunks/cache.h"
#include "io/zarr/array.h"

typedef struct vp_zarr_reader vp_zarr_reader;

/* Describes the array for a cache. Close the reader even if this fails. */
vastpix_status vp_open_zarr_reader(const char *folder, const vp_zarr_array *array, int threads,
                                   vp_zarr_reader **made, vp_chunked_array *chunks, vastpix_error *error);
void vp_close_zarr_reader(vp_zarr_reader *reader);

/* Counts every file as read, for a job whose chunks other machines read. */
vastpix_status vp_note_all_zarr_files(vp_zarr_reader *reader, vastpix_error *error);
/* True if the array's document, or a file that was read, is not as it was then. */
bool vp_zarr_has_changed(const vp_zarr_reader *reader);

#endif

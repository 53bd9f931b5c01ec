/* A source that is one array in chunks. Its planes also count as pages, for --page and for readers of pixels.
 */
#ifndef VP_CHUNKED_SOURCE_H
#define VP_CHUNKED_SOURCE_H

#include "io/chunks/cache.h"
#include "io/source.h"

/* What a format's `open` calls last, with the source's metadata set. The series has the array's axes, and
 * what it points to must last as long as the format's state. */
vastpix_status vp_open_chunked(vp_source *source, const vp_chunked_array *array, const vp_series *series,
                               vastpix_error *error);
void vp_close_chunked(vp_chunked *chunked);

const vp_series *vp_chunked_series(const vp_source *source);

/* The messages of this one start with the path. */
vastpix_status vp_read_slice(vp_source *source, const vp_slice *slice, vp_reading_plan plan,
                             vastpix_error *error);

/* The chunk of a job's boxes, if the array's axes have these names and `batch` numbers the items. */
vp_extent vp_chunk_in_job(const vp_axes *axes, const vp_axes *batch);
const vp_axes *vp_chunked_axes(const vp_source *source);

#endif

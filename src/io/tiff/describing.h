/* The directories of a TIFF that is being written. */
#ifndef VP_TIFF_DESCRIBING_H
#define VP_TIFF_DESCRIBING_H

#include "io/sink.h"
#include "io/tiff/grid.h"
#include "io/tiff/handle.h"

static inline vp_compression vp_tiff_compression(const vp_sink *sink) {
    return sink->target.compression == VP_USUAL_COMPRESSION ? VP_UNCOMPRESSED : sink->target.compression;
}

/* Each of these sets the tags of the handle's next directory. `page` has the channels and the type, and
 * `grid` the size. Only level 0 has all of the metadata. */
vastpix_status vp_describe_tiff_page(vp_tiff *handle, const vp_sink *sink, const vastpix_shape *page,
                                     const vp_grid *grid, int64_t page_in_series, int level,
                                     vastpix_error *error);
vastpix_status vp_describe_tiff_mask(vp_tiff *handle, const vp_grid *grid, int level, vastpix_error *error);

/* Notes in that directory where a chunk lies, and writes nothing. */
vastpix_status vp_place_tiff_chunk(vp_tiff *handle, uint32_t number, int64_t offset, int64_t bytes,
                                   vastpix_error *error);

#endif

/* A series with its levels. Those of one page follow it as reduced images, which makes a Cloud-Optimized
 * GeoTIFF or a slide; those of OME or of a stack are subdirectories. */
#ifndef VP_TIFF_PYRAMID_H
#define VP_TIFF_PYRAMID_H

#include "io/tiff/describing.h"

typedef struct vp_tiff_pyramid vp_tiff_pyramid;

/* Sets the sink's needs. Free the pyramid even if this fails. */
vastpix_status vp_start_tiff_pyramid(vp_sink *sink, vp_tiff *handle, vp_tiff_pyramid **made,
                                     vastpix_error *error);
vastpix_status vp_add_to_tiff_pyramid(vp_tiff_pyramid *pyramid, const vp_slice *slice, vastpix_error *error);
vastpix_status vp_finish_tiff_pyramid(vp_tiff_pyramid *pyramid, vastpix_error *error);
void vp_free_tiff_pyramid(vp_tiff_pyramid *pyramid);

/* Of all its tiles, before they are packed. */
int64_t vp_pyramid_bytes(const vp_series *series);

#endif

/* The EXIF of a JPEG or a PNG, through libexif. It is kept as a JPEG has it: a signature, and a small TIFF.
 */
#ifndef VP_EXIF_H
#define VP_EXIF_H

#include "io/metadata.h"

#define VP_EXIF_SIGNATURE "Exif\0"
enum { VP_EXIF_SIGNATURE_BYTES = sizeof VP_EXIF_SIGNATURE };

/* VP_UPRIGHT if there is no valid one. */
vastpix_status vp_exif_orientation(const vp_blob *exif, int *orientation, vastpix_error *error);

/* The same EXIF for a result of this shape, which is upright: without the thumbnail, which shows the picture
 * as it was. Free `result->data`. */
vastpix_status vp_exif_for_result(const vp_blob *exif, const vastpix_shape *shape, vp_blob *result,
                                  vastpix_error *error);

#endif

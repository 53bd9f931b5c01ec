/* A TIFF's EXIF and captions, from one file to another. libexif reads only the first 64 KiB of a file, and no
 * BigTIFF. */
#ifndef VP_TIFF_EXIF_H
#define VP_TIFF_EXIF_H

#include "io/tiff/handle.h"

bool vp_has_tiff_exif(TIFF *tiff);

/* Between the current directories of the two. */
vastpix_status vp_copy_tiff_exif(const vp_tiff *from, vp_tiff *to, vastpix_error *error);

#endif

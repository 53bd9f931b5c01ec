/* A TIFF's EXIF and captions, from one file to another. libexif reads only the first 64 KiB of a file, and no
 * BigTIFF. */
#ifndef VP_TIFF_EXIF_H
#define VP_TIFF_EXIF_H

#include "io/tiff/handle.h"

/* The description, or "" if that is one of the samples' layout. */
const char *vp_tiff_caption(TIFF *tiff);
/* `counts_software`: the name of the program that wrote it is enough. */
bool vp_has_tiff_exif(TIFF *tiff, bool counts_software);

/* Between the current directories of the two. */
vastpix_status vp_copy_tiff_exif(const vp_tiff *from, vp_tiff *to, vastpix_error *error);

#endif

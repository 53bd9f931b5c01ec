/* PNG. libpng reads it; writing needs only zlib, and is done here so that it can use several threads. */
#ifndef VP_PNG_FILE_H
#define VP_PNG_FILE_H

#include "io/format.h"

#define VP_PNG_SIGNATURE "\x89PNG\r\n\x1A\n"

/* Puts whole chunks of text and EXIF in the source's captions, and finds its animation. Fails if another file
 * follows its end. */
vastpix_status vp_scan_png_chunks(vp_source *source, vastpix_error *error);
/* Takes the source's EXIF out of those, and makes the rest fit a result. */
vastpix_status vp_sort_png_captions(vp_source *source, int *orientation, vastpix_error *error);

vastpix_status vp_create_png(vp_sink *sink, vastpix_error *error);

#endif

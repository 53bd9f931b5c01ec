/* PNG. libpng reads it; writing needs only zlib, and is done here so that it can use several threads. */
#ifndef VP_PNG_FILE_H
#define VP_PNG_FILE_H

#include "io/format.h"

#define VP_PNG_SIGNATURE "\x89PNG\r\n\x1A\n"

/* Finds the source's EXIF and animation, and fails if another file follows its end. */
vastpix_status vp_scan_png_chunks(vp_source *source, vastpix_error *error);

vastpix_status vp_create_png(vp_sink *sink, vastpix_error *error);

#endif

#ifndef VP_TIFF_WRITER_H
#define VP_TIFF_WRITER_H

#include "io/sink.h"

vastpix_status vp_create_tiff_page(vp_sink *sink, vastpix_error *error);

#endif

/* Some encoders put zeros before a JPEG's markers, which libjpeg takes for damage. */
#ifndef VP_TIFF_JPEG_PADDING_H
#define VP_TIFF_JPEG_PADDING_H

#include <stdint.h>

/* In place; returns the bytes that are left. If any of the zeros were pixels, those then end early. */
int64_t vp_drop_jpeg_padding(uint8_t *jpeg, int64_t bytes);

#endif

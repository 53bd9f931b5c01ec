/* TIFF's predictors, which store differences along a row. A row has `count` little-endian samples of `size`
 * bytes, and each is predicted by the one `channels` before it. */
#ifndef VP_TIFF_PREDICTOR_H
#define VP_TIFF_PREDICTOR_H

#include <stdint.h>

void vp_take_differences(uint8_t *to, const uint8_t *from, int64_t count, int size, int channels);
void vp_sum_differences(uint8_t *row, int64_t count, int size, int channels);

/* For floats: the bytes are first sorted by their significance, and then differenced as bytes. */
void vp_take_float_differences(uint8_t *to, const uint8_t *from, int64_t count, int size, int channels);
/* Spoils `from`. */
void vp_sum_float_differences(uint8_t *to, uint8_t *from, int64_t count, int size, int channels);

#endif

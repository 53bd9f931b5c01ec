/* CIE L*a*b* to 8-bit sRGB. libtiff's conversion does not adapt to sRGB's white, and so tints every grey. */
#ifndef VP_TIFF_LAB_H
#define VP_TIFF_LAB_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int bits;                       /* 8 or 16 */
    bool is_offset;                 /* a and b are unsigned, as the ICC stores them */
    double rgb_from_relative[3][3]; /* from X, Y and Z over those of the white */
} vp_lab;

/* `white` is a chromaticity x, y; or NULL for D50, which Photoshop and the ICC use. */
vp_lab vp_describe_lab(int bits, bool is_offset, const float *white);
void vp_lab_to_rgb(const vp_lab *lab, const uint8_t *stored, uint8_t rgb[3]);

#endif

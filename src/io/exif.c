#include "io/exif.h"

#include "io/encoding.h"

#include <string.h>

/* After its signature the segment is a TIFF file, whose first directory has entries of 12 bytes. */
typedef struct {
    const uint8_t *bytes;
    int64_t length;
} tiff_block;

/* 0 outside the block. */
static int64_t number_at(tiff_block block, int64_t offset, int size) {
    return offset + size <= block.length
               ? (int64_t)vp_get_bytes(block.bytes + offset, size, block.bytes[0] == 'M')
               : 0;
}

int vp_exif_orientation(const uint8_t *segment, int64_t length) {
    enum { SIGNATURE_BYTES = 6, ENTRY_BYTES = 12, ORIENTATION_TAG = 274, SHORT_TYPE = 3 };
    if (length < SIGNATURE_BYTES || memcmp(segment, "Exif\0", SIGNATURE_BYTES) != 0)
        return VP_UPRIGHT;
    tiff_block block = {segment + SIGNATURE_BYTES, length - SIGNATURE_BYTES};
    int64_t directory = number_at(block, 4, 4), entries = number_at(block, directory, 2);
    for (int64_t entry = directory + 2; entry < directory + 2 + entries * ENTRY_BYTES; entry += ENTRY_BYTES) {
        int64_t value = number_at(block, entry + 8, number_at(block, entry + 2, 2) == SHORT_TYPE ? 2 : 4);
        if (number_at(block, entry, 2) == ORIENTATION_TAG && value >= 1 && value <= 8)
            return (int)value;
    }
    return VP_UPRIGHT;
}

static bool flips_x(int orientation) {
    return orientation % 4 >= 2;
}

static bool flips_y(int orientation) {
    return (orientation - 1) % 4 >= 2;
}

vp_rect vp_stored_rect(vp_rect rect, const vastpix_shape *upright, int orientation) {
    if (flips_x(orientation))
        rect.x = upright->width - vp_right(rect);
    if (flips_y(orientation))
        rect.y = upright->height - vp_bottom(rect);
    return vp_swaps_axes(orientation) ? (vp_rect){rect.y, rect.x, rect.height, rect.width} : rect;
}

vp_view vp_upright_view(uint8_t *stored, const vastpix_shape *upright, vp_rect rect, int orientation) {
    vp_view view = vp_packed_view(stored, upright, rect, 0);
    if (vp_swaps_axes(orientation)) {
        view.row_stride = view.pixel_stride;
        view.pixel_stride *= rect.height;
    }
    if (flips_x(orientation)) {
        view.data += (rect.width - 1) * view.pixel_stride;
        view.pixel_stride *= -1;
    }
    if (flips_y(orientation)) {
        view.data += (rect.height - 1) * view.row_stride;
        view.row_stride *= -1;
    }
    return view;
}

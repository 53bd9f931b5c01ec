#include "io/exif.h"

#include <string.h>

/* After its signature the segment is a TIFF file, whose first directory has entries of 12 bytes. */
typedef struct {
    const uint8_t *bytes;
    int64_t length;
} tiff_block;

/* 0 outside the block. */
static int64_t number_at(tiff_block block, int64_t offset, int size) {
    int64_t number = 0;
    for (int i = 0; i < size && offset + size <= block.length; i++)
        number = number << 8 | block.bytes[offset + (block.bytes[0] == 'M' ? i : size - 1 - i)];
    return number;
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

vp_view vp_upright_view(uint8_t *stored, const vastpix_shape *upright, int orientation) {
    vp_view view = vp_packed_view(stored, upright, vp_whole(upright), 0);
    if (vp_swaps_axes(orientation)) {
        view.row_stride = view.pixel_stride;
        view.pixel_stride *= upright->height;
    }
    if (orientation % 4 >= 2) {
        view.data += (upright->width - 1) * view.pixel_stride;
        view.pixel_stride *= -1;
    }
    if ((orientation - 1) % 4 >= 2) {
        view.data += (upright->height - 1) * view.row_stride;
        view.row_stride *= -1;
    }
    return view;
}

/* The chunks that decide a PNG's shape, or show further pictures, may follow its pixels. libpng would come to
 * them only after the last row. */
#include "io/png/png_file.h"

#ifdef VP_HAVE_PNG

#include "base/system.h"
#include "io/encoding.h"
#include "io/exif.h"
#include "io/trailer.h"

#include <string.h>
#include <zlib.h>

/* A chunk is a length, a name, the data and a checksum. */
enum { LEAD_BYTES = 8, CHECKSUM_BYTES = 4 };

static vastpix_status read_exif(vp_source *source, int64_t offset, int64_t bytes, vastpix_error *error) {
    vp_blob *exif = &source->metadata.exif;
    VP_TRY(vp_check_metadata_bytes(bytes, error));
    if (!vp_grow_blob(exif, VP_EXIF_SIGNATURE_BYTES + bytes + CHECKSUM_BYTES))
        return vp_no_memory(error);
    uint8_t *data =
        (uint8_t *)memcpy(exif->data, VP_EXIF_SIGNATURE, VP_EXIF_SIGNATURE_BYTES) + VP_EXIF_SIGNATURE_BYTES;
    if (!vp_read_at(fileno(source->file), data, bytes + CHECKSUM_BYTES, offset))
        return vp_read_failed(error);
    if (crc32(crc32(0, (const uint8_t *)"eXIf", 4), data, (uInt)bytes) !=
        vp_get_bytes(data + bytes, CHECKSUM_BYTES, true))
        return vp_corrupt(error, "%s", "its EXIF, which says which way is up, has a wrong checksum");
    exif->bytes = VP_EXIF_SIGNATURE_BYTES + bytes;
    /* Some programs leave a JPEG's signature on it. */
    if (bytes >= VP_EXIF_SIGNATURE_BYTES && !memcmp(data, VP_EXIF_SIGNATURE, VP_EXIF_SIGNATURE_BYTES))
        memmove(exif->data, data, exif->bytes = bytes);
    return VASTPIX_OK;
}

vastpix_status vp_scan_png_chunks(vp_source *source, vastpix_error *error) {
    for (int64_t offset = sizeof VP_PNG_SIGNATURE - 1, end; offset + LEAD_BYTES <= source->file_bytes;
         offset = end) {
        uint8_t lead[LEAD_BYTES];
        if (!vp_read_at(fileno(source->file), lead, sizeof lead, offset))
            return vp_read_failed(error);
        const int64_t bytes = (int64_t)vp_get_bytes(lead, 4, true);
        end = offset + LEAD_BYTES + bytes + CHECKSUM_BYTES;
        /* libpng names such damage better. */
        if (end > source->file_bytes || !lead[4])
            break;
        if (!memcmp(lead + 4, "eXIf", 4) && !source->metadata.exif.bytes)
            VP_TRY(read_exif(source, offset + LEAD_BYTES, bytes, error));
        if (!memcmp(lead + 4, "fdAT", 4))
            source->unread = "the frames of its animation";
        if (!memcmp(lead + 4, "IEND", 4))
            return vp_check_trailer(source, end, error);
    }
    return VASTPIX_OK;
}

#endif

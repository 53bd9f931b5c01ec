/* The chunks that decide a PNG's shape, caption it, or show further pictures, may follow its pixels. libpng
 * would come to them only after the last row. */
#include "io/png/png_file.h"

#ifdef VP_HAVE_PNG

#include "base/system.h"
#include "io/png/chunk.h"
#include "io/trailer.h"

static vastpix_status append_chunk(const vp_source *source, int64_t offset, int64_t bytes, vp_blob *chunks,
                                   vastpix_error *error) {
    VP_TRY(vp_check_metadata_bytes(chunks->bytes + bytes, error));
    if (!vp_append_blob(chunks, NULL, bytes))
        return vp_no_memory(error);
    return vp_read_at(fileno(source->file), (uint8_t *)chunks->data + chunks->bytes - bytes, bytes, offset)
               ? VASTPIX_OK
               : vp_read_failed(error);
}

vastpix_status vp_scan_png_chunks(vp_source *source, vastpix_error *error) {
    for (int64_t offset = sizeof VP_PNG_SIGNATURE - 1, end; offset + LEAD_BYTES <= source->file_bytes;
         offset = end) {
        uint8_t lead[LEAD_BYTES];
        if (!vp_read_at(fileno(source->file), lead, sizeof lead, offset))
            return vp_read_failed(error);
        end = offset + LEAD_BYTES + data_bytes(lead) + CHECKSUM_BYTES;
        /* libpng names such damage better. */
        if (end > source->file_bytes || !lead[NAME])
            break;
        if (is_named(lead, "eXIf") || is_named(lead, "tEXt") || is_named(lead, "zTXt") ||
            is_named(lead, "iTXt"))
            VP_TRY(append_chunk(source, offset, end - offset, &source->metadata.captions, error));
        if (is_named(lead, "fdAT"))
            source->unread = "the frames of its animation";
        if (is_named(lead, "IEND"))
            return vp_check_trailer(source, end, error);
    }
    return VASTPIX_OK;
}

#endif

#include "io/trailer.h"

#include "base/system.h"

#include <string.h>

enum { PIECE_BYTES = 16384, DOS_END = 0x1A };

static bool is_padding(uint8_t byte) {
    return !byte || byte == ' ' || (byte >= '\t' && byte <= '\r') || byte == DOS_END;
}

/* The bytes that the file lacks are zeros. */
static vastpix_status read_piece(const vp_source *source, int64_t offset, uint8_t *piece, int64_t *bytes,
                                 vastpix_error *error) {
    memset(piece, 0, *bytes);
    *bytes = vp_clamp(source->file_bytes - offset, 0, *bytes);
    return vp_read_at(fileno(source->file), piece, *bytes, offset) ? VASTPIX_OK : vp_read_failed(error);
}

vastpix_status vp_find_next_file(const vp_source *source, int64_t *offset, const vp_format **format,
                                 vastpix_error *error) {
    uint8_t piece[PIECE_BYTES];
    for (int64_t bytes = PIECE_BYTES, skipped = bytes; skipped == PIECE_BYTES; *offset += skipped) {
        VP_TRY(read_piece(source, *offset, piece, &bytes, error));
        for (skipped = 0; skipped < bytes && is_padding(piece[skipped]);)
            skipped++;
    }
    int64_t bytes = VP_HEAD_BYTES;
    VP_TRY(read_piece(source, *offset, piece, &bytes, error));
    *format = vp_format_of_signature(piece, bytes);
    return VASTPIX_OK;
}

static vastpix_status skip_padding(const vp_source *source, int64_t *offset, vastpix_error *error) {
    const vp_format *format;
    VP_TRY(vp_find_next_file(source, offset, &format, error));
    return format ? vp_file_follows(format, *offset, error) : VASTPIX_OK;
}

vastpix_status vp_check_nothing_follows(const vp_source *source, int64_t end, vastpix_error *error) {
    int64_t next = end;
    VP_TRY(skip_padding(source, &next, error));
    return next < source->file_bytes ? vp_bytes_follow(source->file_bytes - end, error) : VASTPIX_OK;
}

vastpix_status vp_check_trailer(vp_source *source, int64_t end, vastpix_error *error) {
    enum { MARK_BYTES = 4 };
    static const char marks[][MARK_BYTES + 1] = {"ftyp", "\x89PNG", "\xFF\xD8\xFF\xDB", "\xFF\xD8\xFF\xE0",
                                                 "\xFF\xD8\xFF\xE1"};
    VP_TRY(skip_padding(source, &end, error));
    uint8_t piece[PIECE_BYTES];
    for (int64_t bytes = PIECE_BYTES; bytes == PIECE_BYTES && !source->unread; end += bytes - MARK_BYTES) {
        VP_TRY(read_piece(source, end, piece, &bytes, error));
        for (size_t i = 0; i < VP_COUNT(marks); i++)
            if (memmem(piece, bytes, marks[i], MARK_BYTES))
                source->unread = "the video or pictures that are attached to it";
    }
    return VASTPIX_OK;
}

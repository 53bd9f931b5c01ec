#include "io/wav/header.h"

#include "base/system.h"
#include "io/encoding.h"
#include "io/trailer.h"

#include <string.h>

/* A chunk is a name, a length, and the data, which is padded to an even length. */
enum { RIFF_BYTES = 12, LEAD_BYTES = 8, EXTENDED_FORMAT_BYTES = 40 };

static vastpix_status read_format(int descriptor, int64_t offset, int64_t bytes, vp_wav_header *header,
                                  vastpix_error *error) {
    uint8_t chunk[LEAD_BYTES + EXTENDED_FORMAT_BYTES] = {0}, *fields = chunk + LEAD_BYTES;
    if (!vp_read_at(descriptor, chunk, LEAD_BYTES + vp_min(bytes, EXTENDED_FORMAT_BYTES), offset))
        return vp_read_failed(error);
    header->encoding = (int)vp_get_bytes(fields, 2, header->big_endian);
    header->channels = (int)vp_get_bytes(fields + 2, 2, header->big_endian);
    header->rate = (int)(vp_get_bytes(fields + 4, 4, header->big_endian) & INT32_MAX);
    header->frame_bytes = (int)vp_get_bytes(fields + 12, 2, header->big_endian);
    header->bits = (int)vp_get_bytes(fields + 14, 2, header->big_endian);
    if (header->encoding == VP_WAV_EXTENSIBLE && bytes >= EXTENDED_FORMAT_BYTES) {
        header->extension = offset;
        header->speakers = (uint32_t)vp_get_bytes(chunk + VP_WAV_SPEAKERS, 4, header->big_endian);
        header->encoding = (int)vp_get_bytes(chunk + VP_WAV_SPEAKERS + 4, 4, header->big_endian);
    }
    return VASTPIX_OK;
}

/* The greatest lengths, signed or not, less some room or rounded down to a frame. */
static bool means_unknown(int64_t bytes) {
    return bytes % (2 * VP_GIB) >= 2 * VP_GIB - 128 * VP_KIB || bytes == 2 * VP_GIB;
}

vastpix_status vp_read_wav_header(int descriptor, vp_wav_header *header, vastpix_error *error) {
    uint8_t chunk[LEAD_BYTES + 16];
    if (!vp_read_at(descriptor, chunk, RIFF_BYTES, 0))
        return vp_read_failed(error);
    *header = (vp_wav_header){.big_endian = chunk[3] == 'X'};
    int64_t riff_bytes = (int64_t)vp_get_bytes(chunk + 4, 4, header->big_endian), long_bytes = -1;
    for (int64_t offset = RIFF_BYTES, bytes; vp_read_at(descriptor, chunk, LEAD_BYTES, offset);
         offset += LEAD_BYTES + bytes + bytes % 2) {
        bytes = (int64_t)vp_get_bytes(chunk + 4, 4, header->big_endian);
        if (!memcmp(chunk, "fmt ", 4))
            VP_TRY(read_format(descriptor, offset, bytes, header, error));
        if (!memcmp(chunk, "ds64", 4)) {
            if (!vp_read_at(descriptor, chunk, sizeof chunk, offset))
                break;
            riff_bytes = (int64_t)(vp_get_bytes(chunk + LEAD_BYTES, 8, false) % VP_HUGE);
            long_bytes = (int64_t)(vp_get_bytes(chunk + LEAD_BYTES + 8, 8, false) % VP_HUGE);
        }
        if (memcmp(chunk, "data", 4) != 0)
            continue;
        header->start = offset + LEAD_BYTES;
        header->announced_bytes = long_bytes < 0 ? bytes : long_bytes;
        /* A length of 0 is unknown if the whole file's was not filled in either. */
        header->is_open_ended = !header->announced_bytes
                                    ? riff_bytes <= header->start || means_unknown(riff_bytes)
                                : long_bytes < 0 ? means_unknown(bytes)
                                                 : long_bytes == VP_HUGE - 1;
        return VASTPIX_OK;
    }
    return vp_read_failed(error);
}

/* After the samples may come further chunks, whose names are letters, a tag, or a little padding. Moves
 * `offset` past those, but stops at a chunk that holds more samples. */
static vastpix_status skip_chunks(const vp_source *source, int64_t *offset, vastpix_error *error) {
    enum { MOST_PADDING = 15 };
    for (uint8_t next[1 + LEAD_BYTES]; source->file_bytes - *offset > MOST_PADDING;) {
        if (!vp_read_at(fileno(source->file), next, sizeof next, *offset))
            return vp_read_failed(error);
        const uint8_t *lead = next + (*offset % 2 && !next[0]);
        const int64_t end =
            *offset + (lead - next) + LEAD_BYTES +
            vp_min((int64_t)vp_get_bytes(lead + 4, 4, false), (int64_t)vp_get_bytes(lead + 4, 4, true));
        if (!memcmp(lead, "TAG", 3) || !memcmp(lead, "ID3", 3) || !memcmp(lead, "APETAGEX", 8))
            break;
        bool is_chunk = end < source->file_bytes + LEAD_BYTES && memcmp(lead, "data", 4) != 0 &&
                        memcmp(lead, "RIF", 3) != 0;
        for (int i = 0; i < 4; i++)
            is_chunk &= lead[i] >= ' ' && lead[i] <= '~';
        if (!is_chunk)
            return VASTPIX_OK;
        *offset = end;
    }
    *offset = source->file_bytes;
    return VASTPIX_OK;
}

/* GStreamer ends a stream with its cues and tags. They show by their lengths, which lead just to the end. */
static vastpix_status find_open_end(const vp_source *source, vp_wav_header *header, vastpix_error *error) {
    uint8_t tail[16384];
    int64_t end = vp_min(source->file_bytes - header->start, sizeof tail);
    const int64_t start = source->file_bytes - end;
    if (!vp_read_at(fileno(source->file), tail, end, start))
        return vp_read_failed(error);
    for (int64_t at = end - LEAD_BYTES; at >= 0; at--) {
        if (memcmp(tail + at, "LIST", 4) != 0 && memcmp(tail + at, "cue ", 4) != 0 &&
            memcmp(tail + at, "id3 ", 4) != 0)
            continue;
        const int64_t left =
            end - at - LEAD_BYTES - (int64_t)vp_get_bytes(tail + at + 4, 4, header->big_endian);
        end = left == 0 || left == 1 ? at : end;
    }
    header->end = start + end;
    return VASTPIX_OK;
}

vastpix_status vp_check_wav_length(const vp_source *source, vp_wav_header *header, vastpix_error *error) {
    const int64_t present = source->file_bytes - header->start, end = header->start + header->announced_bytes;
    header->end = source->file_bytes;
    if (header->announced_bytes > present)
        return header->is_open_ended
                   ? find_open_end(source, header, error)
                   : vp_corrupt(error,
                                "its header promises %" PRId64 " bytes of samples, but %" PRId64 " follow",
                                header->announced_bytes, present);
    int64_t next = end;
    VP_TRY(skip_chunks(source, &next, error));
    header->is_open_ended &= next < source->file_bytes;
    if (header->is_open_ended)
        return find_open_end(source, header, error);
    if (next == source->file_bytes)
        return VASTPIX_OK;
    /* Zeros right after the samples may be silence, but after another chunk they are padding. */
    const bool follows_samples = next == end;
    const vp_format *format;
    VP_TRY(vp_find_next_file(source, &next, &format, error));
    if (format)
        return vp_file_follows(format, next, error);
    if (!follows_samples && next == source->file_bytes)
        return VASTPIX_OK;
    return vp_fail(
        error, VASTPIX_ERROR_FILE,
        "its header announces %" PRId64 " bytes of samples, but %" PRId64
        " follow, so the recording was never closed; repair it, for example with sox --ignore-length",
        header->announced_bytes, present);
}

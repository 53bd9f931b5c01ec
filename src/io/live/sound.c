/* Raw samples and WAV in a pipe, which libsndfile can neither write nor read without blocking. */
#include "base/system.h"
#include "io/live/signals.h"
#include "io/wav/header.h"

#include <fcntl.h>
#include <unistd.h>

enum { RIFF_BYTES = 12, LEAD_BYTES = 8, MOST_HEADER_BYTES = 68 };

/* Further chunks may follow the samples that a header has announced, but no further samples. */
static vastpix_status pass_last_chunks(vp_feed *feed, vastpix_error *error) {
    enum { MOST_PADDING = 15 };
    VP_TRY(vp_await(feed, MOST_PADDING + 1, error));
    const uint8_t *name = vp_next_bytes(feed) + (vp_in_sight(feed) && !*vp_next_bytes(feed));
    bool is_chunk =
        vp_in_sight(feed) <= MOST_PADDING || (memcmp(name, "data", 4) != 0 && memcmp(name, "RIF", 3) != 0);
    for (int i = 0; i < 3 && vp_in_sight(feed) > MOST_PADDING; i++)
        is_chunk &= name[i] >= ' ' && name[i] <= '~';
    if (!is_chunk)
        return vp_corrupt(error, "%s", "more samples follow those that its header announces");
    for (; !feed->has_ended; feed->start = feed->end)
        VP_TRY(vp_await(feed, 1, error));
    return VASTPIX_OK;
}

static vastpix_status read_samples(vp_signal_reader *reader, vp_piece_of_signal *piece,
                                   vastpix_error *error) {
    vp_feed *feed = reader->feed;
    const int64_t stored = (int64_t)reader->shape.channels * reader->encoding.bits / 8,
                  size = vp_type_size(reader->shape.type);
    const bool has_length = reader->bytes_left >= 0;
    piece->count = 0;
    if ((reader->has_ended = has_length && reader->bytes_left < stored))
        return pass_last_chunks(feed, error);
    VP_TRY(vp_await(feed, stored, error));
    piece->count = (has_length ? vp_min(vp_in_sight(feed), reader->bytes_left) : vp_in_sight(feed)) / stored;
    if (!piece->count && has_length)
        return vp_corrupt(error, "its header promises %" PRId64 " more bytes of samples",
                          reader->bytes_left - vp_in_sight(feed));
    if (!piece->count && vp_in_sight(feed))
        return vp_corrupt(error, "it ends %" PRId64 " bytes into a sample of %" PRId64, vp_in_sight(feed),
                          stored);
    const int64_t samples = piece->count * reader->shape.channels;
    if (!vp_grow_blob(&piece->samples, samples * size + 1))
        return vp_no_memory(error);
    VP_TRY(vp_decode_samples(reader->encoding, vp_next_bytes(feed), 0, samples, piece->samples.data, size,
                             error));
    for (int64_t i = 0; reader->metadata.has_24_bits && i < samples; i++)
        ((uint32_t *)piece->samples.data)[i] <<= 8;
    feed->start += piece->count * stored;
    reader->bytes_left -= has_length ? piece->count * stored : 0;
    reader->has_ended = !piece->count;
    return VASTPIX_OK;
}

void vp_start_raw_signal(vp_signal_reader *reader, const vp_raw_description *raw) {
    reader->shape = vastpix_signal(NULL, raw->type, 0, 1).shape;
    reader->encoding = raw->encoding;
    reader->bytes_left = -1;
    reader->read = read_samples;
}

vastpix_status vp_start_wav_signal(vp_signal_reader *reader, vastpix_error *error) {
    vp_feed *feed = reader->feed;
    int64_t start = RIFF_BYTES;
    for (bool is_data = false; !is_data;) {
        VP_TRY(vp_insist_on(feed, start + LEAD_BYTES, error));
        const uint8_t *chunk = vp_next_bytes(feed) + start;
        is_data = !memcmp(chunk, "data", 4);
        start +=
            LEAD_BYTES +
            (is_data ? 0
                     : vp_round_up((int64_t)vp_get_bytes(chunk + 4, 4, vp_next_bytes(feed)[3] == 'X'), 2));
    }
    vp_wav_header header;
    VP_TRY(vp_copy_ahead(feed, start, error));
    VP_TRY(vp_read_wav_header(feed->copy, &header, error));
    feed->start += start;
    if (header.channels < 1 || header.channels > VP_MAX_CHANNELS || header.frame_bytes % header.channels)
        return vp_corrupt(error, "its header has %d channels in %d bytes", header.channels,
                          header.frame_bytes);
    const int bits = header.frame_bytes / header.channels * 8;
    const bool is_float = header.encoding == VP_WAV_FLOATS;
    vp_raw_description raw = {.encoding = {(char)(is_float    ? 'f'
                                                  : bits == 8 ? 'u'
                                                              : 'i'),
                                           bits, header.big_endian}};
    if ((is_float ? bits < 32 : header.encoding != VP_WAV_INTEGERS || bits > 32) ||
        !vp_encoding_type(raw.encoding, &raw.type))
        return vp_unsupported(
            error, "--stream takes plain integers or floats, and its samples have encoding 0x%X and %d bits",
            header.encoding, header.bits);
    vp_start_raw_signal(reader, &raw);
    reader->shape.channels = header.channels;
    reader->bytes_left = header.is_open_ended ? -1 : header.announced_bytes;
    reader->metadata =
        (vp_metadata){.sample_rate = header.rate, .has_24_bits = bits == 24, .speakers = header.speakers};
    return VASTPIX_OK;
}

static uint8_t *put(uint8_t *to, uint64_t number, int bytes) {
    return mempcpy(to, &number, bytes);
}

/* Returns its length. With too many bytes, it says that their number is unknown. */
static int64_t make_header(uint8_t header[MOST_HEADER_BYTES], const vastpix_shape *shape,
                           const vp_metadata *metadata, int64_t bytes) {
    static const uint8_t guid_tail[] = {0, 0, 0x10, 0, 0x80, 0, 0, 0xAA, 0, 0x38, 0x9B, 0x71};
    const int64_t size = metadata->has_24_bits ? 3 : vp_type_size(shape->type),
                  length = metadata->speakers ? MOST_HEADER_BYTES : 44;
    const int encoding = vp_is_float(shape->type) ? VP_WAV_FLOATS : VP_WAV_INTEGERS;
    const bool is_known = bytes + length < UINT32_MAX;
    uint8_t *next = put(mempcpy(header, "RIFF", 4), is_known ? bytes + length - LEAD_BYTES : UINT32_MAX, 4);
    next = put(mempcpy(next, "WAVEfmt ", 8), length - 28, 4);
    next = put(put(next, metadata->speakers ? VP_WAV_EXTENSIBLE : encoding, 2), shape->channels, 2);
    next = put(put(next, metadata->sample_rate, 4), metadata->sample_rate * size * shape->channels, 4);
    next = put(put(next, size * shape->channels, 2), 8 * size, 2);
    if (metadata->speakers) {
        next = put(put(put(next, 22, 2), 8 * size, 2), metadata->speakers, 4);
        next = mempcpy(put(next, encoding, 4), guid_tail, sizeof guid_tail);
    }
    put(mempcpy(next, "data", 4), is_known ? bytes : UINT32_MAX, 4);
    return length;
}

vastpix_status vp_put_wav_header(vp_outlet *outlet, const vastpix_shape *shape, const vp_metadata *metadata,
                                 vastpix_error *error) {
    uint8_t header[MOST_HEADER_BYTES];
    return vp_put_bytes(outlet, header, make_header(header, shape, metadata, VP_HUGE), error);
}

vastpix_status vp_complete_wav_header(vp_outlet *outlet, const vastpix_shape *shape,
                                      const vp_metadata *metadata, int64_t bytes, vastpix_error *error) {
    uint8_t header[MOST_HEADER_BYTES];
    const int64_t length = make_header(header, shape, metadata, bytes);
    if (lseek(outlet->descriptor, 0, SEEK_CUR) != length + bytes ||
        fcntl(outlet->descriptor, F_GETFL) & O_APPEND)
        return VASTPIX_OK;
    return vp_write_at(outlet->descriptor, header, length, 0) ? VASTPIX_OK : vp_write_failed(error);
}

void vp_pack_24_bits(uint8_t *samples, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int32_t sample;
        memcpy(&sample, samples + 4 * i, sizeof sample);
        put(samples + 3 * i, (uint32_t)vp_round_to_24_bits(sample) >> 8, 3);
    }
}

/* WAV and RF64 through libsndfile. Samples keep the values that they have in the file, and those of 24 bits
 * fill the top of an i32. */
#include "io/format.h"

#include <string.h>

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= 12 && !memcmp(head + 8, "WAVE", 4) &&
           (!memcmp(head, "RIFF", 4) || !memcmp(head, "RIFX", 4) || !memcmp(head, "RF64", 4));
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    return shape->height == 1 && shape->type != VASTPIX_U16 && shape->type != VASTPIX_I64
               ? NULL
               : "a signal of any type but u16 and i64";
}

#ifdef VP_HAVE_WAV

#include "base/system.h"
#include "io/wav/header.h"

#include <errno.h>
#include <sndfile.h>
#include <stdlib.h>

static const int subformats[VP_TYPE_COUNT] = {[VASTPIX_U8] = SF_FORMAT_PCM_U8,
                                              [VASTPIX_I16] = SF_FORMAT_PCM_16,
                                              [VASTPIX_I32] = SF_FORMAT_PCM_32,
                                              [VASTPIX_F32] = SF_FORMAT_FLOAT,
                                              [VASTPIX_F64] = SF_FORMAT_DOUBLE};

typedef struct {
    SNDFILE *sound;
    int descriptor, failure;         /* the errno of the first transfer that failed */
    int64_t start, position, length; /* of the part of the file that libsndfile sees */
} wav_codec;

static sf_count_t file_length(void *state) {
    return ((wav_codec *)state)->length;
}

static sf_count_t file_position(void *state) {
    return ((wav_codec *)state)->position;
}

static sf_count_t seek_file(sf_count_t offset, int whence, void *state) {
    wav_codec *codec = state;
    return codec->position = offset + (whence == SEEK_SET   ? 0
                                       : whence == SEEK_CUR ? codec->position
                                                            : codec->length);
}

static sf_count_t account(wav_codec *codec, bool moved, sf_count_t bytes) {
    if (!moved && !codec->failure)
        codec->failure = errno ? errno : EIO;
    codec->position += moved ? bytes : 0;
    return moved ? bytes : 0;
}

static sf_count_t read_bytes(void *data, sf_count_t bytes, void *state) {
    wav_codec *codec = state;
    bytes = vp_clamp(codec->length - codec->position, 0, bytes);
    return account(codec, vp_read_at(codec->descriptor, data, bytes, codec->start + codec->position), bytes);
}

static sf_count_t write_bytes(const void *data, sf_count_t bytes, void *state) {
    wav_codec *codec = state;
    codec->length = vp_max(codec->length, codec->position + bytes);
    return account(codec, vp_write_at(codec->descriptor, data, bytes, codec->position), bytes);
}

static void release(void *state) {
    wav_codec *codec = state;
    if (codec && codec->sound)
        sf_close(codec->sound);
    free(codec);
}

static wav_codec *new_codec(FILE *file, int64_t start, int64_t end, int mode, SF_INFO *info) {
    wav_codec *codec = malloc(sizeof *codec);
    if (codec) {
        *codec = (wav_codec){.descriptor = fileno(file), .start = start, .length = end - start};
        SF_VIRTUAL_IO calls = {file_length, seek_file, read_bytes, write_bytes, file_position};
        codec->sound = sf_open_virtual(&calls, mode, info, codec);
    }
    return codec;
}

static vastpix_status read_wav(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                               vastpix_error *error) {
    (void)first;
    wav_codec *codec = source->state;
    sf_count_t done;
    switch (source->shape.type) {
    case VASTPIX_U8:
        done = sf_read_raw(codec->sound, pixels, count * source->shape.channels) / source->shape.channels;
        break;
    case VASTPIX_I16: done = sf_readf_short(codec->sound, (short *)pixels, count); break;
    case VASTPIX_I32: done = sf_readf_int(codec->sound, (int *)pixels, count); break;
    case VASTPIX_F32: done = sf_readf_float(codec->sound, (float *)pixels, count); break;
    default: done = sf_readf_double(codec->sound, (double *)pixels, count); break;
    }
    errno = codec->failure;
    return done == count && !errno ? VASTPIX_OK : vp_read_failed(error);
}

static vastpix_status explain_refusal(const vp_wav_header *header, vastpix_error *error) {
    const char *cause = sf_strerror(NULL);
    const int bits = header->bits;
    if (header->channels > VP_MAX_CHANNELS)
        return vp_unsupported(error, "it is over the limit of %d channels", VP_MAX_CHANNELS);
    if (header->encoding == VP_WAV_INTEGERS
            ? bits > 32
            : header->encoding == VP_WAV_FLOATS && bits && bits != 32 && bits != 64)
        return vp_unsupported(error, "its samples are %d-bit %s", bits,
                              header->encoding == VP_WAV_FLOATS ? "floats" : "integers");
    if (header->channels && header->encoding > VP_WAV_INTEGERS && header->encoding != VP_WAV_FLOATS)
        return vp_unsupported(error, "libsndfile does not decode its samples, of encoding 0x%X and %d bits",
                              header->encoding, bits);
    return vp_corrupt(error, "%s", cause);
}

/* Lets libsndfile read the file from `start` on. */
static vastpix_status open_sound(vp_source *source, const vp_wav_header *header, int64_t start, SF_INFO *info,
                                 vastpix_error *error) {
    release(source->state);
    wav_codec *codec = source->state = new_codec(source->file, start, header->end, SFM_READ, info);
    if (!codec)
        return vp_no_memory(error);
    /* libsndfile goes on without the part of a header that it could not read. */
    if ((errno = codec->failure))
        return vp_read_failed(error);
    return codec->sound ? VASTPIX_OK : explain_refusal(header, error);
}

/* libsndfile believes any length that the file can hold, so it is given the rest as bare samples. */
static vastpix_status read_to_the_end(vp_source *source, const vp_wav_header *header, SF_INFO *info,
                                      vastpix_error *error) {
    info->format = SF_FORMAT_RAW | (info->format & SF_FORMAT_SUBMASK) |
                   (header->big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
    if (header->bits < 8 || !sf_format_check(info))
        return vp_unsupported(error, "%s",
                              "its samples are compressed, and its header does not say how many there are");
    return open_sound(source, header, header->start, info, error);
}

static vastpix_status open_wav(vp_source *source, vastpix_error *error) {
    vp_wav_header header;
    VP_TRY(vp_read_wav_header(fileno(source->file), &header, error));
    VP_TRY(vp_check_wav_length(source, &header, error));
    SF_INFO info = {0};
    source->release = release;
    VP_TRY(open_sound(source, &header, 0, &info, error));
    source->metadata.is_ambisonic = sf_command(((wav_codec *)source->state)->sound, SFC_WAVEX_GET_AMBISONIC,
                                               NULL, 0) == SF_AMBISONIC_B_FORMAT;
    if (header.is_open_ended && header.start + header.announced_bytes < header.end)
        VP_TRY(read_to_the_end(source, &header, &info, error));
    int subformat = info.format & SF_FORMAT_SUBMASK;
    source->shape = (vastpix_shape){.width = info.frames,
                                    .height = 1,
                                    .channels = info.channels,
                                    .type = subformat == SF_FORMAT_PCM_24 ? VASTPIX_I32 : VASTPIX_I16,
                                    .is_signal = true};
    for (int type = 0; type < VP_TYPE_COUNT; type++)
        if (subformats[type] == subformat)
            source->shape.type = type;
    source->metadata.sample_rate = info.samplerate;
    source->metadata.has_24_bits = subformat == SF_FORMAT_PCM_24;
    source->metadata.speakers = header.speakers;
    source->read = read_wav;
    return VASTPIX_OK;
}

static vastpix_status check_written(const wav_codec *codec, bool complete, vastpix_error *error) {
    errno = codec->failure ? codec->failure : EIO;
    return complete && !codec->failure ? VASTPIX_OK : vp_write_failed(error);
}

static vastpix_status write_24_bits(wav_codec *codec, const int32_t *samples, int64_t count, int channels,
                                    vastpix_error *error) {
    int32_t rounded[8 * VP_MAX_CHANNELS];
    for (int64_t done = 0, part; done < count; done += part) {
        part = vp_min(count - done, (int64_t)VP_COUNT(rounded) / channels * channels);
        for (int64_t i = 0; i < part; i++)
            rounded[i] = vp_round_to_24_bits(samples[done + i]);
        VP_TRY(check_written(codec, sf_write_int(codec->sound, rounded, part) == part, error));
    }
    return VASTPIX_OK;
}

static vastpix_status write_wav(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                vastpix_error *error) {
    (void)first;
    wav_codec *codec = sink->state;
    if (sink->metadata.has_24_bits)
        return write_24_bits(codec, (const int32_t *)pixels, count * sink->shape.channels,
                             sink->shape.channels, error);
    int64_t bytes = count * vp_pixel_bytes(&sink->shape);
    return check_written(codec, sf_write_raw(codec->sound, pixels, bytes) == bytes, error);
}

static vastpix_status finish_wav(vp_sink *sink, vastpix_error *error) {
    wav_codec *codec = sink->state;
    int failed = sf_close(codec->sound);
    codec->sound = NULL;
    VP_TRY(check_written(codec, !failed, error));
    /* libsndfile guesses the speakers from their number, and cannot be told of channels that have none. */
    vp_wav_header header;
    VP_TRY(vp_read_wav_header(codec->descriptor, &header, error));
    return !header.extension || vp_write_at(codec->descriptor, &sink->metadata.speakers, 4,
                                            header.extension + VP_WAV_SPEAKERS)
               ? VASTPIX_OK
               : vp_write_failed(error);
}

static vastpix_status create_wav(vp_sink *sink, vastpix_error *error) {
    const vp_metadata *metadata = &sink->metadata;
    const int64_t bytes = vp_shape_bytes(&sink->shape);
    const bool is_long = (metadata->has_24_bits ? bytes / 4 * 3 : bytes) > UINT32_MAX - VP_MIB;
    const int container = is_long                                        ? SF_FORMAT_RF64
                          : metadata->speakers || metadata->is_ambisonic ? SF_FORMAT_WAVEX
                                                                         : SF_FORMAT_WAV;
    SF_INFO info = {.samplerate = metadata->sample_rate,
                    .channels = sink->shape.channels,
                    .format = container |
                              (metadata->has_24_bits ? SF_FORMAT_PCM_24 : subformats[sink->shape.type])};
    wav_codec *codec = sink->state = new_codec(sink->output.file, 0, 0, SFM_WRITE, &info);
    sink->release = release;
    if (!codec)
        return vp_no_memory(error);
    VP_TRY(check_written(codec, codec->sound, error));
    /* That chunk holds the time of writing, so equal jobs would give different files. */
    if (!is_long)
        sf_command(codec->sound, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    if (metadata->is_ambisonic)
        sf_command(codec->sound, SFC_WAVEX_SET_AMBISONIC, NULL, SF_AMBISONIC_B_FORMAT);
    sink->write = write_wav;
    sink->finish_page = finish_wav;
    return VASTPIX_OK;
}

#else
#define open_wav NULL
#define create_wav NULL
#endif

const vp_format vp_format_wav = {.name = "WAV",
                                 .extensions = ".wav ",
                                 .recognises = recognises,
                                 .refuses = refuses,
                                 .open = open_wav,
                                 .create = create_wav,
                                 .packages = "libsndfile1-dev",
                                 .holds = VP_HOLDS_RATE,
                                 .compressions = 1 << VP_UNCOMPRESSED,
                                 .seeks = true};

/* What libsndfile does not tell of a WAV's header, or takes on trust. */
#ifndef VP_WAV_HEADER_H
#define VP_WAV_HEADER_H

#include "io/source.h"

/* Where the speakers' bits are in a "fmt " chunk that has them. */
enum { VP_WAV_SPEAKERS = 28 };
enum { VP_WAV_INTEGERS = 1, VP_WAV_FLOATS = 3, VP_WAV_EXTENSIBLE = 0xFFFE };

typedef struct {
    bool big_endian;
    int encoding, channels, bits; /* 0 without a "fmt " chunk */
    int rate, frame_bytes;        /* likewise */
    int64_t extension;            /* the offset of that chunk, if it has speakers; else 0 */
    uint32_t speakers;
    int64_t start, announced_bytes; /* of the samples */
    int64_t end;                    /* of what libsndfile may see */
    bool is_open_ended; /* the length is one that programs write where they cannot go back to it */
} vp_wav_header;

/* libsndfile would cut off the lowest byte, so it is rounded away first, by the rule for storing. */
static inline int32_t vp_round_to_24_bits(int64_t sample) {
    return (int32_t)(vp_min(sample + 127 + (sample >> 8 & 1), INT32_MAX) & ~255);
}

vastpix_status vp_read_wav_header(int descriptor, vp_wav_header *header, vastpix_error *error);

/* Fails if the file is cut short, or has samples past those that are announced. With an open end, those are
 * read; so that is cleared if the announced length turns out to be true. Sets `end`. */
vastpix_status vp_check_wav_length(const vp_source *source, vp_wav_header *header, vastpix_error *error);

#endif

/* Samples as files store them, and their conversion to the six types. */
#ifndef VP_ENCODING_H
#define VP_ENCODING_H

#include "io/source.h"

/* Samples that do not fill whole bytes are packed from the top bit down. */
typedef struct {
    /* As in NumPy: b(ool), u(nsigned), i(nteger) or f(loat). Unsigned samples under 8 bits are scaled to u8,
     * unless they are p(alette indices). */
    char kind;
    int bits;
    bool big_endian;
} vp_encoding;

/* The type that holds the samples. False if there is none. */
bool vp_encoding_type(vp_encoding encoding, vastpix_type *type);

/* True if the stored bytes are those of the type already. */
bool vp_is_native(vp_encoding encoding);

/* Decodes `count` samples, from the `first` one of `stored`, to places `step` bytes apart. It also works in
 * place, if `first` is 0 and `step` the type's size. Fails for a 64-bit integer that f64 does not hold. */
vastpix_status vp_decode_samples(vp_encoding encoding, const uint8_t *stored, int64_t first, int64_t count,
                                 uint8_t *samples, int64_t step, vastpix_error *error);

void vp_swap_bytes(uint8_t *samples, int64_t count, int64_t size);

/* An unsigned integer of up to 8 bytes. */
uint64_t vp_get_bytes(const uint8_t *bytes, int size, bool big_endian);

typedef struct {
    int count, channels;
    uint8_t colours[256][4];
} vp_palette;

/* Takes a palette of red, green, blue and perhaps alpha. Changes it to what the source's pixels are to be:
 * indices if they are asked for, and greys if it has only those. Sets the source's channels, and its metadata
 * for those. */
vastpix_status vp_settle_palette(vp_palette *palette, vp_source *source, vastpix_error *error);

/* In place: `count` indices become pixels. Fails for an index that the palette lacks. */
vastpix_status vp_expand_palette(const vp_palette *palette, uint8_t *pixels, int64_t count,
                                 vastpix_error *error);

#endif

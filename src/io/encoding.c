#include "io/encoding.h"

#include "io/failure.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "vastpix needs a little-endian processor");

static vastpix_type holding_type(vp_encoding encoding) {
    int bits = encoding.bits;
    if (encoding.kind == 'f')
        return bits <= 32 ? VASTPIX_F32 : VASTPIX_F64;
    if (encoding.kind == 'i')
        return bits <= 16 ? VASTPIX_I16 : bits <= 32 ? VASTPIX_I32 : VASTPIX_F64;
    return bits <= 8 ? VASTPIX_U8 : bits <= 16 ? VASTPIX_U16 : bits < 32 ? VASTPIX_I32 : VASTPIX_F64;
}

bool vp_encoding_type(vp_encoding encoding, vastpix_type *type) {
    int bits = encoding.bits;
    *type = holding_type(encoding);
    if (encoding.kind == 'f')
        return bits == 16 || bits == 24 || bits == 32 || bits == 64;
    return encoding.kind && strchr("buip", encoding.kind) && bits >= 1 && bits <= 64;
}

static bool needs_only_moving(vp_encoding encoding) {
    vastpix_type type = holding_type(encoding);
    return encoding.bits == 8 * vp_type_size(type) && encoding.kind != 'b' &&
           vp_is_float(type) == (encoding.kind == 'f');
}

bool vp_is_native(vp_encoding encoding) {
    return needs_only_moving(encoding) && (!encoding.big_endian || encoding.bits == 8);
}

uint64_t vp_get_bytes(const uint8_t *bytes, int size, bool big_endian) {
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[big_endian ? i : size - 1 - i];
    return number;
}

/* Inlined for each constant `size`. */
static inline __attribute__((always_inline)) void
move_samples(const uint8_t *from, uint8_t *to, int64_t count, int64_t step, int size, bool swap) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, from + i * size, size);
        if (swap)
            bits = size == 2 ? __builtin_bswap16((uint16_t)bits) : __builtin_bswap64(bits) >> (64 - 8 * size);
        memcpy(to + i * step, &bits, size);
    }
}

static void move_any(const uint8_t *from, uint8_t *to, int64_t count, int64_t step, int64_t size, bool swap) {
    switch (size) {
    case 1: move_samples(from, to, count, step, 1, false); break;
    case 2: move_samples(from, to, count, step, 2, swap); break;
    case 4: move_samples(from, to, count, step, 4, swap); break;
    default: move_samples(from, to, count, step, 8, swap); break;
    }
}

void vp_swap_bytes(uint8_t *samples, int64_t count, int64_t size) {
    if (size > 1)
        move_any(samples, samples, count, size, size, true);
}

static uint64_t stored_bits(vp_encoding encoding, const uint8_t *stored, int64_t index) {
    if (encoding.bits % 8 == 0)
        return vp_get_bytes(stored + index * (encoding.bits / 8), encoding.bits / 8, encoding.big_endian);
    uint64_t number = 0;
    for (int64_t bit = index * encoding.bits, left = encoding.bits, part; left; bit += part, left -= part) {
        part = vp_min(8 - bit % 8, left);
        number = number << part | (stored[bit / 8] >> (8 - bit % 8 - part) & ((1 << part) - 1));
    }
    return number;
}

/* 16 bits have 5 of exponent, and 24 bits 7. */
static double short_float(uint64_t bits, int width) {
    int digits = width == 16 ? 10 : 16, top = width == 16 ? 31 : 127;
    int exponent = (int)(bits >> digits) & top, fraction = (int)bits & ((1 << digits) - 1);
    double size = exponent == top ? (fraction ? NAN : INFINITY)
                  : exponent      ? ldexp((1 << digits) + fraction, exponent - top / 2 - digits)
                                  : ldexp(fraction, 1 - top / 2 - digits);
    return bits >> (width - 1) ? -size : size;
}

static vastpix_status wide_value(vp_encoding encoding, uint64_t bits, double *value, vastpix_error *error) {
    bool negative = encoding.kind == 'i' && bits >> (encoding.bits - 1);
    uint64_t size = negative ? -bits & (UINT64_MAX >> (64 - encoding.bits)) : bits;
    if (size && size >> __builtin_ctzll(size) >> 53)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "the 64-bit integer %s%" PRIu64 " has no exact f64 value; save the array in a "
                       "narrower type, or as float64",
                       negative ? "-" : "", size);
    *value = encoding.kind == 'f' ? short_float(bits, encoding.bits)
             : negative           ? -(double)size
                                  : (double)size;
    return VASTPIX_OK;
}

vastpix_status vp_decode_samples(vp_encoding encoding, const uint8_t *stored, int64_t first, int64_t count,
                                 uint8_t *samples, int64_t step, vastpix_error *error) {
    vastpix_type type = holding_type(encoding);
    int64_t size = vp_type_size(type);
    if (needs_only_moving(encoding)) {
        if (step != size || !vp_is_native(encoding))
            move_any(stored + first * size, samples, count, step, size, encoding.big_endian);
        else if (samples != stored)
            memcpy(samples, stored + first * size, count * size);
        return VASTPIX_OK;
    }
    /* From the last sample down, because the type is at least as wide as the file's. */
    if (encoding.bits == 1 && encoding.kind != 'i') {
        for (int64_t i = count - 1; i >= 0; i--)
            samples[i * step] =
                (stored[(first + i) >> 3] << ((first + i) & 7) & 128) ? encoding.kind == 'u' ? 255 : 1 : 0;
        return VASTPIX_OK;
    }
    for (int64_t i = count - 1; i >= 0; i--) {
        uint64_t bits = stored_bits(encoding, stored, first + i);
        double value;
        if (type == VASTPIX_U8) {
            unsigned top = (1U << encoding.bits) - 1;
            samples[i * step] = (uint8_t)(encoding.kind == 'b'   ? bits != 0
                                          : encoding.kind == 'u' ? ((unsigned)bits * 255 + top / 2) / top
                                                                 : bits);
        } else if (type == VASTPIX_U16) {
            memcpy(samples + i * step, &bits, sizeof(uint16_t));
        } else {
            VP_TRY(wide_value(encoding, bits, &value, error));
            vp_store(type, samples + i * step, value);
        }
    }
    return VASTPIX_OK;
}

vastpix_status vp_settle_palette(vp_palette *palette, vp_source *source, vastpix_error *error) {
    const bool keeps_indices = source->request.palette == VP_KEEP_PALETTE;
    vp_metadata *metadata = &source->metadata;
    uint16_t table[3][VP_SHADES] = {{0}};
    bool is_grey = true, has_alpha = palette->channels == 4;
    int not_opaque = 0, clear = -1;
    for (int i = 0; i < palette->count; i++) {
        const uint8_t *colour = palette->colours[i];
        for (int c = 0; c < 3; c++)
            table[c][i] = (uint16_t)(257 * colour[c]);
        is_grey &= colour[0] == colour[1] && colour[1] == colour[2];
        not_opaque += has_alpha && colour[3] < UINT8_MAX;
        clear = has_alpha && !colour[3] ? i : clear;
    }
    /* One clear index is how a palette says no-data. */
    if (keeps_indices && not_opaque == (clear >= 0)) {
        metadata->has_no_data = not_opaque;
        metadata->no_data = clear;
        has_alpha = false;
    }
    for (int i = 0; (keeps_indices || is_grey) && i < palette->count; i++) {
        palette->colours[i][0] = keeps_indices ? (uint8_t)i : palette->colours[i][0];
        palette->colours[i][1] = palette->colours[i][3];
    }
    source->shape.channels = palette->channels = (keeps_indices || is_grey ? 1 : 3) + has_alpha;
    source->has_expanded_palette = !keeps_indices && !is_grey;
    return !keeps_indices || vp_set_blob(&metadata->colour_table, table, sizeof table) ? VASTPIX_OK
                                                                                       : vp_no_memory(error);
}

vastpix_status vp_expand_palette(const vp_palette *palette, uint8_t *pixels, int64_t count,
                                 vastpix_error *error) {
    for (int64_t i = count - 1; i >= 0; i--) {
        int index = pixels[i];
        if (index >= palette->count)
            return vp_corrupt(error, "a pixel has colour %d, but the palette has only %d", index,
                              palette->count);
        for (int c = 0; c < palette->channels; c++)
            pixels[i * palette->channels + c] = palette->colours[index][c];
    }
    return VASTPIX_OK;
}

/* Between one channel of a row and words with a bit for each sample, the first one lowest. */
#ifndef VP_MARKS_H
#define VP_MARKS_H

#include "cpu/kernels/vector.h"

enum { WORD = 64 };

INLINE uint64_t top_bits(const uint8_t bytes[WORD]) {
    uint64_t bits = 0;
    UNROLLED
    for (int i = 0; i < WORD; i += VECTOR_BYTES)
        bits |= byte_mask(load(bytes + i)) << i;
    return bits;
}

/* Marks the samples that are not 0 in `marks`; and those bytes whose top bit is set in `tops`, unless it is
 * NULL. What will be marked soon lies `ahead` bytes on. */
INLINE void mark_row(lane_type type, const uint8_t *row, int64_t pixel_stride, int64_t width, int64_t ahead,
                     uint64_t *marks, uint64_t *tops) {
    const int64_t size = size_of(type);
    const lane_type kind = type == U16 ? I16 : type;
    for (int64_t x = 0; x < width; x += WORD) {
        uint8_t gathered[WORD * 8], flags[WORD];
        const uint8_t *samples = row + x * pixel_stride;
        prefetch(samples, ahead);
        if (pixel_stride != size || x + WORD > width) {
            memset(gathered, 0, WORD * size);
            if (pixel_stride == size)
                memcpy(gathered, samples, (width - x) * size);
            for (int64_t i = 0; pixel_stride != size && i < vp_min(WORD, width - x); i++)
                memcpy(gathered + i * size, samples + i * pixel_stride, size);
            samples = gathered;
        }
        for (int64_t i = 0; i < WORD; i += lanes_of(kind))
            store_as(kind, U8, flags, i,
                     differs(kind, load(samples + i * size), (vec){0}) & splat(kind, 255));
        *marks++ = top_bits(flags);
        if (type == U8 && tops)
            *tops++ = top_bits(samples);
    }
}

/* Eight bytes of 255 or 0. */
INLINE uint64_t bytes_of_bits(uint8_t bits) {
    uint64_t spread = bits * 0x0101010101010101U & 0x8040201008040201U;
    return ((spread + 0x7F7F7F7F7F7F7F7FU) >> 7 & 0x0101010101010101U) * 255;
}

/* Writes 0 where there is no mark. Elsewhere it copies the sample, or for `saturates` writes 255. */
INLINE void write_marked(lane_type type, const uint8_t *row, uint8_t *out, int64_t pixel_stride,
                         int64_t width, const uint64_t *marks, bool saturates) {
    int64_t x = 0;
    for (; type == U8 && pixel_stride == 1 && x + 8 <= width; x += 8) {
        const uint64_t word = marks[x / WORD];
        if (x % WORD == 0 && x + WORD <= width && (!word || !~word)) {
            for (int i = 0; i < WORD; i += VECTOR_BYTES)
                store(out + x + i, !word ? (vec){0} : saturates ? ~(vec){0} : load(row + x + i));
            x += WORD - 8;
            continue;
        }
        uint64_t eight = UINT64_MAX;
        if (!saturates)
            memcpy(&eight, row + x, 8);
        eight &= bytes_of_bits(((const uint8_t *)marks)[x / 8]);
        memcpy(out + x, &eight, 8);
    }
    for (; x < width; x++) {
        union {
            uint64_t bits;
            float f32;
            double f64;
        } sample = {0};
        memcpy(&sample, row + x * pixel_stride, size_of(type));
        if (type == F32 && sample.f32 != sample.f32)
            sample.f32 = __builtin_nanf("");
        if (type == F64 && sample.f64 != sample.f64)
            sample.f64 = __builtin_nan("");
        sample.bits = (saturates ? 255 : sample.bits) & -(marks[x / WORD] >> x % WORD & 1);
        memcpy(out + x * pixel_stride, &sample, size_of(type));
    }
}

#endif

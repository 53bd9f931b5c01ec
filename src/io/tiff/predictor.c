#include "io/tiff/predictor.h"

#include <string.h>

/* Runs `statement` with `word` as the unsigned type of `size` bytes. */
#define WITH_WORD(size, statement) \
    switch (size) { \
        WORD_CASE(uint8_t, statement) \
        WORD_CASE(uint16_t, statement) \
        WORD_CASE(uint32_t, statement) \
    default: WORD_CASE(uint64_t, statement) \
    }
#define WORD_CASE(type, statement) \
    case sizeof(type): { \
        typedef type word; \
        statement; \
        break; \
    }

void vp_take_differences(uint8_t *to, const uint8_t *from, int64_t count, int size, int channels) {
    memcpy(to, from, (size_t)size * channels);
    WITH_WORD(size, {
        for (int64_t i = channels; i < count; i++)
            ((word *)to)[i] = (word)(((const word *)from)[i] - ((const word *)from)[i - channels]);
    })
}

void vp_sum_differences(uint8_t *row, int64_t count, int size, int channels) {
    for (int c = 0; c < channels; c++) {
        WITH_WORD(size, {
            word sum = 0;
            for (int64_t i = c; i < count; i += channels)
                ((word *)row)[i] = sum = (word)(sum + ((word *)row)[i]);
        })
    }
}

void vp_take_float_differences(uint8_t *to, const uint8_t *from, int64_t count, int size, int channels) {
    for (int byte = 0; byte < size; byte++)
        for (int64_t i = 0; i < count; i++)
            to[byte * count + i] = from[i * size + size - 1 - byte];
    for (int64_t i = count * size - 1; i >= channels; i--)
        to[i] = (uint8_t)(to[i] - to[i - channels]);
}

void vp_sum_float_differences(uint8_t *to, uint8_t *from, int64_t count, int size, int channels) {
    vp_sum_differences(from, count * size, 1, channels);
    for (int byte = 0; byte < size; byte++)
        for (int64_t i = 0; i < count; i++)
            to[i * size + size - 1 - byte] = from[byte * count + i];
}

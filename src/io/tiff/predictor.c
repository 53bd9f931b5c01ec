#include "io/tiff/predictor.h"

#include <string.h>

#define FOR_SIZE(size, body) \
    switch (size) { \
    case 1: { \
        typedef uint8_t word; \
        body break; \
    } \
    case 2: { \
        typedef uint16_t word; \
        body break; \
    } \
    case 4: { \
        typedef uint32_t word; \
        body break; \
    } \
    default: { \
        typedef uint64_t word; \
        body break; \
    } \
    }

void vp_take_differences(uint8_t *to, const uint8_t *from, int64_t count, int size, int channels) {
    memcpy(to, from, (size_t)size * channels);
    FOR_SIZE(size, {
        for (int64_t i = channels; i < count; i++)
            ((word *)to)[i] = (word)(((const word *)from)[i] - ((const word *)from)[i - channels]);
    })
}

void vp_sum_differences(uint8_t *row, int64_t count, int size, int channels) {
    for (int c = 0; c < channels; c++) {
        FOR_SIZE(size, {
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

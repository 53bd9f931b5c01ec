#include "cli.h"

#include <string.h>

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

void make_noise(vastpix_type type, uint64_t *words, size_t bytes, uint64_t *state) {
    for (size_t i = 0; i < (bytes + 7) / 8; i++) {
        uint64_t bits = next_random(state);
        const float pair[2] = {(float)(bits >> 40) * 0x1p-24F, (float)(bits & 0xFFFFFF) * 0x1p-24F};
        const double real = (double)(bits >> 11) * 0x1p-53;
        memcpy(&words[i],
               type == VASTPIX_F32   ? (const void *)pair
               : type == VASTPIX_F64 ? (const void *)&real
                                     : &bits,
               8);
    }
}

/* A chunk as a PNG stores it: a length, a name, the data and a checksum. */
#ifndef VP_PNG_CHUNK_H
#define VP_PNG_CHUNK_H

#include "io/encoding.h"

#include <string.h>

enum { NAME = 4, LEAD_BYTES = 8, CHECKSUM_BYTES = 4 };

static inline bool is_named(const uint8_t *chunk, const char *name) {
    return !memcmp(chunk + NAME, name, 4);
}

static inline int64_t data_bytes(const uint8_t *chunk) {
    return (int64_t)vp_get_bytes(chunk, 4, true);
}

static inline void put_number(uint8_t *bytes, uint64_t number) {
    memcpy(bytes, &(uint32_t){__builtin_bswap32((uint32_t)number)}, 4);
}

#endif

/* None of the codecs' libraries has this checksum. */
#include "io/zarr/codecs.h"

#include <pthread.h>
#include <string.h>

/* What a byte adds when so many more follow it. */
static uint32_t tables[8][256];

static void fill_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int bit = 1; bit <= 64; bit++) {
            sum = sum >> 1 ^ (sum & 1 ? 0x82F63B78 : 0);
            tables[(bit - 1) / 8][byte] = sum;
        }
    }
}

uint32_t vp_crc32c(const uint8_t *data, int64_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    uint32_t sum = UINT32_MAX;
    for (; bytes >= 8; bytes -= 8, data += 8) {
        uint64_t word;
        memcpy(&word, data, sizeof word);
        word ^= sum;
        sum = 0;
        for (int i = 0; i < 8; i++)
            sum ^= tables[7 - i][word >> 8 * i & 255];
    }
    for (; bytes; bytes--)
        sum = sum >> 8 ^ tables[0][(sum ^ *data++) & 255];
    return ~sum;
}

bool vp_has_right_checksum(const uint8_t *data, int64_t bytes) {
    const int64_t summed = bytes - VP_CHECKSUM_BYTES;
    return summed >= 0 && vp_crc32c(data, summed) == vp_get_bytes(data + summed, VP_CHECKSUM_BYTES, false);
}

#include "io/tiff/jpeg_padding.h"

#include "io/encoding.h"

#include <string.h>

/* A marker is ESCAPE and a code. After those from FIRST_BARE to LAST_BARE comes no segment. */
enum { ESCAPE = 0xFF, FIRST_BARE = 0xD0, LAST_BARE = 0xD9 };

int64_t vp_drop_jpeg_padding(uint8_t *jpeg, int64_t bytes) {
    int64_t kept = 0, settled = 0;
    for (int64_t next = 0, length; next < bytes; next += length) {
        const int code = jpeg[next] == ESCAPE && next + 1 < bytes ? jpeg[next + 1] : ESCAPE;
        length = code == ESCAPE ? 1 : 2;
        if (code && code != ESCAPE) {
            while (kept > settled && !jpeg[kept - 1])
                kept--;
            if ((code < FIRST_BARE || code > LAST_BARE) && next + 4 <= bytes)
                length = vp_min(length + (int64_t)vp_get_bytes(jpeg + next + 2, 2, true), bytes - next);
        }
        memmove(jpeg + kept, jpeg + next, length);
        kept += length;
        settled = length > 1 ? kept : settled;
    }
    return kept;
}

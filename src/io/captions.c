#include "io/captions.h"

#include "io/encoding.h"

#include <string.h>

/* Fills every value of a property, which is an element's text or an attribute, with spaces after `first`. */
static void overwrite_property(const vp_blob *xmp, const char *name, char first) {
    char *const end = (char *)xmp->data + xmp->bytes;
    for (char *at = xmp->data; (at = memmem(at, end - at, name, strlen(name)));) {
        at += strlen(name);
        if (end - at < 2 || (*at != '>' && *at != '='))
            continue;
        const bool is_element = *at == '>';
        char *value = at + (is_element ? 1 : 2);
        if (!(at = memchr(value, is_element ? '<' : at[1], end - value)))
            return;
        if (at > value) {
            memset(value, ' ', at - value);
            *value = first;
        }
        /* The closing tag has the name too. */
        if (is_element && !(at = memchr(at, '>', end - at)))
            return;
    }
}

void vp_update_xmp(const vp_blob *xmp, bool was_turned) {
    overwrite_property(xmp, "GImg:image", ' ');
    if (was_turned)
        overwrite_property(xmp, "tiff:Orientation", '1');
}

/* A resource is a signature, a number, a name after its length, and data after theirs. The last two are
 * padded to an even length. */
void vp_update_photoshop_resources(vp_blob *resources) {
    enum { NUMBER = 4, NAME = 6, OLD_THUMBNAIL = 1033, THUMBNAIL = 1036, EXIF = 1058, XMP = 1060 };
    uint8_t *const data = resources->data;
    int64_t kept = 0;
    for (int64_t at = 0, bytes; at < resources->bytes; at += bytes) {
        const int64_t left = resources->bytes - at;
        const int64_t lead = left > NAME ? NAME + vp_round_up(1 + data[at + NAME], 2) + 4 : VP_HUGE;
        const int64_t length = lead <= left ? (int64_t)vp_get_bytes(data + at + lead - 4, 4, true) : 0;
        const uint64_t number = lead <= left ? vp_get_bytes(data + at + NUMBER, 2, true) : 0;
        bytes = vp_min(lead + vp_round_up(length, 2), left);
        if (number != OLD_THUMBNAIL && number != THUMBNAIL && (number < EXIF || number > XMP)) {
            memmove(data + kept, data + at, bytes);
            kept += bytes;
        }
    }
    resources->bytes = kept;
}

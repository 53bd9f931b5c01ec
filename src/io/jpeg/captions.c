/* A JPEG's captions are kept as its segments: a marker's code, two bytes of length, and the data. */
#include "io/jpeg/jpeg_file.h"

#ifdef VP_HAVE_JPEG

#include "io/captions.h"
#include "io/encoding.h"

#include <stdlib.h>
#include <string.h>

enum { LEAD_BYTES = 3, MAX_SEGMENT_BYTES = 65533 };
static const char xmp[] = "http://ns.adobe.com/xap/1.0/", more_xmp[] = "http://ns.adobe.com/xmp/extension/",
                  photoshop[] = "Photoshop 3.0";

bool vp_is_jpeg_segment(jpeg_saved_marker_ptr marker, const char *signature, size_t bytes) {
    return marker->data_length >= bytes && !memcmp(marker->data, signature, bytes);
}

static bool start_segment(vp_blob *captions, uint8_t code, int64_t bytes) {
    return vp_append_blob(captions, (uint8_t[]){code, (uint8_t)(bytes >> 8), (uint8_t)bytes}, LEAD_BYTES);
}

/* A resource may span segments, so they are joined, and cut anew. */
static bool keep_resources(jpeg_saved_marker_ptr marker, vp_blob *captions) {
    vp_blob resources = {0};
    bool kept = true;
    for (; marker && kept; marker = marker->next)
        if (marker->marker == VP_JPEG_PHOTOSHOP && vp_is_jpeg_segment(marker, photoshop, sizeof photoshop))
            kept = vp_append_blob(&resources, marker->data + sizeof photoshop,
                                  marker->data_length - (int64_t)sizeof photoshop);
    vp_update_photoshop_resources(&resources);
    for (int64_t done = 0, bytes; done < resources.bytes && kept; done += bytes) {
        bytes = vp_min(resources.bytes - done, MAX_SEGMENT_BYTES - sizeof photoshop);
        kept = start_segment(captions, VP_JPEG_PHOTOSHOP, bytes + (int64_t)sizeof photoshop) &&
               vp_append_blob(captions, photoshop, sizeof photoshop) &&
               vp_append_blob(captions, (uint8_t *)resources.data + done, bytes);
    }
    free(resources.data);
    return kept;
}

bool vp_read_jpeg_captions(jpeg_saved_marker_ptr markers, bool is_turned, vp_blob *captions) {
    for (jpeg_saved_marker_ptr marker = markers; marker; marker = marker->next) {
        const bool is_xmp = vp_is_jpeg_segment(marker, xmp, sizeof xmp);
        if (is_xmp)
            vp_update_xmp(&(vp_blob){.data = marker->data, .bytes = marker->data_length}, is_turned);
        if ((is_xmp || vp_is_jpeg_segment(marker, more_xmp, sizeof more_xmp) || marker->marker == JPEG_COM) &&
            !(start_segment(captions, marker->marker, marker->data_length) &&
              vp_append_blob(captions, marker->data, marker->data_length)))
            return false;
    }
    return keep_resources(markers, captions);
}

void vp_write_jpeg_captions(struct jpeg_compress_struct *jpeg, const vp_blob *captions) {
    for (int64_t at = 0, bytes; at < captions->bytes; at += LEAD_BYTES + bytes) {
        const uint8_t *segment = (const uint8_t *)captions->data + at;
        bytes = (int64_t)vp_get_bytes(segment + 1, 2, true);
        jpeg_write_marker(jpeg, *segment, segment + LEAD_BYTES, (unsigned)bytes);
    }
}

#endif

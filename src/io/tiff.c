/* TIFF and BigTIFF. The work is in the folder tiff/, which is built only if its libraries are there.
 */
#include "io/format.h"

#include <string.h>

#ifdef VP_HAVE_TIFF
#include "io/tiff/reader.h"
#include "io/tiff/writer.h"
#else
#define vp_open_tiff_source NULL
#define vp_create_tiff_page NULL
#endif

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= 4 && (!memcmp(head, "II*\0", 4) || !memcmp(head, "MM\0*", 4) ||
                           !memcmp(head, "II+\0", 4) || !memcmp(head, "MM\0+", 4));
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    bool fits = !vp_is_empty(vp_whole(shape)) && shape->width <= UINT32_MAX && shape->height <= UINT32_MAX;
    return fits ? NULL : "1 to 4294967295 pixels a side";
}

const vp_format vp_format_tiff = {
    .name = "TIFF",
    .extensions = ".tif .tiff .btf ",
    .recognises = recognises,
    .refuses = refuses,
    .open = vp_open_tiff_source,
    .create = vp_create_tiff_page,
    .packages = "libtiff-dev (4.5 or later), libdeflate-dev and libexpat1-dev",
    .holds = VP_HOLDS_RESOLUTION | VP_HOLDS_ICC | VP_HOLDS_TIFF_TAGS | VP_HOLDS_PAGES |
             VP_HOLDS_COLOUR_TABLE | VP_HOLDS_MEANING | VP_HOLDS_LEVELS,
    .compressions = 1 << VP_UNCOMPRESSED | 1 << VP_DEFLATE | 1 << VP_ZSTD | 1 << VP_LZW | 1 << VP_JPEG,
    .seeks = true};

/* A PNG's text chunks are its captions, but some programs store EXIF in one. */
#include "io/png/png_file.h"

#ifdef VP_HAVE_PNG

#include "io/captions.h"
#include "io/exif.h"
#include "io/png/chunk.h"

#include <stdlib.h>
#include <zlib.h>

static uint32_t checksum(const uint8_t *chunk) {
    return (uint32_t)crc32(0, chunk + NAME, (uInt)(4 + data_bytes(chunk)));
}

static bool is_intact(const uint8_t *chunk) {
    return checksum(chunk) == vp_get_bytes(chunk + LEAD_BYTES + data_bytes(chunk), CHECKSUM_BYTES, true);
}

static bool has_keyword(const uint8_t *chunk, const char *keyword) {
    return data_bytes(chunk) > (int64_t)strlen(keyword) &&
           !memcmp(chunk + LEAD_BYTES, keyword, strlen(keyword) + 1);
}

static vastpix_status set_exif(vp_blob *exif, const uint8_t *data, int64_t bytes, vastpix_error *error) {
    /* Some programs leave a JPEG's signature on it. */
    const bool is_signed =
        bytes >= VP_EXIF_SIGNATURE_BYTES && !memcmp(data, VP_EXIF_SIGNATURE, VP_EXIF_SIGNATURE_BYTES);
    return vp_set_blob(exif, VP_EXIF_SIGNATURE, is_signed ? 0 : VP_EXIF_SIGNATURE_BYTES) &&
                   vp_append_blob(exif, data, bytes)
               ? VASTPIX_OK
               : vp_no_memory(error);
}

/* Text with a name, a count, and that many bytes in hexadecimal becomes those bytes. 0 if some are missing.
 */
static int64_t decode_profile(char *text) {
    int used = 0;
    (void)sscanf(text, "%*s%n", &used);
    char *digits;
    const long count = strtol(text + used, &digits, 10);
    for (long i = 0; i < count; i++, digits += 2) {
        digits += strspn(digits, " \r\n");
        char pair[3] = {0}, *end;
        text[i] = (char)strtoul(strncpy(pair, digits, 2), &end, 16);
        if (end != pair + 2)
            return 0;
    }
    return vp_max(count, 0);
}

/* GIMP and ImageMagick have stored EXIF as text, which follows its keyword. */
static vastpix_status read_exif_text(vp_source *source, const uint8_t *chunk, vastpix_error *error) {
    enum { MAX_TEXT_BYTES = 256 << 10 };
    const int64_t skipped = (int64_t)strlen((const char *)chunk + LEAD_BYTES) + 1 + is_named(chunk, "zTXt");
    const int64_t stored = vp_max(data_bytes(chunk) - skipped, 0);
    char *text = calloc(MAX_TEXT_BYTES + 1, 1);
    if (!text)
        return vp_no_memory(error);
    if (is_named(chunk, "zTXt"))
        (void)uncompress((uint8_t *)text, &(uLongf){MAX_TEXT_BYTES}, chunk + LEAD_BYTES + skipped, stored);
    else
        memcpy(text, chunk + LEAD_BYTES + skipped, vp_min(stored, MAX_TEXT_BYTES));
    const int64_t bytes = is_intact(chunk) ? decode_profile(text) : 0;
    vastpix_status status = VASTPIX_OK;
    if (bytes >= 4 && (!memcmp(text, "Exif", 4) || !memcmp(text, "II", 2) || !memcmp(text, "MM", 2)))
        status = set_exif(&source->metadata.exif, (uint8_t *)text, bytes, error);
    else
        source->extras = "its EXIF";
    free(text);
    return status;
}

/* Of the chunks in `captions`, EXIF's are taken out: the first that is an eXIf, or else the first as text. */
static vastpix_status take_exif(vp_source *source, vp_blob *captions, vastpix_error *error) {
    uint8_t *const chunks = captions->data;
    bool has_chunk = false;
    int64_t kept = 0;
    for (int64_t at = 0, bytes; at < captions->bytes; at += bytes) {
        const uint8_t *chunk = chunks + at;
        bytes = LEAD_BYTES + data_bytes(chunk) + CHECKSUM_BYTES;
        if (is_named(chunk, "eXIf")) {
            if (!has_chunk && !is_intact(chunk))
                return vp_corrupt(error, "%s", "its EXIF, which says which way is up, has a wrong checksum");
            if (!has_chunk)
                VP_TRY(set_exif(&source->metadata.exif, chunk + LEAD_BYTES, data_bytes(chunk), error));
            has_chunk = true;
        } else if (has_keyword(chunk, "Raw profile type exif") ||
                   has_keyword(chunk, "Raw profile type APP1")) {
            if (!source->metadata.exif.bytes)
                VP_TRY(read_exif_text(source, chunk, error));
        } else if (!has_keyword(chunk, "exif:Orientation")) { /* ImageMagick's copy would turn it again */
            /* These are Photoshop's resources as text, where their thumbnail is out of reach. */
            if (has_keyword(chunk, "Raw profile type 8bim"))
                source->extras = "its Photoshop resources";
            memmove(chunks + kept, chunk, bytes);
            kept += bytes;
        }
    }
    captions->bytes = kept;
    return VASTPIX_OK;
}

static void update_xmp(const vp_blob *captions, bool is_turned) {
    for (int64_t at = 0, bytes; at < captions->bytes; at += LEAD_BYTES + bytes + CHECKSUM_BYTES) {
        uint8_t *chunk = (uint8_t *)captions->data + at;
        bytes = data_bytes(chunk);
        if (has_keyword(chunk, "XML:com.adobe.xmp") && is_intact(chunk)) {
            vp_update_xmp(&(vp_blob){.data = chunk + LEAD_BYTES, .bytes = bytes}, is_turned);
            put_number(chunk + LEAD_BYTES + bytes, checksum(chunk));
        }
    }
}

vastpix_status vp_sort_png_captions(vp_source *source, int *orientation, vastpix_error *error) {
    vp_blob *captions = &source->metadata.captions;
    VP_TRY(take_exif(source, captions, error));
    VP_TRY(vp_exif_orientation(&source->metadata.exif, orientation, error));
    update_xmp(captions, *orientation != VP_UPRIGHT);
    return VASTPIX_OK;
}

#endif

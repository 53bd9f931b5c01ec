/* The file formats. A new one is a file that defines a vp_format, and a line in format.c. */
#ifndef VP_FORMAT_H
#define VP_FORMAT_H

#include "io/sink.h"
#include "io/source.h"

enum { VP_HEAD_BYTES = 64 };
enum {
    VP_HOLDS_RESOLUTION = 1,
    VP_HOLDS_ICC = 2,
    VP_HOLDS_TIFF_TAGS = 4,
    VP_HOLDS_PAGES = 8,
    VP_HOLDS_RATE = 16,
    VP_HOLDS_TABLE = 32,
    VP_HOLDS_EXIF = 64,
    VP_HOLDS_COLUMNS = 128,
    VP_HOLDS_ANY_RANK = 256, /* one array, with its axes in any order, whose names it can do without */
    VP_IMPLIES_ALPHA = 512,  /* the last of two or four channels is straight alpha, and no other is */
    VP_HOLDS_COLOUR_TABLE = 1024,
    VP_HOLDS_MEANING = 2048, /* axes, spacing, no-data, georeferencing, and all else that a description has */
    VP_HOLDS_LEVELS = 4096
};

struct vp_format {
    const char *name;
    const char *extensions; /* lower case, each followed by a space: ".jpg .jpeg " */
    /* `head` is the file's first `length` bytes, padded with zeros to VP_HEAD_BYTES. NULL for a store. */
    bool (*recognises)(const uint8_t *head, int64_t length);
    /* NULL if a file with this extension can hold the shape; otherwise what it can hold. May be NULL itself.
     */
    const char *(*refuses)(const vastpix_shape *shape, const char *extension);
    /* NULL if the codec was not there at build time; `packages` provide it. */
    vastpix_status (*open)(vp_source *source, vastpix_error *error);
    vastpix_status (*create)(vp_sink *sink, vastpix_error *error);
    const char *packages;
    unsigned holds;
    unsigned compressions; /* a bit for each vp_compression that can be asked for */
    bool seeks;            /* when it writes */
};

extern const vp_format vp_format_tiff, vp_format_png, vp_format_jpeg, vp_format_npy, vp_format_pnm,
    vp_format_pfm, vp_format_bmp, vp_format_wav, vp_format_raw, vp_format_text, vp_format_zarr;

/* The formats that are built in; NULL after the last. */
const vp_format *vp_built_in_format(size_t index);

static inline bool vp_is_y4m(const uint8_t *head) {
    return !memcmp(head, "YUV4MPEG2 ", strlen("YUV4MPEG2 "));
}

/* NULL if the head has no known signature. */
const vp_format *vp_format_of_signature(const uint8_t *head, int64_t length);

vastpix_status vp_format_of_content(const uint8_t *head, int64_t length, const vp_read_request *request,
                                    const vp_format **format, vastpix_error *error);

/* `extension` is in lower case, with its dot. `is_option`: it came from --format and not from a path. */
vastpix_status vp_format_of_extension(const char *extension, bool is_option, const vp_format **format,
                                      vastpix_error *error);

/* Whether there is a colour table, and a page of this shape can have it. */
static inline bool vp_holds_colour_table(const vp_format *format, const vastpix_shape *page,
                                         const vp_metadata *metadata) {
    const bool is_tiff = format->holds & VP_HOLDS_TIFF_TAGS;
    return format->holds & VP_HOLDS_COLOUR_TABLE && page->type <= (is_tiff ? VASTPIX_U16 : VASTPIX_U8) &&
           page->channels == 1 + (is_tiff && metadata->has_alpha) &&
           metadata->colour_table.bytes == 3 * (int64_t)sizeof(uint16_t) << 8 * vp_type_size(page->type);
}

static inline const char *vp_target_name(const vp_target *target) {
    return vp_is_standard_stream(target->path) ? "standard output" : target->path;
}

#endif

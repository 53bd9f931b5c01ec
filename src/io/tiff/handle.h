/* libtiff handles that use pread and pwrite, so that several can share a descriptor, and that keep their
 * messages to themselves. */
#ifndef VP_TIFF_HANDLE_H
#define VP_TIFF_HANDLE_H

#include "base/blob.h"
#include "io/spill.h"

#include <tiffio.h>

/* Starts zeroed but for `descriptor` and `length`, or else `memory`. It must not move while it is open. */
typedef struct vp_tiff {
    TIFF *tiff;
    int descriptor;
    int64_t position, length;
    uint8_t *mapping;       /* of the whole file, if libtiff is to read from that */
    const vp_stash *mirror; /* gets what is read, at the same offsets; or NULL */
    int64_t furthest_read;
    vp_blob *memory; /* is written in place of a file */
    vp_blob
        lasting; /* memory that stays as it is until vp_flush_tiff: writes from it are put off, and joined */
    vp_blob waiting; /* those writes */
    int64_t waiting_offset;
    bool discards;       /* writes are dropped, as those of a handle that is closing */
    int failure;         /* the errno of the first transfer that failed */
    bool cut_short;      /* a read passed the end of the file */
    char complaint[240]; /* the first error, or warning that means lost samples */
    /* Of the directory that was entered last: a tag that decides the samples and that libtiff had to ignore,
     * and one that it guessed in the place of a wrong one. Or NULL. */
    const char *ignored_tag, *guessed_tag;
} vp_tiff;

/* A directory is a number of entries, and then those. An entry is a tag, a type, and two fields: a count, and
 * a value or its offset. */
typedef struct {
    int lead_bytes, entry_bytes, field_bytes;
} vp_directory_layout;

static inline vp_directory_layout vp_layout_of_directories(TIFF *tiff) {
    return TIFFIsBigTIFF(tiff) ? (vp_directory_layout){.lead_bytes = 8, .entry_bytes = 20, .field_bytes = 8}
                               : (vp_directory_layout){.lead_bytes = 2, .entry_bytes = 12, .field_bytes = 4};
}

/* A tag of the current directory, or else the given value. */
static inline int vp_short_tag(TIFF *tiff, uint32_t tag, uint16_t value) {
    TIFFGetField(tiff, tag, &value);
    return value;
}

static inline int64_t vp_long_tag(TIFF *tiff, uint32_t tag, uint32_t value) {
    TIFFGetField(tiff, tag, &value);
    return value;
}

static inline const char *vp_text_tag(TIFF *tiff, uint32_t tag) {
    const char *text = NULL;
    return TIFFGetField(tiff, tag, &text) && text ? text : "";
}

/* False on failure. */
bool vp_open_tiff(vp_tiff *handle, const char *mode);
void vp_flush_tiff(vp_tiff *handle);
void vp_close_tiff(vp_tiff *handle);

/* The outcome of the calls since the last check; `succeeded` is what they returned. */
vastpix_status vp_tiff_was_read(vp_tiff *handle, bool succeeded, vastpix_error *error);
vastpix_status vp_tiff_was_written(vp_tiff *handle, bool succeeded, vastpix_error *error);

/* Like vp_tiff_was_read, but libtiff also reports errors for tags that it then ignores. */
vastpix_status vp_tiff_directory_was_read(vp_tiff *handle, bool succeeded, vastpix_error *error);
vastpix_status vp_enter_tiff_directory(vp_tiff *handle, uint64_t offset, vastpix_error *error);

#endif

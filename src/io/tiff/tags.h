/* Metadata to and from the tags of a handle's current directory. */
#ifndef VP_TIFF_TAGS_H
#define VP_TIFF_TAGS_H

#include "io/metadata.h"
#include "io/tiff/handle.h"

/* One that libtiff may not know. */
typedef struct {
    uint32_t number;
    TIFFDataType type;
    const char *name;
} vp_private_tag;

/* Gives the number of its values. */
int64_t vp_find_tag(TIFF *tiff, const vp_private_tag *tag, void **data);

/* For what libtiff does not give: a tag as it is stored, after `skipped` others of that number. */
typedef struct {
    int64_t count, offset;
} vp_tiff_entry;
bool vp_find_entry(const vp_tiff *file, uint32_t tag, int skipped, vp_tiff_entry *found);

/* These are false on failure. */
bool vp_set_tag(TIFF *tiff, const vp_private_tag *tag, const vp_blob *blob);
bool vp_copy_private_exif_tags(TIFF *from, TIFF *to);
bool vp_read_tiff_tags(TIFF *tiff, vp_metadata *metadata);
bool vp_write_tiff_tags(TIFF *tiff, const vp_metadata *metadata);

/* Of a MetaMorph stack; 0 for any other directory. */
int64_t vp_metamorph_planes(TIFF *tiff);
bool vp_has_photoshop_layers(TIFF *tiff);

#endif

/* Metadata to and from the tags of a handle's current directory. */
#ifndef VP_TIFF_TAGS_H
#define VP_TIFF_TAGS_H

#include "io/metadata.h"
#include "io/tiff/handle.h"

/* These are false on failure. */
bool vp_copy_private_exif_tags(TIFF *from, TIFF *to);
bool vp_read_tiff_tags(TIFF *tiff, vp_metadata *metadata);
bool vp_write_tiff_tags(TIFF *tiff, const vp_metadata *metadata);

/* Of a MetaMorph stack; 0 for any other directory. */
int64_t vp_metamorph_planes(TIFF *tiff);
bool vp_has_photoshop_layers(TIFF *tiff);

#endif

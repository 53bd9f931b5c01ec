/* Metadata to and from the tags of a handle's current directory. */
#ifndef VP_TIFF_TAGS_H
#define VP_TIFF_TAGS_H

#include "io/metadata.h"
#include "io/tiff/handle.h"

/* Both are false on failure. */
bool vp_read_tiff_tags(TIFF *tiff, vp_metadata *metadata);
bool vp_write_tiff_tags(TIFF *tiff, const vp_metadata *metadata);

/* Of a MetaMorph stack; 0 for any other directory. */
int64_t vp_metamorph_planes(TIFF *tiff);

#endif

/* Captions are what people and programs write about a picture: comments, a PNG's text, XMP, and Photoshop's
 * resources, which hold IPTC. A result keeps them unread, less what shows the picture as it was. */
#ifndef VP_CAPTIONS_H
#define VP_CAPTIONS_H

#include "base/blob.h"

/* Blanks its thumbnails. If the picture has been turned, its orientation becomes upright. */
void vp_update_xmp(const vp_blob *xmp, bool was_turned);

/* Takes out the thumbnails, and the copies of EXIF and XMP, which may hold others. */
void vp_update_photoshop_resources(vp_blob *resources);

#endif

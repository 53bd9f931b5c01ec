/* The files that GDAL keeps beside a raster: NAME.aux.xml, NAME.msk, NAME.ovr, and a world file such as
 * STEM.tfw. */
#ifndef VP_SIDE_FILES_H
#define VP_SIDE_FILES_H

#include "io/place.h"
#include "io/xml.h"

typedef struct {
    json_t *auxiliary;                     /* the root of the .aux.xml; or NULL */
    char *mask_path;                       /* or NULL */
    bool has_world_file, has_sensor_model; /* the latter is in STEM.rpb, and is not read */
    double world[VP_TRANSFORM_TERMS];
    bool says_more;     /* than the metadata can take, such as a table of classes */
    bool says_anything; /* that the metadata takes from the .aux.xml */
} vp_side_files;

/* True if the raster has any that vp_remove_stale_side_files would remove, but for overviews. */
bool vp_has_side_files(const char *path);
bool vp_has_world_file(const char *path);

/* Free them even if this fails. */
vastpix_status vp_read_side_files(const char *path, vp_side_files *files, vastpix_error *error);
void vp_free_side_files(vp_side_files *files);

/* The .aux.xml overrules the raster's own metadata, and that overrules the world file. */
vastpix_status vp_apply_side_files(vp_side_files *files, int bands, bool takes_no_data, vp_metadata *metadata,
                                   vastpix_error *error);

/* For a raster that has been replaced: removes those that told of the earlier samples. */
void vp_remove_stale_side_files(const char *path);

/* True if the name `side` is that of a side file of `raster`. */
bool vp_is_side_file_of(const char *side, const char *raster);
/* How many bytes of the name its raster's starts with; 0 if it is no side file's. */
size_t vp_side_file_stem(const char *side);

#endif

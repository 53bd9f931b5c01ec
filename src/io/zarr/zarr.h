/* Zarr as a source and a sink. Messages leave out the path. */
#ifndef VP_ZARR_H
#define VP_ZARR_H

#include "io/sink.h"
#include "io/source.h"
#include "io/zarr/array.h"

/* What is known of the array that is being opened. The arena holds what the series points to. */
typedef struct {
    vp_source *source;
    char *folder;             /* the array's */
    vp_zarr_node node, group; /* the latter is the OME image that it is a level of; or zeros */
    int level;                /* in that */
    vp_series series;
    vp_arena arena;
} vp_zarr_opening;

/* ---- finding.c ---- */

/* Sets the folder, the nodes and the level for the source's path. */
vastpix_status vp_find_zarr_array(vp_zarr_opening *opening, vastpix_error *error);

/* ---- ome_reading.c and ome_writing.c ---- */

static inline json_t *vp_multiscale(const vp_zarr_node *image) {
    return json_array_get(json_object_get(vp_ome_attributes(image), "multiscales"), 0);
}

static inline json_t *vp_datasets(const vp_zarr_node *image) {
    return json_object_get(vp_multiscale(image), "datasets");
}

/* Names the series' axes, and sets their spacing and the source's level steps. */
vastpix_status vp_read_ome_axes(vp_zarr_opening *opening, vastpix_error *error);
vastpix_status vp_read_ome_channels(vp_zarr_opening *opening, vastpix_error *error);

/* An image's attributes, with its levels in the folders 0, 1 and so on. NULL if memory ran out. */
json_t *vp_ome_zarr_attributes(const vp_series *series, const vp_metadata *metadata, const vp_target *target);

/* ---- attributes.c ---- */

/* Keeps xarray's dimensions, and names the axes after them unless none is an x. False if memory ran out. */
bool vp_read_zarr_dimensions(vp_zarr_opening *opening);
/* Reads no-data, the scale of values, and the description that vastpix has left. */
vastpix_status vp_read_zarr_attributes(vp_zarr_opening *opening, vastpix_error *error);

/* NULL if the axes have neither names nor dimensions, or if memory ran out. */
json_t *vp_zarr_dimensions_of(const vp_series *series);
/* These two add to the attributes of each array, and to those of the store's root. False if memory ran out.
 */
bool vp_add_value_attributes(const vp_series *series, const vp_metadata *metadata, vp_zarr_node *array);
bool vp_add_description(const vp_series *series, const vp_metadata *metadata, vp_zarr_node *root);

/* ---- coordinates.c ---- */

/* Fails if an array at this path would not fit the coordinates beside it. xarray could not open its group
 * then. */
vastpix_status vp_check_zarr_coordinates(const char *path, const vp_axes *axes, const json_t *dimensions,
                                         vastpix_error *error);
/* Reads the spacing, or the place on the map, from the arrays that lie beside one of xarray's or GDAL's. They
 * overrule a description, which other programs copy without a look. */
vastpix_status vp_read_zarr_coordinates(vp_zarr_opening *opening, vastpix_error *error);

/* ---- reading.c and writing.c ---- */

vastpix_status vp_open_zarr_source(vp_source *source, vastpix_error *error);
/* For a job whose chunks other machines read: any change from now on fails it. */
vastpix_status vp_watch_zarr_source(vp_source *source, vastpix_error *error);

vastpix_status vp_create_zarr(vp_sink *sink, vastpix_error *error);

/* ---- sharing.c ---- */

/* What other machines need to fill a store that has been started; vastpix.h lists the keys. NULL if memory
 * ran out, or the path is not UTF-8. */
json_t *vp_share_zarr(const vp_sink *sink);
vastpix_status vp_write_shared_zarr(const json_t *store, int level, vp_slice part, void *halved,
                                    vastpix_error *error);

/* The folder of a level, to be freed; NULL if memory ran out. */
char *vp_zarr_level_folder(const char *root, bool is_image, int level);

#endif

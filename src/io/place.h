/* Where a raster lies on the map, in its GeoTIFF tags. */
#ifndef VP_PLACE_H
#define VP_PLACE_H

#include "io/metadata.h"

/* The corner (x, y) of a pixel lies at (t[0] + x t[1] + y t[2], t[3] + x t[4] + y t[5]), as in GDAL. */
enum { VP_TRANSFORM_TERMS = 6, VP_PROJECTION_KEYS = 22 };

typedef struct {
    double transform[VP_TRANSFORM_TERMS];
    int64_t width, height;
    int epsg;                              /* its coordinate system's code; 0 if it has none */
    double projection[VP_PROJECTION_KEYS]; /* the method and parameters of one without a code; NaN where it
                                              has none */
    bool is_projected;                     /* so that its coordinates are lengths, and no degrees */
    bool is_fitted;                        /* to control points, so it only serves to compare rasters */
} vp_map_grid;

/* Sets all but the size. False if there is no transform, or only control points. */
bool vp_find_grid(const vp_metadata *metadata, vp_map_grid *grid);
/* The same from three or more control points, by least squares. */
bool vp_fit_grid(const vp_metadata *metadata, vp_map_grid *grid);
int vp_epsg_code(const vp_metadata *metadata);

/* True if no corner is more than a hundredth of a pixel off, and the coordinate systems differ in nothing
 * that both state. */
bool vp_is_same_grid(const vp_map_grid *a, const vp_map_grid *b);
vp_phrase vp_describe_grid(const vp_map_grid *grid);

/* For a raster whose pixel i starts at start + i * step of the old one, along x and along y. */
void vp_move_transform(double transform[VP_TRANSFORM_TERMS], const double start[2], const double step[2]);

/* These are false if memory ran out. The first moves the transform, control points and RPC model likewise. */
bool vp_move_place(vp_metadata *metadata, const double start[2], const double step[2]);
bool vp_set_transform(vp_metadata *metadata, const double transform[VP_TRANSFORM_TERMS]);
bool vp_set_coordinate_system(vp_metadata *metadata, const char *wkt);

#endif

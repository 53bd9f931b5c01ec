/* What a file says about its samples. A source owns the memory; a sink borrows it. */
#ifndef VP_METADATA_H
#define VP_METADATA_H

#include "io/series.h"

#include <string.h>

enum {
    VP_PIXEL_SCALE,
    VP_TIEPOINTS,
    VP_TRANSFORMATION,
    VP_GEO_KEYS,
    VP_GEO_DOUBLES,
    VP_GEO_TEXTS,
    VP_RPC,
    VP_GEO_TAGS
};
enum { VP_UPRIGHT = 1, VP_MAX_METADATA_BYTES = 64 << 20 };

typedef struct vp_mask vp_mask;
typedef struct vp_table vp_table;
typedef struct vp_tiff vp_tiff;

typedef struct {
    bool has_alpha, premultiplied; /* alpha is the last channel */
    bool not_colour;               /* three or four channels that are not RGB */
    double resolution[2];          /* pixels a unit, across and down; 0 if unknown */
    enum { VP_NO_UNIT, VP_INCH, VP_CENTIMETRE } unit;
    vp_blob icc_profile;
    /* How one channel of stored values is shown. The table has the reds, the greens and the blues in 16 bits,
     * for each value of u8 or of u16. */
    vp_blob colour_table;
    bool is_min_white;
    bool holds_labels; /* its values name objects or classes */
    bool is_mask;      /* of a result whose values are a threshold's */

    /* Only TIFF and Zarr hold these. */
    vp_blob geo_tags[VP_GEO_TAGS];
    vp_blob band_notes; /* see bands.h */
    vp_blob description, date;
    int orientation; /* as in EXIF; 0 if there is none */
    bool has_no_data;
    bool no_data_is_nan; /* the samples in memory have NaN where the file has `no_data` */
    double no_data;
    const vp_mask *mask; /* of a page that is written; or NULL */

    /* A result keeps these only where it replaces its input, or with --metadata all. */
    vp_blob exif;       /* of a JPEG or a PNG, as exif.h describes it */
    vp_blob captions;   /* which only the same format can take: see captions.h; or a Zarr's free attributes */
    vp_tiff *tiff_exif; /* of a TIFF: a handle at the page's directory, if that has EXIF or captions */

    /* Only WAV holds these. */
    int sample_rate;   /* 0 if unknown */
    bool has_24_bits;  /* at the top of an i32 */
    uint32_t speakers; /* a bit for each channel's; 0 if unknown */
    bool is_ambisonic;

    /* Of pages that are written as part of a series; else NULL. Its axes are in the order of the file. */
    const vp_series *series;
    int64_t page_in_series;

    const vastpix_column *columns; /* of a result that is a table with names; ends with a NULL name */
    const char *const *row_names;  /* for a column "file" before those; or NULL */
    const vp_table *table;         /* the text that the samples were a part of */
} vp_metadata;

/* Clear the copy even if this fails, which it does if memory runs out. */
bool vp_copy_metadata(vp_metadata *to, const vp_metadata *from);
void vp_clear_metadata(vp_metadata *metadata);
int64_t vp_metadata_bytes(const vp_metadata *metadata);
/* Fails past the limit. */
vastpix_status vp_check_metadata_bytes(int64_t bytes, vastpix_error *error);
/* A whole file within that limit. A zero follows the text, which is to be freed even after a failure. */
vastpix_status vp_read_metadata_file(const char *path, vp_blob *text, vastpix_error *error);

bool vp_has_place(const vp_metadata *metadata); /* any GeoTIFF tag */

static inline bool vp_is_aperio(const char *description) {
    return !strncmp(description, "Aperio ", 7);
}

/* For a raster whose pixel i starts at start + i * step of the old one, along x and along y. False if memory
 * ran out. */
bool vp_move_metadata(vp_metadata *metadata, const double start[2], const double step[2]);

/* Whether the samples are labels, or have a colour table that is no ramp from one colour to another. */
bool vp_has_classes(const vp_metadata *metadata);

/* A number as GDAL reads it: with spaces around it, a decimal comma, or as Windows once printed NaN and
 * infinity. */
bool vp_parse_gdal_number(const char *text, size_t length, double *value);

/* Ignores values that say nothing: not positive, or square pixels without a unit. */
void vp_set_resolution(vp_metadata *metadata, double across, double down, int unit);
/* Rounded, and within PNG's and BMP's range. Without a unit, only the ratio of the two means anything. */
uint32_t vp_pixels_per_metre(const vp_metadata *metadata, int axis);

/* In a view of floats whose rows are packed. */
void vp_no_data_to_nan(const vp_view *view, double no_data);
void vp_nan_to_no_data(const vp_view *view, double no_data);

#endif

/* GDAL's notes on a raster and its bands, which are their names, scales, offsets, units and free items. They
 * are kept as the XML of the TIFF tag. Any function that gives a bool gives false if memory ran out. */
#ifndef VP_BANDS_H
#define VP_BANDS_H

#include "base/arena.h"
#include "base/blob.h"
#include "io/xml.h"

/* Appends an item to notes that are being written. `band` is from 0, or -1 for the whole raster. `role` is
 * "description", "scale", "offset" or "unittype"; or "" for a free item. */
void vp_append_band_note(vp_string *items, const char *name, int band, const char *role, const char *text);

/* Appends the items of `notes` about a band, or about the raster, as those of `new_band`. Without
 * `keeps_values`, only the name. Statistics are never true of a result, and are left out. */
void vp_append_band_notes(vp_string *items, const json_t *notes, int band, int new_band, bool keeps_values);

/* The notes as vp_append_band_notes takes them; NULL if there are none. */
json_t *vp_parse_band_notes(const vp_blob *notes);

/* Replaces the notes by the items, which it frees. With `adds`, the old ones stay unless a new one has their
 * place. */
bool vp_set_band_notes(vp_blob *notes, vp_string *items, bool adds);

/* xarray's attributes for what the values mean, and the items that say the same of a band. */
typedef struct {
    const char *key, *name, *role;
} vp_value_key;
extern const vp_value_key vp_value_keys[3];

/* Notes those of them that `attributes` has, for every band. */
bool vp_note_values(const json_t *attributes, int64_t bands, vp_blob *notes);

/* Sets `names` as in vp_series, or to NULL if no band has one. */
bool vp_band_names(const vp_blob *notes, int bands, vp_arena *arena, const char ***names);

/* GDAL's NODATA_VALUES, a value for each band; or NULL. False if memory ran out. */
bool vp_no_data_pixel(const vp_blob *notes, const vastpix_shape *shape, vp_arena *arena,
                      const double **pixel);

/* The text that each band has in this role, as it is stored; NULL unless they agree. */
const char *vp_common_band_note(const json_t *notes, int bands, const char *role);

/* That of the first band that has one; or NULL. */
const char *vp_first_band_note(const json_t *notes, const char *role);
/* A list of each band's number with that role, or else `usual`. NULL if no band has one. */
json_t *vp_band_numbers(const json_t *notes, int bands, const char *role, double usual);

/* GDAL's way to say that the values name classes. */
bool vp_is_noted_as_labels(const vp_blob *notes);
bool vp_note_labels(vp_blob *notes);

/* True if the notes give this band the colour "Alpha". */
bool vp_is_noted_as_alpha(const vp_blob *notes, int band);

#endif

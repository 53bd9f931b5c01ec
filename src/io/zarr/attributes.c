/* The attributes that xarray knows, and one of our own for the rest of the metadata. */
#include "base/number.h"
#include "io/bands.h"
#include "io/description.h"
#include "io/zarr/zarr.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char own_key[] = "vastpix";
static const char *const no_data_keys[] = {"nodata", "_FillValue", "missing_value"};
static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
enum { BASE64_LETTERS = 11 };

static char name_of_dimension(const char *dimension) {
    static const char *const known[][2] = {
        {"x", "x"}, {"lon", "x"}, {"longitude", "x"}, {"y", "y"},    {"lat", "y"}, {"latitude", "y"},
        {"z", "z"}, {"c", "c"},   {"channel", "c"},   {"band", "c"}, {"time", "t"}};
    for (size_t i = 0; i < VP_COUNT(known); i++)
        if (!strcasecmp(dimension, known[i][0]))
            return *known[i][1];
    return (char)(*dimension >= 'a' && *dimension <= 'z' && !dimension[1] ? *dimension : '\0');
}

bool vp_read_zarr_dimensions(vp_zarr_opening *opening) {
    const json_t *dimensions = vp_zarr_dimensions(&opening->node);
    vp_axes *axes = &opening->series.axes;
    vp_axis_names names = {""};
    const char *given[VASTPIX_MAX_RANK] = {0};
    if (json_array_size(dimensions) != (size_t)axes->rank)
        return true;
    for (int i = 0; i < axes->rank; i++) {
        given[i] = json_string_value(json_array_get(dimensions, i));
        names.text[i] = (char)(axes->rank == 1 ? 'x' : given[i] ? name_of_dimension(given[i]) : '\0');
    }
    const char *spare = "nmlkjihgfedb";
    for (int i = 0; i < axes->rank; i++) {
        while (memchr(names.text, *spare, axes->rank))
            spare++;
        names.text[i] = (char)(names.text[i] ? names.text[i] : *spare);
    }
    vastpix_error ignored;
    vp_rename_axes(axes, names.text, &ignored);
    for (int i = 0; i < axes->rank; i++)
        if (given[i] && !(axes->at[i].dimension = vp_keep_text(&opening->arena, given[i])))
            return false;
    return true;
}

json_t *vp_zarr_dimensions_of(const vp_series *series) {
    json_t *names = series->lacks_names && !series->axes.at[0].dimension ? NULL : json_array();
    for (const vp_axis *axis = series->axes.at; axis < series->axes.at + series->axes.rank; axis++) {
        /* A step may have given the axis another letter. */
        const char meant = (char)(axis->dimension ? name_of_dimension(axis->dimension) : axis->name);
        const bool has_own = axis->dimension && series->convention != VP_OME &&
                             (axis->name < 'x' || series->axes.rank == 1 || !meant || meant == axis->name);
        vp_append_json(&names, has_own ? json_string(axis->dimension) : json_stringn(&axis->name, 1));
    }
    return names;
}

/* In version 3, xarray gives a float's _FillValue as the bytes of an f64 in base 64. */
static bool decode_fill(const char *text, double *value) {
    uint64_t bits = 0;
    if (!text || strspn(text, base64) != BASE64_LETTERS || strcmp(text + BASE64_LETTERS, "=") != 0)
        return false;
    for (int bit = 0; bit < 64; bit++)
        bits |= (uint64_t)((strchr(base64, text[bit / 6]) - base64) >> (5 - bit % 6) & 1) << (bit ^ 7);
    memcpy(value, &bits, sizeof bits);
    return true;
}

static json_t *encode_fill(double value) {
    uint64_t bits;
    int digits[BASE64_LETTERS] = {0};
    char text[BASE64_LETTERS + 2] = {[BASE64_LETTERS] = '='};
    memcpy(&bits, &value, sizeof bits);
    for (int bit = 0; bit < 64; bit++)
        text[bit / 6] = base64[digits[bit / 6] |= (int)(bits >> (bit ^ 7) & 1) << (5 - bit % 6)];
    return json_string(text);
}

static void read_no_data(const json_t *attributes, vp_metadata *metadata) {
    for (size_t i = 0; i < VP_COUNT(no_data_keys) && !metadata->has_no_data; i++) {
        const json_t *given = json_object_get(attributes, no_data_keys[i]);
        metadata->has_no_data = decode_fill(json_string_value(given), &metadata->no_data) ||
                                vp_zarr_number(given, &metadata->no_data);
    }
}

/* Attributes that vastpix does not know are kept as the source's captions. */
static bool keep_free_attributes(const vp_zarr_node *root, vp_metadata *metadata) {
    static const char *const understood[] = {own_key, "ome",         "multiscales",
                                             "omero", "image-label", "_ARRAY_DIMENSIONS"};
    json_t *rest = json_copy(root->attributes);
    for (size_t i = 0; i < VP_COUNT(understood); i++)
        json_object_del(rest, understood[i]);
    for (size_t i = 0; i < VP_COUNT(no_data_keys); i++)
        json_object_del(rest, no_data_keys[i]);
    for (size_t i = 0; i < VP_COUNT(vp_value_keys); i++)
        json_object_del(rest, vp_value_keys[i].key);
    char *text = json_object_size(rest) ? json_dumps(rest, 0) : NULL;
    const bool is_kept = text ? vp_set_blob(&metadata->captions, text, (int64_t)strlen(text))
                              : rest && !json_object_size(rest);
    free(text);
    json_decref(rest);
    return is_kept;
}

/* Other programs copy attributes to arrays that they have cut, so a description holds only for its shape. */
static bool has_shape_of(const vp_zarr_opening *opening, const json_t *description) {
    const json_t *shape = json_object_get(description, "shape");
    const vp_axes *axes = &opening->series.axes;
    bool is_same = json_array_size(shape) == (size_t)axes->rank;
    for (int i = 0; is_same && i < axes->rank; i++) {
        const int halvings = axes->at[i].name == 'x' || axes->at[i].name == 'y' ? opening->level : 0;
        is_same = vp_ceil_div(json_integer_value(json_array_get(shape, i)),
                              (int64_t)1 << vp_min(halvings, VP_MAX_LEVELS)) == axes->at[i].length;
    }
    return is_same;
}

vastpix_status vp_read_zarr_attributes(vp_zarr_opening *opening, vastpix_error *error) {
    const vp_zarr_node *root = opening->group.version ? &opening->group : &opening->node;
    vp_metadata *metadata = &opening->source->metadata;
    json_t *description = json_object_get(root->attributes, own_key);
    const vp_convention convention = opening->series.convention;
    metadata->not_colour = !description && vp_series_channels(&opening->series) > 3;
    if (has_shape_of(opening, description) &&
        vp_description_from_json(description, &opening->arena, &opening->series, metadata, error))
        return error->status = error->status == VASTPIX_ERROR_USAGE ? VASTPIX_ERROR_FILE : error->status;
    opening->series.convention = convention;
    read_no_data(opening->node.attributes, metadata);
    read_no_data(root->attributes, metadata);
    const bool is_noted =
        vp_note_values(opening->node.attributes, vp_series_channels(&opening->series), &metadata->band_notes);
    return is_noted && keep_free_attributes(root, metadata) ? VASTPIX_OK : vp_no_memory(error);
}

bool vp_add_value_attributes(const vp_series *series, const vp_metadata *metadata, vp_zarr_node *array) {
    const bool is_float = vp_is_float(series->type);
    if (metadata->has_no_data && vp_holds_no_data(series->type, metadata->no_data)) {
        vp_put_json(&array->attributes, "nodata", vp_zarr_json_of_number(metadata->no_data, is_float));
        /* In version 2, xarray takes the fill value for that. */
        if (array->version == 3)
            vp_put_json(&array->attributes, "_FillValue",
                        is_float ? encode_fill(metadata->no_data)
                                 : vp_zarr_json_of_number(metadata->no_data, false));
    }
    json_t *notes = vp_parse_band_notes(&metadata->band_notes);
    for (size_t i = 0; i < VP_COUNT(vp_value_keys); i++) {
        const char *text = vp_common_band_note(notes, (int)vp_series_channels(series), vp_value_keys[i].role);
        double number;
        if (text && !strcmp(vp_value_keys[i].key, "units") && !strchr(text, '&'))
            vp_put_json(&array->attributes, vp_value_keys[i].key, json_string(text));
        else if (text && vp_parse_gdal_number(text, strlen(text), &number))
            vp_put_json(&array->attributes, vp_value_keys[i].key, vp_zarr_json_of_number(number, true));
    }
    json_decref(notes);
    return array->attributes;
}

bool vp_add_description(const vp_series *series, const vp_metadata *metadata, vp_zarr_node *root) {
    static const char *const said_elsewhere[] =
        {"axes",   "type",  "convention", "left_out",          "nodata", "chunks", "shards",
         "levels", "tiled", "dimensions", "unread_coordinates"},
                             *const said_by_ome[] = {"spacing",    "units", "positions",
                                                     "descending", "name",  "display_ranges"};
    json_t *description = vp_description(series, metadata);
    for (size_t i = 0; i < VP_COUNT(said_elsewhere); i++)
        json_object_del(description, said_elsewhere[i]);
    for (size_t i = 0; i < VP_COUNT(said_by_ome) && series->convention == VP_OME; i++)
        json_object_del(description, said_by_ome[i]);
    json_t *captions = metadata->captions.bytes ? json_loadb(metadata->captions.data,
                                                             metadata->captions.bytes, JSON_ALLOW_NUL, NULL)
                                                : json_object();
    const bool is_added =
        description && !json_object_update_missing(root->attributes, captions) &&
        (json_object_size(description) == 1 || !json_object_set(root->attributes, own_key, description));
    json_decref(captions);
    json_decref(description);
    return is_added;
}

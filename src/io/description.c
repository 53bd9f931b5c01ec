#include "io/description.h"

#include "base/number.h"
#include "base/text.h"
#include "io/bands.h"
#include "io/place.h"

#include <stdlib.h>
#include <string.h>

static const char *const conventions[VP_CONVENTIONS] = {"none", "ImageJ",   "MetaMorph",
                                                        "OME",  "tifffile", "slide"};
static const char *const resolution_units[] = {"none", "inch", "cm"}, *const alphas[] = {"none", "straight",
                                                                                         "premultiplied"};
static const char *const geo_keys[VP_GEO_TAGS] = {
    "pixel_scale", "tiepoints", "transformation", "keys", "doubles", "texts", "rpc"};
static const char digits[] = "0123456789abcdef";

void vp_put_json(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value))
        json_decrefp(object);
}

static void put_bytes(json_t **object, const char *key, const uint8_t *data, int64_t bytes) {
    if (!data || !bytes)
        return;
    char *text = malloc(2 * bytes);
    for (int64_t i = 0; text && i < 2 * bytes; i++)
        text[i] = digits[data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    vp_put_json(object, key, text ? json_stringn(text, 2 * bytes) : NULL);
    free(text);
}

void vp_append_json(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value))
        json_decrefp(array);
}

static void put_unless_empty(json_t **object, const char *key, json_t *value) {
    if (!value || json_object_size(value) || json_array_size(value))
        vp_put_json(object, key, value);
    else
        json_decref(value);
}

json_t *vp_series_as_json(const vp_series *series) {
    const vp_axes *axes = &series->axes;
    json_t *shape = json_array(), *spacing = json_object(), *units = json_object(), *names = json_array(),
           *positions = json_object(), *descending = json_object();
    for (const vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        vp_append_json(&shape, json_integer(axis->length));
        if (axis->spacing > 0)
            vp_put_json(&spacing, (char[]){axis->name, 0}, json_real(axis->spacing));
        if (axis->origin != 0)
            vp_put_json(&positions, (char[]){axis->name, 0}, json_real(axis->origin));
        if (axis->descends)
            vp_put_json(&descending, (char[]){axis->name, 0}, json_true());
        if (*axis->unit)
            vp_put_json(&units, (char[]){axis->name, 0}, json_string(axis->unit));
    }
    for (int64_t i = 0; series->channel_names && i < vp_series_channels(series); i++)
        vp_append_json(&names, json_string(series->channel_names[i]));
    json_t *json =
        json_pack("{so ss?}", "shape", shape, "axes", axes->at[0].name ? vp_names_of(axes).text : NULL);
    put_unless_empty(&json, "spacing", spacing);
    put_unless_empty(&json, "units", units);
    put_unless_empty(&json, "positions", positions);
    put_unless_empty(&json, "descending", descending);
    put_unless_empty(&json, "channel_names", names);
    if (series->name)
        vp_put_json(&json, "name", json_string(series->name));
    return json;
}

static bool is_utf8(const char *text) {
    json_t *string = json_string(text);
    json_decref(string);
    return string;
}

/* These two repeat what the tags and the notes say, for those who do not read them. */
static void put_place(json_t **json, const vp_metadata *metadata) {
    vp_map_grid grid;
    const double *t = grid.transform;
    json_t *transform =
        vp_find_grid(metadata, &grid) ? json_pack("[ffffff]", t[0], t[1], t[2], t[3], t[4], t[5]) : NULL;
    if (transform)
        vp_put_json(json, "geotransform", transform);
    if (metadata->geo_tags[VP_GEO_KEYS].bytes)
        vp_put_json(json, "coordinate_system",
                    vp_epsg_code(metadata) ? json_sprintf("EPSG:%d", vp_epsg_code(metadata))
                                           : json_string("user-defined"));
}

/* These two repeat the band notes, for those who do not read them. */
static void put_value_scales(json_t **json, const vp_series *series, const vp_metadata *metadata) {
    const int bands = (int)vp_min(vp_series_channels(series), VP_MAX_CHANNELS);
    json_t *notes = vp_parse_band_notes(&metadata->band_notes);
    json_t *scales = vp_band_numbers(notes, bands, "scale", 1);
    json_t *offsets = vp_band_numbers(notes, bands, "offset", 0);
    if (scales)
        vp_put_json(json, "value_scales", scales);
    if (offsets)
        vp_put_json(json, "value_offsets", offsets);
    json_decref(notes);
}

static void put_band_names(json_t **json, const vp_series *series, const vp_metadata *metadata) {
    vp_arena arena;
    vp_arena_init(&arena);
    const char **names;
    json_t *list = vp_band_names(&metadata->band_notes,
                                 (int)vp_min(vp_series_channels(series), VP_MAX_CHANNELS), &arena, &names)
                       ? json_array()
                       : NULL;
    for (int64_t i = 0;
         list && names && !series->channel_names && i < vp_min(vp_series_channels(series), VP_MAX_CHANNELS);
         i++)
        vp_append_json(&list, json_string(names[i]));
    put_unless_empty(json, "channel_names", list);
    vp_arena_clear(&arena);
}

static void put_layout(json_t **json, const vp_series *series) {
    json_t *chunks = json_array(), *shards = json_array(), *ranges = json_array();
    for (int i = 0; i < series->axes.rank && vp_chunk_samples(&series->axes); i++) {
        vp_append_json(&chunks, json_integer(series->axes.at[i].chunk));
        if (series->axes.at[0].shard)
            vp_append_json(&shards, json_integer(series->axes.at[i].shard));
    }
    for (int64_t i = 0; series->display_ranges && i < vp_series_channels(series); i++)
        vp_append_json(&ranges,
                       json_pack("[ff]", series->display_ranges[i].low, series->display_ranges[i].high));
    put_unless_empty(json, "chunks", chunks);
    put_unless_empty(json, "shards", shards);
    put_unless_empty(json, "display_ranges", ranges);
}

static void put_dimensions(json_t **json, const vp_axes *axes) {
    json_t *dimensions = json_object(), *unread = json_object();
    for (const vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        const char letter[] = {axis->name, 0};
        if (axis->dimension && strcmp(axis->dimension, letter) != 0)
            vp_put_json(&dimensions, letter, json_string(axis->dimension));
        if (axis->has_unread_coordinates)
            vp_put_json(&unread, letter, json_true());
    }
    put_unless_empty(json, "dimensions", dimensions);
    put_unless_empty(json, "unread_coordinates", unread);
}

json_t *vp_description(const vp_series *series, const vp_metadata *metadata) {
    json_t *json = vp_series_as_json(series), *geo = json_object();
    vp_put_json(&json, "type", json_string(vp_type_name(series->type)));
    if (series->convention)
        vp_put_json(&json, "convention", json_string(conventions[series->convention]));
    if (series->left_out)
        vp_put_json(&json, "left_out", json_string(series->left_out));
    if (series->calibration)
        vp_put_json(&json, "calibration",
                    is_utf8(series->calibration) ? json_string(series->calibration) : json_string(""));
    put_layout(&json, series);
    put_dimensions(&json, &series->axes);
    put_place(&json, metadata);
    put_band_names(&json, series, metadata);
    put_value_scales(&json, series, metadata);
    if (metadata->description.bytes && is_utf8(metadata->description.data))
        vp_put_json(&json, "description", json_string(metadata->description.data));
    if (metadata->date.bytes && is_utf8(metadata->date.data))
        vp_put_json(&json, "date", json_string(metadata->date.data));
    if (metadata->has_alpha)
        vp_put_json(&json, "alpha", json_string(alphas[1 + metadata->premultiplied]));
    if (metadata->resolution[0] > 0) {
        vp_put_json(&json, "resolution", json_pack("[ff]", metadata->resolution[0], metadata->resolution[1]));
        vp_put_json(&json, "resolution_unit", json_string(resolution_units[metadata->unit]));
    }
    /* As text, because JSON has no NaN. */
    char number[VP_NUMBER_LENGTH];
    if (metadata->has_no_data)
        vp_put_json(&json, "nodata",
                    json_stringn(number, vp_format_number(number, metadata->no_data, VASTPIX_F64)));
    const struct {
        const char *key;
        int64_t value;
    } counts[] = {{"composite", series->is_composite},
                  {"not_rgb", metadata->not_colour},
                  {"orientation", metadata->orientation},
                  {"rate", metadata->sample_rate},
                  {"bits", metadata->has_24_bits ? 24 : 0},
                  {"speakers", metadata->speakers},
                  {"ambisonic", metadata->is_ambisonic},
                  {"min_is_white", metadata->is_min_white},
                  {"labels", metadata->holds_labels},
                  {"interleaved", series->is_interleaved},
                  {"tiled", series->is_tiled},
                  {"levels", series->levels > 1 ? series->levels : 0}};
    for (size_t i = 0; i < VP_COUNT(counts); i++)
        if (counts[i].value)
            vp_put_json(&json, counts[i].key, json_integer(counts[i].value));
    put_bytes(&json, "display_tables", (uint8_t *)series->display_tables,
              vp_series_channels(series) * (int64_t)sizeof(vp_display_table));
    put_bytes(&json, "colour_table", metadata->colour_table.data, metadata->colour_table.bytes);
    put_bytes(&json, "icc_profile", metadata->icc_profile.data, metadata->icc_profile.bytes);
    put_bytes(&json, "band_notes", metadata->band_notes.data, metadata->band_notes.bytes);
    for (int i = 0; i < VP_GEO_TAGS; i++)
        put_bytes(&geo, geo_keys[i], metadata->geo_tags[i].data, metadata->geo_tags[i].bytes);
    put_unless_empty(&json, "geotiff", geo);
    return json;
}

static vastpix_status refuse(const char *what, vastpix_error *error) {
    return vp_usage(error, "the description is not valid (%s); correct that, or leave it out", what);
}

vastpix_status vp_series_from_json(const json_t *json, vp_arena *arena, vp_series *series,
                                   vastpix_error *error) {
    for (vp_axis *axis = series->axes.at; axis < series->axes.at + series->axes.rank; axis++) {
        const char key[] = {axis->name, 0};
        vp_set_spacing(axis, json_number_value(json_object_get(json_object_get(json, "spacing"), key)),
                       json_string_value(json_object_get(json_object_get(json, "units"), key)));
        if (json_object_get(json, "positions"))
            axis->origin = json_number_value(json_object_get(json_object_get(json, "positions"), key));
        if (json_object_get(json, "descending"))
            axis->descends = json_is_true(json_object_get(json_object_get(json, "descending"), key));
    }
    const char *name = json_string_value(json_object_get(json, "name"));
    if (name && !(series->name = vp_keep_text(arena, name)))
        return vp_no_memory(error);
    const char *left_out = json_string_value(json_object_get(json, "left_out"));
    if (left_out && !(series->left_out = vp_keep_text(arena, left_out)))
        return vp_no_memory(error);
    const char *calibration = json_string_value(json_object_get(json, "calibration"));
    if (calibration && !(series->calibration = vp_keep_text(arena, calibration)))
        return vp_no_memory(error);
    const json_t *names = json_object_get(json, "channel_names");
    const size_t count = json_array_size(names);
    if (count != (size_t)vp_series_channels(series))
        return VASTPIX_OK;
    if (!(series->channel_names = vp_arena_alloc(arena, count, sizeof(char *))))
        return vp_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        name = json_string_value(json_array_get(names, i));
        if (!(series->channel_names[i] = vp_keep_text(arena, name ? name : "")))
            return vp_no_memory(error);
    }
    return VASTPIX_OK;
}

static vastpix_status take_bytes(const json_t *json, const char *key, vp_blob *blob, vastpix_error *error) {
    const json_t *value = json_object_get(json, key);
    const char *text = json_string_value(value);
    if (!value)
        return VASTPIX_OK;
    if (!text || strlen(text) % 2 || text[strspn(text, digits)])
        return refuse(key, error);
    if (!vp_set_blob(blob, text, (int64_t)strlen(text) / 2))
        return vp_no_memory(error);
    for (uint8_t *byte = blob->data; *text; text += 2)
        *byte++ = (uint8_t)((strchr(digits, text[0]) - digits) * 16 + strchr(digits, text[1]) - digits);
    return VASTPIX_OK;
}

static vastpix_status take_display_tables(const json_t *json, vp_arena *arena, vp_series *series,
                                          vastpix_error *error) {
    vp_blob tables = {0};
    VP_TRY(take_bytes(json, "display_tables", &tables, error));
    const bool fits =
        tables.data && tables.bytes == vp_series_channels(series) * (int64_t)sizeof(vp_display_table);
    if (fits && (series->display_tables = vp_arena_alloc(arena, tables.bytes, 1)))
        memcpy(series->display_tables, tables.data, tables.bytes);
    free(tables.data);
    return fits && !series->display_tables ? vp_no_memory(error) : VASTPIX_OK;
}

static int64_t count_at(const json_t *json, int64_t most) {
    return vp_clamp(json_integer_value(json), 0, most);
}

static vastpix_status take_layout(const json_t *json, vp_arena *arena, vp_series *series,
                                  vastpix_error *error) {
    for (int i = 0; i < series->axes.rank; i++) {
        series->axes.at[i].chunk =
            (int32_t)count_at(json_array_get(json_object_get(json, "chunks"), i), INT32_MAX);
        series->axes.at[i].shard =
            (int32_t)count_at(json_array_get(json_object_get(json, "shards"), i), INT32_MAX);
    }
    series->levels = (int)count_at(json_object_get(json, "levels"), VP_MAX_LEVELS);
    series->is_tiled = count_at(json_object_get(json, "tiled"), 1);
    series->is_interleaved = count_at(json_object_get(json, "interleaved"), 1);
    series->lacks_names = count_at(json_object_get(json, "unnamed"), 1);
    const json_t *ranges = json_object_get(json, "display_ranges");
    if (json_array_size(ranges) != (size_t)vp_series_channels(series))
        return VASTPIX_OK;
    vp_interval *range = series->display_ranges =
        vp_arena_alloc(arena, json_array_size(ranges), sizeof *range);
    for (size_t i = 0; range && i < json_array_size(ranges); i++)
        if (json_unpack(json_array_get(ranges, i), "[FF]", &range[i].low, &range[i].high))
            return refuse("display_ranges", error);
    return range ? VASTPIX_OK : vp_no_memory(error);
}

static bool take_dimensions(const json_t *json, vp_arena *arena, vp_axes *axes) {
    for (vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        const char letter[] = {axis->name, 0};
        const char *name = json_string_value(json_object_get(json_object_get(json, "dimensions"), letter));
        axis->has_unread_coordinates |=
            json_is_true(json_object_get(json_object_get(json, "unread_coordinates"), letter));
        if (name && !(axis->dimension = vp_keep_text(arena, name)))
            return false;
    }
    return true;
}

static vastpix_status take_place(json_t *geotiff, vp_metadata *metadata, vastpix_error *error) {
    for (int i = 0; i < VP_GEO_TAGS; i++)
        VP_TRY(take_bytes(geotiff, geo_keys[i], &metadata->geo_tags[i], error));
    json_t *cut = json_object_get(geotiff, "cut");
    double start[2], step[2];
    if (!cut)
        return VASTPIX_OK;
    if (json_unpack(cut, "[[FF][FF]]", &start[0], &step[0], &start[1], &step[1]) || step[0] == 0 ||
        step[1] == 0)
        return refuse("cut", error);
    return vp_move_place(metadata, start, step) ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status take_metadata(json_t *json, vp_series *series, vp_metadata *metadata,
                                    vastpix_error *error) {
    const char *convention = NULL, *alpha = NULL, *unit = NULL, *no_data = NULL;
    double across = 0, down = 0;
    json_int_t composite = 0, not_rgb = 0, orientation = 0, rate = 0, bits = 0, speakers = 0, ambisonic = 0;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, 0, "{s?s s?s s?s s?s s?[FF] s?I s?I s?I s?I s?I s?I s?I}", "convention",
                       &convention, "alpha", &alpha, "resolution_unit", &unit, "nodata", &no_data,
                       "resolution", &across, &down, "composite", &composite, "not_rgb", &not_rgb,
                       "orientation", &orientation, "rate", &rate, "bits", &bits, "speakers", &speakers,
                       "ambisonic", &ambisonic))
        return refuse(fault.text, error);
    int chosen[3] = {0};
    VP_TRY(vp_parse_choice("convention", convention, conventions, VP_CONVENTIONS, &chosen[0], error));
    VP_TRY(vp_parse_choice("alpha", alpha, alphas, VP_COUNT(alphas), &chosen[1], error));
    VP_TRY(vp_parse_choice("resolution_unit", unit, resolution_units, VP_COUNT(resolution_units), &chosen[2],
                           error));
    if (rate < 0 || rate > INT32_MAX || orientation < 0 || orientation > 8)
        return refuse("rate or orientation", error);
    if (no_data && !vp_parse_number(no_data, &metadata->no_data))
        return refuse("nodata", error);
    series->convention = chosen[0];
    series->is_composite = composite;
    metadata->has_alpha = chosen[1] && vp_series_channels(series) > 1;
    metadata->premultiplied = chosen[1] == 2;
    vp_set_resolution(metadata, across, down, chosen[2]);
    metadata->has_no_data = no_data;
    metadata->no_data_is_nan = no_data && vp_is_float(series->type);
    metadata->not_colour = not_rgb;
    metadata->orientation = (int)orientation;
    metadata->sample_rate = (int)rate;
    metadata->has_24_bits = bits == 24 && series->type == VASTPIX_I32;
    metadata->speakers =
        __builtin_popcount((uint32_t)speakers) == vp_series_channels(series) ? (uint32_t)speakers : 0;
    metadata->is_ambisonic = ambisonic;
    VP_TRY(take_bytes(json, "colour_table", &metadata->colour_table, error));
    metadata->is_min_white = json_integer_value(json_object_get(json, "min_is_white"));
    metadata->holds_labels = count_at(json_object_get(json, "labels"), 1);
    series->has_display = series->convention && (metadata->colour_table.bytes || metadata->is_min_white);
    const char *texts[] = {json_string_value(json_object_get(json, "description")),
                           json_string_value(json_object_get(json, "date"))};
    for (size_t i = 0; i < VP_COUNT(texts); i++)
        if (texts[i] && !vp_set_blob(i ? &metadata->date : &metadata->description, texts[i],
                                     (int64_t)strlen(texts[i]) + 1))
            return vp_no_memory(error);
    VP_TRY(take_bytes(json, "icc_profile", &metadata->icc_profile, error));
    VP_TRY(take_bytes(json, "band_notes", &metadata->band_notes, error));
    if (!vp_note_values(json_object_get(json, "values"), vp_series_channels(series), &metadata->band_notes))
        return vp_no_memory(error);
    VP_TRY(take_place(json_object_get(json, "geotiff"), metadata, error));
    return vp_check_metadata_bytes(vp_metadata_bytes(metadata), error);
}

static vastpix_status take_axes(const json_t *json, vp_series *series, vastpix_error *error) {
    const json_t *shape = json_object_get(json, "shape");
    const char *names = json_string_value(json_object_get(json, "axes"));
    if (!names && !shape)
        return VASTPIX_OK;
    if (!names || !json_array_size(shape) || json_array_size(shape) > VASTPIX_MAX_RANK)
        return refuse("axes and shape go together", error);
    series->axes = (vp_axes){0};
    for (size_t i = 0; i < json_array_size(shape); i++)
        vp_add_axis(&series->axes,
                    (vp_axis){.length = vp_clamp(json_integer_value(json_array_get(shape, i)), 0, VP_HUGE)});
    return vp_rename_axes(&series->axes, names, error);
}

vastpix_status vp_description_from_json(json_t *json, vp_arena *arena, vp_series *series,
                                        vp_metadata *metadata, vastpix_error *error) {
    VP_TRY(vp_series_from_json(json, arena, series, error));
    VP_TRY(take_display_tables(json, arena, series, error));
    VP_TRY(take_layout(json, arena, series, error));
    return take_dimensions(json, arena, &series->axes) ? take_metadata(json, series, metadata, error)
                                                       : vp_no_memory(error);
}

vastpix_status vp_parse_description(const char *text, vp_arena *arena, vp_series *series,
                                    vp_metadata *metadata, vastpix_error *error) {
    json_error_t fault;
    json_t *json = json_loads(text, 0, &fault);
    if (!json)
        return refuse(fault.text, error);
    const bool failed =
        take_axes(json, series, error) || vp_description_from_json(json, arena, series, metadata, error);
    json_decref(json);
    return failed ? error->status : VASTPIX_OK;
}

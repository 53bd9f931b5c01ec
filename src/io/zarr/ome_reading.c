/* What OME-Zarr, up to 0.5, says of an image. */
#include "io/zarr/zarr.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Space that is not called x, y or z goes by its place from the end. */
static char name_of_axis(const json_t *axis, int from_end) {
    const char *name = json_is_string(axis) ? json_string_value(axis) : vp_json_text(axis, "name"),
               *type = vp_json_text(axis, "type");
    if (!strcmp(type, "time") || !strcmp(type, "channel"))
        return *type;
    if (strlen(name) == 1 && strchr("tczyx", *name | ' '))
        return (char)(*name | ' ');
    return (char)(!strcmp(type, "space") && from_end < 3 ? 'x' + from_end : 'n');
}

/* Applies an object's transformations to the place of the first sample and to the spacing. */
static vastpix_status transform(const json_t *object, int axis, double *origin, double *spacing,
                                vastpix_error *error) {
    size_t index;
    const json_t *each;
    json_array_foreach(json_object_get(object, "coordinateTransformations"), index, each) {
        const char *type = vp_json_text(each, "type");
        const json_t *value = json_array_get(json_object_get(each, type), axis);
        if (!strcmp(type, "identity"))
            continue;
        if (!json_is_number(value) || (strcmp(type, "scale") != 0 && strcmp(type, "translation") != 0))
            return vp_fail(
                error, VASTPIX_ERROR_FILE,
                "its transformation '%.40s' is no scale or translation with a number for each axis; "
                "add --metadata none",
                type);
        *spacing *= *type == 's' ? json_number_value(value) : 1;
        *origin = *type == 's' ? *origin * json_number_value(value) : *origin + json_number_value(value);
    }
    return VASTPIX_OK;
}

static vastpix_status place_axis(const vp_zarr_opening *opening, int level, int axis, double *origin,
                                 double *spacing, vastpix_error *error) {
    *origin = 0;
    *spacing = 1;
    VP_TRY(transform(json_array_get(vp_datasets(&opening->group), level), axis, origin, spacing, error));
    return transform(vp_multiscale(&opening->group), axis, origin, spacing, error);
}

vastpix_status vp_read_ome_axes(vp_zarr_opening *opening, vastpix_error *error) {
    const json_t *given = json_object_get(vp_multiscale(&opening->group), "axes");
    const vp_read_request *request = &opening->source->request;
    vp_axes *axes = &opening->series.axes;
    vp_axis_names names = {""};
    vastpix_error ignored;
    if (json_object_get(vp_multiscale(&opening->group), "coordinateSystems"))
        return request->metadata == VP_NO_METADATA
                   ? VASTPIX_OK
                   : vp_unsupported(error, "%s",
                                    "it is of an OME-Zarr after 0.5; --metadata none reads its samples");
    /* Before 0.3 there were always these five. */
    for (int i = 0; i < axes->rank; i++)
        names.text[i] = (char)(given ? name_of_axis(json_array_get(given, i), axes->rank - 1 - i)
                                     : "ntczyx"[6 - axes->rank + i]);
    if ((given && json_array_size(given) != (size_t)axes->rank) || vp_rename_axes(axes, names.text, &ignored))
        return request->axes
                   ? VASTPIX_OK
                   : vp_fail(error, VASTPIX_ERROR_FILE,
                             "the axes in its OME metadata do not fit the shape %s; name them with --axes",
                             vp_describe_lengths(axes).text);
    for (int i = 0; i < axes->rank && request->metadata != VP_NO_METADATA; i++) {
        vp_axis *axis = &axes->at[i];
        const char *unit = vp_json_text(json_array_get(given, i), "unit");
        double origin, spacing, finest;
        VP_TRY(place_axis(opening, 0, i, &origin, &finest, error));
        VP_TRY(place_axis(opening, opening->level, i, &origin, &spacing, error));
        if (opening->level && (axis->name == 'x' || axis->name == 'y'))
            opening->source->level_steps[axis->name - 'x'] =
                spacing / finest > 0 && isfinite(spacing / finest) ? spacing / finest : 1;
        if (axis->name == 'c' || (spacing == 1 && origin == 0 && !*unit))
            continue;
        vp_set_spacing(axis, spacing, unit);
        if (vp_unit_name(axis))
            vp_set_spacing(axis, spacing, vp_unit_symbol(axis));
        axis->origin = axis->spacing > 0 && isfinite(origin) ? origin : 0;
    }
    return VASTPIX_OK;
}

static bool take_name(vp_zarr_opening *opening, int64_t channel, const char *name) {
    vp_series *series = &opening->series;
    const int64_t count = vp_series_channels(series);
    if (!series->channel_names &&
        (series->channel_names = vp_arena_alloc(&opening->arena, count, sizeof(char *))))
        for (int64_t i = 0; i < count; i++)
            series->channel_names[i] = "";
    return series->channel_names && (series->channel_names[channel] = vp_keep_text(&opening->arena, name));
}

/* Those that vastpix has left in its description may have more than one colour each. */
static bool take_display(vp_zarr_opening *opening, const json_t *channels) {
    vp_series *series = &opening->series;
    const size_t count = json_array_size(channels);
    vp_display_table *tables = vp_arena_alloc(&opening->arena, count, sizeof *tables);
    vp_interval *ranges = vp_arena_alloc(&opening->arena, count, sizeof *ranges);
    bool has_tables = !series->display_tables && !series->is_interleaved, has_ranges = true;
    for (size_t i = 0; tables && ranges && i < count; i++) {
        const json_t *channel = json_array_get(channels, i), *window = json_object_get(channel, "window");
        const char *colour = vp_json_text(channel, "color");
        colour += *colour == '#';
        has_tables &= strlen(colour) == 6;
        vp_set_display_colour(tables[i], (uint32_t)strtoul(colour, NULL, 16));
        ranges[i] = (vp_interval){.low = json_number_value(json_object_get(window, "start")),
                                  .high = json_number_value(json_object_get(window, "end"))};
        has_ranges &= ranges[i].low < ranges[i].high;
    }
    series->display_tables = has_tables ? tables : series->display_tables;
    series->display_ranges = has_ranges ? ranges : NULL;
    series->is_composite |= has_tables && count > 1;
    return tables && ranges;
}

vastpix_status vp_read_ome_channels(vp_zarr_opening *opening, vastpix_error *error) {
    const json_t *attributes = vp_ome_attributes(&opening->group),
                 *channels = json_object_get(json_object_get(attributes, "omero"), "channels"), *channel;
    const char *name = vp_json_text(vp_multiscale(&opening->group), "name");
    vp_series *series = &opening->series;
    opening->source->metadata.holds_labels |= json_object_get(attributes, "image-label") != NULL;
    if (*name && strcmp(name, "/") != 0 && !(series->name = vp_keep_text(&opening->arena, name)))
        return vp_no_memory(error);
    if (json_array_size(json_object_get(attributes, "multiscales")) > 1 ||
        json_object_get(json_object_get(attributes, "image-label"), "properties") ||
        json_object_get(json_object_get(attributes, "image-label"), "colors"))
        series->left_out =
            "the further multiscales, or the colours and properties of labels, that the input has";
    if (json_array_size(channels) != (size_t)vp_series_channels(series) ||
        json_array_size(channels) > VP_MAX_CHANNELS)
        return VASTPIX_OK;
    size_t index;
    json_array_foreach(channels, index, channel) {
        if (*vp_json_text(channel, "label") &&
            !take_name(opening, (int64_t)index, vp_json_text(channel, "label")))
            return vp_no_memory(error);
    }
    return take_display(opening, channels) ? VASTPIX_OK : vp_no_memory(error);
}

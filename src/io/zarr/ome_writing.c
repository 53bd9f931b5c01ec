/* OME-Zarr 0.4 goes with Zarr 2, and 0.5 with Zarr 3. */
#include "io/chunks/halving.h"
#include "io/description.h"
#include "io/zarr/zarr.h"

static json_t *axes_of(const vp_axes *axes) {
    json_t *list = json_array();
    for (const vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        const char *type = axis->name == 't'   ? "time"
                           : axis->name == 'c' ? "channel"
                           : axis->name >= 'x' ? "space"
                                               : "other";
        vp_append_json(&list, json_pack("{ss# ss ss*}", "name", &axis->name, 1, "type", type, "unit",
                                        vp_unit_name(axis)));
    }
    return list;
}

/* A level's pixel lies at the middle of those that it stands for. */
static json_t *dataset_of(vp_axes axes, int level) {
    for (vp_axis *axis = axes.at; axis < axes.at + axes.rank; axis++) {
        axis->spacing = axis->spacing > 0 ? axis->spacing : 1;
        axis->origin = axis->descends ? 0 : axis->origin;
        axis->descends = false;
    }
    axes = vp_level_axes(axes, level);
    json_t *scale = json_array(), *translation = json_array();
    bool is_moved = false;
    for (const vp_axis *axis = axes.at; axis < axes.at + axes.rank; axis++) {
        vp_append_json(&scale, json_real(axis->spacing));
        vp_append_json(&translation, json_real(axis->origin));
        is_moved |= axis->origin != 0;
    }
    json_t *transformations = json_pack("[{ss so}]", "type", "scale", "scale", scale);
    if (is_moved)
        vp_append_json(&transformations,
                       json_pack("{ss sO}", "type", "translation", "translation", translation));
    json_decref(translation);
    return json_pack("{so so}", "path", json_sprintf("%d", level), "coordinateTransformations",
                     transformations);
}

static bool is_rgb(const vp_series *series, const vp_metadata *metadata) {
    return series->is_interleaved && !metadata->not_colour &&
           vp_series_channels(series) - metadata->has_alpha == 3;
}

static json_t *channel_of(const vp_series *series, const vp_metadata *metadata, const json_t *name,
                          int channel) {
    const bool is_alpha = metadata->has_alpha && channel + 1 == vp_series_channels(series);
    const uint32_t colour = series->display_tables ? vp_display_colour(series->display_tables[channel])
                            : is_rgb(series, metadata) && !is_alpha ? 0xFF0000U >> 8 * channel
                                                                    : 0xFFFFFF;
    const vp_interval full = {.low = vp_is_float(series->type) ? 0 : vp_type_min(series->type),
                              .high = vp_full_scale(series->type)},
                      shown = series->display_ranges ? series->display_ranges[channel] : full;
    return json_pack("{sO* so sb s{sf sf sf sf}}", "label", json_string_length(name) ? name : NULL, "color",
                     json_sprintf("%06X", colour), "active", !is_alpha, "window", "min",
                     shown.low < full.low ? shown.low : full.low, "max",
                     shown.high > full.high ? shown.high : full.high, "start", shown.low, "end", shown.high);
}

/* Viewers choose better by themselves where nothing is known. */
static void put_channels(json_t **ome, const vp_series *series, const vp_metadata *metadata) {
    json_t *description = vp_description(series, metadata),
           *names = json_object_get(description, "channel_names");
    if (!description || names || series->display_tables || series->display_ranges ||
        is_rgb(series, metadata)) {
        json_t *channels = description ? json_array() : NULL;
        for (int i = 0; i < vp_series_channels(series); i++)
            vp_append_json(&channels, channel_of(series, metadata, json_array_get(names, i), i));
        vp_put_json(ome, "omero", json_pack("{so}", "channels", channels));
    }
    json_decref(description);
}

json_t *vp_ome_zarr_attributes(const vp_series *series, const vp_metadata *metadata,
                               const vp_target *target) {
    const char *old_version = target->zarr_version == 2 ? "0.4" : NULL;
    const bool is_label = target->is_label || (metadata->holds_labels && !vp_is_float(series->type));
    json_t *datasets = json_array();
    for (int level = 0; level < vp_max(series->levels, 1); level++)
        vp_append_json(&datasets, dataset_of(series->axes, level));
    json_t *ome =
        json_pack("{ss* s[{ss* ss* so so ss}]}", "version", old_version ? NULL : "0.5", "multiscales",
                  "version", old_version, "name", series->name, "axes", axes_of(&series->axes), "datasets",
                  datasets, "type", vp_halving_for(&series->axes, metadata).has_classes ? "mode" : "mean");
    if (is_label)
        vp_put_json(&ome, "image-label",
                    json_pack("{ss* so*}", "version", old_version, "source",
                              target->is_label ? json_pack("{ss}", "image", "../../") : NULL));
    else if (!target->omits_metadata)
        put_channels(&ome, series, metadata);
    return old_version ? ome : json_pack("{so}", "ome", ome);
}

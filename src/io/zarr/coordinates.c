/* xarray and GDAL keep an array for each dimension beside the data, with the middles of its samples. */
#include "io/zarr/zarr.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What lies beside the array under this name. Sets `path`, to be freed, only if that is an array. */
static vastpix_status find_beside(const vp_zarr_opening *opening, const char *name, char **path,
                                  vp_zarr_node *node, vastpix_error *error) {
    char *own = realpath(opening->folder, NULL), *group = own ? vp_beside(own, ".") : NULL;
    vastpix_error fault;
    *path = NULL;
    *node = (vp_zarr_node){0};
    const bool is_found = group && vp_zarr_document_in(group) &&
                          !vp_follow_zarr_path(group, name, path, &fault) &&
                          !vp_read_zarr_node(*path, node, &fault) && node->is_array;
    if (!is_found) {
        free(*path);
        *path = NULL;
    }
    free(own);
    free(group);
    return group ? VASTPIX_OK : vp_no_memory(error);
}

typedef struct {
    double first, step; /* the latter is 0 unless they are even */
    vp_axis with_unit;
} coordinates;

static bool read_steps(vp_source *source, int64_t length, coordinates *found) {
    vastpix_error ignored;
    double ends[2] = {0}, values[512];
    const vastpix_type type = source->shape.type;
    bool is_read = source->shape.is_signal && source->shape.width == length && source->page_count == 1 &&
                   source->shape.channels == 1 && source->share.held_bytes < VP_MAX_METADATA_BYTES;
    for (int i = 0; i < 2 && is_read; i++) {
        const vp_view one = vp_packed_view(values, &source->shape, (vp_rect){i * (length - 1), 0, 1, 1}, 0);
        is_read = !vp_read_plane(source, &one, &ignored);
        ends[i] = is_read ? vp_load(type, values) : 0;
    }
    const double step = (ends[1] - ends[0]) / (double)(length - 1);
    for (int64_t done = 0; is_read && done < length; done += VP_COUNT(values)) {
        const vp_view run = vp_packed_view(values, &source->shape,
                                           (vp_rect){done, 0, vp_min(length - done, VP_COUNT(values)), 1}, 0);
        is_read = !vp_read_plane(source, &run, &ignored);
        for (int64_t i = 0; is_read && i < run.rect.width; i++)
            is_read = fabs(vp_load(type, vp_at(&run, done + i, 0)) - ends[0] - step * (double)(done + i)) <
                      fabs(step) / 10;
    }
    found->first = ends[0];
    found->step = is_read ? step : 0;
    return is_read;
}

static vastpix_status read_coordinates(const vp_zarr_opening *opening, const vp_axis *axis,
                                       coordinates *found, vastpix_error *error) {
    const vp_source *main = opening->source;
    char *path;
    vp_zarr_node node;
    const vastpix_status status = find_beside(opening, axis->dimension, &path, &node, error);
    vp_source *source = NULL;
    vastpix_error ignored;
    const vp_read_request request = {.metadata = VP_NO_METADATA,
                                     .threads = 1,
                                     .allowance = VP_MAX_METADATA_BYTES,
                                     .listener = main->request.listener};
    if (path &&
        (vp_open_source(path, &request, &source, &ignored) || !read_steps(source, axis->length, found)))
        vp_warn(main->request.listener, main->path,
                "it is read without the coordinates of %.100s, which are not evenly spaced numbers",
                axis->dimension);
    found->with_unit.name = axis->name;
    vp_set_spacing(&found->with_unit, fabs(found->step), vp_json_text(node.attributes, "units"));
    vp_close_source(source);
    vp_free_zarr_node(&node);
    free(path);
    return status;
}

/* rioxarray has it in an array that the attributes name, and GDAL in the attributes. */
static vastpix_status read_coordinate_system(const vp_zarr_opening *opening, vastpix_error *error) {
    const json_t *attributes = opening->node.attributes;
    const char *name = vp_json_text(attributes, "grid_mapping");
    char *path;
    vp_zarr_node mapping;
    const vastpix_status status = find_beside(opening, *name ? name : "spatial_ref", &path, &mapping, error);
    const char *const texts[] = {vp_json_text(json_object_get(attributes, "_CRS"), "wkt"),
                                 vp_json_text(mapping.attributes, "crs_wkt"),
                                 vp_json_text(mapping.attributes, "spatial_ref")};
    size_t first = 0;
    while (first + 1 < VP_COUNT(texts) && !*texts[first])
        first++;
    const bool is_set = !*texts[first] || vp_set_coordinate_system(&opening->source->metadata, texts[first]);
    vp_free_zarr_node(&mapping);
    free(path);
    return is_set ? status : vp_no_memory(error);
}

vastpix_status vp_check_zarr_coordinates(const char *path, const vp_axes *axes, const json_t *dimensions,
                                         vastpix_error *error) {
    for (size_t i = 0; i < json_array_size(dimensions); i++) {
        const char *name = json_string_value(json_array_get(dimensions, i));
        char *beside = strcmp(name, basename(path)) ? vp_beside(path, name) : NULL;
        vp_zarr_node node = {0};
        vastpix_error ignored;
        const json_t *shape = beside && !vp_read_zarr_node(beside, &node, &ignored)
                                  ? json_object_get(node.document, "shape")
                                  : NULL;
        const int64_t length =
            json_array_size(shape) == 1 ? json_integer_value(json_array_get(shape, 0)) : axes->at[i].length;
        vp_free_zarr_node(&node);
        free(beside);
        if (length != axes->at[i].length)
            return vp_usage(error,
                            "the result has %" PRId64 " samples along %.100s, but its group has %" PRId64
                            " coordinates for that; write to another group or store",
                            axes->at[i].length, name, length);
    }
    return VASTPIX_OK;
}

/* Those of a batch axis, such as dates, are not read. */
static vastpix_status find_batch_coordinates(vp_zarr_opening *opening, vastpix_error *error) {
    vp_axes *axes = &opening->series.axes;
    for (vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        if (!axis->dimension || strchr("xyzc", axis->name))
            continue;
        char *path;
        vp_zarr_node node;
        const vastpix_status status = find_beside(opening, axis->dimension, &path, &node, error);
        axis->has_unread_coordinates = path;
        vp_free_zarr_node(&node);
        free(path);
        VP_TRY(status);
    }
    return VASTPIX_OK;
}

vastpix_status vp_read_zarr_coordinates(vp_zarr_opening *opening, vastpix_error *error) {
    vp_axes *axes = &opening->series.axes;
    vp_metadata *metadata = &opening->source->metadata;
    coordinates found[VP_SPACE_AXES] = {0};
    if (axes->rank < 2)
        return VASTPIX_OK;
    VP_TRY(find_batch_coordinates(opening, error));
    for (const vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++)
        if (axis->name >= 'x' && axis->dimension && axis->length > 1 && axis->length < INT32_MAX)
            VP_TRY(read_coordinates(opening, axis, &found[axis->name - 'x'], error));
    const coordinates *x = &found[VP_X], *y = &found[VP_Y];
    if (x->step != 0 && y->step != 0) {
        VP_TRY(read_coordinate_system(opening, error));
        const double transform[] = {x->first - x->step / 2, x->step, 0, y->first - y->step / 2, 0, y->step};
        if (vp_has_place(metadata) || (axes->at[vp_find_axis(axes, 'x')].dimension[0] | ' ') == 'l')
            return vp_set_transform(metadata, transform) ? VASTPIX_OK : vp_no_memory(error);
    }
    for (vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        const coordinates *own = axis->name >= 'x' ? &found[axis->name - 'x'] : NULL;
        if (!own || own->step == 0 || (own->step == 1 && !*own->with_unit.unit))
            continue;
        vp_set_spacing(axis, own->with_unit.spacing, own->with_unit.unit);
        axis->origin = own->first;
        axis->descends = own->step < 0;
    }
    return VASTPIX_OK;
}

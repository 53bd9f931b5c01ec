/* A store that one machine starts and publishes, and that others fill. */
#include "base/text.h"
#include "io/chunks/gather.h"
#include "io/description.h"
#include "io/zarr/chunk_writer.h"
#include "io/zarr/zarr.h"

#include <stdlib.h>

char *vp_zarr_level_folder(const char *root, bool is_image, int level) {
    vp_string folder = {0};
    vp_append(&folder, is_image ? "%s/%d" : "%s", root, level);
    return folder.text;
}

json_t *vp_share_zarr(const vp_sink *sink) {
    const vp_chunked_output output = vp_chunked_output_for(&sink->metadata);
    const vp_halving *halving = &output.halving;
    json_t *store = vp_series_as_json(&(vp_series){.axes = output.axes}), *unit = json_array();
    for (int i = 0; i < output.axes.rank; i++)
        vp_append_json(&unit, json_integer(vp_side_to_halve(
                                  &output, i, vp_max(output.axes.at[i].shard, output.axes.at[i].chunk))));
    char *path = realpath(sink->store.folder, NULL);
    vp_put_json(&store, "path", json_string(path));
    free(path);
    vp_put_json(&store, "type", json_string(vp_type_name(output.type)));
    vp_put_json(&store, "unit", unit);
    vp_put_json(&store, "levels", json_integer(output.levels));
    vp_put_json(&store, "is_image", json_boolean(sink->metadata.series->convention == VP_OME));
    vp_put_json(&store, "halving",
                json_pack("[iiibbbo]", halving->x, halving->y, halving->alpha, halving->is_premultiplied,
                          halving->has_classes, halving->has_no_data,
                          vp_zarr_json_of_number(halving->no_data, true)));
    return store;
}

static bool read_halving(const json_t *store, int rank, vp_halving *halving) {
    int flags[3];
    json_t *no_data;
    if (json_unpack(json_object_get(store, "halving"), "[iiibbbo]", &halving->x, &halving->y, &halving->alpha,
                    &flags[0], &flags[1], &flags[2], &no_data))
        return false;
    halving->is_premultiplied = flags[0];
    halving->has_classes = flags[1];
    halving->has_no_data = flags[2];
    return vp_zarr_number(no_data, &halving->no_data) && vp_min(halving->x, halving->y) >= 0 &&
           vp_max(vp_max(halving->x, halving->y), halving->alpha) < rank;
}

static bool has_whole_units(const json_t *store, const vp_axes *axes, const vp_slice *part) {
    for (int i = 0; i < axes->rank; i++) {
        const int64_t unit = json_integer_value(json_array_get(json_object_get(store, "unit"), i)),
                      start = part->start[i], length = part->length[i], rest = axes->at[i].length - start;
        if (unit < 1 || start < 0 || start % unit || length < 1 || length > rest ||
            (length < rest && length % unit))
            return false;
    }
    return true;
}

static vastpix_status write_part(const json_t *store, const char *folder, const char *scratch, vp_slice *part,
                                 vastpix_error *error) {
    vp_zarr_node node;
    vp_zarr_array array;
    vastpix_status status = vp_read_zarr_node(folder, &node, error);
    if (!status)
        status = node.is_array
                     ? vp_parse_zarr_array(&node, &array, error)
                     : vp_fail(error, VASTPIX_ERROR_FILE,
                               "the store that is being written is not here; the job has ended, or this "
                               "machine does not share its file system");
    vp_free_zarr_node(&node);
    VP_TRY(status);
    part->type = array.type;
    if (part->rank != array.axes.rank || !has_whole_units(store, &array.axes, part))
        return vp_usage(error, "the part does not consist of whole units of the store");
    *part = vp_packed_slice(*part, part->data, NULL);
    vp_zarr_writer *writer;
    vp_zarr_worker worker = {0};
    if (!(status = vp_open_zarr_writer(folder, scratch, &array, &writer, error)))
        status = vp_write_zarr_chunks(writer, &worker, part, false, error);
    vp_close_zarr_writer(writer);
    vp_free_zarr_worker(&worker);
    return status;
}

vastpix_status vp_write_shared_zarr(const json_t *store, int level, vp_slice part, void *halved,
                                    vastpix_error *error) {
    const char *root = vp_json_text(store, "path");
    vp_halving halving;
    if (!*root || level < 0 || level >= json_integer_value(json_object_get(store, "levels")) ||
        (halved && !read_halving(store, part.rank, &halving)))
        return vp_usage(error, "the order has no store with this level");
    char *folder = vp_zarr_level_folder(root, json_is_true(json_object_get(store, "is_image")), level),
         *scratch = vp_beside(root, ".");
    const vastpix_status status =
        folder && scratch ? write_part(store, folder, scratch, &part, error) : vp_no_memory(error);
    free(folder);
    free(scratch);
    if (status)
        vp_prefix_error(error, root);
    if (!status && halved) {
        const vp_slice to = vp_packed_slice(vp_halved_slice(&halving, part), halved, NULL);
        vp_halve_samples(&halving, &to, &part, NULL);
    }
    return status;
}

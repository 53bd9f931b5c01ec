/* Which array a path means. */
#include "base/text.h"
#include "io/zarr/zarr.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_BYTES = 360 };

typedef struct {
    vp_string first, list;
    int count;
    bool takes_coordinates, is_cut;
} candidates;

/* xarray stores coordinates as arrays beside the data. */
static bool is_coordinate(const char *path, const vp_zarr_node *node) {
    const size_t rank = json_array_size(json_object_get(node->document, "shape"));
    const char *dimension = json_string_value(json_array_get(vp_zarr_dimensions(node), 0));
    return !rank || (rank == 1 && dimension && !strcmp(dimension, basename(path)));
}

static vp_walk_on consider(void *context, const char *path, const vp_zarr_node *node) {
    candidates *found = context;
    if (!vp_is_ome_image(node) &&
        !(node->is_array && (found->takes_coordinates || !is_coordinate(path, node))))
        return VP_GO_INTO;
    if ((found->is_cut = found->list.length > LISTED_BYTES))
        return VP_STOP_WALK;
    if (!found->count++)
        vp_append(&found->first, "%s", path);
    vp_append(&found->list, "%s%s", found->count > 1 ? ", " : "", path);
    return VP_GO_PAST;
}

/* Replaces the opening's folder by one below it, and reads that as its node. */
static vastpix_status go_down(vp_zarr_opening *opening, const char *path, vastpix_error *error) {
    char *above = opening->folder;
    const vastpix_status status = vp_follow_zarr_path(above, path, &opening->folder, error);
    free(above);
    VP_TRY(status);
    vp_free_zarr_node(&opening->node);
    return vp_blame(path, vp_read_zarr_node(opening->folder, &opening->node, error), error);
}

static vastpix_status choose(vp_zarr_opening *opening, candidates *found, vastpix_error *error) {
    VP_TRY(vp_walk_zarr(opening->folder, consider, found, error));
    found->takes_coordinates = !found->count;
    VP_TRY(found->count ? VASTPIX_OK : vp_walk_zarr(opening->folder, consider, found, error));
    if (found->list.failed || found->first.failed)
        return vp_no_memory(error);
    if (!found->count)
        return vp_fail(error, VASTPIX_ERROR_FILE, "%s; check the path",
                       opening->node.version
                           ? "this Zarr group holds no array"
                           : "this folder has no zarr.json or .zarray, so it is no Zarr store");
    const bool is_plate = json_object_get(vp_ome_attributes(&opening->node), "plate");
    if (found->count > 1 || found->is_cut || is_plate)
        return vp_usage(error, "this is a %s; add one of its %s to the path: %s%s",
                        is_plate ? "plate" : "group", is_plate ? "images" : "arrays or images",
                        found->list.text, found->is_cut ? " and more" : "");
    opening->source->extras = "the rest of its group";
    return go_down(opening, found->first.text, error);
}

static bool is_level_folder(const vp_zarr_node *image, const char *name) {
    size_t index;
    const json_t *dataset;
    json_array_foreach(vp_datasets(image), index, dataset) {
        const char *path = vp_json_text(dataset, "path");
        if (strcspn(path, "/") == strlen(name) && !strncmp(path, name, strlen(name)))
            return true;
    }
    return false;
}

static vp_walk_on note_any(void *found, const char *path, const vp_zarr_node *node) {
    (void)path, (void)node;
    *(bool *)found = true;
    return VP_STOP_WALK;
}

/* What a result that replaces the image would not have. */
static void note_extras(vp_zarr_opening *opening) {
    DIR *folder = opendir(opening->folder);
    bool has_more = !folder;
    for (const struct dirent *entry; !has_more && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        vastpix_error ignored;
        char *labels = strcmp(name, "labels") ? NULL : vp_path_in(opening->folder, name);
        if (!labels || vp_walk_zarr(labels, note_any, &has_more, &ignored))
            has_more =
                *name != '.' && strcmp(name, "zarr.json") != 0 && !is_level_folder(&opening->group, name);
        free(labels);
    }
    if (folder)
        closedir(folder);
    if (has_more)
        opening->source->extras = "its labels, or what else it holds beside its levels";
}

static vastpix_status enter_image(vp_zarr_opening *opening, vastpix_error *error) {
    vp_source *source = opening->source;
    opening->group = opening->node;
    opening->node = (vp_zarr_node){0};
    const json_t *datasets = vp_datasets(&opening->group);
    if (!json_array_size(datasets))
        return vp_corrupt(error, "%s", "its multiscales list no dataset");
    source->levels = (int)vp_min((int64_t)json_array_size(datasets), VP_MAX_LEVELS);
    VP_TRY(vp_check_level(source, error));
    note_extras(opening);
    const char *path = vp_json_text(json_array_get(datasets, opening->level = source->request.level), "path");
    VP_TRY(go_down(opening, path, error));
    return opening->node.is_array
               ? VASTPIX_OK
               : vp_corrupt(error, "it lists the dataset '%.200s', but has no such array", path);
}

/* A level that is named by its path still has its image's axes. */
static void find_image_above(vp_zarr_opening *opening) {
    char *own = realpath(opening->folder, NULL), *above = own ? vp_beside(own, ".") : NULL;
    vastpix_error ignored;
    const json_t *dataset = NULL;
    if (above && !vp_read_zarr_node(above, &opening->group, &ignored))
        while ((dataset = json_array_get(vp_datasets(&opening->group), opening->level)) &&
               strcmp(vp_json_text(dataset, "path"), basename(own)) != 0)
            opening->level++;
    if (!dataset) {
        vp_free_zarr_node(&opening->group);
        opening->level = 0;
    }
    free(own);
    free(above);
}

vastpix_status vp_find_zarr_array(vp_zarr_opening *opening, vastpix_error *error) {
    if (!(opening->folder = strdup(opening->source->path)))
        return vp_no_memory(error);
    VP_TRY(vp_read_zarr_node(opening->folder, &opening->node, error));
    if (!opening->node.is_array && !vp_is_ome_image(&opening->node)) {
        candidates found = {0};
        const vastpix_status status = choose(opening, &found, error);
        free(found.first.text);
        free(found.list.text);
        VP_TRY(status);
    }
    if (!opening->node.is_array) {
        opening->series.convention =
            opening->source->request.metadata == VP_NO_METADATA ? VP_NO_CONVENTION : VP_OME;
        return enter_image(opening, error);
    }
    find_image_above(opening);
    return vp_check_level(opening->source, error);
}

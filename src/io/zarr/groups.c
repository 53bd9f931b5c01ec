#include "io/zarr/groups.h"

#include "io/description.h"
#include "io/zarr/zarr.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX];
} folder_path;

static folder_path folder_named(const char *path) {
    folder_path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s", (int)vp_path_length(path), path);
    return folder;
}

/* Above the first name of a relative path lies ".", and above that "..". */
static folder_path above(folder_path folder) {
    char *name = basename(folder.text);
    if (!strcmp(name, ".") || !strcmp(name, ".."))
        snprintf(name + strlen(name), folder.text + sizeof folder.text - name - strlen(name), "/..");
    else
        snprintf(name, 2, "%s", name == folder.text ? "." : "");
    return folder_named(folder.text);
}

bool vp_is_named_as_store(const char *path) {
    const size_t length = vp_path_length(path);
    return length > 5 && !strncasecmp(path + length - 5, ".zarr", 5);
}

static bool is_missing(const folder_path *folder) {
    return access(folder->text, F_OK) && errno == ENOENT;
}

bool vp_is_store(const char *path) {
    struct stat info;
    return !stat(path, &info) && S_ISDIR(info.st_mode) &&
           (vp_zarr_document_in(path) || vp_is_named_as_store(path));
}

bool vp_lies_in_store(const char *path) {
    folder_path folder = above(folder_named(path));
    for (; is_missing(&folder) && *basename(folder.text) != '.'; folder = above(folder))
        if (vp_is_named_as_store(folder.text))
            return !access(above(folder).text, F_OK) || vp_lies_in_store(folder.text);
    return vp_zarr_document_in(folder.text);
}

static bool is_empty_folder(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (folder && count < 3 && readdir(folder))
        count++;
    return folder && !closedir(folder) && count < 3;
}

static vastpix_status check_replaceable(const char *path, vastpix_error *error) {
    vp_zarr_node node;
    const folder_path own = folder_named(path);
    const vastpix_status status = vp_read_zarr_node(path, &node, error);
    const bool may_go = access(own.text, F_OK) || is_empty_folder(path) || node.version;
    const bool is_group = node.version && !node.is_array && !vp_is_ome_image(&node);
    vp_free_zarr_node(&node);
    if (!status && is_group && vp_lies_in_store(path))
        return vp_usage(error, "it is a group within a store, so it is not replaced; write to a name in it");
    VP_TRY(vp_blame("what is there cannot be read as a store, so it is not replaced", status, error));
    return may_go ? VASTPIX_OK
                  : vp_usage(error, "it exists and is no Zarr store, so it is not replaced; remove it, or "
                                    "choose another name");
}

static vastpix_status take_from_groups(vp_target *target, const vp_zarr_node *nearest,
                                       const vp_zarr_node *image, bool is_in_nearest, vastpix_error *error) {
    const folder_path own = folder_named(target->path);
    if (nearest->is_array)
        return vp_usage(error,
                        "it would lie within a Zarr array, which can hold no other; write beside that");
    if (is_in_nearest && vp_is_ome_image(nearest) &&
        (!is_missing(&own) || !strcmp(basename(own.text), "labels")))
        return vp_usage(error,
                        "it is a part of an OME-Zarr image; write to labels/NAME in that, or beside it");
    if (nearest->version && target->zarr_version && nearest->version != target->zarr_version)
        return vp_usage(error, "the group above it is Zarr %d; leave out --zarr", nearest->version);
    target->zarr_version = nearest->version ? nearest->version : target->zarr_version;
    target->is_label = vp_is_ome_image(image);
    target->is_ome |= target->is_label;
    target->image_levels = (int)vp_min((int64_t)json_array_size(vp_datasets(image)), VP_MAX_LEVELS);
    return VASTPIX_OK;
}

vastpix_status vp_examine_zarr_target(vp_target *target, vastpix_error *error) {
    VP_TRY(check_replaceable(target->path, error));
    if (!(target->is_in_store = vp_lies_in_store(target->path)))
        return VASTPIX_OK;
    const folder_path parent = above(folder_named(target->path));
    folder_path existing = parent;
    while (is_missing(&existing))
        existing = above(existing);
    vp_zarr_node nearest, image = {0};
    vastpix_status status = vp_read_zarr_node(existing.text, &nearest, error);
    if (!status && !strcmp(basename(parent.text), "labels"))
        status = vp_read_zarr_node(above(parent).text, &image, error);
    if (!status)
        status = take_from_groups(target, &nearest, &image, !is_missing(&parent), error);
    vp_free_zarr_node(&nearest);
    vp_free_zarr_node(&image);
    return status;
}

static vastpix_status make_group(const folder_path *folder, int version, vastpix_error *error) {
    if (!is_missing(folder))
        return VASTPIX_OK;
    const folder_path parent = above(*folder);
    VP_TRY(make_group(&parent, version, error));
    if (mkdir(folder->text, 0777))
        return errno == EEXIST ? VASTPIX_OK : vp_write_failed(error);
    vp_zarr_node group = vp_new_zarr_group(version);
    const vastpix_status status = vp_write_zarr_node(folder->text, &group, error);
    vp_free_zarr_node(&group);
    return status;
}

vastpix_status vp_make_zarr_groups(const vp_target *target, const char *destination, vastpix_error *error) {
    const folder_path parent = above(folder_named(destination));
    return target->is_in_store ? make_group(&parent, target->zarr_version, error) : VASTPIX_OK;
}

/* False if memory ran out. */
static bool list_label(vp_zarr_node *group, const char *name) {
    if (group->version == 3 && !json_is_object(json_object_get(group->attributes, "ome")) &&
        json_object_set_new(group->attributes, "ome", json_pack("{ss}", "version", "0.5")))
        return false;
    json_t *ome = vp_ome_attributes(group), *each;
    size_t index;
    if (!json_is_array(json_object_get(ome, "labels")) && json_object_set_new(ome, "labels", json_array()))
        return false;
    json_array_foreach(json_object_get(ome, "labels"), index, each) {
        if (json_is_string(each) && !strcmp(json_string_value(each), name))
            return true;
    }
    return !json_array_append_new(json_object_get(ome, "labels"), json_string(name));
}

static void put_document(json_t **all, const char *path, const char *name, json_t *document) {
    char key[PATH_MAX];
    snprintf(key, sizeof key, "%s%s%s", path, *path && *name ? "/" : "", name);
    vp_put_json(all, key, json_incref(document));
}

static vp_walk_on copy_documents(void *all, const char *path, const vp_zarr_node *node) {
    json_object_del(node->document, "consolidated_metadata");
    put_document(all, path, node->version == 3 ? "" : node->is_array ? ".zarray" : ".zgroup", node->document);
    if (node->version == 2)
        put_document(all, path, ".zattrs", node->attributes);
    return VP_GO_INTO;
}

/* Readers trust a group's copy of all the documents below it. */
static vastpix_status consolidate(const char *folder, vp_zarr_node *group, vastpix_error *error) {
    json_t *copy = json_incref(json_object_get(group->document, "consolidated_metadata"));
    VP_TRY(group->version == 2 && !copy ? vp_read_zarr_json(folder, ".zmetadata", &copy, error) : VASTPIX_OK);
    json_t *all = json_is_object(copy) ? json_object() : NULL;
    vastpix_status status = all ? vp_walk_zarr(folder, copy_documents, &all, error) : VASTPIX_OK;
    if (all && group->version == 2)
        copy_documents(&all, "", group);
    if (!status && json_is_object(copy))
        status = json_object_set(copy, "metadata", all) ? vp_no_memory(error)
                 : group->version == 2 ? vp_write_zarr_json(folder, ".zmetadata", copy, error)
                                       : vp_write_zarr_node(folder, group, error);
    json_decref(all);
    json_decref(copy);
    return status;
}

/* Other jobs may be adding to the same group. Not every file system can lock a folder. */
static vastpix_status tell_group(const char *folder, int version, const char *label, vastpix_error *error) {
    const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    vp_zarr_node group;
    vastpix_status status = vp_read_zarr_node(folder, &group, error);
    if (!status && !group.version)
        group = vp_new_zarr_group(version);
    if (!status && label)
        status = list_label(&group, label) ? vp_write_zarr_node(folder, &group, error) : vp_no_memory(error);
    if (!status)
        status = consolidate(folder, &group, error);
    vp_free_zarr_node(&group);
    if (lock >= 0)
        close(lock);
    return status;
}

vastpix_status vp_tell_zarr_groups(const vp_target *target, const char *destination, vastpix_error *error) {
    const folder_path own = folder_named(destination);
    const char *label = target->is_label ? basename(own.text) : NULL;
    folder_path folder = above(own);
    for (int depth = 0; target->is_in_store && depth < 64 && (label || vp_zarr_document_in(folder.text));
         depth++) {
        VP_TRY(tell_group(folder.text, target->zarr_version, label, error));
        folder = above(folder);
        label = NULL;
    }
    return VASTPIX_OK;
}

/* A node is a folder of a Zarr store: an array or a group. Messages leave out its path. */
#ifndef VP_ZARR_NODE_H
#define VP_ZARR_NODE_H

#include "base/error.h"

#include <jansson.h>

typedef struct {
    int version; /* 2 or 3; 0 if the folder is no node */
    bool is_array;
    json_t *document;   /* zarr.json, .zarray or .zgroup */
    json_t *attributes; /* an object, which version 3 has within the document */
} vp_zarr_node;

/* Free the node even if this fails. */
vastpix_status vp_read_zarr_node(const char *folder, vp_zarr_node *node, vastpix_error *error);
void vp_free_zarr_node(vp_zarr_node *node);
/* Its document and its attributes are NULL if memory ran out. */
vp_zarr_node vp_new_zarr_group(int version);
vastpix_status vp_write_zarr_node(const char *folder, const vp_zarr_node *node, vastpix_error *error);

/* The name of the file that makes the folder a node, or NULL. */
const char *vp_zarr_document_in(const char *folder);

/* Python writes NaN, Infinity and integers of any size, which jansson refuses. Those are read as marked text,
 * and written back as they were. `*json` is NULL if there is no such file. */
vastpix_status vp_read_zarr_json(const char *folder, const char *name, json_t **json, vastpix_error *error);
vastpix_status vp_write_zarr_json(const char *folder, const char *name, const json_t *json,
                                  vastpix_error *error);

/* A number, a truth value, or text such as "NaN". False for anything else. */
bool vp_zarr_number(const json_t *json, double *value);
json_t *vp_zarr_json_of_number(double value, bool is_float);

/* "" unless the object has text under that key. */
static inline const char *vp_json_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Where a group has what OME says of it. */
static inline json_t *vp_ome_attributes(const vp_zarr_node *node) {
    json_t *own = json_object_get(node->attributes, "ome");
    return own ? own : node->attributes;
}

static inline bool vp_is_ome_image(const vp_zarr_node *node) {
    return !node->is_array && json_object_get(vp_ome_attributes(node), "multiscales");
}

/* Visits the nodes below a folder, by name, with their paths from there. It follows no link. */
typedef enum { VP_GO_INTO, VP_GO_PAST, VP_STOP_WALK } vp_walk_on;
typedef vp_walk_on (*vp_node_visitor)(void *context, const char *path, const vp_zarr_node *node);
vastpix_status vp_walk_zarr(const char *folder, vp_node_visitor visit, void *context, vastpix_error *error);

/* The folder that metadata names below another. Fails if that leads outside. Free `*found`. */
vastpix_status vp_follow_zarr_path(const char *folder, const char *path, char **found, vastpix_error *error);

#endif

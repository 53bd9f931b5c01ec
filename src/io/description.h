/* A series and its metadata as JSON. docs/axes.md lists the keys. */
#ifndef VP_DESCRIPTION_H
#define VP_DESCRIPTION_H

#include "io/metadata.h"

#include <jansson.h>

/* These two take over the value. After a failure, of theirs or of making either, the container is NULL. */
void vp_put_json(json_t **object, const char *key, json_t *value);
void vp_append_json(json_t **array, json_t *value);

/* These two give NULL if memory ran out. The first has the keys about the axes and the channels alone. */
json_t *vp_series_as_json(const vp_series *series);
json_t *vp_description(const vp_series *series, const vp_metadata *metadata);

/* Reads those keys, but for the axes and the shape, which `series` has already. */
vastpix_status vp_series_from_json(const json_t *json, vp_arena *arena, vp_series *series,
                                   vastpix_error *error);
/* The same for all keys. The caller of this and the next clears `metadata`, even after a failure. */
vastpix_status vp_description_from_json(json_t *json, vp_arena *arena, vp_series *series,
                                        vp_metadata *metadata, vastpix_error *error);
vastpix_status vp_parse_description(const char *text, vp_arena *arena, vp_series *series,
                                    vp_metadata *metadata, vastpix_error *error);

#endif

/* An output that lies within a Zarr store, and the groups above it. Messages leave out its path. */
#ifndef VP_ZARR_GROUPS_H
#define VP_ZARR_GROUPS_H

#include "io/sink.h"

bool vp_is_named_as_store(const char *path);
/* True for a folder that is a node of a store, or is named as a store is. */
bool vp_is_store(const char *path);
/* True if the folder above is a group, or is to become one because the path goes through NAME.zarr. */
bool vp_lies_in_store(const char *path);

/* Fails if a store may not be written there. Sets what the groups above decide: the version, and whether it
 * is an image's labels. */
vastpix_status vp_examine_zarr_target(vp_target *target, vastpix_error *error);

/* The first makes the groups above a destination. The second tells them of it once it is there. */
vastpix_status vp_make_zarr_groups(const vp_target *target, const char *destination, vastpix_error *error);
vastpix_status vp_tell_zarr_groups(const vp_target *target, const char *destination, vastpix_error *error);

#endif

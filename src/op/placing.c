#include "op/placing.h"

#include <stdio.h>
#include <string.h>

vp_placing *vp_copy_placing(const vp_placing *placing, vp_arena *arena) {
    vp_placing *copy = vp_arena_alloc(arena, 1, sizeof *copy);
    return copy ? memcpy(copy, placing, sizeof *copy) : NULL;
}

bool vp_place_channels(vp_placing *placing, int count, vp_arena *arena, int **channels, const char ***names) {
    placing->channels = *channels = vp_arena_alloc(arena, count, sizeof **channels);
    placing->channel_names = *names = vp_arena_alloc(arena, count, sizeof **names);
    for (int i = 0; *channels && *names && i < count; i++) {
        (*channels)[i] = VP_FOREIGN_CHANNEL;
        (*names)[i] = "";
    }
    return *channels && *names;
}

vastpix_status vp_find_named_axis(const vp_placing *placing, const vastpix_shape *shape, const char *name,
                                  int *axis, vp_batch_axis *in_batch, vastpix_error *error) {
    const char *space = shape->depth ? "xyz" : shape->is_signal ? "x" : "xy";
    const bool is_letter = *name && !name[1];
    if (is_letter && strchr(space, *name)) {
        *axis = *name - 'x';
        return VASTPIX_OK;
    }
    const int place = is_letter && shape->batch ? vp_find_axis(&placing->batch, *name) : -1;
    if (place < 0)
        return vp_usage(error,
                        "the input has no axis '%.40s', but only %s%s; choose one of those, or rename them "
                        "with --axes (in Python, axes=)",
                        name, shape->batch ? vp_names_of(&placing->batch).text : "", space);
    *axis = VP_BATCH;
    *in_batch = (vp_batch_axis){.place = place,
                                .length = placing->batch.at[place].length,
                                .inner = vp_samples_from(&placing->batch, place + 1)};
    return VASTPIX_OK;
}

vp_map_grid vp_placed_grid(const vp_placing *placing, const vastpix_shape *shape) {
    const vp_placed_axis *space = placing->space;
    vp_map_grid grid = *placing->grid;
    vp_move_transform(grid.transform, (double[]){space[VP_X].start, space[VP_Y].start},
                      (double[]){space[VP_X].step, space[VP_Y].step});
    grid.width = shape->width;
    grid.height = shape->height;
    return grid;
}

vastpix_status vp_check_same_place(const vp_placing *a, const vastpix_shape *a_shape, const vp_placing *b,
                                   const vastpix_shape *b_shape, vastpix_error *error) {
    if (!a || !b || a->input == b->input || !a->grid || !b->grid || !vp_keeps_plane_axes(a) ||
        !vp_keeps_plane_axes(b))
        return VASTPIX_OK;
    const vp_map_grid first = vp_placed_grid(a, a_shape), second = vp_placed_grid(b, b_shape);
    return vp_is_same_grid(&first, &second)
               ? VASTPIX_OK
               : vp_usage(error,
                          "the operands lie on different map grids: %s, and %s; warp one onto the other's "
                          "grid, or combine them pixel by pixel with --metadata none, or as bare arrays",
                          vp_describe_grid(&first).text, vp_describe_grid(&second).text);
}

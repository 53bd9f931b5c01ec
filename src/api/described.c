#include "api/described.h"

#include "io/bands.h"
#include "io/description.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

vastpix_status vp_take_description(const char *text, const vastpix_shape *shape, vp_arena *arena,
                                   vp_series *series, vp_metadata *metadata, vastpix_error *error) {
    *series = (vp_series){.axes = vp_axes_of_shape(shape), .type = shape->type};
    if (text)
        VP_TRY(vp_parse_description(text, arena, series, metadata, error));
    const vp_axes batch = vp_batch_axes(&series->axes, !shape->depth);
    const vastpix_shape of_axes = vp_shape_of_axes(&series->axes, &batch, shape->type);
    if (vp_same_extent(&of_axes, shape) ||
        (vp_is_empty(vp_whole(shape)) && of_axes.channels == shape->channels))
        return VASTPIX_OK;
    return vp_usage(error, "the description has the axes %s %s, but the shape is %s",
                    vp_names_of(&series->axes).text, vp_describe_lengths(&series->axes).text,
                    vp_describe_shape(shape).text);
}

vastpix_status vp_read_described(const char *text, const vastpix_shape *shape, vp_described **described,
                                 vastpix_error *error) {
    if (!(*described = text ? malloc(sizeof **described) : NULL))
        return text ? vp_no_memory(error) : VASTPIX_OK;
    vp_described *own = *described;
    vp_arena_init(&own->arena);
    own->metadata = (vp_metadata){0};
    VP_TRY(vp_take_description(text, shape, &own->arena, &own->series, &own->metadata, error));
    own->batch = vp_batch_axes(&own->series.axes, !shape->depth);
    return VASTPIX_OK;
}

void vp_free_described(vp_described *described) {
    if (!described)
        return;
    vp_clear_metadata(&described->metadata);
    vp_arena_clear(&described->arena);
    free(described);
}

/* In the unit of the first axis that has one. Degrees and pixels are no spacing. */
static void note_spacing(const vp_axes *axes, vp_input_notes *notes) {
    double metres = NAN;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const int place = vp_find_axis(axes, 'x' + axis);
        const vp_axis *along = &axes->at[vp_max(place, 0)];
        const char *unit = vp_unit_symbol(along) ? vp_unit_symbol(along) : along->unit;
        if (place < 0 || !(along->spacing > 0) || !strncasecmp(unit, "deg", 3) ||
            (!strcmp(unit, "pixel") && along->spacing == 1))
            continue;
        metres = notes->unit ? metres : vp_metres_in_unit(along);
        notes->unit = notes->unit || !*unit ? notes->unit : unit;
        notes->spacing[axis] =
            along->spacing *
            (*unit && strcmp(unit, notes->unit) != 0 ? vp_metres_in_unit(along) / metres : 1);
    }
    const vp_map_grid *grid = notes->grid;
    notes->has_spacing_of_grid = grid && grid->is_projected;
    for (int axis = VP_X; axis <= VP_Y && notes->has_spacing_of_grid; axis++)
        notes->spacing[axis] = hypot(grid->transform[1 + axis], grid->transform[4 + axis]);
}

bool vp_note_input(const vp_series *series, const vp_metadata *metadata, int channels, vp_arena *arena,
                   vp_input_notes *notes) {
    const char **names = series->channel_names;
    vp_map_grid found, *grid = NULL;
    if (vp_find_grid(metadata, &found) || vp_fit_grid(metadata, &found)) {
        if (!(grid = vp_arena_alloc(arena, 1, sizeof *grid)))
            return false;
        *grid = found;
    }
    if (!names && !vp_band_names(&metadata->band_notes, channels, arena, &names))
        return false;
    *notes = (vp_input_notes){.has_alpha = metadata->has_alpha && channels > 1,
                              .holds_labels = vp_has_classes(metadata),
                              .channel_names = names,
                              .grid = grid};
    note_spacing(&series->axes, notes);
    return true;
}

bool vp_note_described(const vp_described *described, const vastpix_shape *shape, vp_arena *arena,
                       vp_input_notes *notes) {
    return vp_note_input(&described->series, &described->metadata, shape->channels, arena, notes) &&
           vp_no_data_pixel(&described->metadata.band_notes, shape, arena, &notes->no_data_pixel);
}

#include "io/chunks/source.h"
#include "io/zarr/chunk_reader.h"
#include "io/zarr/groups.h"
#include "io/zarr/zarr.h"

#include <stdlib.h>

typedef struct {
    vp_zarr_opening opening;
    vp_zarr_reader *reader;
} zarr_source;

static void release(void *state) {
    zarr_source *zarr = state;
    vp_close_zarr_reader(zarr->reader);
    vp_free_zarr_node(&zarr->opening.node);
    vp_free_zarr_node(&zarr->opening.group);
    vp_arena_clear(&zarr->opening.arena);
    free(zarr->opening.folder);
    free(zarr);
}

static bool has_changed(const vp_source *source) {
    return vp_zarr_has_changed(((const zarr_source *)source->state)->reader);
}

/* In version 2, xarray stores its _FillValue as the fill value. */
static void take_fill_of_xarray(const vp_zarr_opening *opening, const vp_zarr_array *array) {
    vp_metadata *metadata = &opening->source->metadata;
    if (array->version != 2 || !array->has_fill || metadata->has_no_data || opening->group.version ||
        !vp_zarr_dimensions(&opening->node) || !vp_lies_in_store(opening->folder))
        return;
    metadata->has_no_data = true;
    metadata->no_data = array->fill;
}

static vastpix_status read_meaning(vp_zarr_opening *opening, const vp_zarr_array *array,
                                   vastpix_error *error) {
    if (opening->group.version)
        VP_TRY(vp_read_ome_axes(opening, error));
    else if (!vp_read_zarr_dimensions(opening))
        return vp_no_memory(error);
    if (opening->source->request.metadata == VP_NO_METADATA)
        return VASTPIX_OK;
    VP_TRY(vp_read_zarr_attributes(opening, error));
    take_fill_of_xarray(opening, array);
    return (opening->group.version ? vp_read_ome_channels : vp_read_zarr_coordinates)(opening, error);
}

vastpix_status vp_open_zarr_source(vp_source *source, vastpix_error *error) {
    zarr_source *zarr = source->state = calloc(1, sizeof *zarr);
    if (!zarr)
        return vp_no_memory(error);
    vp_zarr_opening *opening = &zarr->opening;
    vp_zarr_array array;
    vp_chunked_array chunks;
    source->release = release;
    opening->source = source;
    vp_arena_init(&opening->arena);
    VP_TRY(vp_find_zarr_array(opening, error));
    VP_TRY(vp_parse_zarr_array(&opening->node, &array, error));
    opening->series.axes = array.axes;
    opening->series.type = array.type;
    VP_TRY(read_meaning(opening, &array, error));
    /* The description in its attributes has no say in how it is stored. */
    for (int i = 0; i < array.axes.rank; i++) {
        opening->series.axes.at[i].chunk = array.axes.at[i].chunk;
        opening->series.axes.at[i].shard = array.axes.at[i].shard;
    }
    opening->series.is_tiled = true;
    VP_TRY(
        vp_open_zarr_reader(opening->folder, &array, source->share.threads, &zarr->reader, &chunks, error));
    source->has_changed = has_changed;
    return vp_open_chunked(source, &chunks, &opening->series, error);
}

vastpix_status vp_watch_zarr_source(vp_source *source, vastpix_error *error) {
    return vp_note_all_zarr_files(((zarr_source *)source->state)->reader, error);
}

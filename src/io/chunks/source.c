#include "io/chunks/source.h"

#include <stdlib.h>

struct vp_chunked {
    vp_series series;
    vp_metadata metadata;
    vp_axes axes, pages; /* with the names that pages give them; and those that number the pages */
    vp_chunk_cache *cache;
};

/* Channels that come before x are pages, as in a TIFF; but alpha stays with its pixel. */
static void name_for_pages(vp_chunked *chunked) {
    vp_axes *axes = &chunked->axes;
    const bool ends_in_channels = axes->rank == 3 && axes->at[2].length && axes->at[2].length <= 4;
    const char *names = ends_in_channels ? "yxc" : &"klmnyx"[VASTPIX_MAX_RANK - axes->rank];
    for (int i = 0; i < axes->rank && !chunked->series.axes.at[0].name; i++)
        axes->at[i].name = names[i];
    const int c = vp_find_axis(axes, 'c');
    if (c >= 0 && ((c < vp_find_axis(axes, 'x') && !chunked->metadata.has_alpha) ||
                   axes->at[c].length > VP_MAX_CHANNELS))
        axes->at[c].name = 'C';
    chunked->pages = vp_batch_axes(axes, true);
}

static vastpix_status read_page(vp_source *source, const vp_view *view, vastpix_error *error) {
    vp_chunked *chunked = source->chunked;
    vp_view page = *view;
    int64_t count;
    page.batch = (vp_span){.start = source->page, .length = 1};
    const vp_slice slice = vp_slice_of_view(&chunked->axes, &chunked->pages, &page, 0, &count);
    return vp_read_chunks(chunked->cache, &slice, &source->share, VP_PART_OF_ARRAY, error);
}

/* Gives the source the array's metadata again, and the shape of a page. */
static vastpix_status start_page(vp_source *source, vastpix_error *error) {
    const vp_chunked *chunked = source->chunked;
    source->shape = vp_shape_of_axes(&chunked->axes, &chunked->pages, chunked->series.type);
    source->shape.batch = 0;
    source->chunk =
        chunked->series.is_tiled ? vp_chunk_in_job(&chunked->axes, &chunked->pages) : (vp_extent){{0}};
    vp_state_cache_needs(chunked->cache, &source->share);
    vp_clear_metadata(&source->metadata);
    return vp_copy_metadata(&source->metadata, &chunked->metadata) ? VASTPIX_OK : vp_no_memory(error);
}

vastpix_status vp_open_chunked(vp_source *source, const vp_chunked_array *array, const vp_series *series,
                               vastpix_error *error) {
    if (vp_mul(vp_samples_from(&array->axes, 0), sizeof(double)) == VP_HUGE)
        return vp_unsupported(error, "its shape %s is beyond any disk",
                              vp_describe_lengths(&array->axes).text);
    vp_chunked *chunked = source->chunked = malloc(sizeof *chunked);
    if (!chunked)
        return vp_no_memory(error);
    *chunked = (vp_chunked){.series = *series,
                            .metadata = source->metadata,
                            .axes = array->axes,
                            .cache = vp_new_chunk_cache(array, source->share.threads)};
    source->metadata = (vp_metadata){0};
    chunked->series.type = array->type;
    chunked->series.is_chunked = true;
    chunked->series.levels = source->levels;
    for (int i = 0; i < series->axes.rank; i++)
        chunked->axes.at[i].name = series->axes.at[i].name;
    name_for_pages(chunked);
    source->page_count = vp_max(vp_samples_from(&chunked->pages, 0), 1);
    source->random_access = true;
    source->read_view = read_page;
    source->open_page = start_page;
    return chunked->cache ? start_page(source, error) : vp_no_memory(error);
}

void vp_close_chunked(vp_chunked *chunked) {
    if (!chunked)
        return;
    vp_free_chunk_cache(chunked->cache);
    vp_clear_metadata(&chunked->metadata);
    free(chunked);
}

const vp_series *vp_chunked_series(const vp_source *source) {
    return &source->chunked->series;
}

const vp_axes *vp_chunked_axes(const vp_source *source) {
    return &source->chunked->axes;
}

vastpix_status vp_read_slice(vp_source *source, const vp_slice *slice, vp_reading_plan plan,
                             vastpix_error *error) {
    return vp_conclude_reading(
        source, vp_read_chunks(source->chunked->cache, slice, &source->share, plan, error), error);
}

vp_extent vp_chunk_in_job(const vp_axes *axes, const vp_axes *batch) {
    vp_extent chunk = vp_flat_extent(1, 1);
    for (const vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++) {
        const int place = vp_find_axis(batch, axis->name);
        if (place >= 0 ? place == batch->rank - 1 : axis->name >= 'x')
            chunk.length[place >= 0 ? VP_BATCH : axis->name - 'x'] = axis->chunk;
    }
    return chunk;
}

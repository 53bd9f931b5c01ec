#include "io/chunks/gather.h"
#include "io/zarr/chunk_writer.h"
#include "io/zarr/zarr.h"

#include <stdlib.h>

typedef struct {
    vp_sink *sink;
    vp_gatherer *gatherer;
    vp_zarr_writer *levels[VP_MAX_LEVELS];
    int threads;
    vp_zarr_worker workers[];
} zarr_sink;

static vastpix_status finish(vp_sink *sink, vastpix_error *error) {
    (void)error;
    zarr_sink *zarr = sink->state;
    vp_free_gatherer(zarr->gatherer);
    zarr->gatherer = NULL;
    return VASTPIX_OK;
}

static void release(void *state) {
    zarr_sink *zarr = state;
    vp_free_gatherer(zarr->gatherer);
    for (int i = 0; i < VP_MAX_LEVELS; i++)
        vp_close_zarr_writer(zarr->levels[i]);
    for (int i = 0; i < zarr->threads; i++)
        vp_free_zarr_worker(&zarr->workers[i]);
    free(zarr);
}

static vastpix_status store(void *context, int worker, int level, const vp_slice *chunks,
                            vastpix_error *error) {
    zarr_sink *zarr = context;
    const vp_metadata *metadata = &zarr->sink->metadata;
    return vp_write_zarr_chunks(zarr->levels[level], &zarr->workers[worker], chunks,
                                metadata->no_data_is_nan && vp_holds_no_data(chunks->type, metadata->no_data),
                                error);
}

static vastpix_status write_slice(vp_sink *sink, const vp_slice *slice, vastpix_error *error) {
    return vp_gather(((zarr_sink *)sink->state)->gatherer, slice, &sink->share, error);
}

static vp_zarr_array array_of_level(const vp_sink *sink, int level) {
    const vp_series *series = sink->metadata.series;
    const vp_compression compression = sink->target.compression;
    const bool has_no_data =
        sink->metadata.has_no_data && vp_holds_no_data(series->type, sink->metadata.no_data);
    /* In a group of version 2, xarray would take a fill value of 0 for no-data. */
    const bool may_fill =
        sink->target.zarr_version == 3 || !sink->target.is_in_store || series->convention == VP_OME;
    return (vp_zarr_array){.version = sink->target.zarr_version,
                           .axes = vp_level_axes(series->axes, level),
                           .type = series->type,
                           .codecs = {compression == VP_DEFLATE ? VP_GZIP_CODEC
                                      : compression == VP_BLOSC ? VP_BLOSC_CODEC
                                                                : VP_ZSTD_CODEC},
                           .codec_count = compression != VP_UNCOMPRESSED,
                           .has_fill = has_no_data || may_fill,
                           .fill = has_no_data ? vp_no_data_sample(series->type, sink->metadata.no_data) : 0,
                           .has_key_prefix = sink->target.zarr_version == 3,
                           .separator = '/',
                           .is_sharded = series->axes.at[0].shard,
                           .index_order = {0, 1, 2, 3, 4, 5}};
}

static vastpix_status write_root(const vp_sink *sink, vp_zarr_node *root, vastpix_error *error) {
    return sink->target.omits_metadata || vp_add_description(sink->metadata.series, &sink->metadata, root)
               ? vp_write_zarr_node(sink->store.folder, root, error)
               : vp_no_memory(error);
}

static vastpix_status start_level(zarr_sink *zarr, const char *folder, int level, vastpix_error *error) {
    const vp_sink *sink = zarr->sink;
    const vp_series *series = sink->metadata.series;
    const vp_zarr_array array = array_of_level(sink, level);
    const bool is_image = series->convention == VP_OME;
    if (is_image && mkdir(folder, 0777))
        return vp_write_failed(error);
    json_t *dimensions = vp_zarr_dimensions_of(series);
    if (!dimensions && !series->lacks_names)
        return vp_no_memory(error);
    if (!is_image && sink->target.is_in_store &&
        vp_check_zarr_coordinates(sink->store.destination, &array.axes, dimensions, error)) {
        json_decref(dimensions);
        return error->status;
    }
    vp_zarr_node node = vp_new_zarr_array(&array, dimensions);
    const vastpix_status status = !vp_add_value_attributes(series, &sink->metadata, &node)
                                      ? vp_no_memory(error)
                                  : is_image ? vp_write_zarr_node(folder, &node, error)
                                             : write_root(sink, &node, error);
    vp_free_zarr_node(&node);
    return status ? status : vp_open_zarr_writer(folder, NULL, &array, &zarr->levels[level], error);
}

static vastpix_status start_image(const vp_sink *sink, vastpix_error *error) {
    vp_zarr_node group = vp_new_zarr_group(sink->target.zarr_version);
    json_decref(group.attributes);
    group.attributes = vp_ome_zarr_attributes(sink->metadata.series, &sink->metadata, &sink->target);
    const vastpix_status status = write_root(sink, &group, error);
    vp_free_zarr_node(&group);
    return status;
}

vastpix_status vp_create_zarr(vp_sink *sink, vastpix_error *error) {
    const int threads = sink->share.threads;
    zarr_sink *zarr = sink->state = calloc(1, sizeof *zarr + threads * sizeof *zarr->workers);
    if (!zarr)
        return vp_no_memory(error);
    zarr->sink = sink;
    zarr->threads = threads;
    sink->release = release;
    sink->write_slice = write_slice;
    sink->finish_page = finish;
    const bool is_image = sink->metadata.series->convention == VP_OME;
    const vp_zarr_array array = array_of_level(sink, 0);
    vp_chunked_output output = vp_chunked_output_for(&sink->metadata);
    output.worker_bytes = vp_zarr_worker_bytes(&array);
    output.store = store;
    output.context = zarr;
    VP_TRY(is_image ? start_image(sink, error) : VASTPIX_OK);
    for (int level = 0; level < output.levels; level++) {
        char *folder = vp_zarr_level_folder(sink->store.folder, is_image, level);
        const vastpix_status status = folder ? start_level(zarr, folder, level, error) : vp_no_memory(error);
        free(folder);
        VP_TRY(status);
    }
    if (!(zarr->gatherer = vp_new_gatherer(&output, threads)))
        return vp_no_memory(error);
    vp_state_gatherer_needs(zarr->gatherer, &sink->share);
    return VASTPIX_OK;
}

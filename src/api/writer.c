/* The public writer. It is a stack that owns its series and its metadata. */
#include "api/metadata.h"
#include "io/bands.h"
#include "io/format.h"
#include "io/layout.h"
#include "io/mask.h"
#include "io/stack/stack.h"

#include <stdlib.h>
#include <string.h>

static void free_mask(vp_metadata *metadata) {
    vp_mask *mask = (vp_mask *)metadata->mask;
    if (mask)
        vp_close_mask(mask);
    free(mask);
    metadata->mask = NULL;
}

/* GDAL would not find the channels of a map under any other convention. */
static bool name_bands(vp_series *series, vp_metadata *metadata) {
    if (!series->channel_names || series->convention ||
        !(vp_has_place(metadata) || metadata->band_notes.bytes))
        return true;
    vp_string items = {0};
    for (int band = 0; band < vp_series_channels(series); band++)
        if (*series->channel_names[band])
            vp_append_band_note(&items, "DESCRIPTION", band, "description", series->channel_names[band]);
    series->channel_names = NULL;
    return vp_set_band_notes(&metadata->band_notes, &items, true);
}

static vastpix_status gather_mask(const vastpix_array *given, vp_mask *mask, vastpix_error *error) {
    const vp_view view = vp_array_view(given);
    uint8_t run[4096];
    for (int64_t i = 0; i < vp_view_planes(&view); i++) {
        const vp_view plane = vp_nth_plane(&view, i);
        for (int64_t k = 0; k < vp_piece_count(plane.rect, sizeof run, 1); k++) {
            const vp_view piece = vp_packed_view(memset(run, 0, sizeof run), &mask->sink.shape,
                                                 vp_piece(plane.rect, sizeof run, 1, k), 0);
            for (int c = 0; c < plane.channels; c++)
                for (int64_t x = 0; x < piece.rect.width; x++)
                    run[x] |= vp_at(&plane, piece.rect.x + x, piece.rect.y)[c * plane.channel_stride] != 0;
            VP_TRY(vp_write_plane(&mask->sink, &piece, error));
        }
    }
    return VASTPIX_OK;
}

static vastpix_status take_mask(const vastpix_options *options, const vastpix_shape *shape,
                                const vp_target *target, vp_metadata *metadata, vastpix_error *error) {
    vastpix_array masked = vastpix_packed(options->mask->data, *shape);
    masked.mask = options->mask;
    VP_TRY(options->mask->on_gpu ? vp_usage(error, "a writer's mask must be on the host")
                                 : vp_check_array(&masked, error));
    masked.shape.mask_channels = 1;
    const vastpix_shape shared = vp_mask_shape(&masked.shape);
    const bool is_kept = target->format->holds & VP_HOLDS_TIFF_TAGS && target->page_count == 1;
    vp_mask *mask = calloc(1, sizeof *mask);
    VP_TRY((metadata->mask = mask) ? vp_open_mask(mask, &shared, is_kept, error) : vp_no_memory(error));
    VP_TRY(gather_mask(options->mask, mask, error));
    if (mask->has_holes && !is_kept)
        vp_warn(&(vp_listener){.options = options}, vp_target_name(target),
                "it is written without its mask, which only a .tif of one page holds");
    if (!mask->has_holes || !is_kept)
        free_mask(metadata);
    return VASTPIX_OK;
}

static vastpix_status open_writer(const char *path, const vastpix_shape *shape, const vastpix_options *given,
                                  vp_series_list *list, vp_metadata *metadata, vp_sink **writer,
                                  vastpix_error *error) {
    vastpix_options options;
    vp_target target;
    vp_series series;
    VP_TRY(vp_read_options(given, &options, error));
    vp_settle_threads(&options);
    VP_TRY(vp_check_shape(shape, error));
    VP_TRY(vp_choose_target(path, options.format, options.compress, &target, error));
    VP_TRY(vp_choose_layout(&options, true, &target, error));
    VP_TRY(vp_take_description(options.description, shape, &list->arena, &series, metadata, error));
    if (options.rate)
        metadata->sample_rate = (int)options.rate;
    const vp_axes batch = vp_batch_axes(&series.axes, !shape->depth);
    if (!name_bands(&series, metadata))
        return vp_no_memory(error);
    target.has_masks = options.mask;
    target.is_map = vp_has_place(metadata);
    metadata->holds_labels |= options.labels;
    VP_TRY(vp_announce_series(&target, &series, metadata->has_alpha, list, error));
    VP_TRY(vp_check_rate(&target, metadata->sample_rate, error));
    if (options.mask)
        VP_TRY(take_mask(&options, shape, &target, metadata, error));
    VP_TRY(vp_open_sink(&target, writer, error));
    VP_TRY(vp_stack_sink(writer, NULL, error));
    vp_set_batch(*writer, &batch);
    VP_TRY(
        vp_start_page(*writer, shape, metadata, (int)options.threads, vp_host_budget(&options) / 2, error));
    vp_warn_of_losses(&(vp_listener){.options = &options}, &target, shape, &series, metadata, NULL);
    return vp_check_held(&(*writer)->share, &options, (*writer)->path, error);
}

vastpix_status vastpix_writer_open(const char *path, const vastpix_shape *shape,
                                   const vastpix_options *options, vastpix_writer **writer,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!path || !shape || !writer)
        return vp_missing_argument(error);
    *writer = NULL;
    vp_series_list *list = vp_new_series_list();
    vp_metadata metadata = {0};
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, list ? open_writer(path, shape, options, list, &metadata, writer, error)
                                          : vp_no_memory(error));
    if (status) {
        vp_close_sink(*writer);
        *writer = NULL;
        free_mask(&metadata);
        vp_clear_metadata(&metadata);
        vp_free_series_list(list);
    }
    return status;
}

vastpix_status vastpix_writer_write(vastpix_writer *writer, const void *pixels, int64_t count,
                                    vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, writer && pixels ? vp_write_pixels(writer, count, pixels, error)
                                                      : vp_missing_argument(error));
    return status;
}

vastpix_status vastpix_writer_commit(vastpix_writer *writer, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, writer ? vp_complete_sink(writer, error) : vp_missing_argument(error));
    return status ? status : vp_publish_sinks(&writer, 1, error);
}

void vastpix_writer_close(vastpix_writer *writer) {
    if (!writer)
        return;
    vp_series_list *list = (vp_series_list *)writer->target.series;
    vp_metadata metadata = writer->metadata;
    vp_close_sink(writer);
    free_mask(&metadata);
    vp_clear_metadata(&metadata);
    vp_free_series_list(list);
}

#include "io/sink.h"

#include "io/format.h"
#include "io/zarr/groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_store(const vp_sink *sink) {
    return sink->target.format == &vp_format_zarr;
}

vastpix_status vp_open_sink(const vp_target *target, vp_sink **sink, vastpix_error *error) {
    *sink = malloc(sizeof **sink);
    if (*sink)
        **sink = (vp_sink){
            .create = target->format->create, .target = *target, .path = strdup(vp_target_name(target))};
    vastpix_status status =
        !*sink || !(*sink)->path ? vp_no_memory(error)
        : is_store(*sink) ? vp_open_atomic_folder(&(*sink)->store, target->path, target->is_in_store, error)
                          : vp_atomic_open(&(*sink)->output, target->path, target->format->seeks, error);
    if (status) {
        vp_prefix_error(error, vp_target_name(target));
        vp_close_sink(*sink);
        *sink = NULL;
    }
    return status;
}

vastpix_status vp_wrap_sink(vp_sink **sink, size_t state_bytes, vastpix_error *error) {
    vp_sink *file = *sink;
    if (!(*sink = malloc(sizeof **sink))) {
        vp_close_sink(file);
        return vp_no_memory(error);
    }
    **sink = (vp_sink){.release = free,
                       .state = calloc(1, state_bytes),
                       .file = file,
                       .target = file->target,
                       .path = strdup(file->path)};
    if ((*sink)->state && (*sink)->path)
        return VASTPIX_OK;
    vp_close_sink(*sink);
    *sink = NULL;
    return vp_no_memory(error);
}

static int64_t missing_pixels(const vp_sink *sink) {
    return sink->shape.width * sink->shape.height * vp_shape_planes(&sink->shape) - sink->written;
}

static vastpix_status conclude(vp_sink *sink, vastpix_status status, vastpix_error *error) {
    if (status) {
        sink->closed_to_writes = true;
        /* A stack's file has put the path before its own errors. */
        if (strncmp(error->message, sink->path, strlen(sink->path)) != 0 || !sink->file)
            vp_prefix_error(error, sink->path);
    }
    return status;
}

static vastpix_status check_open(const vp_sink *sink, vastpix_error *error) {
    return sink->closed_to_writes ? vp_usage(error, "the writer has failed or been committed; close it")
                                  : VASTPIX_OK;
}

static vastpix_status finish_page(vp_sink *sink, vastpix_error *error) {
    VP_TRY(check_open(sink, error));
    if (missing_pixels(sink))
        return vp_usage(error, "%" PRId64 " pixels were never written", missing_pixels(sink));
    return sink->finish_page ? sink->finish_page(sink, error) : VASTPIX_OK;
}

vastpix_status vp_start_page(vp_sink *sink, const vastpix_shape *shape, const vp_metadata *metadata,
                             int threads, int64_t allowance, vastpix_error *error) {
    VP_TRY(conclude(sink, finish_page(sink, error), error));
    sink->shape = *shape;
    sink->metadata = *metadata;
    sink->share = (vp_codec_share){.allowance = allowance, .threads = threads};
    sink->written = 0;
    sink->pages_started++;
    VP_TRY(conclude(sink, sink->create(sink, error), error));
    if (sink->write_row)
        sink->share.held_bytes += vp_row_bytes(shape);
    return VASTPIX_OK;
}

static vastpix_status write_part_of_row(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    if (!sink->row && !(sink->row = malloc(sink->shape.width * view->pixel_stride)))
        return vp_no_memory(error);
    memcpy(sink->row + view->rect.x * view->pixel_stride, view->data, view->rect.width * view->pixel_stride);
    return vp_right(view->rect) == sink->shape.width ? sink->write_row(sink, view->rect.y, sink->row, error)
                                                     : VASTPIX_OK;
}

static vastpix_status write_to_format(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    const vastpix_shape *shape = &sink->shape;
    vp_rect rect = view->rect;
    VP_TRY(check_open(sink, error));
    if (!sink->random_access && !sink->file && !vp_is_next_run(shape, rect, sink->written))
        return vp_usage(error, "the pixels given are not the next ones in the file");
    if (sink->write_view)
        return sink->write_view(sink, view, error);
    if (!sink->write && rect.width < shape->width)
        return write_part_of_row(sink, view, error);
    int64_t rows = sink->write ? vp_rows_in_a_run(shape, view) : 1;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        const uint8_t *pixels = vp_at(view, rect.x, y);
        VP_TRY(sink->write ? sink->write(sink, y * shape->width + rect.x, rows * rect.width, pixels, error)
                           : sink->write_row(sink, y, pixels, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_write_plane(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    VP_TRY(conclude(sink, write_to_format(sink, view, error), error));
    sink->written += view->rect.width * view->rect.height * (sink->takes_boxes ? vp_view_planes(view) : 1);
    vp_show(&sink->observer, view);
    return VASTPIX_OK;
}

vastpix_status vp_write_planes(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    if (sink->takes_boxes)
        return vp_write_plane(sink, view, error);
    for (int64_t i = 0; i < vp_view_planes(view); i++) {
        const vp_view plane = vp_nth_plane(view, i);
        VP_TRY(vp_write_plane(sink, &plane, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_write_slice(vp_sink *sink, const vp_slice *slice, vastpix_error *error) {
    sink->written += vp_slice_samples(slice);
    return conclude(sink, sink->write_slice(sink, slice, error), error);
}

vastpix_status vp_write_pixels(vp_sink *sink, int64_t count, const uint8_t *pixels, vastpix_error *error) {
    VP_TRY(conclude(sink, check_open(sink, error), error));
    if (count < 0 || count > missing_pixels(sink))
        return conclude(sink,
                        vp_usage(error, "%" PRId64 " pixels were given, but %" PRId64 " are missing", count,
                                 missing_pixels(sink)),
                        error);
    while (count) {
        const int64_t area = sink->shape.width * sink->shape.height, plane = sink->written / area,
                      depth = vp_max(sink->shape.depth, 1), first = sink->written % area;
        vp_view view = vp_packed_view((uint8_t *)pixels, &sink->shape,
                                      vp_run_start(&sink->shape, first, vp_min(count, area - first)), 0);
        view.z.start = plane % depth;
        view.batch.start = plane / depth;
        VP_TRY(vp_write_plane(sink, &view, error));
        count -= view.rect.width * view.rect.height;
        pixels += view.row_stride * view.rect.height;
    }
    return VASTPIX_OK;
}

vastpix_status vp_complete_sink(vp_sink *sink, vastpix_error *error) {
    if (sink->file) {
        VP_TRY(conclude(sink, finish_page(sink, error), error));
        sink->closed_to_writes = true;
        sink = sink->file;
    }
    vastpix_status status = finish_page(sink, error);
    if (!status && sink->pages_started != sink->target.page_count)
        status = vp_usage(error, "%" PRId64 " pages were never written",
                          sink->target.page_count - sink->pages_started);
    if (!status)
        status = is_store(sink) ? vp_complete_atomic_folder(&sink->store, error)
                                : vp_atomic_complete(&sink->output, error);
    sink->closed_to_writes = true;
    return conclude(sink, status, error);
}

static vp_sink *file_of(vp_sink *sink) {
    return sink->file ? sink->file : sink;
}

static vastpix_status publish(vp_sink *file, bool may_retract, vastpix_error *error) {
    if (!is_store(file))
        return vp_atomic_publish(&file->output, may_retract, error);
    VP_TRY(vp_make_zarr_groups(&file->target, file->store.destination, error));
    VP_TRY(vp_publish_atomic_folder(&file->store, error));
    if (!vp_tell_zarr_groups(&file->target, file->store.destination, error))
        return VASTPIX_OK;
    vp_retract_atomic_folder(&file->store);
    return error->status;
}

vastpix_status vp_publish_sinks(vp_sink *const *sinks, int count, vastpix_error *error) {
    for (int i = 0; i < count; i++) {
        if (!conclude(sinks[i], publish(file_of(sinks[i]), i + 1 < count, error), error))
            continue;
        while (i--) {
            vp_atomic_retract(&file_of(sinks[i])->output);
            vp_retract_atomic_folder(&file_of(sinks[i])->store);
        }
        return error->status;
    }
    for (int i = 0; i < count; i++) {
        const vp_atomic_file *output = &file_of(sinks[i])->output;
        if (output->replaces && !output->is_new) {
            vp_remove_stale_side_files(sinks[i]->path);
            vp_remove_stale_side_files(output->destination);
        }
    }
    return VASTPIX_OK;
}

void vp_close_sink(vp_sink *sink) {
    if (!sink)
        return;
    if (sink->release)
        sink->release(sink->state);
    if (sink->file)
        vp_close_sink(sink->file);
    vp_atomic_close(&sink->output);
    vp_close_atomic_folder(&sink->store);
    free(sink->row);
    free(sink->path);
    free(sink);
}

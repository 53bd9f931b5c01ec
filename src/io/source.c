#include "io/source.h"

#include "base/system.h"
#include "io/bands.h"
#include "io/chunks/source.h"
#include "io/foreign/foreign.h"
#include "io/format.h"
#include "io/spill.h"
#include "io/zarr/groups.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Formats seek, so a pipe is copied to a temporary file first. */
static vastpix_status spill_stream(vp_source *source, int stream, int *copy, vastpix_error *error) {
    VP_TRY(vp_temporary_file(copy, error));
    for (int64_t copied; (copied = vp_copy_some(*copy, stream)); source->file_bytes += copied) {
        if (copied < 0)
            return copied == VP_COPY_READ_FAILED ? vp_read_failed(error) : vp_spill_failed(error);
        VP_TRY(vp_report_progress(source->request.listener, 0, error));
    }
    return VASTPIX_OK;
}

/* The path may go on within a file, as in climate.nc/rain. */
static int open_path(vp_source *source) {
    const int descriptor = open(source->path, O_RDONLY | O_CLOEXEC);
    char *slash = strrchr(source->path, '/');
    if (descriptor >= 0 || errno != ENOTDIR || !slash || !slash[1])
        return descriptor;
    *slash = '\0';
    const int above = open(source->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    *slash = '/';
    source->member = slash + 1;
    return above;
}

static vastpix_status open_seekable(vp_source *source, const char *path, vastpix_error *error) {
    bool standard = vp_is_standard_stream(path);
    vp_fill_standard_descriptors();
    int descriptor = standard || source->request.descriptor
                         ? fcntl(source->request.descriptor, F_DUPFD_CLOEXEC, 0)
                         : open_path(source);
    if (descriptor < 0)
        return vp_fail(error, VASTPIX_ERROR_FILE, "cannot open: %s; check the path", strerror(errno));
    const struct stat *info = &source->opened;
    vastpix_status status = VASTPIX_OK;
    if (fstat(descriptor, &source->opened)) {
        status = vp_read_failed(error);
    } else if (S_ISREG(info->st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0) {
        source->file_bytes = info->st_size;
    } else if (S_ISFIFO(info->st_mode) || standard) {
        int stream = descriptor;
        status = spill_stream(source, stream, &descriptor, error);
        close(stream);
    } else {
        status =
            vp_fail(error, VASTPIX_ERROR_FILE, "this is a %s",
                    S_ISDIR(info->st_mode) ? "folder; name a file" : "device; name a file, or add --stream");
    }
    if (!status && !(source->file = fdopen(descriptor, "rb")))
        status = vp_no_memory(error);
    if (status && descriptor >= 0)
        close(descriptor);
    return status;
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* A program may put the time of modification back, but not that of the last change. That one also moves when
 * the file gains or loses a name, an owner or a mode, which does no harm. */
static bool has_changed(const vp_source *source) {
    const struct stat *then = &source->opened;
    struct stat now, named;
    if (source->has_changed)
        return source->has_changed(source);
    if (!source->file || fstat(fileno(source->file), &now) || !vp_is_same_file(&now, then))
        return false;
    if (now.st_size != then->st_size || !same_time(now.st_mtim, then->st_mtim))
        return true;
    return !same_time(now.st_ctim, then->st_ctim) && now.st_nlink == then->st_nlink &&
           now.st_mode == then->st_mode && now.st_uid == then->st_uid && now.st_gid == then->st_gid &&
           !stat(source->path, &named) && vp_is_same_file(&named, &now);
}

/* A file that changes looks damaged, so that is asked first. */
static vastpix_status true_cause(const vp_source *source, vastpix_status status, vastpix_error *error) {
    return status == VASTPIX_ERROR_FILE && has_changed(source) ? vp_input_changed(error) : status;
}

static void release_format(vp_source *source) {
    vp_close_chunked(source->chunked);
    source->chunked = NULL;
    if (source->release)
        source->release(source->state);
    source->release = NULL;
}

/* Leaves what says how the samples are laid out, and how fast they are played. */
static void forget_metadata(vp_metadata *metadata) {
    const vp_metadata layout = {.has_alpha = metadata->has_alpha,
                                .premultiplied = metadata->premultiplied,
                                .not_colour = metadata->not_colour,
                                .sample_rate = metadata->sample_rate,
                                .has_24_bits = metadata->has_24_bits,
                                .table = metadata->table};
    vp_clear_metadata(metadata);
    *metadata = layout;
}

/* Applies the side files and the request to what the format has found. */
static vastpix_status settle_metadata(vp_source *source, vastpix_error *error) {
    const vp_read_request *request = &source->request;
    vp_metadata *metadata = &source->metadata;
    const bool is_declared = request->missing == VP_DECLARED_NO_DATA;
    VP_TRY(vp_apply_side_files(&source->side_files, source->shape.channels,
                               is_declared && !source->has_expanded_palette, metadata, error));
    if (source->level_steps[0] * source->level_steps[1] > 0 &&
        !vp_move_metadata(metadata, (double[]){0, 0}, source->level_steps))
        return vp_no_memory(error);
    metadata->has_alpha |=
        source->shape.channels > 1 && vp_is_noted_as_alpha(&metadata->band_notes, source->shape.channels - 1);
    metadata->holds_labels |= vp_is_noted_as_labels(&metadata->band_notes);
    if (request->metadata == VP_NO_METADATA || request->reads)
        forget_metadata(metadata);
    metadata->holds_labels |= request->holds_labels;
    if (!is_declared) {
        metadata->has_no_data = request->missing == VP_GIVEN_NO_DATA;
        metadata->no_data = request->no_data;
        if (metadata->has_no_data && !request->is_further_input &&
            !vp_holds_no_data(source->shape.type, request->no_data))
            return vp_usage(error,
                            "its samples are %s, so none can be the no-data value %g; correct --nodata",
                            vp_type_name(source->shape.type), request->no_data);
    }
    metadata->no_data_is_nan =
        metadata->has_no_data && vp_is_float(source->shape.type) && !request->keeps_no_data;
    return request->reads && source->shape.type != VASTPIX_U8
               ? vp_unsupported(error, "its mask is %s", vp_type_name(source->shape.type))
               : VASTPIX_OK;
}

vastpix_status vp_check_level(const vp_source *source, vastpix_error *error) {
    const int level = source->request.level;
    if (level < vp_max(source->levels, 1))
        return VASTPIX_OK;
    return source->levels > 1
               ? vp_usage(error, "there is no level %d; choose from 0 to %d", level, source->levels - 1)
               : vp_usage(error, "there is no level %d, because it is no pyramid; leave out --level", level);
}

static vastpix_status start_page(vp_source *source, vastpix_error *error) {
    vp_clear_metadata(&source->metadata);
    free(source->row);
    source->row = NULL;
    source->position = 0;
    source->used = false;
    source->chunk = (vp_extent){{0}};
    source->share =
        (vp_codec_share){.allowance = source->request.allowance, .threads = source->request.threads};
    if (source->open_page) {
        VP_TRY(source->open_page(source, error));
    } else {
        release_format(source);
        VP_TRY(source->file && fseek(source->file, 0, SEEK_SET) ? vp_read_failed(error)
                                                                : source->format->open(source, error));
    }
    VP_TRY(vp_check_level(source, error));
    if (!source->is_flat && vp_check_shape(&source->shape, error))
        return error->status = VASTPIX_ERROR_FILE;
    if (source->read_row)
        source->share.held_bytes += vp_row_bytes(&source->shape);
    VP_TRY(settle_metadata(source, error));
    return vp_check_metadata_bytes(vp_metadata_bytes(&source->metadata), error);
}

static void warn_of_unread(const vp_source *source) {
    if (source->unread)
        vp_warn(source->request.listener, source->path, "it is read without %s", source->unread);
}

static vastpix_status open_format(vp_source *source, const char *path, vastpix_error *error) {
    const bool is_named = !vp_is_standard_stream(path) && !source->request.descriptor;
    if (is_named && vp_is_store(path) && !stat(path, &source->opened)) {
        vp_fill_standard_descriptors();
        VP_TRY(vp_format_of_extension(".zarr", false, &source->format, error));
        return start_page(source, error);
    }
    VP_TRY(open_seekable(source, path, error));
    uint8_t head[VP_HEAD_BYTES] = {0};
    int64_t length = vp_min(source->file_bytes, sizeof head);
    if (!length)
        return vp_fail(error, VASTPIX_ERROR_FILE, "the file is empty; check what wrote it");
    if (!vp_read_at(fileno(source->file), head, length, 0))
        return vp_read_failed(error);
    VP_TRY(source->request.raw ? VASTPIX_OK : vp_refuse_left_out(head, error));
    if (!(source->format = vp_foreign_format(source, head, length)))
        VP_TRY(vp_format_of_content(head, length, &source->request, &source->format, error));
    if (source->member && source->format != &vp_format_gdal)
        return vp_fail(error, VASTPIX_ERROR_FILE, "cannot open: %s; check the path", strerror(ENOTDIR));
    if (source->request.metadata != VP_NO_METADATA && !source->request.reads && is_named)
        VP_TRY(vp_read_side_files(path, &source->side_files, error));
    VP_TRY(start_page(source, error));
    warn_of_unread(source);
    return VASTPIX_OK;
}

vastpix_status vp_open_source(const char *path, const vp_read_request *request, vp_source **source,
                              vastpix_error *error) {
    const char *name = vp_is_standard_stream(path) ? "standard input" : path;
    *source = malloc(sizeof **source);
    if (*source)
        **source = (vp_source){.request = *request, .path = strdup(name), .page_count = 1};
    vastpix_status status = *source && (*source)->path
                                ? true_cause(*source, open_format(*source, path, error), error)
                                : vp_no_memory(error);
    if (status) {
        vp_prefix_error(error, name);
        vp_close_source(*source);
        *source = NULL;
    }
    return status;
}

vastpix_status vp_open_mask_of(const vp_source *source, vp_source **mask, vastpix_error *error) {
    vp_read_request request = {.palette = VP_KEEP_PALETTE,
                               .level = source->request.level,
                               .threads = source->request.threads,
                               .allowance = source->request.allowance,
                               .listener = source->request.listener};
    *mask = NULL;
    if (!vp_has_masks(source) || source->request.missing == VP_NOTHING_MISSING ||
        source->request.metadata == VP_NO_METADATA)
        return VASTPIX_OK;
    request.reads = source->has_any_mask ? VP_READS_INNER_MASK : VP_READS_MASK_FILE;
    if (!source->has_any_mask && request.level)
        return vp_usage(error, "%.400s: its .msk has no levels; leave out --level, or add --nodata none",
                        source->path);
    if (!source->has_any_mask)
        return vp_open_source(source->side_files.mask_path, &request, mask, error);
    /* The file is not opened again by its name, which a pipe lacks. */
    const int descriptor = fcntl(fileno(source->file), F_DUPFD_CLOEXEC, 0);
    if (descriptor >= 0 && (*mask = malloc(sizeof **mask)))
        **mask = (vp_source){.request = request,
                             .format = source->format,
                             .path = strdup(source->path),
                             .file = fdopen(descriptor, "rb"),
                             .file_bytes = source->file_bytes,
                             .opened = source->opened,
                             .page_count = 1};
    if (descriptor >= 0 && !(*mask && (*mask)->file))
        close(descriptor);
    if (descriptor < 0                               ? vp_read_failed(error)
        : !*mask || !(*mask)->path || !(*mask)->file ? vp_no_memory(error)
                                                     : start_page(*mask, error)) {
        vp_prefix_error(error, source->path);
        vp_close_source(*mask);
        *mask = NULL;
        return error->status;
    }
    return VASTPIX_OK;
}

vastpix_status vp_conclude_reading(vp_source *source, vastpix_status status, vastpix_error *error) {
    if (!status)
        return status;
    source->failed = true;
    if (source->is_stack)
        return status;
    status = true_cause(source, status, error);
    if (source->page_count > 1 && !source->chunked) {
        char page[32];
        snprintf(page, sizeof page, "page %" PRId64, source->page + 1);
        vp_prefix_error(error, page);
    }
    vp_prefix_error(error, source->path);
    return status;
}

vastpix_status vp_check_unchanged(vp_source *source, vastpix_error *error) {
    if (source->check_others)
        return source->check_others(source, error);
    return has_changed(source) ? vp_conclude_reading(source, vp_input_changed(error), error) : VASTPIX_OK;
}

static vastpix_status check_usable(const vp_source *source, vastpix_error *error) {
    return source->failed ? vp_usage(error, "%.400s: an earlier read failed; close the reader", source->path)
                          : VASTPIX_OK;
}

vastpix_status vp_select_page(vp_source *source, int64_t page, vastpix_error *error) {
    VP_TRY(check_usable(source, error));
    if (page < 0 || page >= source->page_count)
        return vp_usage(error, "%.400s: there is no page %" PRId64 "; choose from 1 to %" PRId64,
                        source->path, page + 1, source->page_count);
    if (page == source->page && !source->used)
        return VASTPIX_OK;
    source->page = page;
    return vp_conclude_reading(source, start_page(source, error), error);
}

static vastpix_status read_part_of_row(vp_source *source, const vp_view *view, vastpix_error *error) {
    if (!source->row && !(source->row = malloc(source->shape.width * view->pixel_stride)))
        return vp_no_memory(error);
    if (view->rect.x == 0)
        VP_TRY(source->read_row(source, view->rect.y, source->row, error));
    memcpy(view->data, source->row + view->rect.x * view->pixel_stride,
           view->rect.width * view->pixel_stride);
    return VASTPIX_OK;
}

static vastpix_status read_from_format(vp_source *source, const vp_view *view, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    vp_rect rect = view->rect;

    if (source->read_view)
        return source->read_view(source, view, error);
    if (!source->read && rect.width < shape->width)
        return read_part_of_row(source, view, error);
    int64_t rows = source->read ? vp_rows_in_a_run(shape, view) : 1;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        uint8_t *pixels = vp_at(view, rect.x, y);
        VP_TRY(source->read
                   ? source->read(source, y * shape->width + rect.x, rows * rect.width, pixels, error)
                   : source->read_row(source, y, pixels, error));
    }
    return VASTPIX_OK;
}

static vastpix_status skip_to(vp_source *source, int64_t position, vastpix_error *error) {
    _Alignas(8) uint8_t pixels[64 * VP_MAX_CHANNELS];
    const int64_t most = (int64_t)sizeof pixels / vp_pixel_bytes(&source->shape);
    while (source->position < position) {
        const vp_view view = vp_packed_view(
            pixels, &source->shape,
            vp_run_start(&source->shape, source->position, vp_min(most, position - source->position)), 0);
        VP_TRY(read_from_format(source, &view, error));
        source->position += view.rect.width * view.rect.height;
        VP_TRY(vp_heed_cancel(source->request.listener, error));
    }
    return VASTPIX_OK;
}

/* A format that can only give its next pixels has those between the wanted ones dropped. */
static vastpix_status read_forwards(vp_source *source, const vp_view *view, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    const vp_rect rect = view->rect;
    if (!source->random_access && rect.y * shape->width + rect.x < source->position)
        return vp_usage(error, "the pixels asked for are not the next ones in the file");
    if (source->random_access || source->skips)
        return read_from_format(source, view, error);
    const int64_t rows = rect.width == shape->width ? rect.height : 1;
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows) {
        const vp_view run = vp_subview(view, (vp_rect){rect.x, y, rect.width, rows});
        VP_TRY(skip_to(source, y * shape->width + rect.x, error));
        VP_TRY(read_from_format(source, &run, error));
        source->position += rect.width * rows;
    }
    return VASTPIX_OK;
}

/* A file's mask is 0 where a sample is missing. */
static void turn_to_holes(const vp_view *view) {
    for (int64_t y = 0; y < view->rect.height; y++) {
        uint8_t *row = view->data + y * view->row_stride;
        for (int64_t i = 0, count = view->rect.width * view->channels; i < count; i++)
            row[i] = !row[i];
    }
}

vastpix_status vp_read_plane(vp_source *source, const vp_view *view, vastpix_error *error) {
    VP_TRY(check_usable(source, error));
    source->used = !source->is_stack;
    VP_TRY(vp_conclude_reading(
        source, (source->is_stack ? source->read_view : read_forwards)(source, view, error), error));
    source->position = (vp_bottom(view->rect) - 1) * source->shape.width + vp_right(view->rect);
    if (source->metadata.no_data_is_nan)
        vp_no_data_to_nan(view, source->metadata.no_data);
    if (source->request.reads && !source->is_stack)
        turn_to_holes(view);
    vp_show(&source->observer, view);
    return VASTPIX_OK;
}

vastpix_status vp_read_planes(vp_source *source, const vp_view *view, vastpix_error *error) {
    if (source->takes_boxes && !source->metadata.no_data_is_nan)
        return vp_read_plane(source, view, error);
    for (int64_t i = 0; i < vp_view_planes(view); i++) {
        const vp_view plane = vp_nth_plane(view, i);
        VP_TRY(vp_read_plane(source, &plane, error));
    }
    return VASTPIX_OK;
}

static int64_t pixels_left(const vp_source *source) {
    return source->shape.width * source->shape.height - source->position;
}

vastpix_status vp_read_pixels(vp_source *source, int64_t count, uint8_t *pixels, vastpix_error *error) {
    VP_TRY(check_usable(source, error));
    if (count < 0 || count > pixels_left(source))
        return vp_conclude_reading(source,
                                   vp_usage(error,
                                            "%" PRId64 " pixels were asked for, but %" PRId64 " are left",
                                            count, pixels_left(source)),
                                   error);
    /* For a few pixels the check would cost more than the read; the page's last ones get it. That of a store
     * looks at all its files, so it waits for the last page. */
    const bool count_is_large = count >= 4096;
    while (count) {
        vp_view view =
            vp_packed_view(pixels, &source->shape, vp_run_start(&source->shape, source->position, count), 0);
        VP_TRY(vp_read_plane(source, &view, error));
        count -= view.rect.width * view.rect.height;
        pixels += view.row_stride * view.rect.height;
    }
    const bool is_checked = source->has_changed
                                ? !pixels_left(source) && source->page + 1 == source->page_count
                                : count_is_large || !pixels_left(source);
    return is_checked ? vp_check_unchanged(source, error) : VASTPIX_OK;
}

vastpix_status vp_drain_source(vp_source *source, vastpix_error *error) {
    _Alignas(8) uint8_t pixels[64 * VP_MAX_CHANNELS];
    int64_t run = (int64_t)sizeof pixels / vp_pixel_bytes(&source->shape);
    while (!source->random_access && !source->is_stack && pixels_left(source)) {
        VP_TRY(vp_read_pixels(source, vp_min(run, pixels_left(source)), pixels, error));
        VP_TRY(vp_report_progress(source->request.listener, 0, error));
    }
    warn_of_unread(source);
    return vp_check_unchanged(source, error);
}

void vp_close_source(vp_source *source) {
    if (!source)
        return;
    release_format(source);
    vp_clear_metadata(&source->metadata);
    vp_free_side_files(&source->side_files);
    if (source->file)
        fclose(source->file);
    free(source->row);
    free(source->path);
    free(source);
}

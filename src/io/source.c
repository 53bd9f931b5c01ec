/* Opens a source and its pages, and notices when its file changes. */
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

void vp_warn_of_unread(const vp_source *source) {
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
    vp_warn_of_unread(source);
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

vastpix_status vp_check_usable(const vp_source *source, vastpix_error *error) {
    return source->failed ? vp_usage(error, "%.400s: an earlier read failed; close the reader", source->path)
                          : VASTPIX_OK;
}

vastpix_status vp_select_page(vp_source *source, int64_t page, vastpix_error *error) {
    VP_TRY(vp_check_usable(source, error));
    if (page < 0 || page >= source->page_count)
        return vp_usage(error, "%.400s: there is no page %" PRId64 "; choose from 1 to %" PRId64,
                        source->path, page + 1, source->page_count);
    if (page == source->page && !source->used)
        return VASTPIX_OK;
    source->page = page;
    return vp_conclude_reading(source, start_page(source, error), error);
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

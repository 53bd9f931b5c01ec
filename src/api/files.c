/* The public readers and writers. */
#include "api/options.h"
#include "io/format.h"

#include <stdlib.h>
#include <string.h>

/* The caller's options need not outlive the call that opens a reader, so it keeps what later pages need. */
typedef struct {
    vastpix_options options;
    vp_listener listener;
    char texts[];
} reader_context;

static const char *keep_text(const char *text, char **room) {
    char *copy = *room;
    if (text)
        *room = stpcpy(copy, text) + 1;
    return text ? copy : NULL;
}

static size_t text_bytes(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static vastpix_status check_held(const vp_codec_share *share, const vastpix_options *options,
                                 const char *path, vastpix_error *error) {
    if (vp_counted_bytes(share) <= vp_most_held_bytes(options))
        return VASTPIX_OK;
    vp_budget_too_small(vp_most_held_bytes(options), true, share->held_bytes, error);
    vp_prefix_error(error, path);
    return error->status;
}

static vastpix_status open_reader(const char *path, const vastpix_options *given, vp_source **reader,
                                  vastpix_error *error) {
    vastpix_options options;
    VP_TRY(vp_read_options(given, &options, error));
    vp_settle_threads(&options);
    reader_context *context = malloc(sizeof *context + text_bytes(options.column) +
                                     text_bytes(options.decimal) + text_bytes(options.raw));
    if (!context)
        return vp_no_memory(error);
    char *room = context->texts;
    options.column = keep_text(options.column, &room);
    options.decimal = keep_text(options.decimal, &room);
    options.raw = keep_text(options.raw, &room);
    context->options = options;
    context->listener = (vp_listener){.options = &context->options};
    vp_read_request request = vp_request_for(&context->listener);
    if (vp_open_source(path, &request, reader, error)) {
        free(context);
        return error->status;
    }
    if (options.page && vp_select_page(*reader, options.page - 1, error)) {
        vastpix_reader_close(*reader);
        *reader = NULL;
        return error->status;
    }
    context->options.progress = NULL;
    context->options.warn = NULL;
    return VASTPIX_OK;
}

vastpix_status vastpix_reader_open(const char *path, const vastpix_options *options, vastpix_reader **reader,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!path || !reader)
        return vp_missing_argument(error);
    *reader = NULL;
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, open_reader(path, options, reader, error));
    return status;
}

int64_t vastpix_reader_pages(const vastpix_reader *reader) {
    return reader ? reader->page_count : 0;
}

vastpix_status vastpix_reader_select_page(vastpix_reader *reader, int64_t page, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, reader ? vp_select_page(reader, vp_max(page, -VP_HUGE) - 1, error)
                                            : vp_missing_argument(error));
    return status;
}

vastpix_shape vastpix_reader_shape(const vastpix_reader *reader) {
    return reader ? reader->shape : (vastpix_shape){0};
}

const char *vastpix_reader_format(const vastpix_reader *reader) {
    return reader ? reader->format->name : NULL;
}

vastpix_status vastpix_reader_read(vastpix_reader *reader, void *pixels, int64_t count,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    VP_TRY(reader && pixels
               ? check_held(&reader->share, reader->request.listener->options, reader->path, error)
               : vp_missing_argument(error));
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, vp_read_pixels(reader, count, pixels, error));
    return status;
}

void vastpix_reader_close(vastpix_reader *reader) {
    if (!reader)
        return;
    reader_context *context = (reader_context *)reader->request.listener->options;
    vp_close_source(reader);
    free(context);
}

vastpix_status vastpix_writer_open(const char *path, const vastpix_shape *shape,
                                   const vastpix_options *options, vastpix_writer **writer,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!path || !shape || !writer)
        return vp_missing_argument(error);
    *writer = NULL;
    vastpix_options settled;
    vp_target target;
    VP_TRY(vp_read_options(options, &settled, error));
    vp_settle_threads(&settled);
    VP_TRY(vp_check_shape(shape, error));
    VP_TRY(vp_choose_target(path, settled.format, settled.compress, &target, error));
    VP_TRY(vp_announce_page(&target, shape, false, error));
    VP_TRY(vp_check_rate(&target, settled.rate, error));
    VP_TRY(vp_open_sink(&target, writer, error));
    if (!vp_start_page(*writer, shape, &(vp_metadata){.sample_rate = (int)settled.rate}, (int)settled.threads,
                       vp_host_budget(&settled) / 2, error) &&
        !check_held(&(*writer)->share, &settled, (*writer)->path, error))
        return VASTPIX_OK;
    vp_close_sink(*writer);
    *writer = NULL;
    return error->status;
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
    VP_TRY(writer ? vp_complete_sink(writer, error) : vp_missing_argument(error));
    return vp_publish_sinks(&writer, 1, error);
}

void vastpix_writer_close(vastpix_writer *writer) {
    vp_close_sink(writer);
}

/* The public reader. */
#include "api/naming.h"
#include "api/series_job.h"
#include "io/description.h"
#include "io/format.h"

#include <stdlib.h>
#include <string.h>

/* The caller's options need not outlive the call that opens a reader, so it keeps what later pages need. */
typedef struct {
    vastpix_options options;
    vp_listener listener;
    vp_source *stack;  /* once a series has been described; it then owns the reader */
    char *description; /* of that series */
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

/* Closes the reader, even if it fails. */
static vastpix_status turn_to_mask(vp_source **reader, vastpix_error *error) {
    vp_source *samples = *reader;
    vastpix_status status = vp_open_mask_of(samples, reader, error);
    if (!status && !*reader)
        status = vp_usage(error, "%.400s: it has no mask", samples->path);
    vp_close_source(samples);
    return status;
}

static vastpix_status open_reader(const char *path, const vastpix_options *given, vp_source **reader,
                                  vastpix_error *error) {
    vastpix_options options;
    VP_TRY(vp_read_options(given, &options, error));
    vp_settle_threads(&options);
    reader_context *context =
        malloc(sizeof *context + text_bytes(options.column) + text_bytes(options.decimal) +
               text_bytes(options.raw) + text_bytes(options.axes));
    if (!context)
        return vp_no_memory(error);
    char *room = context->texts;
    options.column = keep_text(options.column, &room);
    options.decimal = keep_text(options.decimal, &room);
    options.raw = keep_text(options.raw, &room);
    options.axes = keep_text(options.axes, &room);
    context->options = options;
    context->stack = NULL;
    context->description = NULL;
    context->listener = (vp_listener){.options = &context->options};
    vp_read_request request;
    if (vp_request_for(&context->listener, &request, error) ||
        vp_open_source(path, &request, reader, error) ||
        (options.reads_mask && turn_to_mask(reader, error))) {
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
               ? vp_check_held(&reader->share, reader->request.listener->options, reader->path, error)
               : vp_missing_argument(error));
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, vp_read_pixels(reader, count, pixels, error));
    return status;
}

static reader_context *context_of(const vastpix_reader *reader) {
    return (reader_context *)reader->request.listener->options;
}

static json_t *files_of(const vp_series *series) {
    json_t *names = json_object(), *files = json_array();
    for (int64_t i = 0; i < series->run_count; i++) {
        const char *name = series->runs[i].file;
        if (name && !json_object_get(names, name) && !json_object_set(names, name, json_true()))
            json_array_append_new(files, json_string(name));
    }
    json_decref(names);
    return files;
}

static vastpix_status describe(vastpix_reader *reader, const vastpix_options *given, vastpix_error *error) {
    reader_context *context = context_of(reader);
    vastpix_options options;
    VP_TRY(vp_read_options(given, &options, error));
    context->options.warn = options.warn;
    context->options.context = options.context;
    free(context->description);
    context->description = NULL;
    if (!context->stack) {
        vp_series_list *list;
        if (context->options.page)
            VP_TRY(vp_select_page(reader, context->options.page - 1, error));
        if (vp_list_series(reader, context->options.page, &list, error)) {
            vp_free_series_list(list);
            return error->status;
        }
        VP_TRY(vp_stack_source(reader, list, &context->stack, error));
    }
    const vp_series_list *all = vp_series_in(context->stack);
    const int64_t index = vp_max(options.series - 1, 0);
    if (context->options.axes && index < all->count)
        VP_TRY(vp_name_series(vp_series_at(all, index), context->options.axes, error));
    vp_series *selected;
    VP_TRY(vp_select_series(context->stack, index, &selected, error));
    vp_series series = *selected;
    vastpix_error doubt;
    if (!series.axes.at[0].name)
        vp_guess_axes(NULL, true, &series.axes, &doubt);
    json_t *json = vp_description(&series, &context->stack->metadata);
    vp_put_json(&json, "series", json_integer(all->count));
    if (series.is_chunked)
        vp_put_json(&json, "chunked", json_true());
    if (vp_has_masks(reader))
        vp_put_json(&json, "mask", json_true());
    if (vp_spans_files(&series))
        vp_put_json(&json, "other_files", files_of(&series));
    context->description = json_dumps(json, 0);
    json_decref(json);
    return context->description ? VASTPIX_OK : vp_no_memory(error);
}

vastpix_status vastpix_reader_describe(vastpix_reader *reader, const vastpix_options *options,
                                       const char **json, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!reader || !json)
        return vp_missing_argument(error);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, describe(reader, options, error));
    context_of(reader)->options.warn = NULL;
    *json = context_of(reader)->description;
    return status;
}

vastpix_status vastpix_reader_read_series(vastpix_reader *reader, int64_t offset, int64_t bytes,
                                          void *samples, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!reader || (!samples && bytes))
        return vp_missing_argument(error);
    const reader_context *context = context_of(reader);
    if (!context->description)
        return vp_usage(error, "no series is selected; call vastpix_reader_describe first");
    const int64_t size = vp_type_size(vp_selected_series(context->stack)->type);
    if (offset % size || bytes % size)
        return vp_usage(error, "the offset and the bytes must be whole samples of %" PRId64 " bytes", size);
    VP_TRY(vp_check_held(&context->stack->share, &context->options, reader->path, error));
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status,
                             vp_read_series(context->stack, offset / size, bytes / size, samples, error));
    return status;
}

vastpix_status vastpix_reader_read_part(vastpix_reader *reader, const int64_t *start, const int64_t *length,
                                        void *samples, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!reader || !start || !length || !samples)
        return vp_missing_argument(error);
    const reader_context *context = context_of(reader);
    const vp_series *series = context->description ? vp_selected_series(context->stack) : NULL;
    if (!series || !series->is_chunked)
        return vp_usage(error, "no series in chunks is selected; see vastpix_reader_describe");
    vp_slice part = {.rank = series->axes.rank, .type = series->type, .data = samples};
    for (int i = 0; i < part.rank; i++) {
        part.start[i] = start[i];
        part.length[i] = length[i];
        if (start[i] < 0 || length[i] < 1 || length[i] > series->axes.at[i].length - start[i])
            return vp_usage(error, "%.400s: the part is empty, or reaches outside the series", reader->path);
    }
    VP_TRY(vp_check_held(&context->stack->share, &context->options, reader->path, error));
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, vp_read_series_part(context->stack, &part, error));
    return status;
}

void vastpix_reader_close(vastpix_reader *reader) {
    if (!reader)
        return;
    reader_context *context = context_of(reader);
    vp_close_source(context->stack ? context->stack : reader);
    free(context->description);
    free(context);
}

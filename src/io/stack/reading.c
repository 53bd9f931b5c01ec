/* Planes come straight from pages where a series is stored that way. Any other order of axes is first
 * transposed into a stash. An array in chunks gives any boxes. */
#include "io/chunks/source.h"
#include "io/path.h"
#include "io/stack/flat.h"
#include "io/stack/pages.h"
#include "io/stack/stack.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    vp_source *stack;
    vp_page_finder finder;
    vp_series_list *list;
    vp_series series;
    int64_t stored_pages;
    /* Pages are opened again by any worker. Their warnings have been given by then. */
    vastpix_options no_options;
    vp_listener nobody;

    vp_axes batch, ordered; /* the latter are the series' axes in page order */
    vastpix_shape page;     /* in that order */
    bool is_transposed;
    vp_stash transposed;
    /* Compressed pages of several channels, which are asked for in parts, are decoded once into this. */
    vp_stash plane;
    int64_t page_in_plane; /* its first, or -1 */
    _Alignas(8) uint8_t buffer[VP_PIECE_BYTES];
} stack_reader;

static void close_stashes(stack_reader *reader) {
    vp_close_stash(&reader->transposed);
    vp_close_stash(&reader->plane);
}

static void release(void *state) {
    stack_reader *reader = state;
    close_stashes(reader);
    vp_close_page_finder(&reader->finder);
    vp_free_series_list(reader->list);
    free(reader);
}

static vastpix_status check_files(vp_source *stack, vastpix_error *error) {
    return vp_check_files_unchanged(&((stack_reader *)stack->state)->finder, error);
}

static vp_flat flat_stash(const stack_reader *reader, const vp_stash *stash) {
    return (vp_flat){.stash = stash, .type = reader->series.type};
}

static vp_flat flat_file(const stack_reader *reader) {
    return (vp_flat){.source = reader->finder.file, .type = reader->series.type};
}

static vastpix_status read_stored_page(stack_reader *reader, int64_t page, const vp_view *view,
                                       vastpix_error *error) {
    return vp_read_page(&reader->finder, &reader->series, &reader->stack->metadata, page, view, error);
}

static vastpix_status read_page(stack_reader *reader, int64_t page, const vp_view *view,
                                vastpix_error *error) {
    if (!reader->is_transposed && !reader->finder.file->is_flat)
        return read_stored_page(reader, page, view, error);
    return vp_move_rect(reader->is_transposed ? flat_stash(reader, &reader->transposed) : flat_file(reader),
                        VP_READING, &reader->page, page, view, error);
}

static vastpix_status put_page_aside(stack_reader *reader, int64_t page, const vp_stash *stash, int64_t place,
                                     vastpix_error *error) {
    const vastpix_shape *shape = &reader->series.page;
    for (int64_t i = 0; i < vp_buffered_pieces(vp_whole(shape), shape); i++) {
        const vp_view piece = vp_buffered_piece(vp_whole(shape), shape, i, reader->buffer);
        VP_TRY(read_stored_page(reader, page, &piece, error));
        VP_TRY(vp_move_rect(flat_stash(reader, stash), VP_WRITING, shape, place, &piece, error));
    }
    return VASTPIX_OK;
}

static vastpix_status decode_plane(stack_reader *reader, const vp_view *view, vastpix_error *error) {
    const int64_t first = vp_page_of_plane(&reader->ordered, &reader->batch, view, 0);
    if (!vp_stash_is_open(&reader->plane))
        VP_TRY(vp_open_stash(&reader->plane, view->channels * vp_shape_bytes(&reader->page),
                             reader->finder.allowance, error));
    for (int c = 0; c < view->channels && first != reader->page_in_plane; c++)
        VP_TRY(put_page_aside(reader, vp_page_of_plane(&reader->ordered, &reader->batch, view, c),
                              &reader->plane, c, error));
    reader->page_in_plane = first;
    return VASTPIX_OK;
}

static vastpix_status read_plane(vp_source *stack, const vp_view *view, vastpix_error *error) {
    stack_reader *reader = stack->state;
    const vastpix_shape *page = &reader->page;
    const bool has_channel_pages = view->channels > page->channels;
    reader->finder.listener = &reader->nobody;
    reader->finder.allowance = stack->share.allowance / (1 + has_channel_pages);
    if (!has_channel_pages)
        return read_page(reader, vp_page_of_plane(&reader->ordered, &reader->batch, view, 0), view, error);
    const bool is_decoded =
        !stack->random_access && view->rect.width * view->rect.height < page->width * page->height;
    if (is_decoded)
        VP_TRY(decode_plane(reader, view, error));
    for (int c = 0; c < view->channels; c++) {
        const int64_t number = vp_page_of_plane(&reader->ordered, &reader->batch, view, c);
        const vp_view channel = vp_channel_view(view, c, 1);
        for (int64_t i = 0; i < vp_buffered_pieces(view->rect, page); i++) {
            const vp_view piece = vp_buffered_piece(view->rect, page, i, reader->buffer),
                          to = vp_subview(&channel, piece.rect);
            VP_TRY(is_decoded
                       ? vp_move_rect(flat_stash(reader, &reader->plane), VP_READING, page, c, &piece, error)
                       : read_page(reader, number, &piece, error));
            vp_copy_view(&to, &piece);
        }
    }
    return VASTPIX_OK;
}

/* The axes of the chunks, with the names of the series, which may have one more before them. */
static vp_axes named_chunk_axes(const stack_reader *reader) {
    vp_axes axes = *vp_chunked_axes(reader->finder.file);
    for (int i = 0; i < axes.rank; i++)
        axes.at[i].name = reader->series.axes.at[reader->series.axes.rank - axes.rank + i].name;
    return axes;
}

static vastpix_status read_box(vp_source *stack, const vp_view *view, vastpix_error *error) {
    const stack_reader *reader = stack->state;
    const vp_axes axes = named_chunk_axes(reader);
    reader->finder.file->share.allowance = stack->share.allowance;
    for (int64_t first = 0, count; first < view->batch.length; first += count) {
        const vp_slice slice = vp_slice_of_view(&axes, &reader->batch, view, first, &count);
        VP_TRY(vp_read_slice(reader->finder.file, &slice,
                             stack->is_read_whole ? VP_ALL_OF_ARRAY : VP_PART_OF_ARRAY, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_stack_source(vp_source *file, vp_series_list *list, vp_source **stack,
                               vastpix_error *error) {
    stack_reader *reader = calloc(1, sizeof *reader);
    vp_source *made = malloc(sizeof *made);
    char *path = strdup(file->path);
    if (!reader || !made || !path) {
        free(reader);
        free(made);
        free(path);
        vp_free_series_list(list);
        return vp_no_memory(error);
    }
    *made = (vp_source){.read_view = read_plane,
                        .check_others = check_files,
                        .release = release,
                        .state = reader,
                        .unread = file->unread,
                        .extras = file->extras,
                        .page_notes = file->page_notes,
                        .levels = file->levels,
                        .is_stack = true,
                        .request = file->request,
                        .format = file->format,
                        .path = path,
                        .opened = file->opened,
                        .page_count = 1};
    reader->stack = *stack = made;
    reader->finder.file = file;
    reader->list = list;
    reader->nobody.options = &reader->no_options;
    return VASTPIX_OK;
}

const vp_series_list *vp_series_in(const vp_source *stack) {
    return ((const stack_reader *)stack->state)->list;
}

const vp_series *vp_selected_series(const vp_source *stack) {
    return &((const stack_reader *)stack->state)->series;
}

/* A description counts the channels that a page stores. A palette, for one, makes more of them. */
static void take_page_channels(vp_series *series, int channels) {
    vp_axes *axes = &series->axes;
    if (axes->at[axes->rank - 1].name == 'c')
        axes->rank--;
    if (channels > 1 && axes->rank < VASTPIX_MAX_RANK) {
        if (vp_find_axis(axes, 'c') >= 0)
            axes->at[vp_find_axis(axes, 'c')].name = VP_OUTER_CHANNELS;
        vp_add_axis(axes, (vp_axis){.name = 'c', .length = channels});
    }
    vp_forget_channels(series);
}

/* A description gives the size of level 0. Each level of a pyramid is mostly a whole factor smaller, but for
 * rounding. */
static void take_level(vp_series *series, const vp_source *page) {
    for (vp_axis *axis = series->axes.at; axis < series->axes.at + series->axes.rank; axis++) {
        if (axis->name != 'x' && axis->name != 'y')
            continue;
        const int64_t length = axis->name == 'x' ? page->shape.width : page->shape.height;
        axis->chunk = (int32_t)vp_min(page->chunk.length[axis->name - 'x'], INT32_MAX);
        if (page->request.level)
            vp_resample_axis(axis, length, 0, vp_level_step(axis->length, length));
    }
    series->levels = page->levels;
}

static vastpix_status take_first_page(vp_series *series, const vp_source *page, vastpix_error *error) {
    if (page->levels > 1)
        take_level(series, page);
    const bool has_pages =
        series->convention && !series->has_planes_as_axis && vp_outer_rank(&series->axes) >= 0;
    const vastpix_shape declared = has_pages ? vp_page_shape(&series->axes, series->type) : page->shape;
    const bool differs = declared.width != page->shape.width || declared.height != page->shape.height;
    /* tifffile stores an array as it lies in memory, whatever its axes are called; and the user may call them
     * anything. */
    if (differs && series->convention != VP_TIFFFILE && !page->request.axes)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "%.400s: its pages have another size than the description of their series gives; "
                       "choose one with --page N",
                       page->path);
    if (!differs && declared.channels != page->shape.channels)
        take_page_channels(series, page->shape.channels);
    series->page = page->shape;
    series->type = page->shape.type;
    series->is_tiled = page->chunk.length[VP_Y];
    return VASTPIX_OK;
}

vastpix_status vp_select_series(vp_source *stack, int64_t index, vp_series **series, vastpix_error *error) {
    stack_reader *reader = stack->state;
    if (index >= reader->list->count)
        return vp_usage(error, "%.400s: there is no series %" PRId64 "; choose from 1 to %" PRId64,
                        stack->path, index + 1, reader->list->count);
    close_stashes(reader);
    *series = &reader->series;
    **series = *vp_series_at(reader->list, index);
    reader->finder.listener = stack->request.listener;
    stack->share.allowance = reader->finder.allowance = stack->request.allowance;
    VP_TRY(vp_find_page(&reader->finder, *series, 0, 0, error));
    const vp_source *page = reader->finder.current;
    VP_TRY((*series)->is_chunked ? VASTPIX_OK : take_first_page(*series, page, error));
    const int64_t samples = vp_samples_from(&(*series)->axes, 0),
                  in_page = vp_shape_bytes(&page->shape) / vp_type_size(page->shape.type);
    reader->stored_pages = in_page ? samples / in_page : 0;
    if (in_page && samples % in_page)
        return vp_fail(
            error, VASTPIX_ERROR_FILE,
            "%.400s: its pages do not add up to the shape %s that it declares; choose one with --page N",
            page->path, vp_describe_lengths(&(*series)->axes).text);
    stack->share.held_bytes = page->share.held_bytes;
    vp_clear_metadata(&stack->metadata);
    if (!vp_copy_metadata(&stack->metadata, &page->metadata))
        return vp_no_memory(error);
    stack->metadata.table = NULL;
    stack->metadata.has_alpha &= !(*series)->has_planes_as_axis;
    stack->metadata.no_data_is_nan =
        page->metadata.has_no_data && vp_is_float(page->shape.type) && !page->request.keeps_no_data;
    return VASTPIX_OK;
}

/* An array of any rank is read as it is stored. */
static vastpix_status flatten(vp_source *file, vastpix_error *error) {
    if (file->is_flat)
        return VASTPIX_OK;
    file->is_flat = file->used = true;
    return vp_select_page(file, 0, error);
}

static vp_axes stored_order(const stack_reader *reader) {
    vp_axes axes = reader->series.axes;
    for (int i = 0; i < axes.rank && reader->finder.file->is_reversed; i++)
        axes.at[i] = reader->series.axes.at[axes.rank - 1 - i];
    return reader->series.has_planes_as_axis ? vp_with_planes_last(axes) : axes;
}

static vastpix_status check_pages(stack_reader *reader, vastpix_error *error) {
    vp_source *stack = reader->stack;
    /* Backwards, so that the first is left selected. */
    for (int64_t i = reader->stored_pages - 1; i >= 0; i--) {
        VP_TRY(vp_find_page(&reader->finder, &reader->series, i, 0, error));
        VP_TRY(vp_check_page(&reader->finder, &reader->series, &stack->metadata, error));
        const vp_source *page = reader->finder.current;
        stack->random_access &= page->random_access;
        stack->share.wanted_bytes = vp_max(stack->share.wanted_bytes, page->share.wanted_bytes);
        stack->share.held_bytes = vp_max(stack->share.held_bytes, page->share.held_bytes);
        stack->chunk = page->chunk;
        VP_TRY(vp_heed_cancel(stack->request.listener, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_arrange_planes(vp_source *stack, const vp_axes *batch, vastpix_error *error) {
    stack_reader *reader = stack->state;
    vp_source *file = reader->finder.file;
    const vp_series *series = &reader->series;
    stack->shape = vp_shape_of_axes(&series->axes, batch, series->type);
    VP_TRY(vp_blame(stack->path, vp_check_shape(&stack->shape, error), error));
    reader->batch = *batch;
    reader->page_in_plane = -1;
    stack->random_access = true;
    stack->share.wanted_bytes = 0;
    stack->chunk = (vp_extent){{0}};
    stack->read_view = (stack->takes_boxes = series->is_chunked) ? read_box : read_plane;
    if (series->is_chunked) {
        const vp_axes axes = named_chunk_axes(reader);
        stack->chunk = vp_chunk_in_job(&axes, batch);
        stack->share.wanted_bytes = file->share.wanted_bytes;
        reader->is_transposed = false;
        return VASTPIX_OK;
    }
    VP_TRY(file->array.rank ? flatten(file, error) : check_pages(reader, error));
    const vp_axes stored = stored_order(reader);
    reader->ordered = vp_in_page_order(&stored);
    reader->page = vp_page_shape(&reader->ordered, series->type);
    const bool has_own_pages = file->is_flat || (reader->page.width == series->page.width &&
                                                 reader->page.height == series->page.height &&
                                                 reader->page.channels == series->page.channels);
    reader->is_transposed = !has_own_pages || !vp_same_order(stored, reader->ordered);
    if (reader->is_transposed) {
        stack->random_access = true;
        stack->chunk = (vp_extent){{0}};
        stack->metadata.has_alpha &= series->axes.at[series->axes.rank - 1].name == 'c';
    }
    if (!stack->random_access && stack->shape.channels > reader->page.channels)
        stack->share.wanted_bytes =
            2 * vp_max(stack->share.wanted_bytes, stack->shape.channels * vp_shape_bytes(&reader->page));
    return VASTPIX_OK;
}

static vastpix_status transpose(stack_reader *reader, const vp_axes *to, vastpix_error *error) {
    const vp_axes from = stored_order(reader);
    const int64_t bytes = vp_samples_from(&from, 0) * vp_type_size(reader->series.type);
    vp_listener *listener = reader->stack->request.listener;
    VP_TRY(vp_open_stash(&reader->transposed, bytes, VP_MIB, error));
    if (reader->finder.file->is_flat)
        return vp_transpose(flat_file(reader), &from, flat_stash(reader, &reader->transposed), to, listener,
                            error);
    vp_stash pages = {0};
    vastpix_status status = vp_open_stash(&pages, bytes, VP_MIB, error);
    for (int64_t i = 0; i < reader->stored_pages && !status; i++)
        if (!(status = put_page_aside(reader, i, &pages, i, error)))
            status = vp_heed_cancel(listener, error);
    if (!status)
        status = vp_transpose(flat_stash(reader, &pages), &from, flat_stash(reader, &reader->transposed), to,
                              listener, error);
    vp_close_stash(&pages);
    return status;
}

vastpix_status vp_prepare_planes(vp_source *stack, vastpix_error *error) {
    stack_reader *reader = stack->state;
    return reader->is_transposed ? transpose(reader, &reader->ordered, error) : VASTPIX_OK;
}

static vastpix_status read_array(stack_reader *reader, int64_t first, int64_t count, uint8_t *samples,
                                 vastpix_error *error) {
    for (int64_t end = first + count; reader->series.is_chunked && first < end;) {
        const vp_slice whole = vp_whole_slice(vp_chunked_axes(reader->finder.file), reader->series.type),
                       run = vp_packed_slice(vp_slice_of_run(&whole, first, end - first), samples, NULL);
        VP_TRY(vp_read_slice(reader->finder.file, &run, VP_PART_OF_ARRAY, error));
        first += vp_slice_samples(&run);
        samples += vp_slice_bytes(&run);
    }
    if (reader->series.is_chunked)
        return VASTPIX_OK;
    const bool is_turned = reader->finder.file->is_reversed || reader->series.has_planes_as_axis;
    if (is_turned && !vp_stash_is_open(&reader->transposed)) {
        vp_axes *axes = &reader->series.axes;
        if (!axes->at[0].name)
            VP_TRY(vp_rename_axes(axes, &"klmnyx"[VASTPIX_MAX_RANK - axes->rank], error));
        if (transpose(reader, axes, error)) {
            close_stashes(reader);
            return error->status;
        }
    }
    return vp_move_samples(is_turned ? flat_stash(reader, &reader->transposed) : flat_file(reader),
                           VP_READING, first, count, samples, error);
}

static void show_holes(const vp_source *stack, uint8_t *samples, int64_t count) {
    const vp_view run =
        vp_packed_view(samples, &(vastpix_shape){.channels = 1, .type = vp_selected_series(stack)->type},
                       (vp_rect){0, 0, count, 1}, 0);
    if (stack->metadata.no_data_is_nan)
        vp_no_data_to_nan(&run, stack->metadata.no_data);
}

vastpix_status vp_read_series_part(vp_source *stack, const vp_slice *part, vastpix_error *error) {
    const stack_reader *reader = stack->state;
    const int added = part->rank - vp_chunked_axes(reader->finder.file)->rank;
    vp_slice stored = {.rank = part->rank - added, .type = part->type};
    memcpy(stored.start, part->start + added, stored.rank * sizeof *stored.start);
    memcpy(stored.length, part->length + added, stored.rank * sizeof *stored.length);
    stored = vp_packed_slice(stored, part->data, NULL);
    VP_TRY(vp_read_slice(reader->finder.file, &stored, VP_SINGLE_SLICES, error));
    show_holes(stack, part->data, vp_slice_samples(part));
    return VASTPIX_OK;
}

vastpix_status vp_read_series(vp_source *stack, int64_t first, int64_t count, uint8_t *samples,
                              vastpix_error *error) {
    stack_reader *reader = stack->state;
    const vastpix_shape *page = &reader->series.page;
    const int64_t total = vp_samples_from(&reader->series.axes, 0), area = page->width * page->height;
    if (first < 0 || count < 0 || count > total - first)
        return vp_usage(error, "%.400s: the run is not among the %" PRId64 " samples of the series",
                        stack->path, total);
    if (reader->finder.file->is_flat || reader->series.has_planes_as_axis || reader->series.is_chunked) {
        VP_TRY(read_array(reader, first, count, samples, error));
        show_holes(stack, samples, count);
        /* The check of a store looks at all its files. */
        return reader->series.is_chunked && first + count < total ? VASTPIX_OK : check_files(stack, error);
    }
    for (int64_t end = first + count; first < end;) {
        const int64_t pixel = first / page->channels, skipped = first % page->channels,
                      whole = (end - first) / page->channels;
        const bool is_part = skipped || !whole;
        const vp_rect rect =
            vp_run_start(page, pixel % area, is_part ? 1 : vp_min(whole, area - pixel % area));
        const vp_view view = vp_packed_view(is_part ? reader->buffer : samples, page, rect, 0);
        VP_TRY(read_stored_page(reader, pixel / area, &view, error));
        if (stack->metadata.no_data_is_nan)
            vp_no_data_to_nan(&view, stack->metadata.no_data);
        const int64_t got = vp_min(rect.width * rect.height * page->channels - skipped, end - first),
                      size = vp_type_size(page->type);
        if (is_part)
            memcpy(samples, reader->buffer + skipped * size, got * size);
        samples += got * size;
        first += got;
    }
    return check_files(stack, error);
}

vp_source *vp_file_of(const vp_source *source) {
    return source->is_stack ? ((const stack_reader *)source->state)->finder.file : (vp_source *)source;
}

vastpix_status vp_stack_mask(const vp_source *stack, vp_source **mask, vastpix_error *error) {
    vp_series series = *vp_selected_series(stack), *selected;
    /* With a convention, the channels of its pages are those of the mask's. */
    series.convention = VP_TIFFFILE;
    series.has_planes_as_axis = series.is_chunked = false;
    vp_series_list *list = vp_new_series_list();
    if (!list || !vp_add_series(list, &series)) {
        vp_free_series_list(list);
        return vp_no_memory(error);
    }
    VP_TRY(vp_stack_source(*mask, list, mask, error));
    VP_TRY(vp_select_series(*mask, 0, &selected, error));
    return vp_arrange_planes(*mask, &((const stack_reader *)stack->state)->batch, error);
}

bool vp_is_other_file_of(const vp_source *stack, const struct stat *file) {
    const vp_series_list *list = vp_series_in(stack);
    bool found = false;
    for (int64_t i = 0; i < list->count; i++) {
        const vp_series *series = vp_series_at(list, i);
        for (const vp_page_run *run = series->runs; run && run < series->runs + series->run_count; run++) {
            char *path = run->file ? vp_beside(stack->path, run->file) : NULL;
            struct stat info;
            found |= run->file && (!path || (!stat(path, &info) && vp_is_same_file(&info, file)));
            free(path);
        }
    }
    return found;
}

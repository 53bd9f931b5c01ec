/* Planes go straight to a file that lets them be put anywhere, or that wants its pages in the order in which
 * they come. Otherwise they gather in a stash, which is copied to the file at the end. */
#include "io/chunks/source.h"
#include "io/format.h"
#include "io/stack/flat.h"
#include "io/stack/stack.h"

#include <stdlib.h>

typedef struct {
    vp_axes batch, next_batch;
    const vp_series *series;
    vp_axes ordered; /* its axes in page order */
    vastpix_shape page;
    int64_t pages_started;
    bool is_stashed;
    vp_stash stash;
    _Alignas(8) uint8_t buffer[VP_PIECE_BYTES];
} stack_writer;

static void release(void *state) {
    vp_close_stash(&((stack_writer *)state)->stash);
    free(state);
}

static vp_flat flat_stash(const stack_writer *writer) {
    return (vp_flat){.stash = &writer->stash, .type = writer->page.type};
}

static vp_flat flat_file(const vp_sink *stack) {
    return (vp_flat){.sink = stack->file, .type = stack->shape.type};
}

static vastpix_status start_page(vp_sink *stack, vastpix_error *error) {
    stack_writer *writer = stack->state;
    const vastpix_shape flat = vp_flat_shape(&writer->series->axes, stack->shape.type);
    vp_metadata metadata = stack->metadata;
    metadata.series = writer->series;
    metadata.page_in_series = writer->pages_started++;
    metadata.has_alpha &= stack->target.format->holds & VP_HOLDS_ANY_RANK ? stack->shape.channels > 1
                                                                          : writer->page.channels > 1;
    return vp_start_page(stack->file, stack->file->is_flat ? &flat : &writer->page, &metadata,
                         stack->share.threads, stack->share.allowance, error);
}

static vastpix_status write_in_order(vp_sink *stack, int64_t page, const vp_view *view,
                                     vastpix_error *error) {
    const stack_writer *writer = stack->state;
    if (page == writer->pages_started)
        VP_TRY(start_page(stack, error));
    if (page + 1 != writer->pages_started)
        return vp_usage(error, "the pixels given are not the next ones in the file");
    if (!stack->file->written)
        stack->file->share.allowance = stack->share.allowance;
    return vp_write_plane(stack->file, view, error);
}

static vastpix_status write_page(vp_sink *stack, int64_t page, const vp_view *view, vastpix_error *error) {
    const stack_writer *writer = stack->state;
    if (!writer->is_stashed && !stack->file->is_flat)
        return write_in_order(stack, page, view, error);
    return vp_move_rect(writer->is_stashed ? flat_stash(writer) : flat_file(stack), VP_WRITING, &writer->page,
                        page, view, error);
}

static vastpix_status write_plane(vp_sink *stack, const vp_view *view, vastpix_error *error) {
    stack_writer *writer = stack->state;
    const vastpix_shape *page = &writer->page;
    const bool restores_no_data = stack->metadata.no_data_is_nan && stack->file->is_flat &&
                                  stack->target.format->holds & VP_HOLDS_TIFF_TAGS;
    if (view->channels == page->channels && !restores_no_data)
        return write_page(stack, vp_page_of_plane(&writer->ordered, &writer->batch, view, 0), view, error);
    for (int c = 0; c < view->channels; c += page->channels) {
        const int64_t number = vp_page_of_plane(&writer->ordered, &writer->batch, view, c);
        const vp_view channel = vp_channel_view(view, c, page->channels);
        for (int64_t i = 0; i < vp_buffered_pieces(view->rect, page); i++) {
            const vp_view piece = vp_buffered_piece(view->rect, page, i, writer->buffer),
                          from = vp_subview(&channel, piece.rect);
            vp_copy_view(&piece, &from);
            if (restores_no_data)
                vp_nan_to_no_data(&piece, stack->metadata.no_data);
            VP_TRY(write_page(stack, number, &piece, error));
        }
    }
    return VASTPIX_OK;
}

static vastpix_status write_box(vp_sink *stack, const vp_view *view, vastpix_error *error) {
    const stack_writer *writer = stack->state;
    stack->file->share.allowance = stack->share.allowance;
    for (int64_t first = 0, count; first < view->batch.length; first += count) {
        const vp_slice slice = vp_slice_of_view(&writer->series->axes, &writer->batch, view, first, &count);
        VP_TRY(vp_write_slice(stack->file, &slice, error));
    }
    return VASTPIX_OK;
}

static vastpix_status empty_stash(vp_sink *stack, vastpix_error *error) {
    stack_writer *writer = stack->state;
    const vastpix_shape *page = &writer->page;
    if (stack->file->is_flat)
        return vp_transpose(flat_stash(writer), &writer->ordered, flat_file(stack), &writer->series->axes,
                            stack->file->listener, error);
    for (int64_t number = 0; number < vp_page_count(&writer->ordered); number++) {
        for (int64_t i = 0; i < vp_buffered_pieces(vp_whole(page), page); i++) {
            const vp_view piece = vp_buffered_piece(vp_whole(page), page, i, writer->buffer);
            VP_TRY(vp_move_rect(flat_stash(writer), VP_READING, page, number, &piece, error));
            VP_TRY(write_in_order(stack, number, &piece, error));
            VP_TRY(vp_heed_cancel(stack->file->listener, error));
        }
    }
    return VASTPIX_OK;
}

vastpix_status vp_finish_series(vp_sink *stack, vastpix_error *error) {
    stack_writer *writer = stack->state;
    VP_TRY(writer->is_stashed ? empty_stash(stack, error) : VASTPIX_OK);
    vp_close_stash(&writer->stash);

    writer->is_stashed = false;
    return VASTPIX_OK;
}

/* A job makes its planes along z first, each with all channels. */
static bool comes_in_order(const vp_sink *stack) {
    const stack_writer *writer = stack->state;
    vp_axes coming = {0}, wanted = writer->ordered;
    wanted.rank = vp_outer_rank(&wanted);
    for (int i = 0; i < writer->batch.rank; i++)
        if (vp_find_axis(&wanted, writer->batch.at[i].name) >= 0)
            vp_add_axis(&coming, writer->batch.at[i]);
    if (stack->shape.depth)
        vp_add_axis(&coming, (vp_axis){.name = 'z', .length = stack->shape.depth});
    return stack->shape.channels == writer->page.channels && vp_same_order(wanted, coming);
}

/* ImageJ takes for granted that uncompressed pages follow each other without a gap. */
static bool is_written_flat(const vp_target *target, const vp_series *series) {
    const bool is_plain =
        target->compression == VP_UNCOMPRESSED || target->compression == VP_USUAL_COMPRESSION;
    return target->format->holds & VP_HOLDS_ANY_RANK ||
           (target->format->holds & VP_HOLDS_LEVELS &&
            (series->levels || (is_plain && vp_page_count(&series->axes) > 1 && !series->is_tiled)));
}

static vastpix_status start_series(vp_sink *stack, vastpix_error *error) {
    stack_writer *writer = stack->state;
    vp_sink *file = stack->file;
    const vp_series *series = writer->series = vp_series_at(stack->target.series, stack->pages_started - 1);
    writer->ordered = vp_in_page_order(&series->axes);
    writer->page = vp_page_shape(&writer->ordered, series->type);
    writer->pages_started = 0;
    writer->batch = writer->next_batch;
    file->is_flat = is_written_flat(&stack->target, series);
    VP_TRY(start_page(stack, error));
    stack->write_view = (stack->takes_boxes = file->write_slice) ? write_box : write_plane;
    writer->is_stashed = !stack->takes_boxes && (!vp_same_order(writer->ordered, series->axes) ||
                                                 (!file->random_access && !comes_in_order(stack)));
    stack->random_access = stack->takes_boxes || writer->is_stashed || file->random_access;
    stack->chunk = stack->takes_boxes   ? vp_chunk_in_job(&series->axes, &writer->batch)
                   : writer->is_stashed ? (vp_extent){{0}}
                                        : file->chunk;
    stack->share.wanted_bytes = file->share.wanted_bytes;
    stack->share.enough_bytes = file->share.enough_bytes;
    stack->share.held_bytes = file->share.held_bytes;
    return writer->is_stashed ? vp_open_stash(&writer->stash, vp_shape_bytes(&stack->shape), VP_MIB, error)
                              : VASTPIX_OK;
}

vastpix_status vp_stack_sink(vp_sink **sink, vp_listener *listener, vastpix_error *error) {
    VP_TRY(vp_wrap_sink(sink, sizeof(stack_writer), error));
    (*sink)->file->listener = listener;
    (*sink)->create = start_series;
    (*sink)->release = release;
    (*sink)->finish_page = vp_finish_series;
    return VASTPIX_OK;
}

void vp_set_batch(vp_sink *stack, const vp_axes *batch) {
    ((stack_writer *)stack->state)->next_batch = *batch;
}

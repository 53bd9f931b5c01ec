#include "io/stack/flat.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 1 << 20 };

vastpix_status vp_move_samples(vp_flat flat, vp_direction direction, int64_t first, int64_t count,
                               void *samples, vastpix_error *error) {
    const int64_t size = vp_type_size(flat.type);
    if (flat.stash)
        return direction == VP_WRITING ? vp_stash_put(flat.stash, first * size, samples, count * size, error)
                                       : vp_stash_get(flat.stash, first * size, samples, count * size, error);
    const vp_view run = vp_packed_view(samples, &(vastpix_shape){.channels = 1, .type = flat.type},
                                       (vp_rect){first, 0, count, 1}, 0);
    return direction == VP_WRITING ? vp_write_plane(flat.sink, &run, error)
                                   : vp_read_plane(flat.source, &run, error);
}

vastpix_status vp_move_rect(vp_flat flat, vp_direction direction, const vastpix_shape *shape, int64_t page,
                            const vp_view *view, vastpix_error *error) {
    const vp_rect rect = view->rect;
    const int64_t rows = vp_rows_in_a_run(shape, view);
    for (int64_t y = rect.y; y < vp_bottom(rect); y += rows)
        VP_TRY(vp_move_samples(flat, direction,
                               ((page * shape->height + y) * shape->width + rect.x) * shape->channels,
                               rows * rect.width * shape->channels, vp_at(view, rect.x, y), error));
    return VASTPIX_OK;
}

/* Part of an array. In a buffer it is packed. */
typedef struct {
    int rank;
    int64_t start[VASTPIX_MAX_RANK], length[VASTPIX_MAX_RANK];
} block;

static int64_t samples_in(const block *b) {
    int64_t samples = 1;
    for (int i = 0; i < b->rank; i++)
        samples *= b->length[i];
    return samples;
}

/* Where the numbered sample of the block is, if its axes have these strides. */
static int64_t offset_in(const block *b, const int64_t *strides, int64_t sample) {
    int64_t offset = 0;
    for (int i = b->rank - 1; i >= 0; sample /= b->length[i--])
        offset += (b->start[i] + sample % b->length[i]) * strides[i];
    return offset;
}

static vastpix_status move_block(vp_flat flat, vp_direction direction, const vp_axes *axes, const block *b,
                                 uint8_t *buffer, vastpix_error *error) {
    int64_t strides[VASTPIX_MAX_RANK], run = 1;
    for (int i = b->rank - 1; i >= 0; i--) {
        strides[i] = vp_samples_from(axes, i + 1);
        run *= run == strides[i] ? b->length[i] : 1;
    }
    for (int64_t done = 0, count = samples_in(b); done < count; done += run)
        VP_TRY(vp_move_samples(flat, direction, offset_in(b, strides, done), run,
                               buffer + done * vp_type_size(flat.type), error));
    return VASTPIX_OK;
}

/* `places` has the position in `from` of each axis of `to`. */
static void reorder(uint8_t *to, block to_block, const uint8_t *from, const block *from_block,
                    const int *places, vastpix_type type) {
    const int last = to_block.rank - 1;
    const int64_t size = vp_type_size(type), row = to_block.length[last];
    int64_t strides[VASTPIX_MAX_RANK];
    for (int i = 0; i <= last; i++) {
        to_block.start[i] = 0;
        strides[i] = size;
        for (int k = places[i] + 1; k <= last; k++)
            strides[i] *= from_block->length[k];
    }
    for (int64_t done = 0, count = samples_in(&to_block); done < count; done += row) {
        const vp_view packed = vp_packed_view(to + done * size, &(vastpix_shape){.channels = 1, .type = type},
                                              (vp_rect){0, 0, row, 1}, 0);
        vp_view spread = packed;
        spread.data = (uint8_t *)from + offset_in(&to_block, strides, done);
        spread.pixel_stride = strides[last];
        vp_copy_view(&packed, &spread);
    }
}

/* It grows along the fastest axes of both orders in turns, so that both move in long runs. */
static block choose_block(const vp_axes *from, const vp_axes *to, bool is_sequential, vastpix_type type) {
    block b = {.rank = to->rank, .length = {1, 1, 1, 1, 1, 1}};
    for (int turn = 0;
         2 * samples_in(&b) * vp_type_size(type) <= BLOCK_BYTES && samples_in(&b) < vp_samples_from(to, 0);
         turn++) {
        const vp_axes *order = turn % 2 && !is_sequential ? from : to;
        int axis = 0;
        for (int i = 0; i < order->rank; i++) {
            const int place = vp_find_axis(to, order->at[i].name);
            axis = b.length[place] < to->at[place].length ? place : axis;
        }
        b.length[axis] = vp_min(2 * b.length[axis], to->at[axis].length);
    }
    return b;
}

/* False after the last. */
static bool next_block(block *b, const block *full, const vp_axes *axes) {
    for (int i = b->rank - 1; i >= 0; i--) {
        b->start[i] += b->length[i];
        b->start[i] = b->start[i] < axes->at[i].length ? b->start[i] : 0;
        b->length[i] = vp_min(full->length[i], axes->at[i].length - b->start[i]);
        if (b->start[i])
            return true;
    }
    return false;
}

vastpix_status vp_transpose(vp_flat from, const vp_axes *from_axes, vp_flat to, const vp_axes *to_axes,
                            vp_listener *listener, vastpix_error *error) {
    if (!vp_samples_from(to_axes, 0))
        return VASTPIX_OK;
    uint8_t *buffers = malloc(2 * (size_t)BLOCK_BYTES);
    if (!buffers)
        return vp_no_memory(error);
    const block full = choose_block(from_axes, to_axes, to.sink && !to.sink->random_access, to.type);
    block written = full, read = full;
    int places[VASTPIX_MAX_RANK];
    vastpix_status status;
    do {
        for (int i = 0; i < written.rank; i++) {
            places[i] = vp_find_axis(from_axes, to_axes->at[i].name);
            read.start[places[i]] = written.start[i];
            read.length[places[i]] = written.length[i];
        }
        if ((status = move_block(from, VP_READING, from_axes, &read, buffers, error)))
            break;
        reorder(buffers + BLOCK_BYTES, written, buffers, &read, places, to.type);
        status = move_block(to, VP_WRITING, to_axes, &written, buffers + BLOCK_BYTES, error);
    } while (!status && !(status = vp_heed_cancel(listener, error)) && next_block(&written, &full, to_axes));
    free(buffers);
    return status;
}

int64_t vp_page_of_plane(const vp_axes *axes, const vp_axes *batch, const vp_view *plane, int channel) {
    int64_t page = 0;
    for (int i = 0, outer = vp_outer_rank(axes); i < outer; i++) {
        const vp_axis *axis = &axes->at[i];
        const int place = vp_find_axis(batch, axis->name);
        page = page * axis->length +
               (place >= 0          ? plane->batch.start / vp_samples_from(batch, place + 1) % axis->length
                : axis->name == 'c' ? channel
                                    : plane->z.start);
    }
    return page;
}

static vp_rect largest_piece(vp_rect area, const vastpix_shape *page) {
    const int64_t pixels = VP_PIECE_BYTES / vp_pixel_bytes(page), width = vp_clamp(area.width, 1, pixels);
    return (vp_rect){0, 0, width, pixels / width};
}

int64_t vp_buffered_pieces(vp_rect area, const vastpix_shape *page) {
    const vp_rect most = largest_piece(area, page);
    return vp_piece_count(area, most.width, most.height);
}

vp_view vp_buffered_piece(vp_rect area, const vastpix_shape *page, int64_t index, void *buffer) {
    const vp_rect most = largest_piece(area, page);
    return vp_packed_view(buffer, page, vp_piece(area, most.width, most.height, index), 0);
}

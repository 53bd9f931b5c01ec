#include "io/raw.h"

#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 65536, MIN_COLUMNS_AT_ONCE = 16 };
/* A column-major file is read some rows at a time, so that each read gets a useful run. */
static const int64_t band_bytes = 4 * VP_MIB;

typedef struct {
    vp_raw_layout layout;
    vp_view band; /* the part of a column-major file that was read last */
} raw_reader;

static vastpix_status read_samples(vp_source *source, int64_t first, int64_t count, uint8_t *samples,
                                   vastpix_error *error) {
    const vp_raw_layout *layout = &((raw_reader *)source->state)->layout;
    int size = layout->encoding.bits / 8;
    if (!vp_read_at(fileno(source->file), samples, count * size, layout->offset + first * size))
        return vp_read_failed(error);
    return vp_decode_samples(layout->encoding, samples, 0, count, samples, vp_type_size(source->shape.type),
                             error);
}

/* The number of the view's first pixel in row y, in the order of the file. */
static int64_t stored_pixel(const vp_raw_layout *layout, const vastpix_shape *shape, const vp_view *view,
                            int64_t y) {
    return (layout->order == VP_BOTTOM_UP ? shape->height - 1 - y : y) * shape->width + view->rect.x;
}

static vastpix_status read_row_major(vp_source *source, const vp_view *view, vastpix_error *error) {
    const vp_raw_layout *layout = &((raw_reader *)source->state)->layout;
    const vastpix_shape *shape = &source->shape;
    int64_t rows = layout->order == VP_BOTTOM_UP ? 1 : vp_rows_in_a_run(shape, view);
    for (int64_t y = view->rect.y; y < vp_bottom(view->rect); y += rows)
        VP_TRY(read_samples(source, stored_pixel(layout, shape, view, y) * shape->channels,
                            rows * view->rect.width * shape->channels, vp_at(view, view->rect.x, y), error));
    return VASTPIX_OK;
}

static vastpix_status load_band(vp_source *source, vp_view *band, int64_t x, int64_t y,
                                vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    int64_t pixels = band_bytes / vp_pixel_bytes(shape), size = vp_type_size(shape->type);
    vp_rect rect = shape->width > pixels ? (vp_rect){x, y, pixels, 1}
                                         : (vp_rect){0, y, shape->width, pixels / shape->width};
    *band = vp_packed_view(band->data, shape, rect = vp_intersect(rect, vp_whole(shape)), size);
    band->pixel_stride = rect.height * size;
    band->channel_stride = rect.width * band->pixel_stride;
    /* Short columns are read many at once, unwanted rows and all, because that is cheaper than a read each.
     */
    uint8_t chunk[CHUNK_BYTES];
    int64_t columns =
        shape->height * size * MIN_COLUMNS_AT_ONCE <= CHUNK_BYTES ? CHUNK_BYTES / (shape->height * size) : 1;
    for (int c = 0; c < shape->channels; c++) {
        for (int64_t column = rect.x; column < vp_right(rect); column += columns) {
            int64_t count = vp_min(columns, vp_right(rect) - column), run = rect.height * size;
            uint8_t *to = vp_at(band, column, y) + c * band->channel_stride;
            VP_TRY(read_samples(source, (c * shape->width + column) * shape->height + y,
                                (count - 1) * shape->height + rect.height, columns > 1 ? chunk : to, error));
            for (int64_t i = 0; columns > 1 && i < count; i++)
                memcpy(to + i * run, chunk + i * shape->height * size, run);
        }
    }
    return VASTPIX_OK;
}

static vastpix_status read_column_major(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                        vastpix_error *error) {
    vp_view *band = &((raw_reader *)source->state)->band;
    int64_t width = source->shape.width;
    for (int64_t done = 0; done < count;) {
        vp_rect run = {(first + done) % width, (first + done) / width, 1, 1};
        if (vp_is_empty(vp_intersect(run, band->rect)))
            VP_TRY(load_band(source, band, run.x, run.y, error));
        run.width = vp_min(count - done, vp_right(band->rect) - run.x);
        vp_view from = vp_subview(band, run);
        vp_view to = vp_packed_view(pixels + done * vp_pixel_bytes(&source->shape), &source->shape, run, 0);
        vp_copy_view(&to, &from);
        done += run.width;
    }
    return VASTPIX_OK;
}

vastpix_status vp_open_raw(vp_source *source, const vp_raw_layout *layout, vastpix_error *error) {
    int64_t bytes = vp_stored_bytes(&source->shape, layout->encoding);
    if (bytes > source->file_bytes - layout->offset)
        return vp_corrupt(error, "its header promises %" PRId64 " bytes of samples, but %" PRId64 " follow",
                          bytes, vp_max(source->file_bytes - layout->offset, 0));
    source->random_access = layout->order != VP_COLUMN_MAJOR;
    raw_reader *reader = malloc(sizeof *reader + (source->random_access ? 0 : band_bytes));
    if (!reader)
        return vp_no_memory(error);
    *reader = (raw_reader){*layout, {.data = (uint8_t *)(reader + 1)}};
    source->state = reader;
    source->release = free;
    if (source->random_access)
        source->read_view = read_row_major;
    else
        source->read = read_column_major;
    return VASTPIX_OK;
}

vastpix_status vp_open_raw_array(vp_source *source, vp_raw_layout *layout, vastpix_error *error) {
    const vp_axes *axes = &source->array;
    const int64_t channels = axes->rank == 3 ? axes->at[2].length : 1;
    source->is_flat |= axes->rank > 3 || channels < 1 || channels > VP_MAX_CHANNELS;
    source->is_reversed = layout->order == VP_COLUMN_MAJOR;
    if (source->is_flat) {
        layout->order = VP_TOP_DOWN;
        source->shape = vp_flat_shape(axes, source->shape.type);
        return vp_open_raw(source, layout, error);
    }
    source->shape = (vastpix_shape){.width = axes->at[axes->rank > 1].length,
                                    .height = axes->rank > 1 ? axes->at[0].length : 1,
                                    .channels = (int32_t)channels,
                                    .type = source->shape.type,
                                    .is_signal = axes->rank == 1};
    return vp_check_shape(&source->shape, error) ? error->status = VASTPIX_ERROR_FILE
                                                 : vp_open_raw(source, layout, error);
}

static vastpix_status write_run(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                vastpix_error *error) {
    const vp_raw_layout *layout = sink->state;
    int64_t size = vp_type_size(sink->shape.type), pixel = vp_pixel_bytes(&sink->shape),
            bytes = count * pixel;
    uint8_t swapped[CHUNK_BYTES];
    for (int64_t done = 0, part; done < bytes; done += part) {
        const uint8_t *data = pixels + done;
        part = bytes - done;
        if (layout->encoding.big_endian && size > 1) {
            part = vp_min(part, CHUNK_BYTES);
            data = memcpy(swapped, data, part);
            vp_swap_bytes(swapped, part / size, size);
        }
        int64_t offset = sink->random_access ? layout->offset + first * pixel + done : -1;
        if (!vp_write_at(fileno(sink->output.file), data, part, offset))
            return vp_write_failed(error);
    }
    return VASTPIX_OK;
}

static vastpix_status write_raw(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    const vp_raw_layout *layout = sink->state;
    int64_t rows = layout->order == VP_BOTTOM_UP ? 1 : vp_rows_in_a_run(&sink->shape, view);
    for (int64_t y = view->rect.y; y < vp_bottom(view->rect); y += rows)
        VP_TRY(write_run(sink, stored_pixel(layout, &sink->shape, view, y), rows * view->rect.width,
                         vp_at(view, view->rect.x, y), error));
    return VASTPIX_OK;
}

vastpix_status vp_create_raw(vp_sink *sink, const char *header, const vp_raw_layout *layout,
                             vastpix_error *error) {
    if (!(sink->state = malloc(sizeof *layout)))
        return vp_no_memory(error);
    *(vp_raw_layout *)sink->state = *layout;
    sink->release = free;
    sink->write_view = write_raw;
    vp_atomic_reserve(&sink->output, sink->target.bytes);
    sink->random_access = sink->output.seekable;
    return vp_write_at(fileno(sink->output.file), header, layout->offset, -1) ? VASTPIX_OK
                                                                              : vp_write_failed(error);
}

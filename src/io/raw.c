#include "io/raw.h"

#include "base/system.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "vastpix needs a little-endian processor");

enum { CHUNK_BYTES = 65536, MIN_COLUMNS_AT_ONCE = 16 };
/* A column-major file is read some rows at a time, so that each read gets a useful run. */
static const int64_t band_bytes = 4 * VP_MIB;

static const struct {
    char kind;
    int size;
    vastpix_type type;
} raw_types[] = {
    {'b', 1, VASTPIX_U8},  {'u', 1, VASTPIX_U8},  {'i', 1, VASTPIX_I16}, {'u', 2, VASTPIX_U16},
    {'i', 2, VASTPIX_I16}, {'f', 2, VASTPIX_F32}, {'u', 4, VASTPIX_F64}, {'i', 4, VASTPIX_I32},
    {'f', 4, VASTPIX_F32}, {'u', 8, VASTPIX_F64}, {'i', 8, VASTPIX_F64}, {'f', 8, VASTPIX_F64},
};

bool vp_raw_type(const vp_raw_layout *layout, vastpix_type *type) {
    for (size_t i = 0; i < VP_COUNT(raw_types); i++) {
        if (raw_types[i].kind == layout->kind && raw_types[i].size == layout->size) {
            *type = raw_types[i].type;
            return true;
        }
    }
    return false;
}

static void swap_bytes(uint8_t *samples, int64_t count, int64_t size) {
    for (uint8_t *sample = samples; size > 1 && sample < samples + count * size; sample += size) {
        if (size == 2) {
            uint16_t bits;
            memcpy(&bits, sample, 2);
            memcpy(sample, &(uint16_t){__builtin_bswap16(bits)}, 2);
        } else if (size == 4) {
            uint32_t bits;
            memcpy(&bits, sample, 4);
            memcpy(sample, &(uint32_t){__builtin_bswap32(bits)}, 4);
        } else {
            uint64_t bits;
            memcpy(&bits, sample, 8);
            memcpy(sample, &(uint64_t){__builtin_bswap64(bits)}, 8);
        }
    }
}

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* In place, from the last sample down, because the type is at least as wide as the file's. */
static vastpix_status widen(const vp_raw_layout *layout, vastpix_type type, uint8_t *samples, int64_t count,
                            vastpix_error *error) {
    for (int64_t i = count - 1; i >= 0; i--) {
        uint64_t bits = 0;
        memcpy(&bits, samples + i * layout->size, layout->size);
        int64_t signed_bits = layout->size == 1 ? (int64_t)(bits ^ 128) - 128 : (int64_t)bits;
        bool negative = layout->kind == 'i' && signed_bits < 0;
        uint64_t size = negative ? -(uint64_t)signed_bits : bits;
        if (size && size >> __builtin_ctzll(size) >> 53)
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "the 64-bit integer %s%" PRIu64 " has no exact f64 value; save the array in a "
                           "narrower type, or as float64",
                           negative ? "-" : "", size);
        double value = layout->kind == 'f'   ? from_half(bits)
                       : layout->kind == 'b' ? bits != 0
                       : negative            ? -(double)size
                                             : (double)size;
        vp_store(type, samples + i * vp_type_size(type), value);
    }
    return VASTPIX_OK;
}

typedef struct {
    vp_raw_layout layout;
    vp_view band; /* the part of a column-major file that was read last */
} raw_reader;

static vastpix_status read_samples(vp_source *source, int64_t first, int64_t count, uint8_t *samples,
                                   vastpix_error *error) {
    const vp_raw_layout *layout = &((raw_reader *)source->state)->layout;
    vastpix_type type = source->shape.type;
    if (!vp_read_at(fileno(source->file), samples, count * layout->size,
                    layout->offset + first * layout->size))
        return vp_read_failed(error);
    if (layout->big_endian)
        swap_bytes(samples, count, layout->size);
    bool native = layout->kind == 'f'
                      ? layout->size > 2
                      : layout->kind != 'b' && layout->size == vp_type_size(type) && layout->size < 8;
    return native ? VASTPIX_OK : widen(layout, type, samples, count, error);
}

static vastpix_status read_row_major(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                     vastpix_error *error) {
    return read_samples(source, first * source->shape.channels, count * source->shape.channels, pixels,
                        error);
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
    const vastpix_shape *shape = &source->shape;
    int64_t bytes = vp_mul(vp_mul(shape->width, shape->height), (int64_t)shape->channels * layout->size);
    if (bytes > source->file_bytes - layout->offset)
        return vp_corrupt(error, "its header promises %" PRId64 " bytes of samples, but %" PRId64 " follow",
                          bytes, vp_max(source->file_bytes - layout->offset, 0));
    raw_reader *reader = malloc(sizeof *reader + (layout->column_major ? band_bytes : 0));
    if (!reader)
        return vp_no_memory(error);
    *reader = (raw_reader){*layout, {.data = (uint8_t *)(reader + 1)}};
    source->state = reader;
    source->release = free;
    source->read = layout->column_major ? read_column_major : read_row_major;
    source->random_access = !layout->column_major;
    return VASTPIX_OK;
}

static vastpix_status write_raw(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                vastpix_error *error) {
    const vp_raw_layout *layout = sink->state;
    int64_t pixel = vp_pixel_bytes(&sink->shape), bytes = count * pixel;
    uint8_t swapped[CHUNK_BYTES];
    for (int64_t done = 0, part; done < bytes; done += part) {
        const uint8_t *data = pixels + done;
        part = bytes - done;
        if (layout->big_endian) {
            part = vp_min(part, CHUNK_BYTES);
            data = memcpy(swapped, data, part);
            swap_bytes(swapped, part / layout->size, layout->size);
        }
        int64_t offset = sink->random_access ? layout->offset + first * pixel + done : -1;
        if (!vp_write_at(fileno(sink->output.file), data, part, offset))
            return vp_write_failed(error);
    }
    return VASTPIX_OK;
}

vastpix_status vp_create_raw(vp_sink *sink, const char *header, int64_t header_bytes, bool big_endian,
                             vastpix_error *error) {
    vp_raw_layout *layout = malloc(sizeof *layout);
    if (!layout)
        return vp_no_memory(error);
    int size = (int)vp_type_size(sink->shape.type);
    *layout = (vp_raw_layout){.offset = header_bytes, .size = size, .big_endian = big_endian && size > 1};
    sink->state = layout;
    sink->release = free;
    sink->write = write_raw;
    sink->random_access = sink->output.seekable;
    return vp_write_at(fileno(sink->output.file), header, header_bytes, -1) ? VASTPIX_OK
                                                                            : vp_write_failed(error);
}

#include "base/pool.h"
#include "base/system.h"
#include "io/tiff/jpeg_padding.h"
#include "io/tiff/predictor.h"
#include "io/tiff/reader.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>

/* A strip over the first size is unpacked in pieces of the second. */
static const int64_t max_strip_bytes = 16 * VP_MIB, piece_bytes = VP_MIB / 2;
enum { INPUT_BYTES = 65536, MIN_STREAMED_BYTES = 65536, DECODER_BYTES = 128 << 10 };
/* A chunk, libtiff's own, and four bytes for each of its samples. */
enum { RGBA_COPIES = 6 };

/* A worker's; or, where strips are unpacked in pieces, a plane's. */
struct vp_unpacker {
    vp_tiff handle;
    struct libdeflate_decompressor *inflater;
    z_stream stream;
    bool stream_is_open;
    int64_t stream_offset;
    vp_blob packed, unit, row;
};

static bool goes_in_pieces(const vp_tiff_page *page) {
    return page->method == VP_BY_ZLIB || page->method == VP_BY_SCANLINES;
}

/* These codecs unpack all of a chunk into memory of their own. */
static bool holds_own_copy(const vp_tiff_page *page) {
    return page->compression == COMPRESSION_JBIG || page->compression == COMPRESSION_LERC ||
           page->compression == COMPRESSION_WEBP;
}

static bool can_stream(const vp_tiff_page *page) {
    return !page->grid.tiled && page->method != VP_AS_RGBA && !holds_own_copy(page);
}

int64_t vp_held_tiff_bytes(const vp_tiff_page *page) {
    const vp_grid *grid = &page->grid;
    const int64_t chunk = vp_chunk_bytes(grid);
    if (page->method == VP_IN_PLACE)
        return 0;
    if (!can_stream(page)) {
        const int copies = page->method == VP_AS_RGBA ? RGBA_COPIES : 1 + holds_own_copy(page);
        return vp_add(vp_mul(chunk, copies), page->packed_bytes + page->decoder_bytes);
    }
    if (chunk <= MIN_STREAMED_BYTES)
        return page->decoder_bytes;
    /* To turn the bits of its bytes around, libtiff needs all of a packed strip. */
    const int64_t packed = page->has_low_bits_first ? page->packed_bytes : 0;
    return vp_mul(grid->planes, 2 * grid->row_bytes + DECODER_BYTES + page->decoder_bytes + packed);
}

int64_t vp_plan_unpacking(vp_tiff_page *page, int threads, int64_t allowance) {
    vp_grid *units = &page->units;
    *units = page->grid;
    page->workers = threads;
    if (page->method == VP_IN_PLACE)
        return 0;
    int64_t limit = vp_clamp(allowance / 3, MIN_STREAMED_BYTES, max_strip_bytes);
    if (can_stream(page) && vp_max(vp_chunk_bytes(units), page->packed_bytes) > limit) {
        page->method = page->method == VP_BY_LIBDEFLATE ? VP_BY_ZLIB : VP_BY_SCANLINES;
        units->chunk_height = vp_max(vp_min(limit / units->planes, piece_bytes) / units->row_bytes, 1);
        page->band_rows = 1;
        /* libtiff holds all of a packed strip, unless the file is mapped. */
        const int64_t packed =
            page->method == VP_BY_SCANLINES ? vp_mul(page->packed_bytes, units->planes) : 0;
        page->copies_strips = packed > limit && !page->has_low_bits_first;
        return vp_chunk_row_bytes(units) + 2 * piece_bytes + (page->copies_strips ? 0 : packed);
    }
    /* A worker holds a packed chunk, and an unpacked one if the band is in a file. */
    int64_t worker_bytes =
        vp_mul(vp_chunk_bytes(units), page->method == VP_AS_RGBA ? RGBA_COPIES : 2 + holds_own_copy(page));
    worker_bytes = vp_add(worker_bytes, page->decoder_bytes);
    page->band_rows = vp_band_chunk_rows(units, threads, allowance / 2);
    int64_t band_units = page->band_rows * vp_chunks_across(units) * units->planes;
    page->workers = (int)vp_clamp(allowance / 2 / worker_bytes, 1, vp_min(threads, band_units));
    return vp_add(vp_mul(vp_chunk_row_bytes(units), page->band_rows), vp_mul(worker_bytes, page->workers));
}

int64_t vp_unit_offset(const vp_tiff_page *page, vp_chunk unit) {
    const vp_grid *units = &page->units;
    int64_t place =
        ((unit.row - page->band_row) * vp_chunks_across(units) + unit.column) * units->planes + unit.plane;
    return place * vp_chunk_bytes(units);
}

static vastpix_status chunk_is_damaged(const vp_tiff_page *page, uint32_t number, vastpix_error *error) {
    return vp_corrupt(error, "its %s %" PRIu32 " cannot be unpacked", page->grid.tiled ? "tile" : "strip",
                      number);
}

static vastpix_status fetch(const vp_tiff_reader *reader, vp_unpacker *unpacker, int64_t offset,
                            int64_t bytes, vastpix_error *error) {
    if (!vp_grow_blob(&unpacker->packed, bytes))
        return vp_no_memory(error);
    return vp_read_at(reader->handle.descriptor, unpacker->packed.data, bytes, offset)
               ? VASTPIX_OK
               : vp_read_failed(error);
}

/* What libtiff does after its own codecs: it leaves plain little-endian samples. */
static vastpix_status finish_rows(const vp_tiff_reader *reader, vp_unpacker *unpacker, uint8_t *rows,
                                  int64_t count, vastpix_error *error) {
    const vp_tiff_page *page = &reader->page;
    int size = page->encoding.bits / 8;
    int64_t bytes = page->grid.row_bytes, samples = page->grid.chunk_width * page->samples;
    bool floats = page->predictor == PREDICTOR_FLOATINGPOINT;
    if (floats && !vp_grow_blob(&unpacker->row, bytes))
        return vp_no_memory(error);
    if (!floats && TIFFIsBigEndian(reader->handle.tiff) && page->encoding.bits % 8 == 0 &&
        !page->encoding.big_endian)
        vp_swap_bytes(rows, samples * count, size);
    for (uint8_t *row = rows; row < rows + count * bytes && page->predictor != PREDICTOR_NONE; row += bytes) {
        if (floats)
            vp_sum_float_differences(row, memcpy(unpacker->row.data, row, bytes), samples, size,
                                     page->samples);
        else
            vp_sum_differences(row, samples, size, page->samples);
    }
    return VASTPIX_OK;
}

static vastpix_status inflate_chunk(const vp_tiff_reader *reader, vp_unpacker *unpacker, vp_chunk chunk,
                                    uint8_t *to, vastpix_error *error) {
    const vp_grid *grid = &reader->page.grid;
    uint32_t number = vp_chunk_number(grid, chunk);
    int64_t rows = vp_chunk_rect(grid, chunk).height, bytes = (int64_t)reader->byte_counts[number];
    VP_TRY(fetch(reader, unpacker, (int64_t)reader->offsets[number], bytes, error));
    if (!unpacker->inflater && !(unpacker->inflater = libdeflate_alloc_decompressor()))
        return vp_no_memory(error);
    size_t made;
    enum libdeflate_result result = libdeflate_zlib_decompress(unpacker->inflater, unpacker->packed.data,
                                                               bytes, to, vp_chunk_bytes(grid), &made);
    if (result != LIBDEFLATE_SUCCESS || (int64_t)made < rows * grid->row_bytes)
        return chunk_is_damaged(&reader->page, number, error);
    return finish_rows(reader, unpacker, to, rows, error);
}

/* Fills `to`, or stops where the strip ends; `ended` tells which. */
static vastpix_status inflate_some(const vp_tiff_reader *reader, vp_unpacker *unpacker, uint32_t number,
                                   uint8_t *to, int64_t *bytes, bool *ended, vastpix_error *error) {
    z_stream *stream = &unpacker->stream;
    for (*ended = false; *bytes && !*ended;) {
        int64_t left = (int64_t)reader->byte_counts[number] - unpacker->stream_offset;
        if (!stream->avail_in && left) {
            stream->avail_in = (uInt)vp_min(left, INPUT_BYTES);
            VP_TRY(fetch(reader, unpacker, (int64_t)reader->offsets[number] + unpacker->stream_offset,
                         stream->avail_in, error));
            stream->next_in = unpacker->packed.data;
            unpacker->stream_offset += stream->avail_in;
        }
        stream->next_out = to;
        stream->avail_out = (uInt)vp_min(*bytes, VP_GIB);
        int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END)
            return result == Z_MEM_ERROR ? vp_no_memory(error)
                                         : chunk_is_damaged(&reader->page, number, error);
        *ended = result == Z_STREAM_END;
        *bytes -= stream->next_out - to;
        to = stream->next_out;
    }
    return VASTPIX_OK;
}

static vastpix_status inflate_row(const vp_tiff_reader *reader, vp_unpacker *unpacker, vp_chunk strip,
                                  int64_t y, uint8_t *to, vastpix_error *error) {
    const vp_grid *grid = &reader->page.grid;
    uint32_t number = vp_chunk_number(grid, strip);
    vp_rect rect = vp_chunk_rect(grid, strip);
    if (y == rect.y) {
        if ((unpacker->stream_is_open ? inflateReset(&unpacker->stream) : inflateInit(&unpacker->stream)) !=
            Z_OK)
            return vp_no_memory(error);
        unpacker->stream_is_open = true;
        unpacker->stream_offset = unpacker->stream.avail_in = 0;
    }
    bool ended;
    int64_t missing = grid->row_bytes;
    VP_TRY(inflate_some(reader, unpacker, number, to, &missing, &ended, error));
    if (missing)
        return chunk_is_damaged(&reader->page, number, error);
    /* The checksum comes after any padding. */
    for (uint8_t padding[4096]; y == vp_bottom(rect) - 1 && !ended;)
        VP_TRY(inflate_some(reader, unpacker, number, padding, &(int64_t){sizeof padding}, &ended, error));
    return finish_rows(reader, unpacker, to, 1, error);
}

static vastpix_status open_handle(const vp_tiff_reader *reader, vp_unpacker *unpacker, vastpix_error *error) {
    vp_tiff *handle = &unpacker->handle;
    if (handle->tiff)
        return VASTPIX_OK;
    *handle = (vp_tiff){.descriptor = reader->handle.descriptor,
                        .length = reader->handle.length,
                        .mapping = reader->page.mapping};
    VP_TRY(vp_tiff_was_read(handle, vp_open_tiff(handle, "rhcO"), error));
    VP_TRY(vp_enter_tiff_directory(handle, reader->page.directory, error));
    vp_set_tiff_colour_mode(handle->tiff, &reader->page);
    return VASTPIX_OK;
}

static vastpix_status copy_strip(const vp_tiff_reader *reader, vp_unpacker *unpacker, uint32_t number,
                                 vastpix_error *error) {
    const int64_t end = (int64_t)(reader->offsets[number] + reader->byte_counts[number]);
    for (int64_t offset = (int64_t)reader->offsets[number], bytes; offset < end; offset += bytes) {
        bytes = vp_min(end - offset, INPUT_BYTES);
        VP_TRY(fetch(reader, unpacker, offset, bytes, error));
        VP_TRY(vp_stash_put(&reader->page.copy, offset, unpacker->packed.data, bytes, error));
    }
    return VASTPIX_OK;
}

static vastpix_status unpack_piece(const vp_tiff_reader *reader, vp_unpacker *unpacker, vp_chunk unit,
                                   uint8_t *to, vastpix_error *error) {
    const vp_tiff_page *page = &reader->page;
    vp_rect rect = vp_chunk_rect(&page->units, unit);
    for (int64_t y = rect.y; y < vp_bottom(rect); y++, to += page->grid.row_bytes) {
        vp_chunk strip = {.column = 0, .row = y / page->grid.chunk_height, .plane = unit.plane};
        if (vp_is_absent(reader, vp_chunk_number(&page->grid, strip)))
            continue;
        if (page->method == VP_BY_ZLIB) {
            VP_TRY(inflate_row(reader, unpacker, strip, y, to, error));
            continue;
        }
        if (page->copies_strips && y % page->grid.chunk_height == 0)
            VP_TRY(copy_strip(reader, unpacker, vp_chunk_number(&page->grid, strip), error));
        VP_TRY(open_handle(reader, unpacker, error));
        bool read = TIFFReadScanline(unpacker->handle.tiff, to, (uint32_t)y, (uint16_t)unit.plane) > 0;
        VP_TRY(vp_tiff_was_read(&unpacker->handle, read, error));
    }
    return VASTPIX_OK;
}

static vastpix_status decode_chunk(const vp_tiff_reader *reader, vp_unpacker *unpacker, vp_chunk chunk,
                                   uint8_t *to, vastpix_error *error) {
    const vp_grid *grid = &reader->page.grid;
    uint32_t number = vp_chunk_number(grid, chunk);
    int64_t bytes = (int64_t)reader->byte_counts[number],
            unpacked = vp_stored_rows(grid, chunk) * grid->row_bytes;
    VP_TRY(open_handle(reader, unpacker, error));
    VP_TRY(fetch(reader, unpacker, (int64_t)reader->offsets[number], bytes, error));
    memset(to, 0, unpacked); /* the fax codecs leave the bits after a row's end as they were */
    vp_tiff *handle = &unpacker->handle;
    bool read = TIFFReadFromUserBuffer(handle->tiff, number, unpacker->packed.data, bytes, to, unpacked);
    /* libjpeg gives only its first warning, so it has to go through the chunk again without the cause. */
    if (strstr(handle->complaint, "extraneous bytes")) {
        *handle->complaint = '\0';
        bytes = vp_drop_jpeg_padding(unpacker->packed.data, bytes);
        read = TIFFReadFromUserBuffer(handle->tiff, number, unpacker->packed.data, bytes, to, unpacked);
    }
    return vp_tiff_was_read(handle, read, error);
}

static vastpix_status convert_chunk(const vp_tiff_reader *reader, vp_unpacker *unpacker, vp_chunk chunk,
                                    uint8_t *to, vastpix_error *error) {
    const vp_tiff_page *page = &reader->page;
    vp_rect rect = vp_chunk_rect(&page->grid, chunk);
    VP_TRY(open_handle(reader, unpacker, error));
    if (!vp_grow_blob(&unpacker->packed, vp_mul(rect.width, 4 * rect.height)))
        return vp_no_memory(error);
    char reason[1024] = "it is over 2^31 pixels a side";
    TIFFRGBAImage image;
    if (vp_max(vp_bottom(rect), vp_right(rect)) > INT32_MAX ||
        !TIFFRGBAImageBegin(&image, unpacker->handle.tiff, true, reason))
        return vp_unsupported(error, "libtiff cannot convert its colours: %.200s", reason);
    image.req_orientation = image.orientation;
    image.col_offset = (int)rect.x;
    image.row_offset = (int)rect.y;
    bool read = TIFFRGBAImageGet(&image, unpacker->packed.data, (uint32_t)rect.width, (uint32_t)rect.height);
    TIFFRGBAImageEnd(&image);
    VP_TRY(vp_tiff_was_read(&unpacker->handle, read, error));
    vp_view rgba = vp_packed_view(unpacker->packed.data, &(vastpix_shape){.channels = 4}, rect, 0);
    vp_view colours = vp_channel_view(&rgba, 0, page->samples),
            unit = vp_packed_view(to, &page->stored, rect, page->grid.row_bytes);
    vp_copy_view(&unit, &colours);
    return VASTPIX_OK;
}

typedef struct {
    const vp_tiff_reader *reader;
    int64_t first, count;
} column_run;

static vastpix_status unpack_unit(void *context, int worker, int64_t item, vastpix_error *error) {
    const column_run *columns = context;
    const vp_tiff_reader *reader = columns->reader;
    const vp_tiff_page *page = &reader->page;
    const vp_grid *units = &page->units;
    int64_t place = item / units->planes, across = columns->count;
    vp_chunk unit = {.column = columns->first + place % across,
                     .row = page->band_row + place / across,
                     .plane = (int)(item % units->planes)};
    vp_unpacker *unpacker = &page->unpackers[goes_in_pieces(page) ? unit.plane : worker];
    if (page->band.spilled && !vp_grow_blob(&unpacker->unit, vp_chunk_bytes(units)))
        return vp_no_memory(error);
    uint8_t *to = page->band.spilled ? unpacker->unit.data : page->band.memory + vp_unit_offset(page, unit);
    if (goes_in_pieces(page))
        VP_TRY(unpack_piece(reader, unpacker, unit, to, error));
    else if (!vp_is_absent(reader, vp_chunk_number(units, unit)))
        VP_TRY((page->method == VP_AS_RGBA         ? convert_chunk
                : page->method == VP_BY_LIBDEFLATE ? inflate_chunk
                                                   : decode_chunk)(reader, unpacker, unit, to, error));
    if (!page->band.spilled)
        return VASTPIX_OK;
    return vp_stash_put(&page->band, vp_unit_offset(page, unit), to,
                        vp_chunk_rect(units, unit).height * units->row_bytes, error);
}

/* To cut a mapped file ends the process, so libtiff gets a temporary one that nobody else can reach. That has
 * the page's directory, and later its strips, where the input has them. */
static vastpix_status map_copy(vp_tiff_reader *reader, vastpix_error *error) {
    vp_tiff_page *page = &reader->page;
    vp_tiff copier = {
        .descriptor = reader->handle.descriptor, .length = reader->handle.length, .mirror = &page->copy};
    VP_TRY(vp_open_stash(&page->copy, copier.length, 0, error));
    VP_TRY(vp_tiff_was_read(&copier, vp_open_tiff(&copier, "rhmc"), error));
    vastpix_status status = vp_enter_tiff_directory(&copier, page->directory, error);
    vp_close_tiff(&copier);
    VP_TRY(status);
    void *mapping = mmap(NULL, copier.length, PROT_READ, MAP_SHARED, page->copy.descriptor, 0);
    page->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return page->mapping ? VASTPIX_OK : vp_spill_failed(error);
}

static vastpix_status start_unpacking(vp_tiff_reader *reader, vastpix_error *error) {
    vp_tiff_page *page = &reader->page;
    int count = goes_in_pieces(page) ? page->grid.planes : page->workers;
    if (!(page->unpackers = calloc(count, sizeof *page->unpackers)))
        return vp_no_memory(error);
    page->unpacker_count = count;
    if (page->copies_strips)
        VP_TRY(map_copy(reader, error));
    /* With one unit to a band, a file would save nothing. */
    int64_t bytes = vp_mul(vp_chunk_row_bytes(&page->units), page->band_rows);
    return vp_open_stash(&page->band, bytes,
                         vp_max(reader->source->share.allowance, vp_chunk_bytes(&page->units)), error);
}

vastpix_status vp_unpack_band(vp_tiff_reader *reader, int64_t y, vastpix_error *error) {
    vp_tiff_page *page = &reader->page;
    if (page->unpackers)
        page->band_row += page->band_rows;
    else
        VP_TRY(start_unpacking(reader, error));
    if (!goes_in_pieces(page))
        page->band_row = y / page->units.chunk_height;
    page->first_column = page->end_column = 0;
    /* A strip's pieces cannot be skipped. */
    return goes_in_pieces(page) ? vp_unpack_columns(reader, (vp_rect){0, y, 1, 1}, error) : VASTPIX_OK;
}

vastpix_status vp_unpack_columns(vp_tiff_reader *reader, vp_rect rect, vastpix_error *error) {
    vp_tiff_page *page = &reader->page;
    const vp_rect wanted = vp_chunks_over(&page->units, rect);
    const int64_t rows = vp_min(page->band_rows, vp_chunks_down(&page->units) - page->band_row);
    if (!page->end_column)
        page->first_column = page->end_column = wanted.x;
    column_run runs[] = {{reader, wanted.x, page->first_column - wanted.x},
                         {reader, page->end_column, vp_right(wanted) - page->end_column}};
    for (column_run *run = runs; run < runs + VP_COUNT(runs); run++) {
        if (run->count <= 0)
            continue;
        VP_TRY(vp_for_each(page->workers, rows * run->count * page->units.planes, unpack_unit, run, error));
        if (page->mapping)
            madvise(page->mapping, reader->handle.length, MADV_DONTNEED);
    }
    page->first_column = vp_min(page->first_column, wanted.x);
    page->end_column = vp_max(page->end_column, vp_right(wanted));
    return VASTPIX_OK;
}

void vp_stop_unpacking(vp_tiff_reader *reader) {
    vp_tiff_page *page = &reader->page;
    for (int i = 0; i < page->unpacker_count; i++) {
        vp_unpacker *unpacker = &page->unpackers[i];
        vp_close_tiff(&unpacker->handle);
        libdeflate_free_decompressor(unpacker->inflater);
        if (unpacker->stream_is_open)
            inflateEnd(&unpacker->stream);
        free(unpacker->packed.data);
        free(unpacker->unit.data);
        free(unpacker->row.data);
    }
    if (page->mapping)
        munmap(page->mapping, reader->handle.length);
    vp_close_stash(&page->copy);
    vp_close_stash(&page->band);
    free(page->unpackers);
    free(page->scratch);
    *page = (vp_tiff_page){0};
}

/* Rows gather in a band of chunks, which are packed in parallel and written in order. The file depends on the
 * samples alone, not on the threads or the budget. */
#include "io/tiff/writer.h"

#include "base/pool.h"
#include "base/system.h"
#include "io/layout.h"
#include "io/mask.h"
#include "io/spill.h"
#include "io/tiff/pack.h"
#include "io/tiff/pyramid.h"

#include <stdlib.h>

static const int64_t strip_bytes = 128 * VP_KIB;
enum {
    JPEG_ROWS = 16,
    MOST_JPEG_SIDE = 65500,
    CHUNKS_A_WORKER = 8,
    PACKER_BYTES = 1 << 20,
    BYTES_A_WORKER = 256 << 10
};

typedef struct {
    vp_packer packer;
    vp_blob chunk; /* for a band that is in a file */
} worker_state;

typedef struct {
    vp_sink *sink;
    vp_tiff handle;
    vp_compression compression;
    vastpix_shape page;
    int64_t flat_offset; /* of the first sample of a series that is written flat */
    vp_grid grid;
    int predictor; /* 0 until it is chosen. Pages of one type share it, because tifffile takes the first
                      page's for all */

    int worker_count;
    worker_state *workers;
    int64_t batch_size, batch_start; /* chunks are packed a batch at a time */
    vp_packed_chunk *batch;
    int64_t band_row, band_rows;
    vp_stash band;
    vp_view rows;             /* those that are being taken in */
    vp_tiff_pyramid *pyramid; /* takes the place of all that, for a series with levels */
} tiff_writer;

static void free_page(tiff_writer *writer) {
    for (int i = 0; writer->workers && i < writer->worker_count; i++) {
        vp_free_packer(&writer->workers[i].packer);
        free(writer->workers[i].chunk.data);
    }
    for (int64_t i = 0; writer->batch && i < writer->batch_size; i++)
        free(writer->batch[i].buffer.data);
    free(writer->workers);
    free(writer->batch);
    vp_close_stash(&writer->band);
    vp_free_tiff_pyramid(writer->pyramid);
    writer->pyramid = NULL;
    writer->workers = NULL;
    writer->batch = NULL;
}

static void release(void *state) {
    tiff_writer *writer = state;
    free_page(writer);
    vp_close_tiff(&writer->handle);
    free(writer);
}

static vp_grid choose_grid(const vp_sink *sink, const vastpix_shape *shape) {
    const vp_series *series = sink->metadata.series;
    const bool is_jpeg = sink->target.compression == VP_JPEG;
    const int64_t side =
        vp_tile_side(&sink->target, shape, series ? series->is_tiled : sink->target.has_tiled_input);
    if (side)
        return vp_tiled_grid(shape, side);
    const int64_t pixel = vp_pixel_bytes(shape), unit = is_jpeg ? JPEG_ROWS : 1,
                  rows = vp_min(vp_round_up(vp_clamp(strip_bytes / (shape->width * pixel), 1,
                                                     is_jpeg ? MOST_JPEG_SIDE / 2 : VP_HUGE),
                                            unit),
                                shape->height);
    return (vp_grid){.width = shape->width,
                     .height = shape->height,
                     .chunk_width = shape->width,
                     .chunk_height = rows,
                     .row_bytes = shape->width * pixel,
                     .planes = 1,
                     .tiled = false};
}

/* Returns the memory that the choice takes. */
static int64_t plan_packing(tiff_writer *writer, int64_t allowance) {
    const vp_grid *grid = &writer->grid;
    int threads = writer->sink->share.threads;
    bool packs = writer->compression != VP_UNCOMPRESSED;
    writer->band_rows = packs ? vp_band_chunk_rows(grid, threads, allowance / 2) : 1;
    int64_t band_chunks = writer->band_rows * vp_chunks_across(grid);
    int64_t worker_bytes =
        packs ? PACKER_BYTES + vp_chunk_bytes(grid) * (2 + CHUNKS_A_WORKER) : vp_chunk_bytes(grid);
    writer->worker_count = (int)vp_clamp(allowance / 2 / worker_bytes, 1, vp_min(threads, band_chunks));
    writer->batch_size = writer->worker_count > 1 ? writer->worker_count * CHUNKS_A_WORKER : 1;
    return vp_chunk_row_bytes(grid) * writer->band_rows + worker_bytes * writer->worker_count;
}

static vastpix_status start_packing(tiff_writer *writer, vastpix_error *error) {
    int64_t allowance = writer->sink->share.allowance;
    plan_packing(writer, allowance);
    writer->workers = calloc(writer->worker_count, sizeof *writer->workers);
    writer->batch = calloc(writer->batch_size, sizeof *writer->batch);
    if (!writer->workers || !writer->batch)
        return vp_no_memory(error);
    return vp_open_stash(&writer->band, vp_chunk_row_bytes(&writer->grid) * writer->band_rows,
                         vp_max(allowance, vp_chunk_bytes(&writer->grid)), error);
}

/* The chunks of a band are numbered from 0. */
static vp_chunk chunk_in_band(const tiff_writer *writer, int64_t index) {
    int64_t across = vp_chunks_across(&writer->grid);
    return (vp_chunk){.column = index % across, .row = writer->band_row + index / across, .plane = 0};
}

/* A chunk as it is stored, in the band's memory or else the worker's. */
static vastpix_status chunk_view(tiff_writer *writer, int worker, int64_t index, vp_view *view,
                                 vastpix_error *error) {
    const vp_grid *grid = &writer->grid;
    vp_chunk chunk = chunk_in_band(writer, index);
    vp_blob *own = &writer->workers[worker].chunk;
    if (writer->band.spilled && !vp_grow_blob(own, vp_chunk_bytes(grid)))
        return vp_no_memory(error);
    vp_rect rect = vp_chunk_rect(grid, chunk);
    *view = vp_packed_view(
        writer->band.spilled ? own->data : writer->band.memory + index * vp_chunk_bytes(grid),
        &writer->sink->shape, (vp_rect){rect.x, rect.y, grid->chunk_width, vp_stored_rows(grid, chunk)}, 0);
    return VASTPIX_OK;
}

static vastpix_status take_in(void *context, int worker, int64_t item, vastpix_error *error) {
    tiff_writer *writer = context;
    const vp_metadata *metadata = &writer->sink->metadata;
    vp_rect chunks = vp_chunks_over(&writer->grid, writer->rows.rect);
    int64_t index = (chunks.y - writer->band_row + item / chunks.width) * vp_chunks_across(&writer->grid) +
                    chunks.x + item % chunks.width;
    vp_view chunk;
    VP_TRY(chunk_view(writer, worker, index, &chunk, error));
    vp_view to = vp_subview(&chunk, vp_intersect(chunk.rect, writer->rows.rect)),
            from = vp_subview(&writer->rows, to.rect);
    int64_t bytes = (to.rect.height - 1) * to.row_stride + to.rect.width * to.pixel_stride;
    vp_copy_view(&to, &from);
    if (metadata->no_data_is_nan)
        vp_nan_to_no_data(&to, metadata->no_data);
    if (!writer->band.spilled)
        return VASTPIX_OK;
    return vp_stash_put(&writer->band, index * vp_chunk_bytes(&writer->grid) + (to.data - chunk.data),
                        to.data, bytes, error);
}

static vastpix_status complete_chunk(tiff_writer *writer, int worker, int64_t index, vp_view *chunk,
                                     vastpix_error *error) {
    VP_TRY(chunk_view(writer, worker, index, chunk, error));
    if (writer->band.spilled)
        VP_TRY(vp_stash_get(&writer->band, index * vp_chunk_bytes(&writer->grid), chunk->data,
                            chunk->row_stride * chunk->rect.height, error));
    vp_pad_chunk(chunk, &writer->grid, writer->compression);
    return VASTPIX_OK;
}

static vastpix_status pack(void *context, int worker, int64_t item, vastpix_error *error) {
    tiff_writer *writer = context;
    vp_view chunk;
    VP_TRY(complete_chunk(writer, worker, writer->batch_start + item, &chunk, error));
    return vp_pack_chunk(&writer->workers[worker].packer, &chunk, writer->compression, writer->predictor,
                         &writer->batch[item], error);
}

/* Differences suit pictures, but not masks and codes, so a few chunks of the first row are packed both ways.
 * A blank row tells nothing, and gets differences. */
static vastpix_status choose_predictor(tiff_writer *writer, vastpix_error *error) {
    const int choices[2] = {PREDICTOR_NONE, vp_is_float(writer->sink->shape.type) ? PREDICTOR_FLOATINGPOINT
                                                                                  : PREDICTOR_HORIZONTAL};
    int64_t across = vp_chunks_across(&writer->grid), bytes[2] = {0, 0};
    for (int way = 0; way < 2; way++) {
        writer->predictor = choices[way];
        for (writer->batch_start = across / 8; writer->batch_start < across;
             writer->batch_start += vp_ceil_div(across, 4)) {
            VP_TRY(pack(writer, 0, 0, error));
            bytes[way] += writer->batch[0].bytes;
        }
    }
    bool blank = bytes[0] < vp_min(across, 4) * vp_chunk_bytes(&writer->grid) / 200;
    writer->predictor = choices[blank || bytes[1] < bytes[0]];
    return VASTPIX_OK;
}

static vastpix_status write_chunk(tiff_writer *writer, int64_t index, const uint8_t *data, int64_t bytes,
                                  vastpix_error *error) {
    uint32_t number = vp_chunk_number(&writer->grid, chunk_in_band(writer, index));
    tmsize_t written = (writer->grid.tiled ? TIFFWriteRawTile : TIFFWriteRawStrip)(
        writer->handle.tiff, number, (void *)data, bytes);
    return vp_tiff_was_written(&writer->handle, written == bytes, error);
}

/* One large write takes a third less time than one for each tile. */
static vastpix_status write_plain_chunks(tiff_writer *writer, int64_t count, vastpix_error *error) {
    writer->handle.lasting =
        (vp_blob){.data = writer->band.memory,
                  .bytes = writer->band.memory ? count * vp_chunk_bytes(&writer->grid) : 0};
    for (int64_t index = 0; index < count; index++) {
        vp_view chunk;
        VP_TRY(complete_chunk(writer, 0, index, &chunk, error));
        VP_TRY(write_chunk(writer, index, chunk.data, chunk.row_stride * chunk.rect.height, error));
    }
    vp_flush_tiff(&writer->handle);
    writer->handle.lasting.bytes = 0;
    return vp_tiff_was_written(&writer->handle, true, error);
}

static vastpix_status write_packed_chunks(tiff_writer *writer, int64_t count, vastpix_error *error) {
    if (!writer->predictor)
        VP_TRY(choose_predictor(writer, error));
    if (!writer->band_row && writer->compression != VP_JPEG)
        VP_TRY(vp_tiff_was_written(
            &writer->handle, TIFFSetField(writer->handle.tiff, TIFFTAG_PREDICTOR, writer->predictor), error));
    for (writer->batch_start = 0; writer->batch_start < count; writer->batch_start += writer->batch_size) {
        int64_t size = vp_min(writer->batch_size, count - writer->batch_start);
        VP_TRY(vp_for_each(writer->worker_count, size, pack, writer, error));
        for (int64_t i = 0; i < size; i++)
            VP_TRY(write_chunk(writer, writer->batch_start + i, writer->batch[i].data, writer->batch[i].bytes,
                               error));
    }
    return VASTPIX_OK;
}

static vastpix_status write_band(tiff_writer *writer, vastpix_error *error) {
    int64_t rows = vp_min(writer->band_rows, vp_chunks_down(&writer->grid) - writer->band_row);
    VP_TRY((writer->compression == VP_UNCOMPRESSED ? write_plain_chunks : write_packed_chunks)(
        writer, rows * vp_chunks_across(&writer->grid), error));
    writer->band_row += writer->band_rows;
    return VASTPIX_OK;
}

static vastpix_status write_view(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    tiff_writer *writer = sink->state;
    if (!writer->workers)
        VP_TRY(start_packing(writer, error));
    for (vp_rect rect = view->rect; rect.y < vp_bottom(view->rect); rect.y += rect.height) {
        int64_t band_end =
            vp_min((writer->band_row + writer->band_rows) * writer->grid.chunk_height, sink->shape.height);
        rect.height = vp_min(vp_bottom(view->rect), band_end) - rect.y;
        writer->rows = vp_subview(view, rect);
        vp_rect chunks = vp_chunks_over(&writer->grid, rect);
        int64_t workers =
            vp_min(rect.width * rect.height * view->pixel_stride / BYTES_A_WORKER, writer->worker_count);
        VP_TRY(vp_for_each((int)workers, chunks.width * chunks.height, take_in, writer, error));
        if (vp_bottom(rect) == band_end && vp_right(rect) == sink->shape.width)
            VP_TRY(write_band(writer, error));
    }
    return VASTPIX_OK;
}

/* As GDAL writes it: a directory of its own after the page's. */
static vastpix_status write_mask(vp_tiff *handle, const vp_mask *mask, vastpix_error *error) {
    const int64_t row_bytes = vp_mask_row_bytes(mask), height = mask->sink.shape.height,
                  rows = vp_clamp(strip_bytes / row_bytes, 1, height);
    VP_TRY(vp_describe_tiff_mask(
        handle, &(vp_grid){.width = mask->sink.shape.width, .height = height, .chunk_height = rows}, 0,
        error));
    uint8_t *strip = malloc(rows * row_bytes);
    vastpix_status status = strip ? VASTPIX_OK : vp_no_memory(error);
    for (int64_t y = 0; y < height && !status; y += rows) {
        const int64_t bytes = vp_min(rows, height - y) * row_bytes;
        if (!(status = vp_stash_get(&mask->rows, y * row_bytes, strip, bytes, error)))
            status = vp_tiff_was_written(
                handle, TIFFWriteEncodedStrip(handle->tiff, (uint32_t)(y / rows), strip, bytes) == bytes,
                error);
    }
    free(strip);
    return status ? status : vp_tiff_was_written(handle, TIFFWriteDirectory(handle->tiff), error);
}

static vastpix_status finish_page(vp_sink *sink, vastpix_error *error) {
    tiff_writer *writer = sink->state;
    free_page(writer);
    VP_TRY(vp_tiff_was_written(&writer->handle, TIFFWriteDirectory(writer->handle.tiff), error));
    return sink->metadata.mask ? write_mask(&writer->handle, sink->metadata.mask, error) : VASTPIX_OK;
}

/* What the pages may come to: with padded tiles, noise that grows when it is packed, and their directories.
 */
static bool needs_big_tiff(const tiff_writer *writer) {
    const vp_sink *sink = writer->sink;
    const vp_grid *grid = &writer->grid;
    double padded = grid->tiled ? (double)(vp_chunk_row_bytes(grid) * vp_chunks_down(grid)) /
                                      (double)vp_shape_bytes(&writer->page)
                                : 1;
    double growth = (writer->compression == VP_LZW ? 1.51 : 1.01) + (sink->target.has_masks ? 0.13 : 0);
    int64_t tags = 4096 + vp_metadata_bytes(&sink->metadata), in_pyramids = 0;
    for (int64_t i = 0; sink->target.series && i < sink->target.series->count; i++)
        in_pyramids = vp_add(in_pyramids, vp_pyramid_bytes(vp_series_at(sink->target.series, i)));
    const double samples =
        in_pyramids && sink->target.series->count == 1 ? 0 : (double)sink->target.bytes * padded;
    return (samples + 1.1 * (double)in_pyramids) * growth +
               (double)(tags * sink->target.page_count + VP_MIB) >
           UINT32_MAX;
}

static vastpix_status start_directory(tiff_writer *writer, int64_t page_in_series, vastpix_error *error) {
    return vp_describe_tiff_page(&writer->handle, writer->sink, &writer->page, &writer->grid, page_in_series,
                                 0, error);
}

static vastpix_status write_flat(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    const tiff_writer *writer = sink->state;
    return vp_write_at(writer->handle.descriptor, view->data, view->rect.width * view->pixel_stride,
                       writer->flat_offset + view->rect.x * view->pixel_stride)
               ? VASTPIX_OK
               : vp_write_failed(error);
}

static vastpix_status place_strips(tiff_writer *writer, int64_t offset, vastpix_error *error) {
    const vp_grid *grid = &writer->grid;
    for (int64_t i = 0; i < vp_chunks_down(grid); i++)
        VP_TRY(vp_place_tiff_chunk(&writer->handle, (uint32_t)i, offset + i * vp_chunk_bytes(grid),
                                   vp_stored_rows(grid, (vp_chunk){.row = i}) * grid->row_bytes, error));
    return VASTPIX_OK;
}

/* All directories are written first, behind the room for the samples, which may then come in any order. */
static vastpix_status start_flat(tiff_writer *writer, vastpix_error *error) {
    enum { ALIGNMENT = 4096 };
    vp_sink *sink = writer->sink;
    const int64_t pages = vp_page_count(&sink->metadata.series->axes);
    writer->flat_offset = vp_round_up(writer->handle.length, ALIGNMENT);
    writer->handle.length = writer->flat_offset + vp_shape_bytes(&sink->shape);
    for (int64_t page = 0; page < pages; page++) {
        VP_TRY(start_directory(writer, page, error));
        VP_TRY(place_strips(writer, writer->flat_offset + page * vp_shape_bytes(&writer->page), error));
        VP_TRY(vp_tiff_was_written(&writer->handle, TIFFWriteDirectory(writer->handle.tiff), error));
    }
    sink->pages_started += pages - 1;
    return VASTPIX_OK;
}

static vastpix_status write_slice(vp_sink *sink, const vp_slice *slice, vastpix_error *error) {
    return vp_add_to_tiff_pyramid(((tiff_writer *)sink->state)->pyramid, slice, error);
}

static vastpix_status finish_pyramid(vp_sink *sink, vastpix_error *error) {
    tiff_writer *writer = sink->state;
    const vastpix_status status = vp_finish_tiff_pyramid(writer->pyramid, error);
    free_page(writer);
    return status;
}

static vastpix_status check_compression(const tiff_writer *writer, vastpix_error *error) {
    const vp_metadata *metadata = &writer->sink->metadata;
    if (!TIFFIsCODECConfigured((uint16_t)vp_tiff_compression_tag(writer->compression)))
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "this libtiff lacks that compression; use --compress deflate");
    if (writer->compression != VP_JPEG)
        return VASTPIX_OK;
    if (metadata->has_no_data || metadata->colour_table.bytes || metadata->holds_labels)
        return vp_usage(error, "JPEG changes values, which would spoil its %s; use --compress deflate",
                        metadata->has_no_data ? "no-data" : "labels or classes");
    return writer->grid.chunk_width > MOST_JPEG_SIDE && !(metadata->series && metadata->series->levels)
               ? vp_usage(error, "JPEG takes strips up to %d pixels wide; add --tile 256", MOST_JPEG_SIDE)
               : VASTPIX_OK;
}

static void state_needs(tiff_writer *writer) {
    vp_sink *sink = writer->sink;
    sink->write_slice = NULL;
    sink->random_access = sink->is_flat;
    sink->write_view = sink->is_flat ? write_flat : write_view;
    sink->finish_page = sink->is_flat ? NULL : finish_page;
    sink->chunk = vp_tile_extent(&writer->grid);
    if (sink->is_flat)
        return;
    sink->share.wanted_bytes = plan_packing(writer, VP_HUGE);
    /* A strip has at least a row; packing it takes its differences and the result too. */
    if (!writer->grid.tiled)
        sink->share.held_bytes =
            vp_mul(vp_chunk_bytes(&writer->grid), writer->compression == VP_UNCOMPRESSED ? 1 : 4);
}

vastpix_status vp_create_tiff_page(vp_sink *sink, vastpix_error *error) {
    if (!sink->state && !(sink->state = calloc(1, sizeof(tiff_writer))))
        return vp_no_memory(error);
    tiff_writer *writer = sink->state;
    const vp_series *series = sink->metadata.series;
    sink->release = release;
    writer->sink = sink;
    writer->compression = vp_tiff_compression(sink);
    const vastpix_type type_before = writer->page.type;
    writer->page = series ? vp_page_shape(&series->axes, series->type) : sink->shape;
    writer->grid = choose_grid(sink, &writer->page);
    writer->band_row = 0;
    writer->predictor = writer->compression == VP_JPEG     ? PREDICTOR_NONE
                        : writer->page.type == type_before ? writer->predictor
                                                           : 0;
    VP_TRY(check_compression(writer, error));
    if (!writer->handle.tiff) {
        writer->handle.descriptor = fileno(sink->output.file);
        vp_atomic_reserve(&sink->output, writer->compression == VP_UNCOMPRESSED ? sink->target.bytes : 0);
        VP_TRY(vp_tiff_was_written(
            &writer->handle, vp_open_tiff(&writer->handle, needs_big_tiff(writer) ? "w8" : "w"), error));
    }
    if (series && series->levels) {
        sink->write_slice = write_slice;
        sink->finish_page = finish_pyramid;
        return vp_start_tiff_pyramid(sink, &writer->handle, &writer->pyramid, error);
    }
    state_needs(writer);
    return sink->is_flat ? start_flat(writer, error)
                         : start_directory(writer, sink->metadata.page_in_series, error);
}

/* Tiles come in any order, and the smallest level has to be first in the file. So packed tiles wait in a
 * spool; the others have known sizes, and go straight to their places. */
#include "io/tiff/pyramid.h"

#include "base/system.h"
#include "io/chunks/gather.h"
#include "io/chunks/spool.h"
#include "io/mask.h"
#include "io/tiff/pack.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In a COG each tile has its length before it, and its last bytes again after it. */
enum { FRAME_BYTES = 4, BUFFER_BYTES = 1 << 20 };

typedef struct {
    vp_spooled spooled;
    int64_t offset; /* in the file */
} tile;

typedef struct {
    vp_packer packer;
    vp_blob samples;
    vp_packed_chunk packed;
} worker_state;

struct vp_tiff_pyramid {
    vp_sink *sink;
    vp_tiff *handle;
    const vp_series *series;
    vastpix_shape page;
    vp_compression compression;
    int predictor;
    bool has_subdirectories, is_cog;
    int64_t pages, tiles_in_page;
    vp_grid grids[VP_MAX_LEVELS];
    int64_t first_tiles[VP_MAX_LEVELS]; /* within a page */
    tile *tiles, *mask_tiles;           /* the latter is NULL without a mask */
    int mask_levels;                    /* that are written. Only GDAL knows those after the first */
    vp_mask masks[VP_MAX_LEVELS];       /* of the levels after the first */
    vp_spool spool;
    vp_gatherer *gatherer;
    int threads;
    worker_state workers[];
};

static int64_t tile_count(const vp_grid *grid) {
    return vp_chunks_across(grid) * vp_chunks_down(grid);
}

static vp_grid grid_of_level(const vp_series *series, int level) {
    const vp_axes axes = vp_level_axes(series->axes, level);
    const vastpix_shape page = vp_page_shape(&axes, series->type);
    return vp_tiled_grid(&page, axes.at[vp_find_axis(&axes, 'x')].chunk);
}

int64_t vp_pyramid_bytes(const vp_series *series) {
    int64_t bytes = 0;
    for (int level = 0; level < series->levels; level++) {
        const vp_grid grid = grid_of_level(series, level);
        bytes = vp_add(bytes, vp_mul(tile_count(&grid), vp_chunk_bytes(&grid)));
    }
    return vp_mul(bytes, vp_page_count(&series->axes));
}

static tile *tile_at(const vp_tiff_pyramid *pyramid, int64_t page, int level, int64_t number) {
    return pyramid->tiles + page * pyramid->tiles_in_page + pyramid->first_tiles[level] + number;
}

/* NULL if that level's mask is not written. */
static tile *mask_tile_at(const vp_tiff_pyramid *pyramid, int level, int64_t number) {
    return level < pyramid->mask_levels ? pyramid->mask_tiles + pyramid->first_tiles[level] + number : NULL;
}

static const vp_mask *mask_of(const vp_tiff_pyramid *pyramid, int level) {
    return level ? &pyramid->masks[level] : pyramid->sink->metadata.mask;
}

typedef vastpix_status (*tile_visitor)(vp_tiff_pyramid *pyramid, tile *each, void *context,
                                       vastpix_error *error);

static vastpix_status visit_in_file_order(vp_tiff_pyramid *pyramid, tile_visitor visit, void *context,
                                          vastpix_error *error) {
    for (int64_t page = 0; page < pyramid->pages; page++) {
        for (int level = pyramid->series->levels - 1; level >= 0; level--) {
            for (int64_t number = 0; number < tile_count(&pyramid->grids[level]); number++) {
                tile *mask = mask_tile_at(pyramid, level, number);
                VP_TRY(visit(pyramid, tile_at(pyramid, page, level, number), context, error));
                VP_TRY(mask ? visit(pyramid, mask, context, error) : VASTPIX_OK);
            }
        }
    }
    return VASTPIX_OK;
}

static int64_t frame_bytes(const vp_tiff_pyramid *pyramid) {
    return pyramid->is_cog ? FRAME_BYTES : 0;
}

static vastpix_status place(vp_tiff_pyramid *pyramid, tile *each, void *end, vastpix_error *error) {
    (void)error;
    each->offset = *(int64_t *)end + frame_bytes(pyramid);
    *(int64_t *)end = each->offset + each->spooled.bytes + frame_bytes(pyramid);
    return VASTPIX_OK;
}

static vastpix_status write_directory(const vp_tiff_pyramid *pyramid, vp_tiff *handle, int64_t page,
                                      int level, bool is_mask, vastpix_error *error) {
    const vp_grid *grid = &pyramid->grids[level];
    const int further_levels = pyramid->series->levels - 1;
    VP_TRY(is_mask ? vp_describe_tiff_mask(handle, grid, level, error)
                   : vp_describe_tiff_page(handle, pyramid->sink, &pyramid->page, grid, page, level, error));
    const bool is_set =
        is_mask ||
        ((pyramid->predictor == PREDICTOR_NONE ||
          TIFFSetField(handle->tiff, TIFFTAG_PREDICTOR, pyramid->predictor)) &&
         (level || !further_levels || !pyramid->has_subdirectories ||
          TIFFSetField(handle->tiff, TIFFTAG_SUBIFD, further_levels, (uint64_t[VP_MAX_LEVELS]){0})));
    VP_TRY(vp_tiff_was_written(handle, is_set, error));
    for (int64_t number = 0; number < tile_count(grid); number++) {
        const tile *each =
            is_mask ? mask_tile_at(pyramid, level, number) : tile_at(pyramid, page, level, number);
        VP_TRY(vp_place_tiff_chunk(handle, (uint32_t)number, each->offset, each->spooled.bytes, error));
    }
    return vp_tiff_was_written(handle, TIFFWriteDirectory(handle->tiff), error);
}

/* A page's mask is the next directory of the main chain, and those of its levels come last. */
static vastpix_status write_directories(const vp_tiff_pyramid *pyramid, vp_tiff *handle,
                                        vastpix_error *error) {
    const int levels = pyramid->series->levels, before_mask = pyramid->has_subdirectories ? levels - 1 : 0;
    for (int64_t page = 0; page < pyramid->pages; page++) {
        for (int level = 0; level < levels; level++) {
            VP_TRY(write_directory(pyramid, handle, page, level, false, error));
            if (pyramid->mask_levels && level == before_mask)
                VP_TRY(write_directory(pyramid, handle, page, 0, true, error));
        }
        VP_TRY(vp_heed_cancel(pyramid->sink->listener, error));
    }
    for (int level = 1; level < pyramid->mask_levels; level++)
        VP_TRY(write_directory(pyramid, handle, 0, level, true, error));
    return VASTPIX_OK;
}

/* Where they would end, found by writing them to a temporary file. */
static vastpix_status measure_directories(const vp_tiff_pyramid *pyramid, int64_t *end,
                                          vastpix_error *error) {
    vp_tiff trial = {0};
    VP_TRY(vp_temporary_file(&trial.descriptor, error));
    vastpix_status status = vp_tiff_was_written(
        &trial, vp_open_tiff(&trial, TIFFIsBigTIFF(pyramid->handle->tiff) ? "w8" : "w"), error);
    trial.length = pyramid->handle->length;
    status = status ? status : write_directories(pyramid, &trial, error);
    *end = trial.length;
    vp_close_tiff(&trial);
    close(trial.descriptor);
    return status;
}

/* What GDAL looks for after the header. */
static vastpix_status declare_cog(const vp_tiff_pyramid *pyramid, vastpix_error *error) {
    char promises[200], text[256];
    const int length = snprintf(promises, sizeof promises,
                                "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
                                "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n %s",
                                pyramid->mask_levels ? "MASK_INTERLEAVED_WITH_IMAGERY=YES\n" : ""),
              bytes = snprintf(text, sizeof text, "GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s", length,
                               promises);
    vp_tiff *handle = pyramid->handle;
    handle->length += bytes;
    return vp_write_at(handle->descriptor, text, bytes, handle->length - bytes) ? VASTPIX_OK
                                                                                : vp_write_failed(error);
}

/* Once the tiles' sizes are known: gives them their places, and writes the directories. */
static vastpix_status lay_out(vp_tiff_pyramid *pyramid, vastpix_error *error) {
    vp_tiff *handle = pyramid->handle;
    VP_TRY(pyramid->is_cog ? declare_cog(pyramid, error) : VASTPIX_OK);
    int64_t end = handle->length;
    VP_TRY(visit_in_file_order(pyramid, place, &end, error));
    if (pyramid->is_cog) {
        VP_TRY(measure_directories(pyramid, &end, error));
        VP_TRY(visit_in_file_order(pyramid, place, &end, error));
    } else {
        handle->length = end;
    }
    VP_TRY(write_directories(pyramid, handle, error));
    handle->length = vp_max(handle->length, end);
    return VASTPIX_OK;
}

/* `framed` has the tile after room for its frame. */
static void fill_frame(const vp_tiff_pyramid *pyramid, uint8_t *framed, int64_t bytes) {
    if (!pyramid->is_cog)
        return;
    memcpy(framed, &(uint32_t){(uint32_t)bytes}, FRAME_BYTES);
    memcpy(framed + FRAME_BYTES + bytes, framed + bytes, FRAME_BYTES);
}

typedef struct {
    vp_blob buffer;
    int64_t offset, bytes; /* in the file, of what that holds */
} copying;

static vastpix_status flush(const vp_tiff_pyramid *pyramid, copying *copy, vastpix_error *error) {
    if (!vp_write_at(pyramid->handle->descriptor, copy->buffer.data, copy->bytes, copy->offset))
        return vp_write_failed(error);
    copy->bytes = 0;
    return vp_heed_cancel(pyramid->sink->listener, error);
}

static vastpix_status copy_from_spool(vp_tiff_pyramid *pyramid, tile *each, void *context,
                                      vastpix_error *error) {
    copying *copy = context;
    const int64_t frame = frame_bytes(pyramid), bytes = each->spooled.bytes + 2 * frame;
    if (each->spooled.offset < 0)
        return VASTPIX_OK;
    if (copy->bytes &&
        (copy->bytes + bytes > BUFFER_BYTES || copy->offset + copy->bytes != each->offset - frame))
        VP_TRY(flush(pyramid, copy, error));
    if (!vp_grow_blob(&copy->buffer, vp_max(bytes, BUFFER_BYTES)))
        return vp_no_memory(error);
    uint8_t *framed = (uint8_t *)copy->buffer.data + copy->bytes;
    copy->offset = each->offset - frame - copy->bytes;
    copy->bytes += bytes;
    VP_TRY(vp_spool_get(&pyramid->spool, each->spooled, framed + frame, error));
    fill_frame(pyramid, framed, each->spooled.bytes);
    return VASTPIX_OK;
}

vastpix_status vp_finish_tiff_pyramid(vp_tiff_pyramid *pyramid, vastpix_error *error) {
    VP_TRY(pyramid->compression == VP_UNCOMPRESSED ? VASTPIX_OK : lay_out(pyramid, error));
    vp_atomic_reserve(&pyramid->sink->output, pyramid->handle->length);
    copying copy = {0};
    vastpix_status status = visit_in_file_order(pyramid, copy_from_spool, &copy, error);
    status = status ? status : flush(pyramid, &copy, error);
    free(copy.buffer.data);
    return status;
}

static vastpix_status store(void *context, int worker, int level, const vp_slice *part,
                            vastpix_error *error) {
    vp_tiff_pyramid *pyramid = context;
    worker_state *own = &pyramid->workers[worker];
    const vp_metadata *metadata = &pyramid->sink->metadata;
    const vp_axes *axes = &pyramid->series->axes;
    const vp_grid *grid = &pyramid->grids[level];
    const int y = vp_outer_rank(axes), x = y + 1;
    const int64_t frame = frame_bytes(pyramid), bytes = vp_chunk_bytes(grid);
    int64_t page = 0;
    for (int i = 0; i < y; i++)
        page = page * axes->at[i].length + part->start[i];
    const vp_chunk chunk = {.column = part->start[x] / grid->chunk_width,
                            .row = part->start[y] / grid->chunk_height};
    tile *each = tile_at(pyramid, page, level, vp_chunk_number(grid, chunk));
    if (!vp_grow_blob(&own->samples, bytes + 4 * (int64_t)FRAME_BYTES))
        return vp_no_memory(error);
    uint8_t *samples = (uint8_t *)own->samples.data + 2 * (int64_t)FRAME_BYTES;
    vp_slice whole = *part;
    whole.length[x] = whole.length[y] = grid->chunk_width;
    whole = vp_packed_slice(whole, samples, NULL);
    vp_copy_slice(&whole, part);
    const vp_view view =
        vp_packed_view(samples, &pyramid->page,
                       (vp_rect){part->start[x], part->start[y], grid->chunk_width, grid->chunk_height}, 0);
    vp_pad_chunk(&view, grid, pyramid->compression);
    if (metadata->no_data_is_nan)
        vp_nan_to_no_data(&view, metadata->no_data);
    if (pyramid->compression != VP_UNCOMPRESSED) {
        VP_TRY(vp_pack_chunk(&own->packer, &view, pyramid->compression, pyramid->predictor, &own->packed,
                             error));
        return vp_spool_put(&pyramid->spool, own->packed.data, own->packed.bytes, &each->spooled, error);
    }
    fill_frame(pyramid, samples - frame, bytes);
    return vp_write_at(pyramid->handle->descriptor, samples - frame, bytes + 2 * frame, each->offset - frame)
               ? VASTPIX_OK
               : vp_write_failed(error);
}

static vastpix_status find_valid(void *context, int level, vp_rect rect, uint8_t *valid,
                                 vastpix_error *error) {
    return vp_get_valid(mask_of(context, level), rect, valid, error);
}

static vastpix_status pack_mask(vp_tiff_pyramid *pyramid, int level, vastpix_error *error) {
    const vp_grid *grid = &pyramid->grids[level];
    worker_state *own = pyramid->workers;
    const int64_t row_bytes = grid->chunk_width / 8;
    if (!vp_grow_blob(&own->samples, row_bytes * grid->chunk_height))
        return vp_no_memory(error);
    const vp_view bits = vp_packed_view(own->samples.data, &(vastpix_shape){.channels = 1},
                                        (vp_rect){0, 0, row_bytes, grid->chunk_height}, 0);
    for (int64_t number = 0, across = vp_chunks_across(grid); number < tile_count(grid); number++) {
        const vp_rect rect =
            vp_chunk_rect(grid, (vp_chunk){.column = number % across, .row = number / across});
        memset(bits.data, 0, row_bytes * grid->chunk_height);
        for (int64_t y = 0; y < rect.height; y++)
            VP_TRY(vp_get_mask_bits(mask_of(pyramid, level), rect.x, rect.y + y, rect.width,
                                    vp_at(&bits, 0, y), error));
        VP_TRY(vp_pack_chunk(&own->packer, &bits, VP_DEFLATE, PREDICTOR_NONE, &own->packed, error));
        VP_TRY(vp_spool_put(&pyramid->spool, own->packed.data, own->packed.bytes,
                            &mask_tile_at(pyramid, level, number)->spooled, error));
        VP_TRY(vp_heed_cancel(pyramid->sink->listener, error));
    }
    return VASTPIX_OK;
}

static vastpix_status make_masks(vp_tiff_pyramid *pyramid, vastpix_error *error) {
    pyramid->mask_levels = pyramid->is_cog ? pyramid->series->levels : 1;
    if (!(pyramid->mask_tiles = calloc(pyramid->tiles_in_page, sizeof(tile))))
        return vp_no_memory(error);
    for (int level = 0; level < pyramid->series->levels; level++) {
        VP_TRY(level ? vp_halve_mask(mask_of(pyramid, level - 1), &pyramid->masks[level], error)
                     : VASTPIX_OK);
        VP_TRY(level < pyramid->mask_levels ? pack_mask(pyramid, level, error) : VASTPIX_OK);
    }
    return VASTPIX_OK;
}

static vastpix_status list_tiles(vp_tiff_pyramid *pyramid, vastpix_error *error) {
    for (int level = 0; level < pyramid->series->levels; level++) {
        pyramid->grids[level] = grid_of_level(pyramid->series, level);
        pyramid->first_tiles[level] = pyramid->tiles_in_page;
        pyramid->tiles_in_page += tile_count(&pyramid->grids[level]);
    }
    const int64_t count = vp_mul(pyramid->pages, pyramid->tiles_in_page);
    if (!(pyramid->tiles = malloc(vp_mul(count, sizeof(tile)))))
        return vp_no_memory(error);
    for (int64_t i = 0; i < count; i++)
        pyramid->tiles[i] = (tile){.spooled = {.offset = -1, .bytes = vp_chunk_bytes(pyramid->grids)}};
    return VASTPIX_OK;
}

static vastpix_status open_spool(vp_tiff_pyramid *pyramid, vastpix_error *error) {
    const vp_atomic_file *output = &pyramid->sink->output;
    char *folder = output->replaces ? vp_beside(output->destination, ".") : NULL;
    const vastpix_status status = vp_open_spool(&pyramid->spool, folder, error);
    free(folder);
    return status;
}

/* Differences suit pictures, but not masks and codes. */
static int predictor_for(const vp_tiff_pyramid *pyramid, const vp_halving *halving) {
    if (halving->has_classes || pyramid->compression == VP_UNCOMPRESSED || pyramid->compression == VP_JPEG)
        return PREDICTOR_NONE;
    return vp_is_float(pyramid->page.type) ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL;
}

vastpix_status vp_start_tiff_pyramid(vp_sink *sink, vp_tiff *handle, vp_tiff_pyramid **made,
                                     vastpix_error *error) {
    const vp_series *series = sink->metadata.series;
    vp_tiff_pyramid *pyramid = *made =
        calloc(1, sizeof *pyramid + sink->share.threads * sizeof *pyramid->workers);
    if (!pyramid)
        return vp_no_memory(error);
    vp_chunked_output output = vp_chunked_output_for(&sink->metadata);
    pyramid->sink = sink;
    pyramid->handle = handle;
    pyramid->series = series;
    pyramid->threads = sink->share.threads;
    pyramid->page = vp_page_shape(&series->axes, series->type);
    pyramid->pages = vp_page_count(&series->axes);
    pyramid->compression = vp_tiff_compression(sink);
    pyramid->predictor = predictor_for(pyramid, &output.halving);
    pyramid->has_subdirectories = sink->target.page_count > 1 || series->convention == VP_OME;
    pyramid->is_cog = !pyramid->has_subdirectories && sink->target.is_map;
    VP_TRY(list_tiles(pyramid, error));
    VP_TRY(open_spool(pyramid, error));
    VP_TRY(sink->metadata.mask ? make_masks(pyramid, error) : VASTPIX_OK);
    VP_TRY(pyramid->compression == VP_UNCOMPRESSED ? lay_out(pyramid, error) : VASTPIX_OK);
    output.worker_bytes = (pyramid->compression == VP_UNCOMPRESSED ? 1 : 3) * vp_chunk_bytes(pyramid->grids);
    output.store = store;
    output.find_valid = sink->metadata.mask ? find_valid : NULL;
    output.context = pyramid;
    if (!(pyramid->gatherer = vp_new_gatherer(&output, pyramid->threads)))
        return vp_no_memory(error);
    vp_state_gatherer_needs(pyramid->gatherer, &sink->share);
    sink->pages_started += pyramid->pages - 1;
    return VASTPIX_OK;
}

vastpix_status vp_add_to_tiff_pyramid(vp_tiff_pyramid *pyramid, const vp_slice *slice, vastpix_error *error) {
    return vp_gather(pyramid->gatherer, slice, &pyramid->sink->share, error);
}

void vp_free_tiff_pyramid(vp_tiff_pyramid *pyramid) {
    if (!pyramid)
        return;
    for (worker_state *own = pyramid->workers; own < pyramid->workers + pyramid->threads; own++) {
        vp_free_packer(&own->packer);
        free(own->samples.data);
        free(own->packed.buffer.data);
    }
    for (int level = 0; level < VP_MAX_LEVELS; level++)
        vp_close_mask(&pyramid->masks[level]);
    vp_free_gatherer(pyramid->gatherer);
    vp_close_spool(&pyramid->spool);
    free(pyramid->tiles);
    free(pyramid->mask_tiles);
    free(pyramid);
}

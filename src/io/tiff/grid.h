/* How a page is cut into chunks, which are its tiles or its strips. */
#ifndef VP_TIFF_GRID_H
#define VP_TIFF_GRID_H

#include "base/box.h"

typedef struct {
    int64_t width, height; /* of the page */
    int64_t chunk_width, chunk_height, row_bytes;
    int planes; /* more than 1 if each channel has chunks of its own */
    bool tiled; /* tiles are padded to full size, but the last strip is not */
} vp_grid;

static inline vp_grid vp_tiled_grid(const vastpix_shape *page, int64_t side) {
    return (vp_grid){.width = page->width,
                     .height = page->height,
                     .chunk_width = side,
                     .chunk_height = side,
                     .row_bytes = side * vp_pixel_bytes(page),
                     .planes = 1,
                     .tiled = true};
}

/* As a source or a sink states it. */
static inline vp_extent vp_tile_extent(const vp_grid *grid) {
    return grid->tiled ? vp_flat_extent(grid->chunk_width, grid->chunk_height) : (vp_extent){{0}};
}

static inline int64_t vp_chunks_across(const vp_grid *grid) {
    return vp_ceil_div(grid->width, grid->chunk_width);
}

static inline int64_t vp_chunks_down(const vp_grid *grid) {
    return vp_ceil_div(grid->height, grid->chunk_height);
}

static inline int64_t vp_chunk_bytes(const vp_grid *grid) {
    return vp_mul(grid->row_bytes, grid->chunk_height);
}

/* The bytes of one row of chunks, in all planes. */
static inline int64_t vp_chunk_row_bytes(const vp_grid *grid) {
    return vp_mul(vp_chunk_bytes(grid), vp_chunks_across(grid) * grid->planes);
}

typedef struct {
    int64_t column, row;
    int plane;
} vp_chunk;

/* Its number in the file. */
static inline uint32_t vp_chunk_number(const vp_grid *grid, vp_chunk chunk) {
    return (uint32_t)((chunk.plane * vp_chunks_down(grid) + chunk.row) * vp_chunks_across(grid) +
                      chunk.column);
}

/* Its pixels, without padding. */
static inline vp_rect vp_chunk_rect(const vp_grid *grid, vp_chunk chunk) {
    vp_rect padded = {chunk.column * grid->chunk_width, chunk.row * grid->chunk_height, grid->chunk_width,
                      grid->chunk_height};
    return vp_intersect(padded, (vp_rect){0, 0, grid->width, grid->height});
}

static inline int64_t vp_stored_rows(const vp_grid *grid, vp_chunk chunk) {
    return grid->tiled ? grid->chunk_height : vp_chunk_rect(grid, chunk).height;
}

/* The rectangle of columns and rows of the chunks that hold `rect`. */
static inline vp_rect vp_chunks_over(const vp_grid *grid, vp_rect rect) {
    return vp_grid_over(rect, grid->chunk_width, grid->chunk_height);
}

/* Chunks are packed and unpacked a band at a time: enough rows of them to keep the threads busy, if that many
 * fit in `room`. */
static inline int64_t vp_band_chunk_rows(const vp_grid *grid, int threads, int64_t room) {
    int64_t busy = threads * vp_max(vp_mul(vp_chunk_bytes(grid), 2), VP_MIB / 2) / vp_chunk_row_bytes(grid);
    return vp_clamp(vp_min(busy, room / vp_chunk_row_bytes(grid)), 1, vp_chunks_down(grid));
}

#endif

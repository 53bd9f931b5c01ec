/* The slabs and tiles of a pass that has a halo along z. No side is best for every pipeline, so they are
 * searched for. */
#include "plan/sizer.h"

#include <math.h>

/* The time for each pixel of a tile, with its halos and the start of each row. */
static double volume_cost(vp_sizer *size, vp_extent tile) {
    const double row_start_bytes = 128, moving = !size->request->backend->is_gpu ? 0.02
                                                 : size->uses_host               ? 0.01
                                                                                 : 0.0005;
    vp_measure_items(size, tile);
    double nanoseconds = 0;
    for (int i = 0; i < size->pass->item_count; i++) {
        const vp_item *item = &size->pass->items[i];
        const vp_extent *extent = &size->boxes[i].extent;
        const double bytes = (double)vp_pixel_bytes(item->shape),
                     rows = (double)extent->length[VP_Y] * (double)vp_plane_count(extent);
        if (!item->is_whole)
            nanoseconds += (vp_pixel_nanoseconds(size, item) + moving * bytes) *
                           ((double)extent->length[VP_X] + row_start_bytes / bytes) * rows;
    }
    /* A face is like a halo. */
    for (int axis = 0; size->has_seams && axis < VP_SPACE_AXES; axis++)
        nanoseconds *=
            tile.length[axis] < size->pass->area.extent.length[axis] ? 1 + 8 / (double)tile.length[axis] : 1;
    return nanoseconds / (double)vp_pixel_count(&tile);
}

void vp_grow_volume_tile(vp_sizer *size) {
    const double much = 0.93, beyond_the_cache = size->request->backend->is_gpu ? 1 : 8;
    const vp_extent *slab = &size->pass->slab;
    const double most_pixels = vp_most_tile_pixels(size), wanted = vp_wanted_tile_bytes(size);
    vp_extent tile =
        vp_flat_extent(vp_min(slab->length[VP_X], 64), vp_min(slab->length[VP_Y], size->min_height));
    for (double now = volume_cost(size, tile);;) {
        vp_extent best = tile;
        double least = INFINITY;
        for (int axis = 0; axis < VP_AXES; axis++) {
            vp_extent larger = tile;
            larger.length[axis] = vp_min(2 * tile.length[axis], slab->length[axis]);
            if (larger.length[axis] == tile.length[axis] || (double)vp_pixel_count(&larger) > most_pixels)
                continue;
            const double cost = volume_cost(size, larger), bytes = vp_tile_bytes(size, larger);
            if (cost < least && bytes <= wanted * (cost < much * now ? beyond_the_cache : 1)) {
                best = larger;
                least = cost;
            }
        }
        if (isinf(least))
            break;
        tile = best;
        now = least;
    }
    for (int axis = 0; axis < VP_AXES; axis++)
        size->pass->tile.length[axis] =
            vp_even_piece(slab->length[axis], tile.length[axis], axis == VP_X ? 64 : 1);
}

/* What it adds to each pixel to read and write files in such slabs. Whole planes keep their halo for the next
 * slab. */
static double moving_cost(vp_sizer *size, vp_extent slab) {
    const double plane_start = 30e3, row_start = 1e3, byte = size->pass->chunk.length[VP_Y] ? 2 : 0.3;
    const bool is_narrow = slab.length[VP_X] < size->width,
               is_whole = !is_narrow && slab.length[VP_Y] == size->height;
    const double planes = (double)(slab.length[VP_Z] + (is_whole ? 0 : 2 * size->halo_z));
    const double rows =
        (double)vp_min(slab.length[VP_Y] + 2 * size->halo_y + size->pass->chunk.length[VP_Y], size->height);
    const double row = (double)(vp_min(slab.length[VP_X] + 2 * size->halo_x, size->width) *
                                vp_pixel_bytes(size->target->shape)) *
                           byte +
                       (is_narrow ? row_start : 0);
    return planes * (plane_start + rows * row) / (double)vp_pixel_count(&slab) * size->pass->workers;
}

void vp_fit_volume_slabs(vp_sizer *size, int64_t wanted_bytes) {
    enum { LEAST_SLAB_PIXELS = 1 << 21, DEPTH_FOR_A_HALO = 16 };
    vp_pass *pass = size->pass;
    const int64_t useful = (int64_t)LEAST_SLAB_PIXELS * pass->workers;
    vp_extent band = vp_flat_extent(size->width, size->height), best = {{0}};
    double least = INFINITY;
    do {
        pass->slab = band;
        pass->slab.length[VP_Z] =
            vp_min(pass->area.extent.length[VP_Z],
                   vp_max(DEPTH_FOR_A_HALO * size->halo_z, useful / vp_pixel_count(&band)));
        if (pass->slab.length[VP_Z] == pass->area.extent.length[VP_Z])
            vp_add_planes(size, &pass->slab, fmax((double)useful, (double)vp_pixel_count(&pass->slab)));
        while (vp_lay_out_slabs(size) > wanted_bytes &&
               (vp_halve(&pass->slab.length[VP_BATCH], 1) || vp_halve(&pass->slab.length[VP_Z], 1)))
            continue;
        const double cost = pass->slab_bytes <= wanted_bytes
                                ? volume_cost(size, pass->slab) + moving_cost(size, pass->slab)
                                : INFINITY;
        if (cost < least || isinf(least)) {
            best = pass->slab;
            least = cost;
        }
    } while (!size->is_sequential &&
             (vp_halve(&band.length[VP_Y], vp_max(size->min_height, band.length[VP_X] / 64)) ||
              vp_halve(&band.length[VP_X], size->min_width)));
    pass->slab = best;
    vp_lay_out_slabs(size);
}

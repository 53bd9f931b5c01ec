/* The slabs of a pass whose file is stored in chunks. Slabs of whole chunks let each be encoded where it
 * lies, and leave nothing to put aside. */
#include "plan/sizer.h"

enum { USEFUL_PIXELS = 1 << 21, LEAST_ROW = 128 };

/* A file that is stored by rows, a spill among them, wants them whole. */
static bool needs_whole_rows(const vp_sizer *size) {
    const vp_pass *pass = size->pass;
    const vp_plan_request *request = size->request;
    const vp_location *output = pass->output ? &request->further_outputs[pass->output - 1] : &request->output;
    const bool writes_output = pass->is_last_copy || size->stores[pass->phase.value].is_output;
    bool has_rows = vp_is_file(pass->destination) && !(writes_output && output->takes_boxes);
    for (const vp_item *item = pass->items; item < pass->items + pass->item_count; item++)
        has_rows |= vp_is_file(item->place) &&
                    !(item->value < request->graph->input_count && request->inputs[item->value].takes_boxes);
    return has_rows;
}

/* Along the axis whose halo is the largest part of the slab; of equals, the first. False if none fits. */
static bool grow(vp_sizer *size, int64_t wanted_bytes) {
    vp_pass *pass = size->pass;
    const int64_t halos[VP_AXES] = {size->halo_x, size->halo_y, size->halo_z},
                  *whole = pass->area.extent.length;
    const vp_extent slab = pass->slab;
    vp_extent best = {{0}};
    double most = -1;
    for (int axis = 0; axis < VP_AXES; axis++) {
        const double share = (double)halos[axis] / (double)slab.length[axis];
        pass->slab = slab;
        pass->slab.length[axis] = vp_min(2 * slab.length[axis], whole[axis]);
        if (slab.length[axis] < whole[axis] && share > most && vp_lay_out_slabs(size) <= wanted_bytes) {
            best = pass->slab;
            most = share;
        }
    }
    pass->slab = most < 0 ? slab : best;
    return most >= 0;
}

bool vp_fit_chunked_slabs(vp_sizer *size, int64_t wanted_bytes) {
    vp_pass *pass = size->pass;
    if (!pass->moves_boxes || size->is_sequential || size->has_seams)
        return false;
    const bool has_rows = needs_whole_rows(size);
    for (int axis = 0; axis < VP_AXES; axis++)
        pass->slab.length[axis] = vp_min(pass->area.extent.length[axis],
                                         has_rows && axis == VP_X ? VP_HUGE : pass->chunk.length[axis]);
    const int64_t chunk_pixels = vp_pixel_count(&pass->chunk);
    /* The slabs that share a chunk then follow each other. */
    while (vp_lay_out_slabs(size) > wanted_bytes && !has_rows &&
           vp_halve(&pass->slab.length[VP_X], vp_max(LEAST_ROW, size->min_width)))
        continue;
    const bool fits = pass->slab_bytes <= wanted_bytes;
    const int64_t useful = vp_mul(vp_max(USEFUL_PIXELS, vp_mul(chunk_pixels, 4)), pass->workers);
    while (fits && vp_pixel_count(&pass->slab) < useful && grow(size, wanted_bytes))
        continue;
    /* Thin chunks would leave a slab that is mostly halo. */
    const int64_t *slab = pass->slab.length, *whole = pass->area.extent.length,
                  halos[] = {size->halo_x, size->halo_y, size->halo_z};
    bool is_thick = fits;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        is_thick &= slab[axis] >= vp_min(2 * halos[axis], whole[axis]);
    if (!is_thick)
        pass->slab = pass->area.extent;
    else
        vp_lay_out_slabs(size);
    return is_thick;
}

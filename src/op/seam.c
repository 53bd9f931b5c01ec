#include "op/seam.h"

#include <string.h>

vp_faces vp_faces_of(const vp_op *op, const vp_extent *tile) {
    const vp_box array = vp_whole_box(&op->input);
    const int64_t *whole = array.extent.length;
    vp_faces faces = {.tile = {1, 1, 1}};
    for (int axis = 0; axis < vp_connected_axes(op); axis++)
        faces.tile[axis] = vp_min(tile->length[axis] + op->step->solver->overlaps, whole[axis]);
    const int64_t samples = vp_mul(vp_mul(faces.tile[VP_X], faces.tile[VP_Y]), faces.tile[VP_Z]);
    for (int axis = 0; axis < vp_connected_axes(op); axis++)
        faces.samples[axis] = tile->length[axis] < whole[axis] ? samples / faces.tile[axis] : 0;
    return faces;
}

void vp_fit_seam_tile(const vp_op *op, vp_extent *tile) {
    const vp_faces faces = vp_faces_of(op, tile);
    const bool is_flat = vp_face_samples(&faces) || op->step->gives == VP_ROWS;
    for (int axis = vp_connected_axes(op); axis < VP_AXES && is_flat; axis++)
        tile->length[axis] = 1;
}

void vp_overlap_next(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)anywhere;
    for (int axis = 0; axis < vp_connected_axes(op) && operand == 0; axis++)
        box->extent.length[axis]++;
}

vp_extent vp_overlapping_extent(const vp_op *op, const vp_box *tile) {
    const vp_box whole = vp_whole_box(&op->input);
    vp_box box = *tile;
    vp_overlap_next(op, 0, false, &box);
    vp_clip_box(&box, &whole);
    return box.extent;
}

static int64_t index_at(vp_cuts along, int64_t offset) {
    return offset / along.slab * vp_ceil_div(along.slab, along.tile) + offset % along.slab / along.tile;
}

vp_box vp_tile_at(const vp_seams *seams, int64_t number) {
    if (seams->parts)
        return vp_content(&seams->parts[number])->box;
    vp_box tile;
    for (int axis = 0; axis < VP_AXES; number /= seams->grid.length[axis++]) {
        const vp_cuts along = seams->cuts[axis];
        const int64_t index = number % seams->grid.length[axis],
                      in_slab = vp_ceil_div(along.slab, along.tile), offset = index % in_slab * along.tile;
        vp_set_range(&tile, axis, seams->area.start[axis] + index / in_slab * along.slab + offset,
                     vp_min(along.tile, along.slab - offset));
    }
    vp_clip_box(&tile, &seams->area);
    return tile;
}

int64_t vp_tile_number(const vp_seams *seams, const vp_box *tile) {
    int64_t number = 0;
    while (seams->parts && memcmp(&vp_content(&seams->parts[number])->box, tile, sizeof *tile) != 0)
        number++;
    for (int axis = VP_AXES - 1; axis >= 0 && !seams->parts; axis--)
        number = number * seams->grid.length[axis] +
                 index_at(seams->cuts[axis], tile->start[axis] - seams->area.start[axis]);
    return number;
}

vastpix_status vp_open_seams(vp_seams *seams, const vp_op *op, const vp_box *area,
                             const vp_cuts cuts[VP_AXES], int64_t allowance, vp_blob *lender,
                             vastpix_error *error) {
    *seams = (vp_seams){.op = op, .area = *area, .allowance = allowance, .lender = lender};
    vp_extent largest;
    for (int axis = 0; axis < VP_AXES; axis++) {
        seams->cuts[axis] = cuts[axis];
        seams->grid.length[axis] = index_at(cuts[axis], area->extent.length[axis] - 1) + 1;
        largest.length[axis] = cuts[axis].tile;
    }
    seams->faces = vp_faces_of(op, &largest);
    return op->step->solver->open(seams, error);
}

/* Sets the grid from the parts that start it along each axis. False unless all others lie as that says. */
static bool find_grid(vp_seams *seams, int64_t count) {
    int64_t stride = 1;
    for (int axis = 0; axis < VP_AXES; stride *= seams->grid.length[axis++]) {
        int64_t *length = &seams->grid.length[axis], end = seams->area.start[axis];
        for (; end < vp_box_end(&seams->area, axis) && *length * stride < count; ++*length) {
            const vp_box part = vp_tile_at(seams, *length * stride);
            if (part.start[axis] != end)
                return false;
            end = vp_box_end(&part, axis);
        }
        for (int64_t i = 0; i < count; i++) {
            const vp_box part = vp_tile_at(seams, i),
                         first = vp_tile_at(seams, i / stride % *length * stride);
            if (part.start[axis] != first.start[axis] ||
                part.extent.length[axis] != first.extent.length[axis])
                return false;
        }
        if (axis >= vp_connected_axes(seams->op) && *length > 1)
            return false;
    }
    return stride == count;
}

vastpix_status vp_open_seams_of_parts(vp_seams *seams, const vp_op *op, const vastpix_message *parts,
                                      int64_t count, int64_t allowance, vastpix_error *error) {
    *seams = (vp_seams){.op = op, .parts = parts, .allowance = allowance};
    vp_extent largest = {{0}};
    for (int64_t i = 0; i < count; i++) {
        const vp_box part = vp_tile_at(seams, i);
        vp_widen_box(&seams->area, &part);
        for (int axis = 0; axis < VP_AXES; axis++)
            largest.length[axis] = vp_max(largest.length[axis], part.extent.length[axis]);
    }
    if (!find_grid(seams, count))
        return vp_usage(error, "the parts are no grid of neighbours; list them along x first");
    seams->faces = vp_faces_of(op, &largest);
    VP_TRY(op->step->solver->open(seams, error));
    for (int64_t i = 0; i < count; i++)
        VP_TRY(op->step->solver->accept_part(seams, &parts[i], error));
    return VASTPIX_OK;
}

void vp_close_seams(vp_seams *seams) {
    if (!seams->op)
        return;
    if (seams->op->step->solver->close)
        seams->op->step->solver->close(seams);
    vp_close_pages(&seams->entries);
    seams->op = NULL;
}

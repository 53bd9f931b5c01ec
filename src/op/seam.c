#include "op/seam.h"

vp_faces vp_faces_of(const vp_op *op, const vp_extent *tile) {
    const vp_box whole = vp_whole_box(&op->input);
    vp_faces faces = {.tile = {1, 1, 1}};
    for (int axis = 0; axis < vp_connected_axes(op); axis++)
        faces.tile[axis] = tile->length[axis];
    const int64_t samples = vp_mul(vp_mul(faces.tile[VP_X], faces.tile[VP_Y]), faces.tile[VP_Z]);
    for (int axis = 0; axis < vp_connected_axes(op); axis++)
        faces.samples[axis] =
            tile->length[axis] < whole.extent.length[axis] ? samples / tile->length[axis] : 0;
    return faces;
}

void vp_fit_seam_tile(const vp_op *op, vp_extent *tile) {
    const vp_faces faces = vp_faces_of(op, tile);
    for (int axis = vp_connected_axes(op); axis < VP_AXES && vp_face_samples(&faces); axis++)
        tile->length[axis] = 1;
}

static int64_t tile_at(vp_cuts along, int64_t position) {
    return position / along.slab * vp_ceil_div(along.slab, along.tile) + position % along.slab / along.tile;
}

static int64_t tile_count(vp_cuts along) {
    return along.lengths ? along.length : tile_at(along, along.length - 1) + 1;
}

int64_t vp_tile_length(vp_cuts along, int64_t index) {
    if (along.lengths)
        return along.lengths[index];
    int64_t in_slab = vp_ceil_div(along.slab, along.tile), offset = index % in_slab * along.tile;
    return vp_min(vp_min(along.tile, along.slab - offset),
                  along.length - index / in_slab * along.slab - offset);
}

vastpix_status vp_open_seams(vp_seams *seams, const vp_op *op, const vp_cuts cuts[VP_AXES],
                             const vp_faces *faces, int64_t allowance, vastpix_error *error) {
    *seams = (vp_seams){.op = op, .faces = *faces, .tile_words = op->step->solver->summary_words(op, faces)};
    for (int axis = 0; axis < VP_AXES; axis++) {
        seams->cuts[axis] = cuts[axis];
        seams->grid.length[axis] = tile_count(cuts[axis]);
    }
    const int64_t words = vp_mul(vp_pixel_count(&seams->grid), seams->tile_words);
    return words ? vp_open_pages(&seams->entries, words, allowance, error) : VASTPIX_OK;
}

void vp_close_seams(vp_seams *seams) {
    if (seams->tile_words)
        vp_close_pages(&seams->entries);
    seams->tile_words = 0;
}

int64_t vp_first_word(const vp_seams *seams, const vp_box *tile) {
    int64_t number = 0;
    for (int axis = VP_AXES - 1; axis >= 0; axis--)
        number = number * seams->grid.length[axis] + tile_at(seams->cuts[axis], tile->start[axis]);
    return number * seams->tile_words;
}

vastpix_status vp_accept_summary(vp_seams *seams, int64_t first, const int32_t *summary, int64_t count,
                                 vastpix_error *error) {
    seams->op->step->solver->accept(seams, first, summary, count);
    return vp_check_pages(&seams->entries, error);
}

vastpix_status vp_solve_seams(vp_seams *seams, vp_listener *listener, vastpix_error *error) {
    VP_TRY(seams->op->step->solver->solve(seams, listener, error));
    return vp_check_pages(&seams->entries, error);
}

vastpix_status vp_fetch_answer(vp_seams *seams, int64_t first, int32_t *answer, int64_t count,
                               vastpix_error *error) {
    seams->op->step->solver->answer(seams, first, answer, count);
    return vp_check_pages(&seams->entries, error);
}

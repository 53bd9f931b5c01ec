/* Regions across tiles. The links of every tile are planted in one forest, whose trees are then united along
 * the seams. The time is linear in the faces, however a region winds. An entry is 0 for no region, its
 * parent's index plus 1, or for a root ~weight. */
#include "steps/regions/regions.h"

/* Halves the path on the way. */
static int64_t find_root(vp_pages *forest, int64_t index) {
    for (int64_t parent; (parent = *vp_entry(forest, index)) > 0;) {
        int64_t grandparent = *vp_entry(forest, parent - 1);
        if (grandparent <= 0)
            return parent - 1;
        *vp_entry(forest, index) = grandparent;
        index = grandparent - 1;
    }
    return index;
}

/* The later root stays, because its page is the one that the next seams need. */
static void unite(vp_seams *s, int64_t a, int64_t b) {
    vp_pages *forest = &s->entries;
    if (!*vp_entry(forest, a) || !*vp_entry(forest, b))
        return;
    a = find_root(forest, a);
    b = find_root(forest, b);
    int64_t of_a = ~*vp_entry(forest, a), of_b = ~*vp_entry(forest, b);
    if (a == b || (of_a >= vp_regions_of(s->op)->min && of_b >= vp_regions_of(s->op)->min))
        return;
    *vp_entry(forest, vp_min(a, b)) = vp_max(a, b) + 1;
    *vp_entry(forest, vp_max(a, b)) = ~(of_a + of_b);
}

/* One axis of a tile in the grid. */
typedef struct {
    int64_t length, length_before, words; /* the last from this tile to the next */
    bool has_after;
} grid_axis;

/* Moves a position just outside a tile into the tile that holds it; false if there is none. */
static bool step_over(const grid_axis *axis, int64_t *position, int64_t *first_word) {
    if (*position < 0) {
        *first_word -= axis->words;
        return (*position = axis->length_before - 1) >= 0;
    }
    if (*position < axis->length)
        return true;
    *first_word += axis->words;
    *position = 0;
    return axis->has_after;
}

/* Whatever touches the first face across `axis` lies in the last face of a tile before it. `own` is where the
 * channel's links start. */
static void unite_face(vp_seams *s, const grid_axis axes[VP_SPACE_AXES], int axis, int64_t own) {
    const vp_face_layout faces = vp_lay_out_faces(&s->faces);
    const grid_axis *first = &axes[vp_first_along(axis)], *second = &axes[vp_second_along(axis)];
    for (int v = 0; v < second->length; v++) {
        for (int u = 0; u < first->length; u++) {
            const int64_t link = own + vp_face_place(&faces, axis, false, u, v);
            for (int near = *vp_entry(&s->entries, link) ? 0 : 9; near < 9; near++) {
                int64_t other_u = u + near % 3 - 1, other_v = v + near / 3 - 1,
                        other = own - axes[axis].words;
                if (step_over(second, &other_v, &other) && step_over(first, &other_u, &other))
                    unite(s, link, other + vp_face_place(&faces, axis, true, (int)other_u, (int)other_v));
            }
        }
    }
}

static vastpix_status unite_seams(vp_seams *s, vp_listener *listener, vastpix_error *error) {
    for (int64_t tile = 0, count = vp_pixel_count(&s->grid); tile < count; tile++) {
        grid_axis axes[VP_SPACE_AXES] = {[VP_Z].length = 1};
        for (int64_t axis = 0, tiles = 1; axis < vp_connected_axes(s->op); tiles *= s->grid.length[axis++]) {
            const int64_t index = tile / tiles % s->grid.length[axis];
            axes[axis] = (grid_axis){.length = vp_tile_length(s->cuts[axis], index),
                                     .length_before = index ? vp_tile_length(s->cuts[axis], index - 1) : 0,
                                     .words = tiles * s->tile_words,
                                     .has_after = index + 1 < s->grid.length[axis]};
        }
        for (int64_t link = 0; link < s->tile_words; link += vp_face_samples(&s->faces))
            for (int axis = 0; axis < VP_SPACE_AXES; axis++)
                if (axes[axis].length_before)
                    unite_face(s, axes, axis, tile * s->tile_words + link);
        VP_TRY(vp_check_pages(&s->entries, error));
        if (tile % s->grid.length[VP_X] == 0)
            VP_TRY(vp_report_progress(listener, 0, error));
    }
    return VASTPIX_OK;
}

static void plant_links(vp_seams *s, int64_t first, const int32_t *links, int64_t count) {
    int64_t length = vp_face_samples(&s->faces), faces_start = first / length * length;
    for (int64_t i = 0; i < count; i++) {
        faces_start += first + i == faces_start + length ? length : 0;
        if (links[i] != VP_NO_REGION)
            *vp_entry(&s->entries, first + i) = links[i] < 0 ? links[i] : faces_start + links[i] + 1;
    }
}

static void judge_links(vp_seams *s, int64_t first, int32_t *links, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        links[i] = ~*vp_entry(&s->entries, find_root(&s->entries, first + i)) >= vp_regions_of(s->op)->min;
}

static int64_t count_links(const vp_op *op, const vp_faces *faces) {
    return vp_face_samples(faces) * op->input.channels;
}

const vp_seam_solver vp_region_forest = {
    .summary_words = count_links, .accept = plant_links, .solve = unite_seams, .answer = judge_links};

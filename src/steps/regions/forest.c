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

static void unite_sides(vp_seams *s, int64_t a, int64_t b, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        if (*vp_entry(&s->entries, a + i))
            for (int64_t k = vp_max(i - 1, 0); k < vp_min(i + 2, length); k++)
                unite(s, a + i, b + k);
}

/* With the tiles to its left and above it. `own` is where the channel's links start. */
static void unite_tile(vp_seams *s, int64_t column, int64_t row, int64_t own) {
    int64_t width = vp_tile_length(s->x, column), across = s->faces.across;
    int64_t bottom_above = own - s->columns * s->tile_words + across, left = own + 2 * across;
    if (column > 0)
        unite_sides(s, left, left - s->tile_words + s->faces.down, vp_tile_length(s->y, row));
    if (row == 0)
        return;
    unite_sides(s, own, bottom_above, width);
    if (column > 0)
        unite(s, own, bottom_above - s->tile_words + vp_tile_length(s->x, column - 1) - 1);
    if (column + 1 < s->columns)
        unite(s, own + width - 1, bottom_above + s->tile_words);
}

static vastpix_status unite_seams(vp_seams *s, vp_listener *listener, vastpix_error *error) {
    for (int64_t tile = 0, count = s->columns * s->rows; tile < count; tile++) {
        for (int64_t link = 0; link < s->tile_words; link += vp_face_samples(s->faces))
            unite_tile(s, tile % s->columns, tile / s->columns, tile * s->tile_words + link);
        VP_TRY(vp_check_pages(&s->entries, error));
        if (tile % s->columns == 0)
            VP_TRY(vp_report_progress(listener, 0, error));
    }
    return VASTPIX_OK;
}

static void plant_links(vp_seams *s, int64_t first, const int32_t *links, int64_t count) {
    int64_t length = vp_face_samples(s->faces), faces_start = first / length * length;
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

static int64_t count_links(const vp_op *op, vp_faces faces) {
    return vp_face_samples(faces) * op->input.channels;
}

const vp_seam_solver vp_region_forest = {
    .summary_words = count_links, .accept = plant_links, .solve = unite_seams, .answer = judge_links};

#include "steps/regions/forest.h"

#include <string.h>

static vp_links links_for(const vp_op *op, const vp_faces *faces) {
    return (vp_links){.faces = vp_lay_out_faces(faces),
                      .places = vp_face_samples(faces),
                      .channel_words = vp_region_words(op, faces)};
}

static vp_links links_of_tile(const vp_seams *seams, const int32_t *words) {
    vp_links links = links_for(seams->op, &seams->faces);
    links.narrow = (int32_t *)words;
    return links;
}

vp_links vp_links_of_part(const vp_seams *seams, const vastpix_message *message) {
    const vp_faces faces = vp_faces_of(seams->op, &vp_content(message)->box.extent);
    vp_links links = links_for(seams->op, &faces);
    links.wide = vp_content(message)->words;
    return links;
}

int64_t vp_count_region_words(const vp_op *op, const vp_faces *faces) {
    return vp_region_words(op, faces) * op->input.channels;
}

vastpix_status vp_new_links(const vp_seams *seams, const vp_box *part, vastpix_message *message,
                            vp_links *links, vastpix_error *error) {
    const vp_faces faces = vp_faces_of(seams->op, &part->extent);
    if (vp_region_words(seams->op, &faces) > INT32_MAX)
        return vp_usage(error, "the faces of the array have over 2^31 samples; split the job");
    VP_TRY(vp_new_message(message, part, vp_count_region_words(seams->op, &faces), error));
    *links = vp_links_of_part(seams, message);
    return VASTPIX_OK;
}

vastpix_status vp_check_links(const vp_seams *seams, const vastpix_message *message, vastpix_error *error) {
    const vp_faces faces = vp_faces_of(seams->op, &vp_content(message)->box.extent);
    return vp_content(message)->count == vp_count_region_words(seams->op, &faces)
               ? VASTPIX_OK
               : vp_usage(error, "the message is not one of this phase");
}

int64_t vp_moved_place(const vp_face_layout *from, const vp_face_layout *to, int64_t place) {
    if (!memcmp(from, to, sizeof *from))
        return place;
    int axis = 0;
    for (; axis < VP_Z && place >= 2 * (int64_t)from->samples[axis]; axis++)
        place -= 2 * (int64_t)from->samples[axis];
    const int within = (int)place % from->samples[axis], pitch = from->tile[vp_first_along(axis)];
    return vp_face_place(to, axis, place >= from->samples[axis], within % pitch, within / pitch);
}

vastpix_status vp_open_forest(vp_seams *seams, vp_forest given, vastpix_error *error) {
    _Static_assert(sizeof given <= sizeof seams->small_state, "a forest needs no memory of its own");
    vp_forest *forest = seams->state = seams->small_state;
    *forest = given;
    forest->faces = vp_lay_out_faces(&seams->faces);
    forest->places = vp_face_samples(&seams->faces);
    const int64_t entries =
        vp_mul(vp_mul(vp_pixel_count(&seams->grid), seams->op->input.channels), forest->channel_entries);
    return vp_open_pages(&seams->entries, vp_max(entries, 1), seams->allowance, seams->lender, error);
}

vastpix_status vp_accept_tile_links(vp_seams *seams, const vp_box *tile, const int32_t *summary,
                                    vastpix_error *error) {
    const vp_links links = links_of_tile(seams, summary);
    return vp_forest_of(seams)->take_summary(seams, tile, &links, error);
}

vastpix_status vp_accept_part_links(vp_seams *seams, const vastpix_message *summary, vastpix_error *error) {
    VP_TRY(vp_check_links(seams, summary, error));
    const vp_links links = vp_links_of_part(seams, summary);
    return vp_forest_of(seams)->take_summary(seams, &vp_content(summary)->box, &links, error);
}

vastpix_status vp_answer_tile_links(vp_seams *seams, const vp_box *tile, int32_t *answer,
                                    vastpix_error *error) {
    const vp_links links = links_of_tile(seams, answer);
    return vp_forest_of(seams)->give_answer(seams, tile, &links, error);
}

vastpix_status vp_answer_part_links(vp_seams *seams, const vastpix_message *summary, vastpix_message *answer,
                                    vastpix_error *error) {
    vp_links links;
    VP_TRY(vp_new_links(seams, &vp_content(summary)->box, answer, &links, error));
    return vp_forest_of(seams)->give_answer(seams, &vp_content(summary)->box, &links, error);
}

void vp_plant_links(vp_seams *seams, int64_t tile, const vp_links *links, bool weighs) {
    const vp_face_layout *own = &vp_forest_of(seams)->faces;
    for (int channel = 0; channel < seams->op->input.channels; channel++) {
        const int64_t first = vp_first_entry(seams, tile, channel);
        for (int64_t place = 0; place < links->places; place++) {
            const int64_t link = vp_link_at(links, channel * links->channel_words + place);
            if (link == INT64_MIN)
                continue;
            const int64_t entry = link >= 0 ? first + vp_moved_place(&links->faces, own, link) + 1
                                  : weighs  ? link
                                            : ~0;
            *vp_entry(&seams->entries, first + vp_moved_place(&links->faces, own, place)) = entry;
        }
    }
}

/* Halves the path on the way. Threads may do so at once, since each only puts an ancestor for a parent. */
int64_t vp_find_root(vp_pages *forest, int64_t index) {
    for (int64_t parent; (parent = __atomic_load_n(vp_entry(forest, index), __ATOMIC_RELAXED)) > 0;) {
        int64_t grandparent = __atomic_load_n(vp_entry(forest, parent - 1), __ATOMIC_RELAXED);
        if (grandparent <= 0)
            return parent - 1;
        __atomic_store_n(vp_entry(forest, index), grandparent, __ATOMIC_RELAXED);
        index = grandparent - 1;
    }
    return index;
}

/* The later root stays, because its page is the one that the next seams need. */
static void unite(vp_seams *s, int64_t a, int64_t b) {
    vp_pages *forest = &s->entries;
    if (!*vp_entry(forest, b))
        return;
    a = vp_find_root(forest, a);
    b = vp_find_root(forest, b);
    const int64_t of_a = ~*vp_entry(forest, a), of_b = ~*vp_entry(forest, b);
    if (a == b || vp_min(of_a, of_b) >= vp_forest_of(s)->settled || vp_min(of_a, of_b) < 0)
        return;
    *vp_entry(forest, vp_min(a, b)) = vp_max(a, b) + 1;
    *vp_entry(forest, vp_max(a, b)) = ~vp_add(of_a, of_b);
}

/* One axis of a tile in the grid. */
typedef struct {
    int64_t length, length_before, entries; /* the last from this tile to the next */
    bool has_after;
} grid_axis;

static vp_extent extent_with_overlap(const vp_seams *s, const vp_box *tile) {
    return s->op->step->solver->overlaps ? vp_overlapping_extent(s->op, tile) : tile->extent;
}

static void find_axes(const vp_seams *s, int64_t tile, grid_axis axes[VP_SPACE_AXES]) {
    const vp_box box = vp_tile_at(s, tile);
    const vp_extent extent = extent_with_overlap(s, &box);
    axes[VP_Z] = (grid_axis){.length = 1};
    for (int64_t axis = 0, tiles = 1; axis < vp_connected_axes(s->op); tiles *= s->grid.length[axis++]) {
        const int64_t index = tile / tiles % s->grid.length[axis];
        axes[axis] = (grid_axis){.length = extent.length[axis],
                                 .length_before = index ? vp_tile_at(s, tile - tiles).extent.length[axis] : 0,
                                 .entries = vp_first_entry(s, tiles, 0),
                                 .has_after = index + 1 < s->grid.length[axis]};
    }
}

/* Moves a position just outside a tile into the tile that holds it; false if there is none. */
static bool step_over(const grid_axis *axis, int64_t *position, int64_t *first_entry) {
    if (*position < 0) {
        *first_entry -= axis->entries;
        return (*position = axis->length_before - 1) >= 0;
    }
    if (*position < axis->length)
        return true;
    *first_entry += axis->entries;
    *position = 0;
    return axis->has_after;
}

/* Whatever touches the first face across `axis` lies in the last face of a tile before it; and where tiles
 * overlap, those two faces are the same samples. `own` is where the channel's entries start. */
static void unite_face(vp_seams *s, const grid_axis axes[VP_SPACE_AXES], int axis, int64_t own) {
    enum { AROUND = 9, STRAIGHT = AROUND / 2 };
    const vp_face_layout *faces = &vp_forest_of(s)->faces;
    const grid_axis *first = &axes[vp_first_along(axis)], *second = &axes[vp_second_along(axis)];
    const int reach = s->op->step->solver->overlaps ? 0 : vp_connected_axes(s->op) > VP_Z ? STRAIGHT : 1;
    for (int v = 0; v < second->length; v++) {
        bool follows_region = false;
        for (int u = 0; u < first->length; u++) {
            const int64_t link = own + vp_face_place(faces, axis, false, u, v);
            const bool is_in_region = *vp_entry(&s->entries, link), is_next = is_in_region && follows_region;
            follows_region = is_in_region;
            /* The sample before is in the same region, and has touched all but the last of each three. */
            for (int near = !is_in_region ? AROUND : STRAIGHT - reach + (is_next && reach ? 2 : 0);
                 near <= STRAIGHT + reach; near += is_next ? 3 : 1) {
                int64_t other_u = u + near % 3 - 1, other_v = v + near / 3 - 1,
                        other = own - axes[axis].entries;
                if (step_over(second, &other_v, &other) && step_over(first, &other_u, &other))
                    unite(s, link, other + vp_face_place(faces, axis, true, (int)other_u, (int)other_v));
            }
        }
    }
}

vastpix_status vp_unite_seams(vp_seams *s, vp_listener *listener, vastpix_error *error) {
    for (int64_t tile = 0, count = vp_pixel_count(&s->grid); tile < count; tile++) {
        grid_axis axes[VP_SPACE_AXES];
        find_axes(s, tile, axes);
        for (int channel = 0; channel < s->op->input.channels; channel++)
            for (int axis = 0; axis < VP_SPACE_AXES; axis++)
                if (axes[axis].length_before)
                    unite_face(s, axes, axis, vp_first_entry(s, tile, channel));
        VP_TRY(vp_check_pages(&s->entries, error));
        if (tile % s->grid.length[VP_X] == 0)
            VP_TRY(vp_heed_cancel(listener, error));
    }
    return VASTPIX_OK;
}

static void visit_face(vp_seams *s, const vp_links *links, int64_t tile, int face, vp_outer_visit *visit) {
    const int axis = face / 2, first = vp_first_along(axis), second = vp_second_along(axis);
    const bool last = face % 2;
    const vp_box box = vp_tile_at(s, tile);
    const vp_extent extent = extent_with_overlap(s, &box);
    if (!links->faces.samples[axis] ||
        (last ? vp_box_end(&box, axis) < vp_box_end(&s->area, axis) : box.start[axis] > s->area.start[axis]))
        return;
    const int left = (int)(box.start[first] - s->area.start[first]),
              top = (int)(box.start[second] - s->area.start[second]);
    for (int channel = 0; channel < s->op->input.channels; channel++) {
        for (int v = 0; v < extent.length[second]; v++) {
            for (int u = 0; u < extent.length[first]; u++) {
                const int64_t index = vp_first_entry(s, tile, channel) +
                                      vp_face_place(&vp_forest_of(s)->faces, axis, last, u, v);
                if (*vp_entry(&s->entries, index))
                    visit(s, links,
                          channel * links->channel_words +
                              vp_face_place(&links->faces, axis, last, left + u, top + v),
                          vp_find_root(&s->entries, index));
            }
        }
    }
}

void vp_visit_outer_faces(vp_seams *seams, const vp_links *links, vp_outer_visit *visit) {
    for (int64_t tile = 0; tile < vp_pixel_count(&seams->grid); tile++)
        for (int face = 0; face < 2 * VP_SPACE_AXES; face++)
            visit_face(seams, links, tile, face, visit);
}

/* A root's weight gives way to the place that stands for its region, counted up from INT64_MIN. */
static void link_to_root(vp_seams *seams, const vp_links *links, int64_t word, int64_t root) {
    int64_t *entry = vp_entry(&seams->entries, root);
    if (links->wide[word] != INT64_MIN)
        return;
    links->wide[word] = *entry < ~VP_HUGE ? *entry - INT64_MIN : *entry;
    *entry = *entry < ~VP_HUGE ? *entry : INT64_MIN + word % links->channel_words;
}

void vp_link_outer_faces(vp_seams *seams, const vp_links *links) {
    for (int channel = 0; channel < seams->op->input.channels; channel++)
        for (int64_t place = 0; place < links->places; place++)
            links->wide[channel * links->channel_words + place] = INT64_MIN;
    vp_visit_outer_faces(seams, links, link_to_root);
}

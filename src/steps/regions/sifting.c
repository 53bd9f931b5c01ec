/* The solver of the steps that keep regions by their weights. */
#include "steps/regions/forest.h"

static vastpix_status take_summary(vp_seams *seams, const vp_box *box, const vp_links *links,
                                   vastpix_error *error) {
    vp_plant_links(seams, vp_tile_number(seams, box), links, true);
    return vp_check_pages(&seams->entries, error);
}

static vastpix_status summarise(vp_seams *seams, vp_listener *listener, vastpix_message *summary,
                                vastpix_error *error) {
    vp_links links;
    VP_TRY(vp_unite_seams(seams, listener, error));
    VP_TRY(vp_new_links(seams, &seams->area, summary, &links, error));
    vp_link_outer_faces(seams, &links);
    return vp_check_pages(&seams->entries, error);
}

static void take_fate(vp_seams *seams, const vp_links *answer, int64_t word, int64_t root) {
    const vp_region_params *params = vp_regions_of(seams->op);
    *vp_entry(&seams->entries, root) = ~(answer->wide[word] ? params->min : params->limit);
}

static vastpix_status solve(vp_seams *seams, const vastpix_message *answer, vp_listener *listener,
                            vastpix_error *error) {
    VP_TRY(vp_unite_seams(seams, listener, error));
    if (!answer)
        return VASTPIX_OK;
    VP_TRY(vp_check_links(seams, answer, error));
    const vp_links links = vp_links_of_part(seams, answer);
    vp_visit_outer_faces(seams, &links, take_fate);
    return vp_check_pages(&seams->entries, error);
}

static vastpix_status judge(vp_seams *seams, const vp_box *box, const vp_links *answer,
                            vastpix_error *error) {
    const vp_region_params *params = vp_regions_of(seams->op);
    for (int channel = 0; channel < seams->op->input.channels; channel++) {
        const int64_t first = vp_first_entry(seams, vp_tile_number(seams, box), channel);
        for (int64_t place = 0; place < answer->places; place++) {
            const int64_t index = first + vp_moved_place(&answer->faces, &vp_forest_of(seams)->faces, place);
            const int64_t weight = ~*vp_entry(&seams->entries, vp_find_root(&seams->entries, index));
            vp_set_link(answer, channel * answer->channel_words + place,
                        weight >= params->min && weight < params->limit);
        }
    }
    return vp_check_pages(&seams->entries, error);
}

static vastpix_status open_sifting(vp_seams *seams, vastpix_error *error) {
    const vp_region_params *params = vp_regions_of(seams->op);
    const bool only_grows =
        params->limit == VP_HUGE && params->edge == VP_KEEPS_EDGE && params->by != VP_BY_CLASS;
    return vp_open_forest(seams,
                          (vp_forest){.channel_entries = vp_face_samples(&seams->faces),
                                      .settled = only_grows ? params->min : params->limit,
                                      .take_summary = take_summary,
                                      .give_answer = judge},
                          error);
}

#define SIFTING \
    VP_FOREST_SOLVER, .is_shared = true, .open = open_sifting, .summarise = summarise, .solve = solve

const vp_seam_solver vp_region_forest = {SIFTING};
const vp_seam_solver vp_sifting_forest = {.overlaps = true, .tiles = VP_LARGE_TILES, SIFTING};

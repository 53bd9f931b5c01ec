/* Regions across tiles. The links of every tile are planted in one forest, whose trees are then united along
 * the seams. The time is linear in the faces, however a region winds.
 *
 * Each channel of each tile has a run of entries, which starts with one for each place of the faces. That is
 * 0 for no region, its parent's index plus 1, or for a root ~weight. The summary of a part is as that of a
 * tile, but in words of 64 bits, and laid out for the part's own size. */
#ifndef VP_FOREST_H
#define VP_FOREST_H

#include "steps/regions/regions.h"

/* Where the words of a summary or an answer are, and how they are laid out. One of the pointers is set. */
typedef struct {
    int32_t *narrow;
    int64_t *wide;
    vp_face_layout faces;
    int64_t places, channel_words;
} vp_links;

vp_links vp_links_of_part(const vp_seams *seams, const vastpix_message *message);
/* Makes a message for a part. */
vastpix_status vp_new_links(const vp_seams *seams, const vp_box *part, vastpix_message *message,
                            vp_links *links, vastpix_error *error);
vastpix_status vp_check_links(const vp_seams *seams, const vastpix_message *message, vastpix_error *error);

/* VP_NO_REGION becomes INT64_MIN, and VP_SPOILT becomes VP_HUGE. */
static inline int64_t vp_link_at(const vp_links *links, int64_t index) {
    if (links->wide)
        return links->wide[index];
    const int32_t link = links->narrow[index];
    return link == VP_NO_REGION ? INT64_MIN : link == ~VP_SPOILT ? ~VP_HUGE : link;
}

static inline void vp_set_link(const vp_links *links, int64_t index, int64_t value) {
    if (links->wide)
        links->wide[index] = value;
    else
        links->narrow[index] = (int32_t)value;
}

/* The same sample's place in other faces. */
int64_t vp_moved_place(const vp_face_layout *from, const vp_face_layout *to, int64_t place);

/* Reads the summary of a tile or a part, or writes its answer. */
typedef vastpix_status vp_link_exchange(vp_seams *seams, const vp_box *box, const vp_links *links,
                                        vastpix_error *error);

typedef struct {
    /* A solver sets these. */
    int64_t channel_entries;
    int64_t settled; /* a weight that no more can change the fate of */
    vp_link_exchange *take_summary, *give_answer;

    vp_face_layout faces;
    int64_t places;
} vp_forest;

static inline const vp_forest *vp_forest_of(const vp_seams *seams) {
    return seams->state;
}

static inline int64_t vp_first_entry(const vp_seams *seams, int64_t tile, int channel) {
    return (tile * seams->op->input.channels + channel) * vp_forest_of(seams)->channel_entries;
}

vastpix_status vp_open_forest(vp_seams *seams, vp_forest given, vastpix_error *error);

vastpix_status vp_accept_tile_links(vp_seams *seams, const vp_box *tile, const int32_t *summary,
                                    vastpix_error *error);
vastpix_status vp_accept_part_links(vp_seams *seams, const vastpix_message *summary, vastpix_error *error);
vastpix_status vp_answer_tile_links(vp_seams *seams, const vp_box *tile, int32_t *answer,
                                    vastpix_error *error);
vastpix_status vp_answer_part_links(vp_seams *seams, const vastpix_message *summary, vastpix_message *answer,
                                    vastpix_error *error);

/* What every solver with a forest has. */
#define VP_FOREST_SOLVER \
    .summary_words = vp_count_region_words, .accept_tile = vp_accept_tile_links, \
    .accept_part = vp_accept_part_links, .answer_tile = vp_answer_tile_links, \
    .answer_part = vp_answer_part_links

/* Without `weighs`, all roots start with 0. */
void vp_plant_links(vp_seams *seams, int64_t tile, const vp_links *links, bool weighs);
vastpix_status vp_unite_seams(vp_seams *seams, vp_listener *listener, vastpix_error *error);
int64_t vp_find_root(vp_pages *forest, int64_t index);

/* Calls `visit` for each sample in a region on the faces of the whole area, with the index of its word in
 * `links`, and its root. */
typedef void vp_outer_visit(vp_seams *seams, const vp_links *links, int64_t word, int64_t root);
void vp_visit_outer_faces(vp_seams *seams, const vp_links *links, vp_outer_visit *visit);

/* Writes the links of the whole area, which spoils the forest. */
void vp_link_outer_faces(vp_seams *seams, const vp_links *links);

int64_t vp_count_region_words(const vp_op *op, const vp_faces *faces);

#endif

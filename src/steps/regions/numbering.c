/* The solver of `label`. It walks through the rows of all tiles in the order of the samples. The first piece
 * of a region that it meets gives the region its label, and the later ones take none of their own. A root's
 * weight is that label, or 0 until then. */
#include "steps/regions/forest.h"

/* After a channel's links come these, its count or its first label for each row, and a list of its pieces. */
enum { PIECE_COUNT, NEXT_PIECE, NEXT_RANK, TOTAL, COUNTERS };

/* A piece is its rank and its place, so that the list is in the order of first samples. It is inverted once
 * it is known to start elsewhere. */
enum { PLACE_BITS = 32, NO_RANK = INT32_MAX };

static int64_t row_count_of(const vp_face_layout *faces, int64_t places) {
    return places ? (int64_t)faces->tile[VP_Y] * faces->tile[VP_Z] : 0;
}

static int64_t *counter(vp_seams *seams, int64_t first, int which) {
    return vp_entry(&seams->entries, first + vp_forest_of(seams)->places + which);
}

static int64_t *row_entry(vp_seams *seams, int64_t first, int64_t y, int64_t z) {
    const vp_forest *forest = vp_forest_of(seams);
    return vp_entry(&seams->entries, first + forest->places + COUNTERS + z * forest->faces.tile[VP_Y] + y);
}

static int64_t *piece_entry(vp_seams *seams, int64_t first, int64_t index) {
    const vp_forest *forest = vp_forest_of(seams);
    return vp_entry(&seams->entries, first + forest->channel_entries - forest->places + index);
}

static int64_t root_of_piece(vp_seams *seams, int64_t first, int64_t piece) {
    return vp_find_root(&seams->entries, first + (piece & UINT32_MAX));
}

static void sink(int64_t *heap, int64_t count, int64_t place, int64_t piece) {
    for (int64_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= piece)
            break;
        heap[place] = heap[child];
    }
    heap[place] = piece;
}

/* A heapsort, because qsort allocates. */
static void sort_pieces(int64_t *pieces, int64_t count) {
    for (int64_t place = count / 2; place--;)
        sink(pieces, count, place, pieces[place]);
    while (count-- > 1) {
        const int64_t last = pieces[count];
        pieces[count] = pieces[0];
        sink(pieces, count, 0, last);
    }
}

/* Entries that are all in memory lie side by side, and are sorted where they are. */
static bool list_pieces(vp_seams *seams, int64_t first, const vp_links *links, int64_t first_word) {
    const bool is_paged = seams->entries.held;
    vp_blob apart = {0};
    int64_t count = 0, *pieces = is_paged || !links->places ? NULL : piece_entry(seams, first, 0);
    for (int64_t place = 0; place < links->places; place++) {
        const int64_t link = vp_link_at(links, first_word + place);
        if (link >= 0 || link == INT64_MIN)
            continue;
        if (is_paged && !vp_grow_blob(&apart, (count + 1) * (int64_t)sizeof(int64_t))) {
            free(apart.data);
            return false;
        }
        pieces = is_paged ? apart.data : pieces;
        pieces[count++] = vp_min(~link, NO_RANK) << PLACE_BITS |
                          vp_moved_place(&links->faces, &vp_forest_of(seams)->faces, place);
    }
    sort_pieces(pieces, count);
    for (int64_t i = 0; is_paged && i < count; i++)
        *piece_entry(seams, first, i) = pieces[i];
    *counter(seams, first, PIECE_COUNT) = count;
    free(apart.data);
    return true;
}

static vastpix_status take_summary(vp_seams *seams, const vp_box *box, const vp_links *links,
                                   vastpix_error *error) {
    const int64_t tile = vp_tile_number(seams, box), pitch = links->faces.tile[VP_Y];
    vp_plant_links(seams, tile, links, false);
    for (int channel = 0; channel < seams->op->input.channels; channel++) {
        const int64_t first = vp_first_entry(seams, tile, channel),
                      first_word = channel * links->channel_words;
        if (!links->places)
            *counter(seams, first, TOTAL) = vp_link_at(links, first_word);
        if (!list_pieces(seams, first, links, first_word))
            return vp_no_memory(error);
        for (int64_t row = 0; row < row_count_of(&links->faces, links->places); row++)
            *row_entry(seams, first, row % pitch, row / pitch) =
                vp_link_at(links, first_word + links->places + row);
    }
    return vp_check_pages(&seams->entries, error);
}

/* `before` labels start before this row of the tile. Returns how many do so before the next. */
static int64_t walk_row(vp_seams *seams, int64_t first, int64_t y, int64_t z, int64_t before) {
    const int64_t count = *row_entry(seams, first, y, z);
    *row_entry(seams, first, y, z) = before;
    if (!count)
        return before;
    const int64_t rank = *counter(seams, first, NEXT_RANK), pieces = *counter(seams, first, PIECE_COUNT);
    int64_t next = *counter(seams, first, NEXT_PIECE);
    for (int64_t piece;
         next < pieces && (piece = *piece_entry(seams, first, next)) >> PLACE_BITS < rank + count; next++) {
        int64_t *root = vp_entry(&seams->entries, root_of_piece(seams, first, piece));
        if (*root == ~0) {
            *root = ~(before + (piece >> PLACE_BITS) - rank + 1);
        } else {
            *piece_entry(seams, first, next) = ~piece;
            before--;
        }
    }
    *counter(seams, first, NEXT_PIECE) = next;
    *counter(seams, first, NEXT_RANK) = rank + count;
    return before + count;
}

/* The rows of the whole area, if it is a part: their counts go to a summary, or their first labels come from
 * an answer. */
typedef struct {
    const vp_links *links;
    bool is_answer;
} outer_rows;

/* Through one plane of a layer of tiles, which starts with `tile`. */
static int64_t walk_plane(vp_seams *seams, int64_t tile, int channel, int64_t z, outer_rows outer,
                          int64_t before) {
    const int64_t across = seams->grid.length[VP_X];
    for (const int64_t end = tile + across * seams->grid.length[VP_Y]; tile < end; tile += across) {
        const vp_box box = vp_tile_at(seams, tile);
        for (int64_t y = 0; y < box.extent.length[VP_Y]; y++) {
            int64_t unused = 0, *word = &unused;
            if (outer.links && outer.links->places)
                word = outer.links->wide + channel * outer.links->channel_words + outer.links->places +
                       (box.start[VP_Z] + z - seams->area.start[VP_Z]) * outer.links->faces.tile[VP_Y] +
                       box.start[VP_Y] + y - seams->area.start[VP_Y];
            const int64_t start = before = outer.is_answer ? *word : before;
            for (int64_t i = 0; i < across; i++)
                before = walk_row(seams, vp_first_entry(seams, tile + i, channel), y, z, before);
            if (!outer.is_answer)
                *word = before - start;
        }
    }
    return before;
}

static vastpix_status walk(vp_seams *seams, outer_rows outer, vp_listener *listener, vastpix_error *error) {
    const int64_t *grid = seams->grid.length, layer = grid[VP_X] * grid[VP_Y];
    const int channels = seams->op->input.channels;
    for (int64_t i = 0; i < grid[VP_BATCH] * channels && vp_forest_of(seams)->places; i++) {
        const int64_t first_tile = i / channels * layer * grid[VP_Z];
        const int channel = (int)(i % channels);
        int64_t count = 0;
        for (int64_t tile = first_tile; tile < first_tile + layer * grid[VP_Z]; tile += layer) {
            for (int64_t z = 0; z < vp_tile_at(seams, tile).extent.length[VP_Z]; z++) {
                if ((count = walk_plane(seams, tile, channel, z, outer, count)) > INT32_MAX)
                    return vp_usage(
                        error,
                        "the regions are over the limit of %d labels; remove the small ones with despeckle",
                        INT32_MAX);
                VP_TRY(vp_heed_cancel(listener, error));
            }
        }
        *counter(seams, vp_first_entry(seams, first_tile, channel), TOTAL) = count;
    }
    return vp_check_pages(&seams->entries, error);
}

static vastpix_status summarise(vp_seams *seams, vp_listener *listener, vastpix_message *summary,
                                vastpix_error *error) {
    vp_links links;
    VP_TRY(vp_unite_seams(seams, listener, error));
    VP_TRY(vp_new_links(seams, &seams->area, summary, &links, error));
    VP_TRY(walk(seams, (outer_rows){.links = &links}, listener, error));
    vp_link_outer_faces(seams, &links);
    /* Ranks count from 0, and labels from 1. */
    for (int64_t word = 0; word < vp_content(summary)->count; word++)
        if (links.wide[word] < 0 && links.wide[word] != INT64_MIN)
            links.wide[word] = links.wide[word] == ~0 ? ~VP_HUGE : links.wide[word] + 1;
    return vp_check_pages(&seams->entries, error);
}

static void take_label(vp_seams *seams, const vp_links *answer, int64_t word, int64_t root) {
    if (answer->wide[word])
        *vp_entry(&seams->entries, root) = ~answer->wide[word];
}

static vastpix_status solve(vp_seams *seams, const vastpix_message *answer, vp_listener *listener,
                            vastpix_error *error) {
    VP_TRY(vp_unite_seams(seams, listener, error));
    if (!answer)
        return walk(seams, (outer_rows){0}, listener, error);
    VP_TRY(vp_check_links(seams, answer, error));
    const vp_links links = vp_links_of_part(seams, answer);
    vp_visit_outer_faces(seams, &links, take_label);
    return walk(seams, (outer_rows){.links = &links, .is_answer = links.places > 0}, listener, error);
}

static vastpix_status tell_labels(vp_seams *seams, const vp_box *box, const vp_links *answer,
                                  vastpix_error *error) {
    const int64_t pitch = answer->faces.tile[VP_Y];
    for (int channel = 0; channel < seams->op->input.channels; channel++) {
        const int64_t first = vp_first_entry(seams, vp_tile_number(seams, box), channel),
                      first_word = channel * answer->channel_words;
        for (int64_t place = 0; place < answer->places; place++)
            vp_set_link(answer, first_word + place, 0);
        for (int64_t i = *counter(seams, first, PIECE_COUNT) - 1; i >= 0; i--) {
            const int64_t listed = *piece_entry(seams, first, i), piece = listed < 0 ? ~listed : listed;
            if (listed < 0 || piece >> PLACE_BITS == NO_RANK)
                vp_set_link(answer,
                            first_word + vp_moved_place(&vp_forest_of(seams)->faces, &answer->faces,
                                                        piece & UINT32_MAX),
                            ~*vp_entry(&seams->entries, root_of_piece(seams, first, piece)));
        }
        for (int64_t row = 0; row < row_count_of(&answer->faces, answer->places); row++)
            vp_set_link(answer, first_word + answer->places + row,
                        *row_entry(seams, first, row % pitch, row / pitch));
    }
    return vp_check_pages(&seams->entries, error);
}

static vastpix_status open_numbering(vp_seams *seams, vastpix_error *error) {
    const vp_face_layout faces = vp_lay_out_faces(&seams->faces);
    const int64_t places = vp_face_samples(&seams->faces);
    return vp_open_forest(seams,
                          (vp_forest){.channel_entries = 2 * places + COUNTERS + row_count_of(&faces, places),
                                      .settled = VP_HUGE,
                                      .take_summary = take_summary,
                                      .give_answer = tell_labels},
                          error);
}

static int64_t count_labels(vp_seams *seams, const vp_box *item) {
    return *counter(seams, vp_first_entry(seams, vp_tile_number(seams, item), 0), TOTAL);
}

const vp_seam_solver vp_numbering_forest = {
    VP_FOREST_SOLVER,       .overlaps = true, .tiles = VP_LARGE_TILES,  .open = open_numbering,
    .summarise = summarise, .solve = solve,   .row_count = count_labels};

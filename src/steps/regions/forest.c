#include "steps/regions/forest.h"

static int64_t tile_at(vp_cuts along, int64_t position) {
    return position / along.block * vp_ceil_div(along.block, along.tile) +
           position % along.block / along.tile;
}

static int64_t tile_count(vp_cuts along) {
    return along.lengths ? along.length : tile_at(along, along.length - 1) + 1;
}

static int64_t tile_length(vp_cuts along, int64_t index) {
    if (along.lengths)
        return along.lengths[index];
    int64_t in_block = vp_ceil_div(along.block, along.tile), offset = index % in_block * along.tile;
    return vp_min(vp_min(along.tile, along.block - offset),
                  along.length - index / in_block * along.block - offset);
}

vastpix_status vp_open_seams(vp_seams *s, const vp_op *op, vp_cuts x, vp_cuts y, vp_rim rim,
                             int64_t allowance, vastpix_error *error) {
    *s = (vp_seams){
        x, y, rim, tile_count(x), vp_rim_length(rim) * op->input.channels, .enough = op->params.min};
    return s->tile_links ? vp_open_pages(&s->forest, vp_mul(vp_mul(s->columns, tile_count(y)), s->tile_links),
                                         allowance, error)
                         : VASTPIX_OK;
}

void vp_close_seams(vp_seams *s) {
    vp_close_pages(&s->forest);
}

int64_t vp_first_link(const vp_seams *s, int64_t x, int64_t y) {
    return (tile_at(s->y, y) * s->columns + tile_at(s->x, x)) * s->tile_links;
}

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
    vp_pages *forest = &s->forest;
    if (!*vp_entry(forest, a) || !*vp_entry(forest, b))
        return;
    a = find_root(forest, a);
    b = find_root(forest, b);
    int64_t of_a = ~*vp_entry(forest, a), of_b = ~*vp_entry(forest, b);
    if (a == b || (of_a >= s->enough && of_b >= s->enough))
        return;
    *vp_entry(forest, vp_min(a, b)) = vp_max(a, b) + 1;
    *vp_entry(forest, vp_max(a, b)) = ~(of_a + of_b);
}

static void unite_sides(vp_seams *s, int64_t a, int64_t b, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        if (*vp_entry(&s->forest, a + i))
            for (int64_t k = vp_max(i - 1, 0); k < vp_min(i + 2, length); k++)
                unite(s, a + i, b + k);
}

/* With the tiles to its left and above it. `own` is where the channel's links start. */
static void unite_tile(vp_seams *s, int64_t column, int64_t row, int64_t own) {
    int64_t width = tile_length(s->x, column), across = s->rim.across;
    int64_t bottom_above = own - s->columns * s->tile_links + across, left = own + 2 * across;
    if (column > 0)
        unite_sides(s, left, left - s->tile_links + s->rim.down, tile_length(s->y, row));
    if (row == 0)
        return;
    unite_sides(s, own, bottom_above, width);
    if (column > 0)
        unite(s, own, bottom_above - s->tile_links + tile_length(s->x, column - 1) - 1);
    if (column + 1 < s->columns)
        unite(s, own + width - 1, bottom_above + s->tile_links);
}

vastpix_status vp_unite_seams(vp_seams *s, vp_listener *listener, vastpix_error *error) {
    for (int64_t tile = 0, count = s->columns * tile_count(s->y); tile < count; tile++) {
        for (int64_t link = 0; link < s->tile_links; link += vp_rim_length(s->rim))
            unite_tile(s, tile % s->columns, tile / s->columns, tile * s->tile_links + link);
        VP_TRY(vp_check_pages(&s->forest, error));
        if (tile % s->columns == 0)
            VP_TRY(vp_report_progress(listener, 0, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_plant_links(vp_seams *s, int64_t first, const int32_t *links, int64_t count,
                              vastpix_error *error) {
    int64_t length = vp_rim_length(s->rim), rim_start = first / length * length;
    for (int64_t i = 0; i < count; i++) {
        rim_start += first + i == rim_start + length ? length : 0;
        if (links[i] != VP_NO_REGION)
            *vp_entry(&s->forest, first + i) = links[i] < 0 ? links[i] : rim_start + links[i] + 1;
    }
    return vp_check_pages(&s->forest, error);
}

vastpix_status vp_judge_links(vp_seams *s, int64_t first, int32_t *links, int64_t count,
                              vastpix_error *error) {
    for (int64_t i = 0; i < count; i++)
        links[i] = ~*vp_entry(&s->forest, find_root(&s->forest, first + i)) >= s->enough;
    return vp_check_pages(&s->forest, error);
}

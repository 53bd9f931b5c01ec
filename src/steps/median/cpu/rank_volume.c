/* Medians of any window in three dimensions. The samples around a piece of one plane are sorted once. A
 * window is then a set of ranks, as bits, that slides along a row; a mark in it follows the wanted one. */
#include "cpu/blocks.h"
#include "op/border.h"
#include "steps/median/cpu/ranks.h"

#include <math.h>

enum { WORD = 64, GROUP = 8 * WORD, ABSENT = -1, NOT_A_NUMBER = -2 };
enum { MOST_BALL_SIDE = 101 }; /* the limit on a window's samples allows no more */

typedef struct {
    uint64_t *bits;
    int32_t *in_group;
    int64_t count, nans;
    int64_t mark, below; /* a group, and the members before it */
} rank_set;

static int64_t most_samples(const vp_op *op) {
    return (vp_min(VP_VOLUME_PIECE_WIDTH, op->input.width) + 2 * op->halo_x) *
           (vp_min(VP_VOLUME_PIECE_HEIGHT, op->input.height) + 2 * op->halo_y) * (2 * op->halo_z + 1);
}

/* Each of two for sorting, and one for the samples. */
static int64_t buffer_bytes(const vp_op *op) {
    return vp_round_up(most_samples(op) * 8 + 4 * (int64_t)GROUP, VP_MAX_VECTOR);
}

int64_t KERNEL(rank_volume_bytes)(const vp_op *op) {
    return 3 * buffer_bytes(op);
}

/* Adds or removes the samples of the window at one x. `ranks` is its first, and a plane's rows adjoin in it.
 */
INLINE void change(rank_set *set, const int32_t *ranks, int64_t rows, int64_t planes, int64_t plane_step,
                   int sign) {
    rank_set s = *set;
    for (int64_t z = 0; z < planes; z++, ranks += plane_step) {
        for (int64_t y = 0; y < rows; y++) {
            if (ranks[y] < 0) {
                s.nans += ranks[y] == NOT_A_NUMBER ? sign : 0;
                continue;
            }
            const uint32_t rank = ranks[y];
            s.bits[rank / WORD] ^= (uint64_t)1 << rank % WORD;
            s.in_group[rank / GROUP] += sign;
            s.below += rank / GROUP < s.mark ? sign : 0;
            s.count += sign;
        }
    }
    *set = s;
}

INLINE int64_t find_member(rank_set *set, int64_t skipped) {
    while (set->below > skipped)
        set->below -= set->in_group[--set->mark];
    while (set->below + set->in_group[set->mark] <= skipped)
        set->below += set->in_group[set->mark++];
    int64_t word = set->mark * (GROUP / WORD);
    for (skipped -= set->below; skipped >= __builtin_popcountll(set->bits[word]); word++)
        skipped -= __builtin_popcountll(set->bits[word]);
    return word * WORD + position_of_bit(set->bits[word], skipped);
}

/* Ranks lie x by x, so that what enters a window is close together. */
static void write_ranks(const vp_rank_run *run, const vp_view *out, sorted_samples sorted, int32_t *ranks) {
    const vp_op *op = run->op;
    const vp_rect grown = vp_grow(out->rect, op->halo_x, op->halo_y);
    const uint32_t width = (uint32_t)grown.width, rows = (uint32_t)run->padded.rect.height;
    for (int64_t i = 0; i < (int64_t)width * rows; i++)
        ranks[i] = NOT_A_NUMBER;
    for (uint32_t rank = 0; rank < sorted.count; rank++)
        ranks[(uint32_t)sorted.entries[rank] % width * rows + (uint32_t)sorted.entries[rank] / width] =
            (int32_t)rank;
}

static void mark_absent(const vp_op *op, const vp_view *out, int32_t *ranks) {
    const vp_rect grown = vp_grow(out->rect, op->halo_x, op->halo_y);
    for (int64_t x = grown.x; x < vp_right(grown); x++)
        for (int64_t dz = -op->halo_z; dz <= op->halo_z; dz++)
            for (int64_t y = grown.y; y < vp_bottom(grown); y++, ranks++)
                if (x < 0 || x >= op->input.width || y < 0 || y >= op->input.height ||
                    vp_border_plane(op, out->z.start, dz) == VP_NO_PLANE)
                    *ranks = ABSENT;
}

static void store_result(const vp_rank_run *run, const vp_op *op, rank_set *set, const uint64_t *entries,
                         uint8_t *out) {
    const wanted result = what_is_wanted(op, set->count, set->nans);
    if (result.is_nan) {
        vp_store(op->output.type, out, NAN);
        return;
    }
    const uint64_t upper = entries[find_member(set, result.rank)];
    if (result.is_mean)
        KERNEL(store_mean)(run, out, entries[find_member(set, result.rank - 1)], upper);
    else
        store_sample(run, out, upper);
}

/* A ball is rows along x, each of which has so many samples on both sides of its middle. */
typedef struct {
    int32_t middle, half;
} chord;

static int list_chords(const vp_op *op, int64_t rows, int64_t plane_step, chord *chords) {
    const int64_t radius = op->halo_x;
    int count = 0;
    for (int64_t dz = -radius; dz <= radius; dz++)
        for (int64_t dy = -radius; dy <= radius; dy++)
            if (dy * dy + dz * dz <= radius * radius)
                chords[count++] = (chord){(int32_t)(radius * rows + (dz + radius) * plane_step + dy + radius),
                                          (int32_t)vp_half_of_chord(radius, dy * dy + dz * dz)};
    return count;
}

/* The ends of the chords enter and leave, so the set is full from x = 0 on, and empty again at the end. */
static void slide_balls(const vp_rank_run *run, const vp_op *op, rank_set *set, const uint64_t *entries,
                        const int32_t *ranks) {
    chord chords[MOST_BALL_SIDE * MOST_BALL_SIDE];
    const vp_view *out = &run->out;
    const int64_t rows = run->padded.rect.height, width = out->rect.width;
    const int count = list_chords(op, rows, rows / op->params.size.depth, chords);
    for (int64_t y = 0; y < out->rect.height; y++) {
        for (int64_t x = 0; x <= width; x++) {
            for (const chord *each = chords; each < chords + count; each++) {
                const int32_t *middle = ranks + y + each->middle;
                for (int64_t at = x - 1 - each->half;
                     x && at <= x - 1 + (x < width ? -each->half : each->half); at++)
                    change(set, middle + at * rows, 1, 1, 0, -1);
                for (int64_t at = x ? x + each->half : -each->half; x < width && at <= x + each->half; at++)
                    change(set, middle + at * rows, 1, 1, 0, 1);
            }
            if (x < width)
                store_result(run, op, set, entries, out->data + y * out->row_stride + x * out->pixel_stride);
        }
    }
}

void KERNEL(rank_volume)(const vp_task *task, const vp_view *input, const vp_view *out) {
    const vp_op *op = task->op;
    const vp_window size = op->params.size;
    const vp_rect grown = vp_grow(out->rect, op->halo_x, op->halo_y);
    const int64_t bytes = buffer_bytes(op), rows = grown.height * (2 * op->halo_z + 1);
    /* To the sorting, the planes are one tall piece that has no edge. */
    vp_op sorting = *op;
    sorting.params.border = VP_NEAREST;
    vp_rank_run run = {.op = &sorting,
                       .out = *out,
                       .buffers = {(uint64_t *)task->scratch, (uint64_t *)(task->scratch + bytes)},
                       .padded =
                           vp_packed_view(task->scratch + 2 * bytes,
                                          &(vastpix_shape){.channels = 1, .type = out->type}, grown, 0)};
    run.padded.z.stride = grown.height * run.padded.row_stride;
    vp_pad_planes(op, input, &run.padded);
    run.padded.rect.height = rows;
    const sorted_samples sorted = KERNEL(sort_samples)(&run, run.padded.rect);
    const int64_t groups = sorted.count / GROUP + 1;
    rank_set set = {.bits = (uint64_t *)sorted.spare,
                    .in_group = (int32_t *)(sorted.spare + groups * GROUP / 8)};
    int32_t *ranks = set.in_group + groups;
    memset(sorted.spare, 0, (uint8_t *)ranks - sorted.spare);
    write_ranks(&run, out, sorted, ranks);
    if (op->params.border == VP_SHRINK)
        mark_absent(op, out, ranks);
    if (vp_is_disk(op)) {
        slide_balls(&run, op, &set, sorted.entries, ranks);
        return;
    }
    for (int64_t y = 0; y < out->rect.height; y++) {
        for (int64_t x = 1 - size.width; x < out->rect.width + size.width - 1; x++) {
            if (x < out->rect.width)
                change(&set, ranks + (x + size.width - 1) * rows + y, size.height, size.depth, grown.height,
                       1);
            if (x < 0)
                continue;
            if (x < out->rect.width)
                store_result(&run, op, &set, sorted.entries,
                             out->data + y * out->row_stride + x * out->pixel_stride);
            change(&set, ranks + x * rows + y, size.height, size.depth, grown.height, -1);
        }
    }
}

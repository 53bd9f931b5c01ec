/* The regions of a tile, by flooding its bitmap a word at a time. Every visit to a word takes at least one
 * sample out of `open`, so the time is linear. */
#include "steps/regions/regions.h"

#include "steps/regions/cpu/marks.h"

/* The bitmaps have an empty word on every side. */
typedef struct {
    int64_t width, height, pitch;
    uint64_t *region;         /* every sample that is in one */
    uint64_t *open;           /* those that no flood has reached */
    uint64_t *pending;        /* reached, but their neighbours not yet */
    uint64_t *found;          /* reached by the flood that is being followed */
    int32_t *stack, *touched; /* the words that have something pending, and those with something found */
    int64_t stacked, touched_count;
} bitmaps;

INLINE int64_t word_at(const bitmaps *map, int64_t x, int64_t y) {
    return (y + 1) * map->pitch + 1 + x / WORD;
}

INLINE uint64_t bit_at(int64_t x) {
    return (uint64_t)1 << x % WORD;
}

INLINE void reach(bitmaps *map, int64_t word, uint64_t bits) {
    bits &= map->open[word];
    map->stack[map->stacked] = (int32_t)word;
    map->stacked += (bits != 0) & (map->pending[word] == 0);
    map->pending[word] |= bits;
    map->open[word] &= ~bits;
}

/* Extends `seeds` to the ends of the runs of `within` that they lie in, and spoils `within`. For words, or
 * vectors of them. */
#define FILL_RUNS(seeds, within) \
    (seeds) |= (within) & ~((within) + (seeds)); \
    UNROLLED \
    for (int distance = 1; distance < WORD; distance *= 2) { \
        (seeds) |= (within) & (seeds) >> distance; \
        (within) &= (within) >> distance; \
    }

/* Floods from all that is pending. If it `follows`, it notes what it finds, and returns how many samples. */
INLINE int64_t flood(bitmaps *whole, bool follows) {
    bitmaps map = *whole;
    int64_t count = 0;
    while (map.stacked) {
        int64_t word = map.stack[--map.stacked];
        uint64_t bits = map.pending[word], within = bits | map.open[word];
        FILL_RUNS(bits, within)
        map.pending[word] = 0;
        map.open[word] &= ~bits;
        if (follows) {
            count += __builtin_popcountll(bits);
            map.touched[map.touched_count] = (int32_t)word;
            map.touched_count += !map.found[word];
            map.found[word] |= bits;
        }
        reach(&map, word - map.pitch, bits | bits << 1 | bits >> 1);
        reach(&map, word + map.pitch, bits | bits << 1 | bits >> 1);
        for (int64_t y = -1; bits & 1 && y <= 1; y++)
            reach(&map, word + y * map.pitch - 1, bit_at(WORD - 1));
        for (int64_t y = -1; bits >> (WORD - 1) && y <= 1; y++)
            reach(&map, word + y * map.pitch + 1, 1);
    }
    *whole = map;
    return count;
}

static void flood_from(bitmaps *map, int64_t word, uint64_t bits) {
    reach(map, word, bits);
    flood(map, false);
}

static int64_t follow(bitmaps *map, int64_t word, uint64_t bit) {
    map->touched_count = 0;
    reach(map, word, bit);
    return flood(map, true);
}

INLINE vu64 load_words(const uint64_t *words) {
    return (vu64)load((const uint8_t *)words);
}

/* The samples of some words that touch a reached one. */
INLINE vu64 touching(const uint64_t *reached, int64_t pitch) {
    vu64 columns[3];
    UNROLLED
    for (int x = -1; x <= 1; x++)
        columns[x + 1] =
            load_words(reached + x - pitch) | load_words(reached + x) | load_words(reached + x + pitch);
    return columns[1] | columns[1] << 1 | columns[1] >> 1 | columns[0] >> (WORD - 1) |
           columns[2] << (WORD - 1);
}

/* Floods from all that is in `found`, and clears that. Two sweeps down and up, a vector of words at a time
 * and without a branch, leave little for the stack. */
static void flood_from_found(bitmaps *map) {
    const int64_t pitch = map->pitch, first = pitch + 1, count = map->height * pitch - 2,
                  lanes = lanes_of(I64);
    uint64_t *const reached = map->found;
    for (int sweep = 0; sweep < 4; sweep++) {
        for (int64_t done = 0; done + lanes <= count; done += lanes) {
            const int64_t word = first + (sweep % 2 ? count - lanes - done : done);
            vu64 within = load_words(map->region + word), seeds = within & touching(reached + word, pitch);
            FILL_RUNS(seeds, within)
            store((uint8_t *)(reached + word), (vec)seeds);
        }
    }
    for (int64_t word = first; word < first + count; word++)
        map->open[word] &= ~reached[word];
    for (int64_t word = first; word < first + count; word += lanes) {
        const vu64 near = touching(reached + word, pitch) & load_words(map->open + word);
        for (int64_t i = 0; i < vp_min(lanes, first + count - word); i++)
            if (near[i])
                flood_from(map, word + i, near[i]);
    }
    memset(reached + first, 0, count * sizeof *reached);
}

/* False for a place of the faces that lies beyond the tile. */
static bool locate(const bitmaps *map, vp_faces faces, int64_t place, int64_t *x, int64_t *y) {
    bool in_row = place < 2 * faces.across;
    int64_t length = in_row ? faces.across : faces.down, along = in_row ? place : place - 2 * faces.across;
    bool is_second = along >= length;
    along -= is_second ? length : 0;
    *x = in_row ? along : is_second ? map->width - 1 : 0;
    *y = !in_row ? along : is_second ? map->height - 1 : 0;
    return *x < map->width && *y < map->height;
}

/* Links every sample of the faces that the last flood found to `place`. */
static void link_found(bitmaps *map, vp_faces faces, int32_t *links, int32_t place) {
    for (int64_t i = 0; i < map->touched_count; i++) {
        int64_t word = map->touched[i], y = (uint32_t)word / (uint32_t)map->pitch - 1;
        int64_t left = (word - word_at(map, 0, y)) * WORD;
        uint64_t bits = map->found[word];
        map->found[word] = 0;
        for (int side = 0; side < 2; side++) {
            for (uint64_t rest = faces.across && y == side * (map->height - 1) ? bits : 0; rest;
                 rest &= rest - 1)
                links[side * faces.across + left + __builtin_ctzll(rest)] = place;
            int64_t x = side * (map->width - 1);
            if (faces.down && x / WORD * WORD == left && bits & bit_at(x))
                links[2 * faces.across + side * faces.down + y] = place;
        }
    }
}

/* Hysteresis has flooded from its strong samples, so whatever is still open weighs nothing. */
static void summarise(bitmaps *map, vp_faces faces, int32_t *links, bool is_hysteresis) {
    int64_t x, y;
    for (int64_t place = 0; place < vp_face_samples(faces); place++)
        links[place] = locate(map, faces, place, &x, &y) && map->region[word_at(map, x, y)] & bit_at(x)
                           ? ~1
                           : VP_NO_REGION;
    for (int64_t place = 0; place < vp_face_samples(faces); place++) {
        if (!locate(map, faces, place, &x, &y) || !(map->open[word_at(map, x, y)] & bit_at(x)))
            continue;
        int64_t samples = follow(map, word_at(map, x, y), bit_at(x));
        link_found(map, faces, links, (int32_t)place);
        links[place] = (int32_t) ~(is_hysteresis ? 0 : samples);
    }
}

/* Leaves in `region` only what is kept. */
static void judge(bitmaps *map, vp_faces faces, const int32_t *links, const vp_op *op) {
    for (int64_t place = 0, x, y; place < vp_face_samples(faces); place++)
        if (links[place] && locate(map, faces, place, &x, &y))
            flood_from(map, word_at(map, x, y), bit_at(x));
    for (int64_t word = map->pitch; word < (map->height + 1) * map->pitch; word++) {
        if (op->step == &vp_step_hysteresis) {
            map->region[word] &= ~map->open[word];
            continue;
        }
        while (map->open[word]) {
            uint64_t dropped = follow(map, word, map->open[word] & -map->open[word]) < vp_regions_of(op)->min
                                   ? UINT64_MAX
                                   : 0;
            for (const int32_t *touched = map->touched; touched < map->touched + map->touched_count;
                 touched++) {
                map->region[*touched] &= ~(map->found[*touched] & dropped);
                map->found[*touched] = 0;
            }
        }
    }
}

static void label_channel(const vp_task *task, bitmaps *map, int64_t channel) {
    const bool is_hysteresis = task->op->step == &vp_step_hysteresis;
    const int64_t words = map->pitch * (map->height + 2), offset = channel * task->in[0].channel_stride;
    memset(map->region, 0, 4 * words * sizeof(uint64_t));
    for (int64_t y = 0; y < map->height; y++)
        WITH_CONSTANT_TYPE(task->in[0].type,
                           mark_row(TYPE, task->in[0].data + y * task->in[0].row_stride + offset,
                                    task->in[0].pixel_stride, map->width, &map->region[word_at(map, 0, y)],
                                    is_hysteresis ? &map->found[word_at(map, 0, y)] : NULL))
    memcpy(map->open, map->region, words * sizeof(uint64_t));
    if (is_hysteresis)
        flood_from_found(map);
    int32_t *links = task->summary + channel * vp_face_samples(task->faces);
    if (task->summarises) {
        summarise(map, task->faces, links, is_hysteresis);
        return;
    }
    judge(map, task->faces, links, task->op);
    for (int64_t y = 0; y < map->height; y++)
        WITH_CONSTANT_TYPE(task->in[0].type,
                           write_marked(TYPE, task->in[0].data + y * task->in[0].row_stride + offset,
                                        task->out->data + y * task->out->row_stride + offset,
                                        task->in[0].pixel_stride, map->width,
                                        &map->region[word_at(map, 0, y)], is_hysteresis))
}

static bool run_regions(const vp_task *task) {
    const vp_view *a = &task->in[0];
    bitmaps map = {
        .width = a->rect.width, .height = a->rect.height, .pitch = vp_ceil_div(a->rect.width, WORD) + 2};
    const int64_t words = map.pitch * (map.height + 2);
    map.region = (uint64_t *)task->scratch;
    map.open = map.region + words;
    map.pending = map.open + words;
    map.found = map.pending + words;
    map.stack = (int32_t *)(map.found + words);
    map.touched = map.stack + words;
    for (int channel = 0; channel < a->channels; channel++)
        label_channel(task, &map, channel);
    return true;
}

/* Four bitmaps, and two lists of words. */
static int64_t bitmap_bytes(const vp_op *op, const vp_extent *tile) {
    (void)op;
    const int64_t words = vp_mul(vp_ceil_div(tile->length[VP_X], WORD) + 2, tile->length[VP_Y] + 2);
    return vp_add(vp_mul(words, 4 * sizeof(uint64_t) + 2 * sizeof(int32_t)), VP_MAX_VECTOR);
}

CPU_KERNEL(regions) = {.run = run_regions,
                       .seam_scratch_bytes = bitmap_bytes,
                       .nanoseconds_per_byte = 1,
                       .works_in_place = true};

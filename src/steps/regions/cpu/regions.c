/* The regions of a tile, by flooding its bitmap a word at a time. Every visit to a word takes at least one
 * sample out of `open`, so the time is linear. */
#include "steps/regions/regions.h"

#include "steps/regions/cpu/marks.h"

/* The bitmaps have an empty word on every side, and for a volume an empty plane at both ends. */
typedef struct {
    int extent[VP_SPACE_AXES];
    int64_t pitch, plane_pitch, margin_planes, words;
    vp_face_layout faces;
    int64_t face_samples;
    uint64_t *region;         /* every sample that is in one */
    uint64_t *open;           /* those that no flood has reached */
    uint64_t *pending;        /* reached, but their neighbours not yet */
    uint64_t *found;          /* reached by the flood that is being followed */
    int32_t *stack, *touched; /* the words that have something pending, and those with something found */
    int64_t stacked, touched_count;
} bitmaps;

INLINE int64_t word_at(const bitmaps *map, int64_t x, int64_t y, int64_t z) {
    return (z + map->margin_planes) * map->plane_pitch + (y + 1) * map->pitch + 1 + x / WORD;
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

/* What touches `bits` in the three rows around a word. */
INLINE void reach_around(bitmaps *map, int64_t word, uint64_t bits, bool is_own_plane) {
    reach(map, word - map->pitch, bits | bits << 1 | bits >> 1);
    if (!is_own_plane)
        reach(map, word, bits | bits << 1 | bits >> 1);
    reach(map, word + map->pitch, bits | bits << 1 | bits >> 1);
    for (int64_t y = -1; bits & 1 && y <= 1; y++)
        reach(map, word + y * map->pitch - 1, bit_at(WORD - 1));
    for (int64_t y = -1; bits >> (WORD - 1) && y <= 1; y++)
        reach(map, word + y * map->pitch + 1, 1);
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
        reach_around(&map, word, bits, true);
        if (map.margin_planes) {
            reach_around(&map, word - map.plane_pitch, bits, false);
            reach_around(&map, word + map.plane_pitch, bits, false);
        }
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
    const int64_t pitch = map->pitch, first = pitch + 1, count = map->extent[VP_Y] * pitch - 2,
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

/* Puts into `found` the top of each solid block that alone has `min` samples. False if there is none, or if
 * looking would cost more than it spares. */
static bool find_solid_blocks(bitmaps *map, int64_t min) {
    enum { BLOCK_WIDTH = 16, MOST_ROWS = 16 };
    const int64_t rows = vp_ceil_div(min, BLOCK_WIDTH), lanes = lanes_of(I64),
                  end = (map->extent[VP_Y] + 2 - rows) * map->pitch;
    vec any = {0};
    for (int64_t word = map->pitch; rows <= MOST_ROWS && !map->margin_planes && word + lanes <= end;
         word += lanes) {
        vu64 solid = load_words(map->region + word);
        for (int64_t row = 1; row < rows; row++)
            solid &= load_words(map->region + word + row * map->pitch);
        const vec blocks = ~differs(I16, (vec)solid, ~(vec){0});
        store((uint8_t *)(map->found + word), blocks);
        any |= blocks;
    }
    return byte_mask(any) != 0;
}

/* The bit of a place of the faces, and its word; 0 if it lies beyond the tile. */
INLINE uint64_t locate(const bitmaps *map, int64_t place, int64_t *word) {
    int at[VP_SPACE_AXES];
    const bool exists = vp_locate_place(&map->faces, map->extent, (int)place, at);
    *word = exists ? word_at(map, at[VP_X], at[VP_Y], at[VP_Z]) : 0;
    return exists ? bit_at(at[VP_X]) : 0;
}

/* Links every sample of the faces that the last flood found to `place`. */
static void link_found(bitmaps *map, int32_t *links, int32_t place) {
    const vp_face_layout *faces = &map->faces;
    for (int64_t i = 0; i < map->touched_count; i++) {
        const uint32_t word = map->touched[i],
                       plane = map->margin_planes ? word / (uint32_t)map->plane_pitch : 0;
        const int z = (int)(plane - map->margin_planes),
                  y = (int)((word - plane * (uint32_t)map->plane_pitch) / (uint32_t)map->pitch) - 1;
        const int left = (int)(word - word_at(map, 0, y, z)) * WORD;
        const uint64_t bits = map->found[word];
        map->found[word] = 0;
        for (int last = 0; last < 2; last++) {
            const int x = last * (map->extent[VP_X] - 1);
            if (faces->samples[VP_X] && x / WORD * WORD == left && bits & bit_at(x))
                links[vp_face_place(faces, VP_X, last, y, z)] = place;
            for (int axis = VP_Y; axis <= VP_Z; axis++) {
                const bool is_in_face =
                    faces->samples[axis] && (axis == VP_Y ? y : z) == last * (map->extent[axis] - 1);
                for (uint64_t rest = is_in_face ? bits : 0; rest; rest &= rest - 1)
                    links[vp_face_place(faces, axis, last, left + __builtin_ctzll(rest),
                                        axis == VP_Y ? z : y)] = place;
            }
        }
    }
}

/* What has been flooded already weighs enough. For hysteresis, whatever is still open weighs nothing. */
static void summarise(bitmaps *map, int32_t *links, bool is_hysteresis, int64_t min) {
    const int32_t enough = (int32_t)~vp_clamp(min, 1, VP_GIB);
    for (int64_t place = 0, word; place < map->face_samples; place++) {
        const uint64_t bit = locate(map, place, &word);
        links[place] = map->region[word] & bit ? enough : VP_NO_REGION;
    }
    for (int64_t place = 0, word; place < map->face_samples; place++) {
        const uint64_t bit = links[place] == enough ? locate(map, place, &word) : 0;
        if (!bit || !(map->open[word] & bit))
            continue;
        int64_t samples = follow(map, word, bit);
        link_found(map, links, (int32_t)place);
        links[place] = (int32_t) ~(is_hysteresis ? 0 : samples);
    }
}

/* Leaves in `region` only what is kept. */
static void judge(bitmaps *map, const int32_t *links, const vp_op *op) {
    for (int64_t place = 0, word; links && place < map->face_samples; place++) {
        const uint64_t bit = links[place] ? locate(map, place, &word) : 0;
        if (bit)
            flood_from(map, word, bit);
    }
    for (int64_t word = 0; word < map->words; word++) {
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

/* The result starts less than a word into the bitmap's rows. */
static void write_kept(const vp_task *task, const vp_view *a, bitmaps *map, int64_t offset) {
    const vp_view *out = task->out, samples = vp_subview(a, out->rect);
    const int64_t shift = out->rect.x - a->rect.x, words = vp_ceil_div(out->rect.width, WORD);
    for (int64_t z = 0; z < map->extent[VP_Z]; z++) {
        for (int64_t y = 0; y < out->rect.height; y++) {
            uint64_t *kept = &map->region[word_at(map, 0, y + out->rect.y - a->rect.y, z)];
            for (int64_t i = 0; shift && i < words; i++)
                kept[i] = kept[i] >> shift | kept[i + 1] << (WORD - shift);
            WITH_CONSTANT_TYPE(a->type,
                               write_marked(TYPE, samples.data + z * a->z.stride + y * a->row_stride + offset,
                                            out->data + z * out->z.stride + y * out->row_stride + offset,
                                            a->pixel_stride, out->rect.width, kept,
                                            task->op->step == &vp_step_hysteresis))
        }
    }
}

static void label_channel(const vp_task *task, const vp_view *a, bitmaps *map, int64_t channel) {
    const bool is_hysteresis = task->op->step == &vp_step_hysteresis;
    const int64_t words = map->words, offset = channel * task->in[0].channel_stride,
                  width = map->extent[VP_X],
                  ahead = width * a->pixel_stride < PREFETCH_BYTES ? 2 * a->row_stride : PREFETCH_BYTES;
    memset(map->region, 0, 4 * words * sizeof(uint64_t));
    for (int64_t z = 0; z < map->extent[VP_Z]; z++)
        for (int64_t y = 0; y < map->extent[VP_Y]; y++)
            WITH_CONSTANT_TYPE(a->type,
                               mark_row(TYPE, a->data + z * a->z.stride + y * a->row_stride + offset,
                                        a->pixel_stride, width, ahead, &map->region[word_at(map, 0, y, z)],
                                        is_hysteresis ? &map->found[word_at(map, 0, y, z)] : NULL))
    memcpy(map->open, map->region, words * sizeof(uint64_t));
    if (is_hysteresis || find_solid_blocks(map, vp_regions_of(task->op)->min))
        flood_from_found(map);
    int32_t *links = task->faces ? task->summary + channel * map->face_samples : NULL;
    if (links && task->summarises) {
        summarise(map, links, is_hysteresis, vp_regions_of(task->op)->min);
        return;
    }
    judge(map, links, task->op);
    write_kept(task, a, map, offset);
}

/* Sets the sizes of the bitmaps for a tile. */
static bitmaps size_bitmaps(const vp_op *op, const vp_extent *tile) {
    const int64_t *length = tile->length, depth = vp_joins_planes(op) ? length[VP_Z] : 1;
    bitmaps map = {.extent = {(int)length[VP_X], (int)length[VP_Y], (int)depth},
                   .pitch = vp_ceil_div(length[VP_X], WORD) + 2,
                   .margin_planes = vp_joins_planes(op)};
    map.plane_pitch = vp_mul(map.pitch, length[VP_Y] + 2);
    map.words = vp_mul(map.plane_pitch, depth + 2 * map.margin_planes);
    return map;
}

static bool run_regions(const vp_task *task) {
    const vp_op *op = task->op;
    const vp_view a = vp_subview(
        task->in, vp_intersect(vp_grow(task->out->rect, op->halo_x, op->halo_y), vp_whole(&op->input)));
    const vp_box tile = vp_view_box(&a);
    bitmaps map = size_bitmaps(op, &tile.extent);
    const int64_t words = map.words;
    if (task->faces) {
        map.faces = vp_lay_out_faces(task->faces);
        map.face_samples = vp_face_samples(task->faces);
    }
    map.region = (uint64_t *)task->scratch;
    map.open = map.region + words;
    map.pending = map.open + words;
    map.found = map.pending + words;
    map.stack = (int32_t *)(map.found + words);
    map.touched = map.stack + words;
    for (int channel = 0; channel < a.channels; channel++)
        label_channel(task, &a, &map, channel);
    return true;
}

/* Four bitmaps, and two lists of words. */
static int64_t bitmap_bytes(const vp_op *op, const vp_extent *tile) {
    vp_extent read = *tile;
    read.length[VP_X] += 2 * op->halo_x;
    read.length[VP_Y] += 2 * op->halo_y;
    const int64_t words = size_bitmaps(op, &read).words;
    return vp_add(vp_mul(words, 4 * sizeof(uint64_t) + 2 * sizeof(int32_t)), VP_MAX_VECTOR);
}

static bool joins(const vp_op *whole) {
    return whole->step->work == VP_WINDOW;
}

CPU_KERNEL(regions) = {.run = run_regions,
                       .joins = joins,
                       .tile_scratch_bytes = bitmap_bytes,
                       .nanoseconds_per_byte = 1,
                       .works_in_place = true};

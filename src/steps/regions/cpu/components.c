/* The regions of a tile, by union-find over the runs of its rows. The first run of a region is its root. */
#include "op/task.h"
#include "steps/regions/cpu/runs.h"
#include "steps/regions/regions.h"

/* The value of a root that the answer has kept. */
enum { KEPT = -1 };

static int64_t most_runs(const vp_op *op, int64_t width, int64_t rows) {
    return vp_add(vp_mul(vp_regions_of(op)->by == VP_BY_VALUE ? width : (width + 1) / 2, rows), 1);
}

int64_t KERNEL(run_bytes)(const vp_op *op, const vp_extent *tile) {
    const vp_extent most = vp_overlapping_extent(op, &(vp_box){.extent = *tile});
    const int64_t rows = vp_mul(most.length[VP_Y], most.length[VP_Z]);
    return vp_mul(vp_add(vp_mul(most_runs(op, most.length[VP_X], rows), 4), rows + 2), sizeof(int32_t));
}

static tile_runs lay_out(const vp_task *task) {
    const vp_box tile = vp_tile_of(task);
    const vp_extent extent = vp_overlapping_extent(task->op, &tile);
    tile_runs t = {.tile = tile,
                   .width = extent.length[VP_X],
                   .height = extent.length[VP_Y],
                   .depth = extent.length[VP_Z]};
    const int64_t most = most_runs(task->op, t.width, t.height * t.depth);
    t.runs = (run *)task->scratch;
    t.parents = (int32_t *)(t.runs + most);
    t.values = t.parents + most;
    t.row_starts = t.values + most;
    return t;
}

INLINE const uint8_t *row_of(const vp_view *view, const tile_runs *t, int64_t y, int64_t z) {
    return vp_at(view, t->tile.start[VP_X], t->tile.start[VP_Y] + y) + z * view->z.stride;
}

INLINE int32_t find_root(int32_t *parents, int32_t index) {
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

/* What is left of an earlier row, for the runs of a later one in their order. */
typedef struct {
    int32_t next, end;
    const uint8_t *samples;
} earlier_row;

/* Unites a run, whose root is `*root`, with those that it touches. `reach` is 1 if corners do, and `value` is
 * NULL unless samples must be equal. Returns whether one of those covers it. */
INLINE bool meet_row(const tile_runs *t, const vp_view *view, earlier_row *row, run own, int reach,
                     const uint8_t *value, int32_t *root) {
    bool is_covered = false;
    while (row->next < row->end && t->runs[row->next].end + reach <= own.start)
        row->next++;
    for (int32_t k = row->next; k < row->end && t->runs[k].start < own.end + reach; k++) {
        const run other = t->runs[k];
        if (value && sample_at(view->type, value) !=
                         sample_at(view->type, row->samples + other.start * view->pixel_stride))
            continue;
        const int32_t found = find_root(t->parents, k), lower = found < *root ? found : *root;
        t->parents[found ^ *root ^ lower] = lower;
        *root = lower;
        is_covered |= other.start <= own.start && other.end >= own.end;
    }
    return is_covered;
}

INLINE earlier_row row_at(const tile_runs *t, const vp_view *view, int64_t y, int64_t z) {
    const int32_t *start = t->row_starts + z * t->height + y;
    return y < 0 || y >= t->height || z < 0 ? (earlier_row){.samples = view->data}
                                            : (earlier_row){start[0], start[1], row_of(view, t, y, z)};
}

/* Where corners touch, a run that covers another has met the rows that lie beyond it already. */
INLINE void unite_with_earlier_rows(const tile_runs *t, const vp_view *view, int reach, bool by_value,
                                    int64_t y, int64_t z) {
    const earlier_row own = row_at(t, view, y, z);
    earlier_row above = row_at(t, view, y - 1, z), behind = row_at(t, view, y, z - 1),
                behind_above = row_at(t, view, y - 1, z - 1), behind_below = row_at(t, view, y + 1, z - 1);
    for (int32_t i = own.next; i < own.end; i++) {
        const run each = t->runs[i];
        const uint8_t *value = by_value ? own.samples + each.start * view->pixel_stride : NULL;
        int32_t root = t->parents[i] = i;
        if (z && meet_row(t, view, &behind, each, reach, value, &root) && reach)
            continue;
        const bool is_covered = meet_row(t, view, &above, each, reach, value, &root);
        if (z && reach && !is_covered)
            meet_row(t, view, &behind_above, each, reach, value, &root);
        if (z && reach)
            meet_row(t, view, &behind_below, each, reach, value, &root);
    }
}

/* Leaves the root of each run as its parent, and every value 0. */
static void find_regions(const tile_runs *t, const vp_op *op, const vp_view *view) {
    const int by = vp_regions_of(op)->by, reach = vp_regions_of(op)->connectivity == VP_FULL;
    int32_t count = t->row_starts[0] = 0;
    for (int64_t z = 0; z < t->depth; z++) {
        for (int64_t y = 0; y < t->height; y++) {
            const uint8_t *row = row_of(view, t, y, z);
            int64_t found;
            WITH_CONSTANT_TYPE(
                view->type,
                found = by == VP_BY_VALUE
                            ? list_value_runs(TYPE, row, view->pixel_stride, t->width, t->runs + count)
                            : list_mask_runs(TYPE, row, view->pixel_stride, t->width, by == VP_BY_ZEROS,
                                             t->runs + count))
            count += (int32_t)found;
            t->row_starts[z * t->height + y + 1] = count;
            if (by == VP_BY_VALUE)
                unite_with_earlier_rows(t, view, reach, true, y, z);
            else
                unite_with_earlier_rows(t, view, reach, false, y, z);
        }
    }
    for (int32_t i = 0; i < count; i++) {
        t->parents[i] = t->parents[t->parents[i]];
        t->values[i] = 0;
    }
}

/* `index` takes each run of a row that starts within the tile's own samples. */
#define FOR_EACH_OWN_RUN(index, t, y, z) \
    for (int32_t index = (t)->row_starts[(z) * (t)->height + (y)], \
                 index##_end = (t)->row_starts[(z) * (t)->height + (y) + 1]; \
         (index) < index##_end && (t)->runs[index].start < (t)->tile.extent.length[VP_X]; (index)++)
#define FOR_EACH_OWN_ROW(y, z, t) \
    for (int64_t z = 0; (z) < (t)->tile.extent.length[VP_Z]; (z)++) \
        for (int64_t y = 0; (y) < (t)->tile.extent.length[VP_Y]; (y)++)

static bool is_edge_row(const vp_op *op, int64_t y, int64_t z) {
    const vastpix_shape *shape = &op->input;
    return (!shape->is_signal && (y == 0 || y == shape->height - 1)) ||
           (shape->depth && (z == 0 || z == shape->depth - 1));
}

static int32_t weight_of_classes(const uint8_t *classes, int64_t stride, run own) {
    int32_t weight = 0;
    for (int64_t x = own.start; x < own.end && weight != VP_SPOILT; x++)
        weight = classes[x * stride] == VP_SPOILING_CLASS
                     ? VP_SPOILT
                     : weight + (classes[x * stride] == VP_WEIGHTY_CLASS);
    return weight;
}

static void weigh(const tile_runs *t, const vp_op *op, const vp_view *view) {
    const vp_region_params *params = vp_regions_of(op);
    const int64_t *start = t->tile.start;
    FOR_EACH_OWN_ROW(y, z, t) {
        const bool is_edge = is_edge_row(op, start[VP_Y] + y, start[VP_Z] + z);
        FOR_EACH_OWN_RUN(i, t, y, z) {
            const run own = {t->runs[i].start, (int32_t)vp_min(t->runs[i].end, t->tile.extent.length[VP_X])};
            const bool spoils = params->edge == VP_DROPS_EDGE && (is_edge || start[VP_X] + own.start == 0 ||
                                                                  start[VP_X] + own.end == op->input.width);
            const int64_t weight = spoils ? VP_SPOILT
                                   : params->by == VP_BY_CLASS
                                       ? weight_of_classes(row_of(view, t, y, z), view->pixel_stride, own)
                                       : own.end - own.start;
            t->values[t->parents[i]] = (int32_t)vp_min(t->values[t->parents[i]] + weight, VP_SPOILT);
        }
    }
}

/* Gives a label to each root that is the tile's own and has none. `rows` gets how many each row has; or with
 * `is_answer` it has how many come before each; or it is NULL. Returns the last label. */
static int32_t number(const tile_runs *t, int32_t *rows, int64_t pitch, bool is_answer) {
    int32_t label = 0;
    FOR_EACH_OWN_ROW(y, z, t) {
        const int32_t before = label = is_answer ? rows[z * pitch + y] : label;
        FOR_EACH_OWN_RUN(i, t, y, z) {
            const bool is_new = t->parents[i] == i && !t->values[i];
            label += is_new;
            t->values[i] = is_new ? label : t->values[i];
        }
        if (rows && !is_answer)
            rows[z * pitch + y] = label - before;
    }
    return label;
}

/* Gets the root of some samples of a face, and their places. */
typedef void face_visit(int32_t *root, int32_t *links, int place, int count);

static void visit_faces(const tile_runs *t, const vp_faces *given, int32_t *links, face_visit *visit) {
    const vp_face_layout faces = vp_lay_out_faces(given);
    for (int64_t row = 0; row < t->height * t->depth; row++) {
        const int32_t first = t->row_starts[row], end = t->row_starts[row + 1];
        const int y = (int)(row % t->height), z = (int)(row / t->height);
        for (int last = 0; last < 2 && first < end; last++) {
            if (faces.samples[VP_X] && (last ? t->runs[end - 1].end == t->width : !t->runs[first].start))
                visit(&t->values[t->parents[last ? end - 1 : first]], links,
                      vp_face_place(&faces, VP_X, last, y, z), 1);
            for (int axis = VP_Y; axis <= VP_Z; axis++) {
                const bool is_in_face = faces.samples[axis] && (axis == VP_Y ? y == last * (t->height - 1)
                                                                             : z == last * (t->depth - 1));
                for (int32_t i = first; is_in_face && i < end; i++)
                    visit(&t->values[t->parents[i]], links,
                          vp_face_place(&faces, axis, last, t->runs[i].start, axis == VP_Y ? z : y),
                          t->runs[i].end - t->runs[i].start);
            }
        }
    }
}

/* A root's value gives way to the place that stands for its region, inverted. */
static void link_weight(int32_t *root, int32_t *links, int place, int count) {
    for (int i = 0; i < count; i++)
        links[place + i] = *root < 0 ? ~*root : place;
    if (*root >= 0) {
        links[place] = ~*root;
        *root = ~place;
    }
}

static void link_rank(int32_t *root, int32_t *links, int place, int count) {
    *root = *root < 0 ? *root : *root ? *root - 1 : VP_SPOILT;
    link_weight(root, links, place, count);
}

/* NOLINTBEGIN(readability-non-const-parameter): the type is that of a visit */
static void take_fate(int32_t *root, int32_t *links, int place, int count) {
    (void)count;
    *root = links[place] ? KEPT : VP_SPOILT;
}

static void take_label(int32_t *root, int32_t *links, int place, int count) {
    for (int i = 0; i < count; i++)
        *root = links[place + i] ? links[place + i] : *root;
}
/* NOLINTEND(readability-non-const-parameter) */

static void start_summary(const vp_task *task, int32_t *links) {
    for (int64_t word = 0; word < vp_region_words(task->op, task->faces); word++)
        links[word] = word < vp_face_samples(task->faces) ? VP_NO_REGION : 0;
}

static void label_channel(const vp_task *task, const tile_runs *t, const vp_view *view, int32_t *links) {
    const int64_t places = vp_face_samples(task->faces), pitch = task->faces->tile[VP_Y];
    if (!task->resumes) {
        find_regions(t, task->op, view);
        if (task->summarises)
            start_summary(task, links);
        else if (places)
            visit_faces(t, task->faces, links, take_label);
        const int32_t last = number(t, places ? links + places : NULL, pitch, places && !task->summarises);
        if (task->summarises && !places)
            *links = last;
    }
    if (task->summarises && places)
        visit_faces(t, task->faces, links, link_rank);
    for (int32_t i = 0, count = task->summarises ? 0 : t->row_starts[t->height * t->depth]; i < count; i++)
        t->values[i] = t->values[t->parents[i]];
}

void KERNEL(label_runs)(const vp_task *task, tile_runs *runs) {
    *runs = lay_out(task);
    label_channel(task, runs, task->in, task->summary);
}

/* Unless it summarises, this leaves 1 as the value of each run that is kept, and else 0. */
static void sift_channel(const vp_task *task, const tile_runs *t, const vp_view *view, int32_t *links) {
    const vp_region_params *params = vp_regions_of(task->op);
    find_regions(t, task->op, view);
    weigh(t, task->op, view);
    if (task->summarises)
        start_summary(task, links);
    if (vp_face_samples(task->faces))
        visit_faces(t, task->faces, links, task->summarises ? link_weight : take_fate);
    for (int32_t i = 0, count = task->summarises ? 0 : t->row_starts[t->height * t->depth]; i < count; i++) {
        const int32_t value = t->values[t->parents[i]];
        t->values[i] = t->parents[i] != i ? value
                                          : value == KEPT || (value != VP_SPOILT && value >= params->min &&
                                                              value < params->limit);
    }
}

INLINE void write_labels(const tile_runs *t, uint8_t *row, int64_t stride, int64_t y, int64_t z) {
    const int64_t width = t->tile.extent.length[VP_X];
    if (stride == sizeof(int32_t))
        memset(row, 0, width * stride);
    for (int64_t x = 0; x < width && stride != sizeof(int32_t); x++)
        *(int32_t *)(row + x * stride) = 0;
    FOR_EACH_OWN_RUN(i, t, y, z) {
        const int32_t label = t->values[i];
        int64_t x = t->runs[i].start;
        const int64_t end = vp_min(t->runs[i].end, width);
        /* Whole vectors, and then one of zeros over what they have written too much. */
        if (stride == sizeof label && end + lanes_of(I32) <= width) {
            for (; x < end; x += lanes_of(I32))
                store(row + x * stride, (vec)((vi32){0} + label));
            store(row + end * stride, (vec){0});
        }
        for (; x < end; x++)
            *(int32_t *)(row + x * stride) = label;
    }
}

/* Sets or clears the bits of a run that lie in the words from `left` on. */
INLINE void flip_marks(uint64_t *words, int64_t left, int64_t count, run own) {
    const int64_t start = vp_max(own.start - left, 0), end = vp_min(own.end - left, count);
    for (int64_t x = start; x < end; x = (x / WORD + 1) * WORD)
        words[x / WORD] ^= UINT64_MAX >> (WORD - vp_min(end - x, WORD - x % WORD)) << x % WORD;
}

static void write_kept(const vp_task *task, const tile_runs *t, const uint8_t *samples, uint8_t *row,
                       int64_t y, int64_t z) {
    enum { PIECE = 64 * WORD };
    const int by = vp_regions_of(task->op)->by;
    const int64_t width = t->tile.extent.length[VP_X], stride = task->out->pixel_stride;
    int32_t i = t->row_starts[z * t->height + y];
    for (int64_t left = 0; left < width; left += PIECE) {
        const int64_t count = vp_min(PIECE, width - left);
        uint64_t words[PIECE / WORD];
        memset(words, by == VP_BY_ZEROS ? 255 : 0, vp_ceil_div(count, WORD) * sizeof *words);
        for (; i < t->row_starts[z * t->height + y + 1] && t->runs[i].start < left + count; i++) {
            if (t->values[i] != (by == VP_BY_ZEROS))
                flip_marks(words, left, count, t->runs[i]);
            if (t->runs[i].end > left + count)
                break;
        }
        uint8_t *out = row + left * stride;
        if (by >= VP_BY_ZEROS)
            write_marked(U8, out, out, stride, count, words, true);
        else
            WITH_CONSTANT_TYPE(task->out->type,
                               write_marked(TYPE, samples + left * stride, out, stride, count, words, false))
    }
}

static bool run_components(const vp_task *task) {
    const tile_runs t = lay_out(task);
    for (int channel = 0; channel < task->in->channels; channel++) {
        const vp_view view = vp_channel_view(task->in, channel, 1);
        int32_t *links = task->summary + channel * vp_region_words(task->op, task->faces);
        (vp_numbers_regions(task->op) ? label_channel : sift_channel)(task, &t, &view, links);
        if (task->summarises)
            continue;
        const vp_view out = vp_channel_view(task->out, channel, 1);
        FOR_EACH_OWN_ROW(y, z, &t) {
            uint8_t *row = out.data + y * out.row_stride + z * out.z.stride;
            if (!vp_numbers_regions(task->op))
                write_kept(task, &t, row_of(&view, &t, y, z), row, y, z);
            else if (out.pixel_stride == sizeof(int32_t))
                write_labels(&t, row, sizeof(int32_t), y, z);
            else
                write_labels(&t, row, out.pixel_stride, y, z);
        }
    }
    return true;
}

static double nanoseconds(const vp_op *op) {
    return vp_joins_planes(op) ? 1.5 : 0.8;
}

CPU_KERNEL(components) = {
    .run = run_components, .tile_scratch_bytes = KERNEL(run_bytes), .nanoseconds = nanoseconds};

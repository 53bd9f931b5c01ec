/* Objects are measured by their runs. A tile adds those to a small cache of sums, and that to the rows. */
#include "steps/measure/measure.h"

#include "op/task.h"
#include "steps/regions/cpu/runs.h"
#include "steps/stats/cpu/moments.h"

enum { CACHED_OBJECTS = 512 };

/* Intensities of up to 16 bits, of one channel. */
typedef struct {
    int64_t sum, squares;
    int32_t least, most;
} short_sums;

typedef struct {
    int64_t label; /* 0 for none */
    vp_shape_sums shape;
    short_sums intensities;
} cached_object;

/* The runs of a row, with their labels in one of two forms. */
typedef struct {
    const run *runs;
    int64_t count;
    const int32_t *labels;
    const uint8_t *samples;
} labelled_row;

/* One pass over a tile. The first takes the shapes, and each takes one channel of short intensities; but
 * wider ones go straight to the rows, all in the first. */
typedef struct {
    const vp_task *task;
    const vp_measuring *of;
    vp_box tile;
    int channel;
    cached_object *cache;
} tile_pass;

static bool has_short_intensities(const vp_task *task) {
    return vp_measuring_of(task->op)->channels && vp_type_size(task->in[1].type) <= 2;
}

static void flush(const tile_pass *pass, const cached_object *object) {
    const vp_moment_layout layout = vp_lay_out_moments(0);
    pthread_mutex_t *lock;
    vp_word *row = vp_row_of_label(pass->task, object->label, &lock),
            *moments = row + vp_first_channel_word(pass->of, pass->channel);
    pthread_mutex_lock(lock);
    if (!pass->channel)
        vp_add_shape(row, pass->of, &object->shape);
    if (object->intensities.least <= object->intensities.most) {
        vp_extend_range(moments, layout, object->intensities.least, object->intensities.most);
        vp_add_term(moments, VP_SUM_WORD, object->intensities.sum, 0);
        vp_add_term(moments, layout.square_word, object->intensities.squares, 0);
    }
    pthread_mutex_unlock(lock);
}

INLINE cached_object *object_called(const tile_pass *pass, int64_t label) {
    cached_object *object = &pass->cache[label % CACHED_OBJECTS];
    if (object->label == label)
        return object;
    if (object->label)
        flush(pass, object);
    *object = (cached_object){.label = label, .intensities = {.least = INT32_MAX, .most = INT32_MIN}};
    return object;
}

/* 0 for NaN. */
INLINE int64_t label_of(const vp_task *task, const labelled_row *row, int64_t index) {
    if (row->labels)
        return row->labels[index];
    const double sample =
        sample_at(task->in->type, row->samples + row->runs[index].start * task->in->pixel_stride);
    return sample == sample ? (int64_t)sample : 0;
}

/* `count` samples from `at` on. */
INLINE void add_run_shape(vp_shape_sums *sums, const vp_word at[VP_SPACE_AXES], vp_word count,
                          bool has_outline) {
    const vp_word steps = count * (count - 1) / 2, x = at[VP_X], y = at[VP_Y];
    sums->size += count;
    UNROLLED
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        vp_raise(&sums->bounds[axis][0], ~at[axis]);
        vp_raise(&sums->bounds[axis][1], at[axis] + (axis == VP_X ? count - 1 : 0));
        vp_long_add(&sums->sums[axis], vp_long_times(at[axis], count));
    }
    vp_long_add(&sums->sums[VP_X], (vp_long){.low = steps});
    if (!has_outline)
        return;
    /* The squares of the steps add up to steps * (2 * count - 1) / 3, and one of those factors is a multiple
     * of 3. */
    const bool divides_steps = count % 3 != 2;
    vp_long_add(&sums->products[0], vp_long_times(divides_steps ? steps / 3 : steps,
                                                  divides_steps ? 2 * count - 1 : (2 * count - 1) / 3));
    vp_long_add(&sums->products[0], vp_long_times(x, 2 * steps + count * x));
    vp_long_add(&sums->products[1], vp_long_times(y, steps + count * x));
    vp_long_add(&sums->products[2], vp_long_times(y, count * y));
}

INLINE void add_shorts(short_sums *to, lane_type type, const uint8_t *samples, int64_t stride,
                       int64_t count) {
    short_sums sums = *to;
#pragma GCC unroll 1
    for (int64_t i = 0; i < count; i++, samples += stride) {
        const int32_t sample = type == U8    ? *samples
                               : type == U16 ? *(const uint16_t *)samples
                                             : *(const int16_t *)samples;
        sums.sum += sample;
        sums.squares += (int64_t)sample * sample;
        sums.least = sample < sums.least ? sample : sums.least;
        sums.most = sample > sums.most ? sample : sums.most;
    }
    *to = sums;
}

INLINE void add_intensities(const tile_pass *pass, cached_object *object, const vp_word at[VP_SPACE_AXES],
                            int64_t count) {
    const vp_view *all = &pass->task->in[1];
    uint8_t *pixels =
        vp_at(all, (int64_t)at[VP_X], (int64_t)at[VP_Y]) + ((int64_t)at[VP_Z] - all->z.start) * all->z.stride;
    const uint8_t *samples = pixels + pass->channel * all->channel_stride;
    prefetch(samples, all->row_stride);
    if (all->type == VASTPIX_U8) {
        add_shorts(&object->intensities, U8, samples, all->pixel_stride, count);
    } else if (all->type == VASTPIX_U16) {
        add_shorts(&object->intensities, U16, samples, all->pixel_stride, count);
    } else if (all->type == VASTPIX_I16) {
        add_shorts(&object->intensities, I16, samples, all->pixel_stride, count);
    } else {
        vp_view own = *all;
        own.data = pixels;
        own.rect = (vp_rect){0, 0, count, 1};
        pthread_mutex_t *lock;
        vp_word *moments =
            vp_row_of_label(pass->task, object->label, &lock) + vp_first_channel_word(pass->of, 0);
        pthread_mutex_lock(lock);
        KERNEL(add_moments)
        (&own, (uint8_t *)moments,
         (vp_first_channel_word(pass->of, 1) - vp_first_channel_word(pass->of, 0)) *
             (int64_t)sizeof *moments);
        pthread_mutex_unlock(lock);
    }
}

INLINE int64_t overlap(int64_t start, int64_t end, run other, int shift) {
    return vp_max(vp_min(end, other.end + shift) - vp_max(start, other.start + shift), 0);
}

/* `below` has no runs unless the tile's outlines go on there. `y` and `z` count from the tile's first. */
static void add_row(const tile_pass *pass, const labelled_row *row, const labelled_row *below, int64_t y,
                    int64_t z) {
    const int64_t *start = pass->tile.start, width = pass->tile.extent.length[VP_X];
    const bool has_outline = pass->of->has_outline && !pass->channel;
    for (int64_t i = 0, next = 0; i < row->count; i++) {
        const run own = row->runs[i];
        const int64_t label = label_of(pass->task, row, i), end = vp_min(own.end, width);
        if (!label)
            continue;
        cached_object *object = object_called(pass, label);
        const vp_word at[] = {start[VP_X] + own.start, start[VP_Y] + y, start[VP_Z] + z};
        if (own.start < end && !pass->channel)
            add_run_shape(&object->shape, at, end - own.start, has_outline);
        if (own.start < end && pass->of->channels)
            add_intensities(pass, object, at, end - own.start);
        if (!has_outline)
            continue;
        object->shape.pairs[0] += own.end - own.start - 1;
        while (next < below->count && below->runs[next].end < own.start)
            next++;
        for (int64_t k = next; k < below->count && below->runs[k].start <= own.end; k++) {
            if (label_of(pass->task, below, k) != label)
                continue;
            object->shape.pairs[0] += overlap(own.start, end, below->runs[k], 0);
            object->shape.pairs[1] +=
                overlap(own.start, end, below->runs[k], -1) + overlap(own.start, own.end, below->runs[k], 1);
        }
    }
}

/* Where the rows of a tile come from: the runs that `label` has found, or the samples, with room for two
 * rows. */
typedef struct {
    const tile_runs *labelled;
    run *room;
    vp_extent extent;
} row_source;

static labelled_row row_at(const vp_task *task, const row_source *source, int64_t y, int64_t z) {
    const tile_runs *t = source->labelled;
    const int64_t width = source->extent.length[VP_X];
    if (y >= source->extent.length[VP_Y])
        return (labelled_row){0};
    if (t) {
        const int32_t *starts = t->row_starts + z * t->height + y;
        return (labelled_row){
            .runs = t->runs + *starts, .count = starts[1] - *starts, .labels = t->values + *starts};
    }
    const vp_view *in = task->in;
    run *runs = source->room + y % 2 * (width + 1);
    labelled_row row = {.runs = runs,
                        .samples = vp_at(in, task->out->rect.x, task->out->rect.y + y) + z * in->z.stride};
    WITH_CONSTANT_TYPE(in->type,
                       row.count = list_value_runs(TYPE, row.samples, in->pixel_stride, width, runs))
    return row;
}

static void add_tile(const vp_task *task, const row_source *source, cached_object *cache) {
    tile_pass pass = {
        .task = task, .of = vp_measuring_of(task->op), .tile = vp_tile_of(task), .cache = cache};
    for (; pass.channel < (has_short_intensities(task) ? pass.of->channels : 1); pass.channel++) {
        for (int i = 0; i < CACHED_OBJECTS; i++)
            cache[i].label = 0;
        for (int64_t z = 0; z < pass.tile.extent.length[VP_Z]; z++) {
            labelled_row row = row_at(task, source, 0, z), below;
            for (int64_t y = 0; y < pass.tile.extent.length[VP_Y]; y++, row = below) {
                below = row_at(task, source, y + 1, z);
                add_row(&pass, &row, &below, y, z);
            }
        }
        for (int i = 0; i < CACHED_OBJECTS; i++)
            if (cache[i].label)
                flush(&pass, &cache[i]);
    }
}

/* A label is listed unless it was the last one with its hash. */
static void list_labels(const vp_task *task, const row_source *source) {
    const vp_view *in = task->in;
    const int64_t size = vp_type_size(in->type);
    uint64_t recent[CACHED_OBJECTS] = {0};
    int64_t count = 0;
    for (int64_t z = 0; z < source->extent.length[VP_Z]; z++) {
        for (int64_t y = 0; y < source->extent.length[VP_Y]; y++) {
            const labelled_row row = row_at(task, source, y, z);
            for (const run *own = row.runs; row.samples && own < row.runs + row.count; own++) {
                const uint8_t *sample = row.samples + own->start * in->pixel_stride;
                const double label = sample_at(in->type, sample);
                uint64_t bits;
                memcpy(&bits, &label, sizeof bits);
                uint64_t *seen =
                    &recent[(bits >> 32 ^ bits) * 0x9E3779B97F4A7C15U >> 40 & (CACHED_OBJECTS - 1)];
                if (*seen != bits && label == label)
                    memcpy(task->scratch + sizeof count + count++ * size, sample, size);
                *seen = bits;
            }
        }
    }
    memcpy(task->scratch, &count, sizeof count);
}

/* The scratch starts with the list or the runs. */
static int64_t cache_offset(const vp_op *op, const vp_extent *tile) {
    return vp_round_up(op->step->solver ? KERNEL(run_bytes)(op, tile) : vp_list_bytes(op, tile),
                       VP_MAX_VECTOR);
}

static bool run_measure(const vp_task *task) {
    if (task->tally && task->tally->stage == VP_FINISH_ROWS) {
        vp_finish_objects(task);
        return true;
    }
    const vp_box tile = vp_tile_of(task);
    cached_object *cache = (cached_object *)(task->scratch + cache_offset(task->op, &tile.extent));
    tile_runs labelled;
    if (task->op->step->solver)
        KERNEL(label_runs)(task, &labelled);
    const row_source source = {.labelled = task->op->step->solver ? &labelled : NULL,
                               .room = (run *)(cache + CACHED_OBJECTS),
                               .extent = vp_measured_extent(task->op, &tile)};
    if (task->tally && task->tally->stage == VP_LIST_KEYS)
        list_labels(task, &source);
    else if (task->tally)
        add_tile(task, &source, cache);
    return true;
}

static int64_t scratch_bytes(const vp_op *op, const vp_extent *tile) {
    return vp_add(cache_offset(op, tile), CACHED_OBJECTS * (int64_t)sizeof(cached_object) +
                                              2 * (tile->length[VP_X] + 2) * (int64_t)sizeof(run));
}

static double nanoseconds(const vp_op *op) {
    return 1.2 + 0.5 * vp_measuring_of(op)->channels;
}

static bool joins(const vp_op *whole) {
    (void)whole;
    return true;
}

CPU_KERNEL(measure) = {
    .run = run_measure, .tile_scratch_bytes = scratch_bytes, .nanoseconds = nanoseconds, .joins = joins};

/* The plain definitions: floods that take the samples of one channel from a priority queue. */
#include "op/reference.h"

#include "steps/flood/flood.h"

/* The least comes first. */
typedef struct {
    double level;
    int64_t steps;
} key;

typedef struct {
    key key;
    vp_point at;
} entry;

/* A binary heap, in which a sample stands at most twice, since its first offer is its best. */
typedef struct {
    const vp_view *view;
    entry *heap;
    int64_t count;
    key *keys; /* for each pixel; with -1 steps until it has one */
} flooding;

static bool is_less(key a, key b) {
    return a.level != b.level ? a.level < b.level : a.steps < b.steps;
}

static key *key_at(const flooding *f, vp_point at) {
    return &f->keys[(at.plane * f->view->rect.height + at.y) * f->view->rect.width + at.x];
}

static void push(flooding *f, vp_point at, key own) {
    int64_t place = f->count++;
    for (; place && is_less(own, f->heap[(place - 1) / 2].key); place = (place - 1) / 2)
        f->heap[place] = f->heap[(place - 1) / 2];
    f->heap[place] = (entry){.key = own, .at = at};
}

static entry pop(flooding *f) {
    const entry first = f->heap[0], last = f->heap[--f->count];
    int64_t place = 0;
    for (int64_t child; (child = 2 * place + 1) < f->count; place = child) {
        child += child + 1 < f->count && is_less(f->heap[child + 1].key, f->heap[child].key);
        if (!is_less(f->heap[child].key, last.key))
            break;
        f->heap[place] = f->heap[child];
    }
    f->heap[place] = last;
    return first;
}

typedef void channel_flood(const vp_task *task, flooding *f, int channel);

static bool flood_each_channel(const vp_task *task, channel_flood *flood) {
    const vp_box whole = vp_view_box(task->out);
    const int64_t pixels = vp_pixel_count(&whole.extent);
    flooding f = {.view = task->out,
                  .heap = calloc(2 * pixels + 1, sizeof *f.heap),
                  .keys = calloc(pixels + 1, sizeof *f.keys)};
    const bool done = f.heap && f.keys;
    for (int channel = 0; done && channel < task->out->channels; channel++) {
        for (int64_t i = 0; i < pixels; i++)
            f.keys[i].steps = -1;
        flood(task, &f, channel);
    }
    free(f.heap);
    free(f.keys);
    return done;
}

static bool only_faces(const vp_task *task) {
    return vp_flooding_of(task->op)->connectivity == VP_FACES;
}

/* Leaves the reconstruction, negated, as each key's level. A sample whose ceiling is NaN gets no key. */
static void reconstruct(const vp_task *task, flooding *f, int channel,
                        double (*marker)(const vp_task *, vp_point),
                        double (*ceiling)(const vp_task *, vp_point)) {
    VP_FOR_EACH_SAMPLE(pixel, task->out, 1) {
        const vp_point at = vp_in_channel(pixel, channel);
        if (!isnan(ceiling(task, at)))
            push(f, at, *key_at(f, at) = (key){.level = -fmin(marker(task, at), ceiling(task, at))});
    }
    while (f->count) {
        const entry next = pop(f);
        VP_FOR_EACH_NEIGHBOUR(near, next.at, task->out, only_faces(task)) {
            const key offer = {.level = fmax(next.key.level, -ceiling(task, near))};
            if (key_at(f, near)->steps >= 0 && is_less(offer, *key_at(f, near)))
                push(f, near, *key_at(f, near) = offer);
        }
    }
}

static double first_operand(const vp_task *task, vp_point at) {
    return vp_get(task->in, at);
}

static double second_operand(const vp_task *task, vp_point at) {
    return isnan(vp_get(task->in, at)) ? NAN : vp_get(&task->in[1], at);
}

static void reconstruct_channel(const vp_task *task, flooding *f, int channel) {
    reconstruct(task, f, channel, first_operand, second_operand);
    VP_FOR_EACH_SAMPLE(at, task->out, 1) {
        vp_put(task->out, vp_in_channel(at, channel),
               key_at(f, at)->steps < 0 ? NAN : 0 - key_at(f, at)->level);
    }
}

bool vp_reconstruct_reference(const vp_task *task) {
    return flood_each_channel(task, reconstruct_channel);
}

static double lowered(const vp_task *task, vp_point at) {
    const bool single = task->in->type == VASTPIX_F32;
    return vp_rounded(single, vp_get(task->in, at) - vp_rounded(single, vp_flooding_of(task->op)->h));
}

/* The heap's room serves to list each plateau. A key's steps become 1 once it has been listed. */
static void find_maxima(const vp_task *task, flooding *f, int channel) {
    reconstruct(task, f, channel, lowered, first_operand);
    VP_FOR_EACH_SAMPLE(first, task->out, 1) {
        const double level = key_at(f, first)->level;
        bool has_higher = false, has_lower = false;
        int64_t count = 0;
        if (key_at(f, first)->steps < 0)
            vp_put(task->out, vp_in_channel(first, channel), 0);
        if (!key_at(f, first)->steps)
            key_at(f, f->heap[count++].at = first)->steps = 1;
        for (int64_t i = 0; i < count; i++) {
            VP_FOR_EACH_NEIGHBOUR(near, f->heap[i].at, task->out, only_faces(task)) {
                key *other = key_at(f, near);
                has_higher |= other->steps >= 0 && other->level < level;
                has_lower |= other->steps >= 0 && other->level > level;
                if (!other->steps && other->level == level)
                    key_at(f, f->heap[count++].at = near)->steps = 1;
            }
        }
        while (count--)
            vp_put(task->out, vp_in_channel(f->heap[count].at, channel), has_lower && !has_higher ? 255 : 0);
    }
}

bool vp_maxima_reference(const vp_task *task) {
    return flood_each_channel(task, find_maxima);
}

static bool is_in_mask(const vp_task *task, vp_point at) {
    return !isnan(vp_get(task->in, at)) && (task->op->operand_count < 3 || vp_get(&task->in[2], at) != 0);
}

static void flood_basins(const vp_task *task, flooding *f, int channel) {
    VP_FOR_EACH_SAMPLE(pixel, task->out, 1) {
        const vp_point at = vp_in_channel(pixel, channel);
        const bool is_seed = is_in_mask(task, at) && vp_get(&task->in[1], at) > 0;
        vp_put(task->out, at, is_seed ? vp_get(&task->in[1], at) : 0);
        if (is_seed)
            push(f, at, *key_at(f, at) = (key){.level = vp_get(task->in, at)});
    }
    while (f->count) {
        const entry next = pop(f);
        key least = next.key;
        const bool is_seed = vp_get(task->out, next.at) != 0;
        VP_FOR_EACH_NEIGHBOUR(near, next.at, task->out, only_faces(task)) {
            key *other = key_at(f, near);
            if (other->steps >= 0 && !is_seed && is_less(*other, least)) {
                least = *other;
                vp_put(task->out, next.at, vp_get(task->out, near));
            } else if (other->steps < 0 && is_in_mask(task, near)) {
                const double height = vp_get(task->in, near);
                *other = height > next.key.level
                             ? (key){.level = height}
                             : (key){.level = next.key.level, .steps = next.key.steps + 1};
                push(f, near, *other);
            }
        }
    }
}

bool vp_watershed_reference(const vp_task *task) {
    return flood_each_channel(task, flood_basins);
}

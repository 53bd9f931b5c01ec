/* A tile as runs of samples of one channel, for the kernels of reductions. */
#ifndef VP_CHANNELS_H
#define VP_CHANNELS_H

#include "cpu/kernels/vector.h"

enum { GATHERED_SAMPLES = 1024 };

/* `count` samples. They can be read to the end of the last VP_MAX_VECTOR, where the first is repeated. */
typedef struct {
    const uint8_t *samples;
    int64_t count;
    int channel;
} channel_run;

typedef struct {
    vp_view view;
    int64_t longest, x, y;
    channel_run run;
    _Alignas(64) uint8_t gathered[GATHERED_SAMPLES * 8];
} channel_walk;

/* A run has at most `longest` samples, which is a multiple of VP_MAX_VECTOR. */
INLINE void start_walk(channel_walk *walk, const vp_view *view, int64_t longest) {
    walk->view = *view;
    const bool rows_adjoin = view->row_stride == view->rect.width * view->pixel_stride;
    walk->view.rect = rows_adjoin ? (vp_rect){0, 0, view->rect.width * view->rect.height, 1}
                                  : (vp_rect){0, 0, view->rect.width, view->rect.height};
    walk->longest = longest;
    walk->x = walk->y = 0;
    walk->run = (channel_run){.channel = view->channels - 1};
}

/* Sets `walk->run`; false after the last. All channels of some pixels come before the next pixels. */
INLINE bool next_run(channel_walk *walk, lane_type type) {
    const vp_view *view = &walk->view;
    const int64_t size = size_of(type);
    channel_run *run = &walk->run;
    if (++run->channel == view->channels) {
        run->channel = 0;
        if ((walk->x += run->count) == view->rect.width) {
            walk->x = 0;
            if (++walk->y == view->rect.height)
                return false;
        }
    }
    const int64_t left = view->rect.width - walk->x;
    const uint8_t *first = vp_at(view, walk->x, walk->y) + run->channel * size;
    if (view->pixel_stride == size && left >= VP_MAX_VECTOR) {
        run->count = vp_min(left, walk->longest) / VP_MAX_VECTOR * VP_MAX_VECTOR;
        run->samples = first;
        return true;
    }
    const int64_t count = run->count = vp_min(vp_min(left, walk->longest), GATHERED_SAMPLES),
                  stride = view->pixel_stride;
    for (int64_t i = 0; i < count; i++)
        memcpy(walk->gathered + i * size, first + i * stride, size);
    for (int64_t i = count; i % VP_MAX_VECTOR; i++)
        memcpy(walk->gathered + i * size, first, size);
    run->samples = walk->gathered;
    return true;
}

#endif

#include "stand_in.h"

#include <stdlib.h>
#include <string.h>

/* A stream is never freed, because events and other streams may still name it. */
struct CUstream_st {
    work *first, *last;
    uint64_t queued, done;
    vp_cu_stream next;
};

static struct CUstream_st default_stream;
static uint64_t chance;
static unsigned fault;

__attribute__((constructor)) static void seed_chance(void) {
    const char *seed = getenv("STAND_IN_SEED");
    chance = seed ? strtoull(seed, NULL, 10) : 0;
}

vp_cu_stream new_stream(void) {
    vp_cu_stream stream = calloc(1, sizeof *stream);
    if (stream) {
        stream->next = default_stream.next;
        default_stream.next = stream;
    }
    return stream;
}

struct CUevent_st end_of(vp_cu_stream stream) {
    stream = stream ? stream : &default_stream;
    return (struct CUevent_st){stream, stream->queued};
}

static void perform(const work *item) {
    switch (item->kind) {
    case COPY:
        for (size_t row = 0; row < item->height; row++)
            memmove(item->to + row * item->to_pitch, item->from + row * item->from_pitch, item->width);
        break;
    case FILL: memset(item->to, item->value, item->width); break;
    case LAUNCH: fault = run_grid(item->kernel, item->blocks, item->from, next_random(&chance)); break;
    case WAIT: reach(item->awaited); break;
    }
}

void reach(struct CUevent_st event) {
    while (event.stream && event.stream->done < event.place) {
        work *item = event.stream->first;
        if (!fault)
            perform(item);
        event.stream->first = item->next;
        event.stream->done++;
        free(item);
    }
}

void enqueue(vp_cu_stream stream, work item, size_t copied) {
    work *added = malloc(sizeof *added + copied);
    if (!added)
        abort();
    *added = item;
    added->copied = copied;
    added->next = NULL;
    if (copied)
        added->from = memcpy(added + 1, item.from, copied);
    if (is_capturing(stream)) {
        capture_work(added);
        return;
    }
    stream = end_of(stream).stream;
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->queued++;
    if (next_random(&chance) % 8 == 0)
        reach(end_of(stream));
}

void finish_all(void) {
    for (vp_cu_stream stream = &default_stream; stream; stream = stream->next)
        reach(end_of(stream));
}

unsigned first_fault(void) {
    return fault;
}

#include "stand_in.h"

#include <stdlib.h>

struct CUgraph_st {
    work *first, **end;
    vp_cu_object objects;
    bool is_spoilt;
};

static vp_cu_stream capturing;
static vp_cu_graph open_graph;
static _Thread_local unsigned own_mode;

bool is_capturing(vp_cu_stream stream) {
    return open_graph && stream == capturing;
}

static unsigned spoil_if(bool is_forbidden) {
    if (is_forbidden)
        open_graph->is_spoilt = true;
    return is_forbidden ? CAPTURE_UNSUPPORTED : 0;
}

unsigned forbid_on(vp_cu_stream stream) {
    return spoil_if(is_capturing(stream));
}

unsigned forbid_unless_relaxed(void) {
    return spoil_if(open_graph && own_mode != VP_CU_STREAM_CAPTURE_MODE_RELAXED);
}

/* A real graph would keep the address of the host's bytes, or wait for an event outside it. */
void capture_work(work *item) {
    spoil_if(item->kind == WAIT || (item->kind == COPY && item->copied));
    *open_graph->end = item;
    open_graph->end = &item->next;
}

vp_cu_graph current_graph(void) {
    return open_graph;
}

void exchange_mode(unsigned *mode) {
    const unsigned before = own_mode;
    own_mode = *mode;
    *mode = before;
}

unsigned begin_capture(vp_cu_stream stream) {
    if (!stream || open_graph || !(open_graph = calloc(1, sizeof *open_graph)))
        return CAPTURE_UNSUPPORTED;
    open_graph->end = &open_graph->first;
    capturing = stream;
    return 0;
}

unsigned end_capture(vp_cu_stream stream, vp_cu_graph *graph) {
    if (!is_capturing(stream))
        return INVALID_VALUE;
    *graph = open_graph;
    open_graph = NULL;
    return (*graph)->is_spoilt ? CAPTURE_INVALIDATED : 0;
}

void launch_graph(vp_cu_graph graph, vp_cu_stream stream) {
    for (const work *item = graph->first; item; item = item->next)
        enqueue(stream, *item, item->copied);
}

void keep_object(vp_cu_graph graph, vp_cu_object object) {
    object->next = graph->objects;
    graph->objects = object;
}

void release_object(vp_cu_object object) {
    object->destroy(object->pointer);
    free(object);
}

void destroy_graph(vp_cu_graph graph) {
    finish_all();
    for (work *item = graph->first, *next; item; item = next) {
        next = item->next;
        free(item);
    }
    for (vp_cu_object object = graph->objects, next; object; object = next) {
        next = object->next;
        release_object(object);
    }
    free(graph);
}

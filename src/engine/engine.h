/* Runs a plan on a backend. Reading, computing and writing overlap. */
#ifndef VP_ENGINE_H
#define VP_ENGINE_H

#include "io/sink.h"
#include "io/source.h"
#include "plan/backend.h"

/* Where an array is: exactly one of a view, a source, a sink and a temporary file. */
typedef struct {
    vp_view view;
    vp_source *source;
    vp_sink *sink;
    bool spilled;
    int spill;
} vp_port;

vp_place vp_port_place(const vp_port *port);

typedef struct {
    const vp_graph *graph;
    const vp_plan *plan;
    vp_backend *backend;
    uint8_t *memory; /* what the backend has reserved for the plan */
    const vp_port *inputs;
    vp_port output;
    vp_listener *listener;
    vp_arena *arena;
} vp_job;

/* On a GPU, work on worker 0 may still be in flight afterwards. */
vastpix_status vp_run_job(const vp_job *job, vastpix_error *error);

#endif

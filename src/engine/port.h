/* Where a job's inputs, output and stores are, and how boxes move to and from those that are files. */
#ifndef VP_ENGINE_PORT_H
#define VP_ENGINE_PORT_H

#include "io/sink.h"
#include "io/source.h"
#include "op/tally.h"
#include "plan/plan.h"

/* A value in a temporary file: `box` of it, packed, for one group of channels after the other. */
typedef struct {
    bool is_open;
    int descriptor;
    vp_box box;
    int group; /* the channels of each. The last is filled up with zeros */
} vp_spill;

/* Exactly one of the first five is set. */
typedef struct {
    vp_view view;
    vp_source *source;
    vp_sink *sink;
    vp_spill spill;
    vp_row_taker *rows;
    int64_t first_item; /* of a batch that is no view, if the job has only some of it */
} vp_port;

vp_location vp_location_of(const vp_port *port);

/* A box of a file in host memory. */
typedef struct {
    vp_view view;      /* its pixels are packed */
    int first_channel; /* of a spill's, if the slab holds just one group of them */
} vp_slab;

/* `previous` is the slab that was read before, or NULL. */
vastpix_status vp_read_slab(const vp_port *port, const vp_slab *slab, const vp_slab *previous,
                            vastpix_error *error);
vastpix_status vp_write_slab(const vp_port *port, const vp_slab *slab, vastpix_error *error);

#endif

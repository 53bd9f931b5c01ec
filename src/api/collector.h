/* Gathers the rows of a job's table in a vastpix_table. */
#ifndef VP_COLLECTOR_H
#define VP_COLLECTOR_H

#include "api/call.h"

typedef struct vp_collector {
    vp_row_taker taker;
    vastpix_table *table; /* its columns end with a NULL name */
    int64_t capacity;     /* in rows */
    bool may_be_on_gpu;
    char unit[sizeof((vp_axis){0}.unit)]; /* of its areas or volumes */
} vp_collector;

vp_collector vp_new_collector(vastpix_table *table);

/* Runs a call whose graph gives any table. One that has no names for its columns gets numbers. */
vastpix_status vp_collect_table(vp_call *call, vp_collector *collector, vastpix_error *error);

/* Starts a page for a table of this size. `row_names`, which may be NULL, go into a first column called
 * "file". */
vastpix_status vp_start_table(const vastpix_table *table, const char *const *row_names, vp_sink *sink,
                              vastpix_error *error);

static inline vastpix_status vp_write_rows(const vastpix_table *table, vp_sink *sink, vastpix_error *error) {
    return vp_write_pixels(sink, table->column_count * table->row_count, (const uint8_t *)table->numbers,
                           error);
}

#endif

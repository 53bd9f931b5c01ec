/* The tables of a folder's files as one. */
#ifndef VP_FOLDER_TABLE_H
#define VP_FOLDER_TABLE_H

#include "api/collector.h"

typedef struct {
    const char *name;
    vastpix_table table; /* without columns if the file has failed, or has no result of its own */
    vp_collector collector;
} vp_file_table;

/* True if the output is one table, and no folder. */
bool vp_is_one_table(const vastpix_pipeline *pipeline, const char *output);

/* Sorts them by their names. */
void vp_sort_tables(vp_file_table *tables, int64_t count);
/* Fails unless it can follow `first` in one table. */
vastpix_status vp_check_alike(const vp_file_table *first, const vp_file_table *other, vastpix_error *error);
/* Writes those that have columns, of which there is at least one, and publishes the file. */
vastpix_status vp_write_tables(const vp_file_table *tables, int64_t count, vp_sink *sink,
                               vastpix_error *error);

#endif

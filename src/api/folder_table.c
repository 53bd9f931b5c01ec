#include "api/folder_table.h"

#include "io/format.h"

#include <stdlib.h>
#include <string.h>

bool vp_is_one_table(const vastpix_pipeline *pipeline, const char *output) {
    vp_target target;
    vastpix_error ignored;
    return vp_kind_of_result(pipeline) != VP_ARRAY &&
           (vp_is_standard_stream(output) ||
            (!vastpix_is_folder(output) && !vp_choose_target(output, NULL, NULL, &target, &ignored) &&
             target.format->holds & VP_HOLDS_COLUMNS));
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const vp_file_table *)a)->name, ((const vp_file_table *)b)->name);
}

void vp_sort_tables(vp_file_table *tables, int64_t count) {
    qsort(tables, count, sizeof *tables, by_name);
}

vastpix_status vp_check_alike(const vp_file_table *first, const vp_file_table *other, vastpix_error *error) {
    bool has_unit = false;
    for (const vastpix_column *a = first->table.columns, *b = other->table.columns; a->name || b->name;
         a++, b++) {
        if (!a->name || !b->name || strcmp(a->name, b->name) != 0)
            return vp_usage(error,
                            "its table has %s%s where that of %.300s has %s%s; choose what they share with "
                            "properties=, or write to a folder",
                            b->name ? "the column " : "ended", b->name ? b->name : "", first->name,
                            a->name ? "" : "ended", a->name ? a->name : "");
        has_unit |= !strcmp(a->name, "area") || !strcmp(a->name, "volume");
    }
    if (has_unit && strcmp(first->collector.unit, other->collector.unit) != 0)
        return vp_usage(error,
                        "its spacing is in '%s', but that of %.300s is in '%s'; leave out area and volume "
                        "with properties=, or write to a folder",
                        other->collector.unit, first->name, first->collector.unit);
    return VASTPIX_OK;
}

static vastpix_status write_rows(const vp_file_table *tables, int64_t count, vp_sink *sink,
                                 const vastpix_table *all, const char **names, vastpix_error *error) {
    for (int64_t i = 0, row = 0; i < count; i++)
        for (int64_t k = 0; k < tables[i].table.row_count; k++)
            names[row++] = tables[i].name;
    VP_TRY(vp_start_table(all, names, sink, error));
    for (int64_t i = 0; i < count; i++)
        VP_TRY(vp_write_rows(&tables[i].table, sink, error));
    VP_TRY(vp_complete_sink(sink, error));
    return vp_publish_sinks(&sink, 1, error);
}

vastpix_status vp_write_tables(const vp_file_table *tables, int64_t count, vp_sink *sink,
                               vastpix_error *error) {
    vastpix_table all = {0};
    for (const vp_file_table *each = tables; each < tables + count; each++)
        if (each->table.columns)
            all = (vastpix_table){.columns = each->table.columns,
                                  .column_count = each->table.column_count,
                                  .row_count = all.row_count + each->table.row_count};
    const char **names = calloc(all.row_count + 1, sizeof *names);
    const vastpix_status status =
        names ? write_rows(tables, count, sink, &all, names, error) : vp_no_memory(error);
    free(names);
    return status;
}

/* The tables of a batch's items as one table. */
#include "io/stack/stack.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 64 };

typedef struct {
    vp_axes batch;
    char names[VASTPIX_MAX_RANK][2];
    vastpix_column columns[MOST_COLUMNS];
} table_writer;

vastpix_shape vp_table_of_batch(const vastpix_shape *shape, const vp_axes *batch) {
    return (vastpix_shape){.width = shape->width + batch->rank,
                           .height = vp_mul(shape->height, shape->batch),
                           .channels = 1,
                           .type = shape->type};
}

static vastpix_status write_rows(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    const vp_axes *batch = &((table_writer *)sink->state)->batch;
    uint64_t numbers[VASTPIX_MAX_RANK];
    for (int i = 0; i < batch->rank; i++) {
        const int64_t index = view->batch.start / vp_samples_from(batch, i + 1) % batch->at[i].length;
        vp_store(view->type, &numbers[i], (double)index);
    }
    for (int64_t y = view->rect.y; y < vp_bottom(view->rect); y++) {
        if (view->rect.x == 0)
            VP_TRY(vp_write_pixels(sink->file, batch->rank, (uint8_t *)numbers, error));
        VP_TRY(vp_write_pixels(sink->file, view->rect.width, vp_at(view, view->rect.x, y), error));
    }
    return VASTPIX_OK;
}

static vastpix_status start_table(vp_sink *sink, vastpix_error *error) {
    table_writer *writer = sink->state;
    const vastpix_shape shape = vp_table_of_batch(&sink->shape, &writer->batch);
    vp_metadata metadata = sink->metadata;
    if (metadata.columns) {
        if (shape.width >= MOST_COLUMNS)
            return vp_usage(error, "the table has over %d columns", MOST_COLUMNS);
        for (int i = 0; i < writer->batch.rank; i++) {
            writer->names[i][0] = writer->batch.at[i].name;
            writer->columns[i] = (vastpix_column){.name = writer->names[i], .type = VASTPIX_I64};
        }
        memcpy(writer->columns + writer->batch.rank, metadata.columns,
               sink->shape.width * sizeof *metadata.columns);
        metadata.columns = writer->columns;
    }
    return vp_start_page(sink->file, &shape, &metadata, sink->share.threads, sink->share.allowance, error);
}

vastpix_status vp_batch_table_sink(vp_sink **sink, const vp_axes *batch, vastpix_error *error) {
    VP_TRY(vp_wrap_sink(sink, sizeof(table_writer), error));
    ((table_writer *)(*sink)->state)->batch = *batch;
    (*sink)->create = start_table;
    (*sink)->write_view = write_rows;
    return VASTPIX_OK;
}

/* The tables of a batch's items as one table. */
#include "io/stack/stack.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    vp_axes batch;
    vastpix_column *columns;
} table_writer;

vastpix_column *vp_table_columns(const vp_axes *batch, const vastpix_column *named, int64_t width) {
    enum { NAME_BYTES = 24 };
    for (width = named ? 0 : width; named && named[width].name;)
        width++;
    const int64_t count = batch->rank + width;
    vastpix_column *columns = calloc(count + 1, sizeof *columns + NAME_BYTES);
    for (int64_t i = 0, own = -batch->rank; columns && i < count; i++, own++) {
        char *name = (char *)(columns + count + 1) + i * NAME_BYTES;
        if (own < 0)
            *name = batch->at[i].name;
        else if (named)
            snprintf(name, NAME_BYTES, "%s", named[own].name);
        else
            snprintf(name, NAME_BYTES, "%" PRId64, own);
        columns[i] =
            (vastpix_column){.name = name, .type = own >= 0 && named ? named[own].type : VASTPIX_I64};
    }
    return columns;
}

vastpix_shape vp_table_of_batch(const vastpix_shape *shape, const vp_axes *batch) {
    return (vastpix_shape){.width = shape->width + batch->rank,
                           .height = vp_mul(shape->height, shape->batch),
                           .channels = 1,
                           .type = shape->type};
}

static vastpix_status write_rows(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    const vp_axes *batch = &((table_writer *)sink->state)->batch;
    uint64_t numbers[VASTPIX_MAX_RANK];
    for (int i = 0; i < batch->rank; i++)
        vp_store(view->type, &numbers[i], (double)vp_index_along(batch, i, view->batch.start));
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
    if (!(metadata.columns = writer->columns =
              vp_table_columns(&writer->batch, metadata.columns, sink->shape.width)))
        return vp_no_memory(error);
    return vp_start_page(sink->file, &shape, &metadata, sink->share.threads, sink->share.allowance, error);
}

static void release(void *state) {
    free(((table_writer *)state)->columns);
    free(state);
}

vastpix_status vp_batch_table_sink(vp_sink **sink, const vp_axes *batch, vastpix_error *error) {
    VP_TRY(vp_wrap_sink(sink, sizeof(table_writer), error));
    ((table_writer *)(*sink)->state)->batch = *batch;
    (*sink)->create = start_table;
    (*sink)->release = release;
    (*sink)->write_view = write_rows;
    return VASTPIX_OK;
}

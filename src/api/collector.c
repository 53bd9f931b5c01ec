#include "api/collector.h"

#include "api/batch.h"
#include "io/stack/stack.h"

#include <stdio.h>
#include <stdlib.h>

static vastpix_status place_for_caller(const vp_collector *self, int64_t count, vp_view *rows,
                                       vastpix_error *error) {
    const vastpix_table *table = self->table;
    const vastpix_shape shape = {
        .width = table->column_count, .height = count, .channels = 1, .type = VASTPIX_F64};
    vastpix_array array = vastpix_packed(NULL, shape);
    if (!table->place(table->context, &array))
        return vp_no_memory(error);
    array.shape = shape;
    VP_TRY(vp_check_array(&array, error));
    if (array.on_gpu && count && !self->may_be_on_gpu)
        return vp_usage(error,
                        "the table's rows are on the GPU, but the input is not; place them on the host");
    *rows = vp_array_view(&array);
    return VASTPIX_OK;
}

static vastpix_status place(vp_row_taker *taker, const vastpix_column *columns, int64_t count, vp_view *rows,
                            vastpix_error *error) {
    vp_collector *self = (vp_collector *)taker;
    vastpix_table *table = self->table;
    if (!table->columns && !(table->columns = vp_table_columns(&(vp_axes){0}, columns, 0)))
        return vp_no_memory(error);
    while (table->columns[table->column_count].name)
        table->column_count++;
    const int64_t first = table->row_count;
    table->row_count += count;
    if (table->place)
        return place_for_caller(self, count, rows, error);
    if (table->row_count > self->capacity) {
        self->capacity = vp_max(table->row_count, first + first / 2);
        double *grown =
            realloc(table->numbers, vp_mul(self->capacity, table->column_count * (int64_t)sizeof *grown));
        if (!grown)
            return vp_no_memory(error);
        table->numbers = grown;
    }
    *rows = vp_packed_view(count ? (uint8_t *)(table->numbers + first * table->column_count) : NULL,
                           &(vastpix_shape){.channels = 1, .type = VASTPIX_F64},
                           (vp_rect){0, 0, table->column_count, count}, 0);
    return VASTPIX_OK;
}

vp_collector vp_new_collector(vastpix_table *table) {
    *table = (vastpix_table){.place = table->place, .context = table->context};
    return (vp_collector){.taker.place = place, .table = table};
}

void vastpix_table_free(vastpix_table *table) {
    if (!table)
        return;
    free(table->columns);
    free(table->numbers);
    vp_new_collector(table);
}

/* For a table whose shape is known beforehand. `numbers` has room for it. */
static vastpix_status collect_fixed(vp_call *call, vp_collector *collector, uint8_t *numbers,
                                    vastpix_error *error) {
    const vastpix_shape shape = *vp_result_shape(&call->graph);
    const vp_axes batch = shape.batch ? call->meaning.placing->batch : (vp_axes){0};
    const vp_box whole = vp_whole_box(&shape);
    const int64_t count = vp_max(shape.batch, 1) * shape.height;
    call->output = (vp_port){.view = vp_packed_box(numbers, &shape, &whole, 0)};
    VP_TRY(vp_run_batch(call, error));
    vp_view rows;
    VP_TRY((collector->table->columns = vp_table_columns(&batch, vp_columns_of(call->pipeline), shape.width))
               ? place(&collector->taker, NULL, count, &rows, error)
               : vp_no_memory(error));
    double *next = (double *)rows.data;
    for (int64_t row = 0; row < count; row++) {
        for (int i = 0; i < batch.rank; i++)
            *next++ = (double)vp_index_along(&batch, i, row / shape.height);
        for (int64_t x = 0; x < shape.width; x++)
            *next++ = vp_load(shape.type, numbers + (row * shape.width + x) * vp_type_size(shape.type));
    }
    return VASTPIX_OK;
}

vastpix_status vp_collect_table(vp_call *call, vp_collector *collector, vastpix_error *error) {
    if (vp_result(&call->graph)->kind == VP_ROWS) {
        const char *unit = call->meaning.placing->unit;
        snprintf(collector->unit, sizeof collector->unit, "%s", unit ? unit : "");
        collector->may_be_on_gpu = call->inputs[0].view.on_gpu;
        call->output = (vp_port){.rows = &collector->taker};
        return vp_run_batch(call, error);
    }
    uint8_t *numbers = malloc(vp_shape_bytes(vp_result_shape(&call->graph)) + 1);
    const vastpix_status status =
        numbers ? collect_fixed(call, collector, numbers, error) : vp_no_memory(error);
    free(numbers);
    return status;
}

vastpix_status vp_start_table(const vastpix_table *table, const char *const *row_names, vp_sink *sink,
                              vastpix_error *error) {
    const vastpix_shape shape = {
        .width = table->column_count, .height = table->row_count, .channels = 1, .type = VASTPIX_F64};
    return vp_start_page(sink, &shape, &(vp_metadata){.columns = table->columns, .row_names = row_names}, 1,
                         VP_MIB, error);
}

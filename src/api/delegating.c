#include "api/delegating.h"

#include "io/description.h"
#include "io/format.h"
#include "io/stack/stack.h"
#include "io/zarr/zarr.h"

#include <stdlib.h>
#include <string.h>

#ifdef VP_HAVE_Zarr
vastpix_status vp_check_delegation(const vp_call *call, const vp_target *target, vastpix_error *error) {
    const vastpix_options *options = &call->options;
    const char *unfit = call->is_in_folder    ? "a folder"
                        : options->also_count ? "--also"
                        : options->preview    ? "--preview"
                        : options->page       ? "--page"
                        : options->alpha      ? "--alpha"
                                              : NULL;
    if (unfit)
        return vp_usage(
            error, "a job on a cluster does not take %s; leave that out, or run it on one machine", unfit);
    for (int i = 0; i < vp_input_count(call); i++)
        if (!call->inputs[i].source || call->inputs[i].source->format != &vp_format_zarr)
            return vp_usage(error, "a cluster reads Zarr, which %.400s is not; convert it first",
                            call->inputs[i].source ? call->inputs[i].source->path : "an array in memory");
    return (vp_kind_of_result(call->pipeline) == VP_ARRAY) == (target->format == &vp_format_zarr)
               ? VASTPIX_OK
               : vp_usage(error, "%.400s: a cluster writes an array to Zarr, and a table to CSV, TSV or NPY",
                          vp_target_name(target));
}

static json_t *order_of(const vp_call *call) {
    json_t *inputs = json_array();
    for (int i = 0; i < vp_input_count(call); i++) {
        const vp_source *stack = call->inputs[i].source;
        vp_append_json(&inputs, vp_description(vp_selected_series(stack), &stack->metadata));
    }
    json_t *order = json_pack("{so}", "inputs", inputs);
    if (vp_result(&call->graph)->kind == VP_ARRAY)
        vp_put_json(&order, "store", vp_share_zarr(call->output.sink->file));
    return order;
}

static vastpix_status refuse_numbers(vastpix_error *error) {
    return vp_usage(error, "the delegate's numbers do not make the job's table");
}

static vastpix_status take_rows(const vp_call *call, const vastpix_message *numbers, vastpix_error *error) {
    const vastpix_column *columns = vp_result(&call->graph)->op->columns;
    size_t row_bytes = 0;
    for (const vastpix_column *column = columns; column->name; column++)
        row_bytes += sizeof(double);
    if (!row_bytes || numbers->bytes % row_bytes)
        return refuse_numbers(error);
    vp_view rows;
    VP_TRY(call->output.rows->place(call->output.rows, columns, (int64_t)(numbers->bytes / row_bytes), &rows,
                                    error));
    if (numbers->bytes)
        memcpy(rows.data, numbers->data, numbers->bytes);
    return VASTPIX_OK;
}

static vastpix_status take_result(const vp_call *call, const vastpix_message *numbers, vastpix_error *error) {
    const vastpix_shape *shape = vp_result_shape(&call->graph);
    vp_sink *sink = call->output.sink;
    if (call->output.rows)
        return take_rows(call, numbers, error);
    if (vp_result(&call->graph)->kind == VP_ARRAY) {
        sink->written = shape->width * shape->height * vp_shape_planes(shape);
        sink->file->written = sink->written * shape->channels;
        return VASTPIX_OK;
    }
    return (int64_t)numbers->bytes == vp_shape_bytes(shape)
               ? vp_write_pixels(sink, vp_shape_bytes(shape) / vp_pixel_bytes(shape), numbers->data, error)
               : refuse_numbers(error);
}

vastpix_status vp_delegate(vp_call *call, vastpix_error *error) {
    for (int i = 0; i < vp_input_count(call); i++)
        VP_TRY(vp_watch_zarr_source(vp_file_of(call->inputs[i].source), error));
    json_t *order = order_of(call);
    char *text = order ? json_dumps(order, 0) : NULL;
    json_decref(order);
    if (!text)
        return vp_fail(error, VASTPIX_ERROR_MEMORY,
                       "cannot make the order: the output's path is not UTF-8, or memory ran out");
    vastpix_message numbers = {0};
    const vastpix_status status = call->options.delegate(call->options.context, text, &numbers)
                                      ? take_result(call, &numbers, error)
                                      : vp_fail(error, VASTPIX_CANCELLED, "the delegate has failed");
    free(text);
    free(numbers.data);
    return status ? status : vp_report_progress(&call->listener, 1, error);
}

static vastpix_status write_part(const json_t *store, int64_t level, const int64_t *start,
                                 const int64_t *length, const void *samples, void *halved,
                                 vastpix_error *error) {
    const size_t rank = json_array_size(json_object_get(store, "shape"));
    if (rank < 1 || rank > VASTPIX_MAX_RANK)
        return vp_usage(error, "that is not the store of an order");
    vp_slice part = {.rank = (int)rank, .data = (uint8_t *)samples};
    memcpy(part.start, start, rank * sizeof *start);
    memcpy(part.length, length, rank * sizeof *length);
    return vp_write_shared_zarr(store, (int)vp_clamp(level, -1, VP_MAX_LEVELS), part, halved, error);
}
#else
vastpix_status vp_check_delegation(const vp_call *call, const vp_target *target, vastpix_error *error) {
    (void)call, (void)target;
    return vp_format_of_extension(".zarr", false, &(const vp_format *){NULL}, error);
}

vastpix_status vp_delegate(vp_call *call, vastpix_error *error) {
    return vp_check_delegation(call, NULL, error);
}

static vastpix_status write_part(const json_t *store, int64_t level, const int64_t *start,
                                 const int64_t *length, const void *samples, void *halved,
                                 vastpix_error *error) {
    (void)store, (void)level, (void)start, (void)length, (void)samples, (void)halved;
    return vp_check_delegation(NULL, NULL, error);
}
#endif

vastpix_status vastpix_store_write(const char *store, int64_t level, const int64_t *start,
                                   const int64_t *length, const void *samples, void *halved,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!store || !start || !length || !samples)
        return vp_missing_argument(error);
    json_t *json = json_loads(store, 0, NULL);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, write_part(json, level, start, length, samples, halved, error));
    json_decref(json);
    return status;
}

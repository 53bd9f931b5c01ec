#include "api/batch.h"

#include "api/delegating.h"
#include "api/dispatch.h"
#include "plan/phases.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a round may keep on a GPU, unless a budget is given. */
static const int64_t gpu_round_bytes = 4 * VP_GIB;

/* The call as it was given. Its ports are those of vp_port_at. */
typedef struct {
    vp_call *call;
    int input_count, port_count;
    vp_port *ports;
    vastpix_shape *shapes;
    int64_t channels; /* that are taken one at a time; else 1 */
    bool is_folded;   /* they are items of the batch instead */
    int64_t items, items_at_once;
} rounds;

static bool has_same_layout(const vp_view *a, const vp_view *b) {
    return a->data == b->data && a->type == b->type && a->channels == b->channels &&
           a->row_stride == b->row_stride && a->pixel_stride == b->pixel_stride &&
           a->channel_stride == b->channel_stride && a->z.stride == b->z.stride &&
           a->batch.stride == b->batch.stride;
}

/* False if a step pools the batch, or one round could overwrite what another needs. */
static bool are_items_independent(const vp_call *call) {
    const vp_graph *graph = &call->graph;
    for (int i = 0; i < graph->count; i++) {
        const vp_op *op = graph->values[i].op;
        if (op ? op->step->work == VP_REDUCE && op->params.over == VP_OVER_ALL
               : call->overwritten[i] && !has_same_layout(&call->inputs[i].view, &call->output.view))
            return false;
    }
    for (int i = 0; i < graph->further_result_count; i++)
        if (vp_shape_of(graph, graph->further_results[i])->batch != vp_result_shape(graph)->batch)
            return false;
    return true;
}

/* True if the input's channels lie apart, and no step looks at more than one. */
static bool takes_channels_as_planes(const vp_call *call) {
    const vp_graph *graph = &call->graph;
    const vp_view *input = &call->inputs[0].view;
    if (!input->data || input->channels == 1 || input->pixel_stride != vp_type_size(input->type) ||
        vp_result(graph)->kind != VP_ARRAY || call->meaning.mixes_channels)
        return false;
    for (int i = 0; i < graph->count; i++) {
        const vp_value *value = &graph->values[i];
        const int64_t channels = value->kind == VP_ARRAY ? value->shape.channels : value->shape.height;
        if (channels != input->channels || (!value->op && call->inputs[i].source))
            return false;
    }
    return true;
}

static bool can_fold(const rounds *r) {
    for (int i = 0; i <= r->input_count && r->items > 1; i++)
        if (r->ports[i].view.batch.stride != r->channels * r->ports[i].view.channel_stride)
            return false;
    return true;
}

/* The states of a round's items, and two arrays for each, must fit half the budget. A graph of one window
 * keeps nothing, so it takes all items at once. */
static int64_t count_items_at_once(const rounds *r) {
    const vp_call *call = r->call;
    const vp_graph *graph = &call->graph;
    const bool on_gpu = call->inputs[0].view.on_gpu;
    bool keeps_any = graph->count > graph->input_count + 1;
    int64_t arrays = 0, states = 0;
    for (const vp_value *value = graph->values; value < graph->values + graph->count; value++) {
        keeps_any |= !vp_is_tiled(value);
        if (value->kind == VP_ARRAY)
            arrays = vp_max(arrays, vp_shape_bytes(&value->shape));
        else
            states =
                vp_add(states, vp_mul(vp_shape_bytes(&value->shape), on_gpu ? 1 : call->options.threads));
    }
    const int64_t budget = on_gpu && !call->options.memory
                               ? gpu_round_bytes
                               : vp_host_budget(&call->options) / call->budget_shares;
    const int64_t item_bytes =
        vp_ceil_div(vp_add(vp_mul(arrays, 2), states), r->items * (r->is_folded ? 1 : r->channels));
    return keeps_any ? vp_clamp(budget / 2 / vp_max(item_bytes, 1), 1, r->items) : r->items;
}

static vastpix_status run_round(const rounds *r, int channel, int64_t first, int64_t count,
                                vastpix_error *error) {
    vp_call *call = r->call;
    for (int i = 0; i < r->port_count; i++) {
        vp_port *port = vp_port_at(call, i);
        vp_view *view = &port->view;
        vastpix_shape shape = r->shapes[i];
        *port = r->ports[i];
        if (r->channels > 1) {
            *view = vp_channel_view(view, channel, shape.channels = 1);
            view->channel_stride = vp_type_size(view->type);
        }
        if (r->is_folded)
            view->batch.stride = r->ports[i].view.channel_stride;
        if (r->is_folded || shape.batch) {
            view->data = view->data ? view->data + first * view->batch.stride : NULL;
            view->batch.length = shape.batch = count;
            port->first_item = view->data ? 0 : first;
        } else if (port->source) {
            VP_TRY(vp_select_page(port->source, port->source->page, error));
        }
        if (i < vp_input_count(call))
            call->input_shapes[i] = shape;
    }
    VP_TRY(vp_make_graph(call, error));
    return vp_dispatch(call, error);
}

static vastpix_status run_rounds(const rounds *r, vastpix_error *error) {
    vp_call *call = r->call;
    vp_listener *listener = &call->listener;
    const int64_t turns = r->is_folded ? 1 : r->channels,
                  count = turns * vp_ceil_div(r->items, r->items_at_once);
    const double samples = listener->in_part, done_before = listener->done_before;
    if (r->channels > 1)
        vp_explain(&call->options, "channels: as planes");
    if (count > 1)
        vp_explain(&call->options, "batch: %" PRId64 " rounds of %" PRId64 " items; this is the first", count,
                   r->items_at_once);
    void (*const explain)(void *, const char *) = call->options.explain;
    const int64_t jobs = call->jobs_to_come;
    vastpix_status status = VASTPIX_OK;
    listener->in_part = samples / (double)count;
    call->jobs_to_come = vp_mul(jobs, count);
    for (int64_t i = 0; i < count && !status; i++) {
        const int64_t first = i / turns * r->items_at_once;
        listener->done_before = done_before + (double)i * listener->in_part;
        status = run_round(r, (int)(i % turns), first, vp_min(r->items_at_once, r->items - first), error);
        call->options.explain = NULL;
    }
    call->options.explain = explain;
    call->jobs_to_come = jobs;
    listener->in_part = samples;
    listener->done_before = done_before;
    return status;
}

/* Puts back the ports, the shapes and the graph, which the rounds have changed. */
static vastpix_status restore_call(const rounds *r, vastpix_error *error) {
    vp_call *call = r->call;
    for (int i = 0; i < r->port_count; i++)
        *vp_port_at(call, i) = r->ports[i];
    memcpy(call->input_shapes, r->shapes, vp_input_count(call) * sizeof *r->shapes);
    return vp_make_graph(call, error);
}

static vastpix_status run_in_rounds(vp_call *call, bool by_channel, vastpix_error *error) {
    const int ports = vp_port_count(call);
    rounds r = {.call = call,
                .input_count = call->graph.input_count,
                .port_count = ports,
                .ports = calloc(ports, sizeof *r.ports),
                .shapes = calloc(ports, sizeof *r.shapes),
                .channels = by_channel ? call->input_shapes[0].channels : 1,
                .items = vp_max(call->input_shapes[0].batch, 1)};
    vastpix_status status = r.ports && r.shapes ? VASTPIX_OK : vp_no_memory(error);
    for (int i = 0; i < ports && !status; i++) {
        r.ports[i] = *vp_port_at(call, i);
        r.shapes[i] = i < vp_input_count(call)
                          ? call->input_shapes[i]
                          : *vp_shape_of(&call->graph, vp_value_at_port(&call->graph, i));
    }
    if (!status) {
        if (!call->inputs[0].view.on_gpu)
            vp_settle_threads(&call->options);
        r.is_folded = by_channel && can_fold(&r);
        r.items *= r.is_folded ? r.channels : 1;
        r.items_at_once = count_items_at_once(&r);
        /* A table numbers its items within the whole batch. */
        const vp_axes all = call->meaning.placing->batch, *given = call->notes.batch;
        call->notes.batch = call->output.rows ? &all : given;
        status = run_rounds(&r, error);
        call->notes.batch = given;
    }
    if (!status && (call->notes.gives_mask || call->inputs[0].source))
        status = restore_call(&r, error);
    free(r.ports);
    free(r.shapes);
    return status;
}

vastpix_status vp_run_batch(vp_call *call, vastpix_error *error) {
    if (call->options.delegate && call->inputs[0].source)
        return vp_delegate(call, error);
    const bool by_channel = takes_channels_as_planes(call);
    const bool has_rounds = (by_channel || vp_result_shape(&call->graph)->batch > 1) &&
                            !vp_is_empty(vp_whole(vp_result_shape(&call->graph))) &&
                            !call->meaning.mixes_items && are_items_independent(call);
    const bool reads_part = vp_moves_pixels(call);
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source)
            call->inputs[i].source->is_read_whole = !vastpix_pipeline_moves_samples(call->pipeline) ||
                                                    (!reads_part && i == call->meaning.placing->input);
    VP_TRY(has_rounds ? run_in_rounds(call, by_channel, error) : vp_dispatch(call, error));
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source && !(reads_part && call->inputs[i].source->skips))
            VP_TRY(vp_drain_source(call->inputs[i].source, error));
    return VASTPIX_OK;
}

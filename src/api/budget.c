#include "api/budget.h"

/* NULL unless the port is a file's. */
static vp_codec_share *codec_at(const vp_call *call, int index) {
    const vp_port *port = vp_port_at(call, index);
    return port->source ? &port->source->share : port->sink ? &port->sink->share : NULL;
}

int64_t vp_held_bytes(const vp_call *call) {
    int64_t held = 0;
    for (int i = 0; i < vp_port_count(call); i++)
        held = vp_add(held, codec_at(call, i) ? vp_counted_bytes(codec_at(call, i)) : 0);
    return held;
}

/* The files' codecs get equal parts of half the budget. But where chunks go to chunks, the reader has the
 * halos to keep, and gets what the writer does not need. */
int64_t vp_share_with_codecs(const vp_call *call, int64_t budget) {
    vp_codec_share *shares[2 * VP_MAX_INPUTS + 2 + VP_MAX_FURTHER_OUTPUTS];
    int64_t count = 0, wanted = 0;
    for (int i = 0; i < vp_port_count(call); i++)
        if (codec_at(call, i) && codec_at(call, i)->wanted_bytes)
            shares[count++] = codec_at(call, i);
    for (int64_t i = 0; i < count; i++) {
        shares[i]->allowance = budget / (2 * count);
        wanted = vp_add(wanted, shares[i]->wanted_bytes);
    }
    vp_source *source = call->inputs[0].source;
    vp_codec_share *writer = call->output.sink ? &call->output.sink->share : NULL;
    if (source && source->takes_boxes && writer && writer->enough_bytes) {
        const int64_t spare = vp_max(writer->allowance - writer->enough_bytes, 0);
        source->share.allowance += spare;
        writer->allowance -= spare;
    }
    return wanted;
}

static bool has_deep_chunks(const vp_call *call) {
    for (int i = 0; i < vp_port_count(call); i++)
        if (vp_location_of(vp_port_at(call, i)).chunk.length[VP_Z] > 1)
            return true;
    return false;
}

/* The default budget grows in two cases. A slab of a volume's chunks does not fit the budget of a few
 * threads. And steps that find objects in a caller's array are quickest if their own arrays stay in memory
 * too. */
static int64_t whole_budget(const vp_call *call) {
    enum { BYTES_A_SAMPLE = 48 };
    const vp_view *input = &call->inputs[0].view;
    const int64_t usual = vp_host_budget(&call->options);
    if (!call->options.memory && !input->data && has_deep_chunks(call))
        return vp_max(usual, 224 * VP_MIB - vp_held_bytes(call));
    if (call->options.memory || !input->data || input->on_gpu || !vp_object_step(call->pipeline))
        return usual;
    const int64_t samples = input->rect.width * input->rect.height * input->z.length * input->channels;
    return usual + vp_min(vp_mul(samples, BYTES_A_SAMPLE), 4 * VP_GIB);
}

int64_t vp_call_budget(const vp_call *call) {
    return whole_budget(call) / call->budget_shares;
}

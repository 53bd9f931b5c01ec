/* A live job on a signal. */
#include "api/live.h"
#include "api/metadata.h"
#include "api/stream.h"
#include "io/text/table.h"

#include <stdlib.h>

enum { SLOTS = 3 };

typedef struct {
    vp_piece_of_signal piece;
    bool is_end;
    vp_blob results;
    int64_t count;
} signal_slot;

typedef struct {
    vp_live *live;
    vp_signal_reader *reader;
    vastpix_stream *stream;
    signal_slot slots[SLOTS];

    /* The writing stage's. */
    vastpix_shape result;
    vp_metadata metadata;
    vp_table table; /* the reader's as it was at first */
    int64_t bytes_written;
} signal_job;

static vastpix_status read_piece(void *context, int index, bool *is_last, vastpix_error *error) {
    signal_job *job = context;
    signal_slot *slot = &job->slots[index];
    const vastpix_status status = job->reader->read(job->reader, &slot->piece, error);
    *is_last = slot->is_end = !status && job->reader->has_ended;
    return vp_conclude_feeding(job->live, status, error);
}

static vastpix_status keep_results(signal_slot *slot, const vastpix_array *results, vastpix_error *error) {
    const int64_t pixel = vp_pixel_bytes(&results->shape), count = results->shape.width;
    if (!vp_grow_blob(&slot->results, (slot->count + count) * pixel + 1))
        return vp_no_memory(error);
    if (count)
        memcpy((uint8_t *)slot->results.data + slot->count * pixel, results->data, count * pixel);
    slot->count += count;
    return VASTPIX_OK;
}

static vastpix_status filter_piece(void *context, int index, vastpix_error *error) {
    signal_job *job = context;
    signal_slot *slot = &job->slots[index];
    const vastpix_shape *shape = &job->stream->shape;
    const vastpix_array samples =
        vastpix_signal(slot->piece.samples.data, shape->type, slot->piece.count, shape->channels);
    vastpix_array results;
    slot->count = 0;
    VP_TRY(vastpix_stream_push(job->stream, &samples, &results, error));
    VP_TRY(keep_results(slot, &results, error));
    if (!slot->is_end)
        return VASTPIX_OK;
    if (!job->stream->received)
        return vp_conclude_feeding(
            job->live, vp_fail(error, VASTPIX_ERROR_FILE, "it has no samples; check what wrote it"), error);
    VP_TRY(vastpix_stream_finish(job->stream, &results, error));
    return keep_results(slot, &results, error);
}

static vastpix_status write_lines(signal_job *job, const signal_slot *slot, vastpix_error *error) {
    vp_outlet *outlet = &job->live->outlet;
    if (!outlet->text)
        VP_TRY(vp_open_within(outlet, &job->result, &job->metadata, 1, &outlet->text, error));
    if (job->metadata.table)
        VP_TRY(vp_continue_table(outlet->text, slot->piece.lines.data, slot->piece.line_bytes,
                                 slot->piece.mark, error));
    VP_TRY(vp_write_pixels(outlet->text, slot->count, slot->results.data, error));
    VP_TRY(slot->is_end ? outlet->text->finish_page(outlet->text, error) : VASTPIX_OK);
    return vp_flush_text(outlet, error);
}

static vastpix_status write_piece(void *context, int index, vastpix_error *error) {
    signal_job *job = context;
    const signal_slot *slot = &job->slots[index];
    vp_outlet *outlet = &job->live->outlet;
    const bool is_wav = outlet->target.format == &vp_format_wav;
    if (!outlet->is_open && !slot->piece.count && !slot->piece.line_bytes)
        return VASTPIX_OK;
    if (outlet->target.format == &vp_format_text)
        return write_lines(job, slot, error);
    if (is_wav && !outlet->is_open)
        VP_TRY(vp_put_wav_header(outlet, &job->result, &job->metadata, error));
    const int64_t samples = slot->count * job->result.channels,
                  bytes = samples * (job->metadata.has_24_bits ? 3 : vp_type_size(job->result.type));
    if (job->metadata.has_24_bits)
        vp_pack_24_bits(slot->results.data, samples);
    VP_TRY(vp_put_bytes(outlet, slot->results.data, bytes, error));
    job->bytes_written += bytes;
    return is_wav && slot->is_end
               ? vp_complete_wav_header(outlet, &job->result, &job->metadata, job->bytes_written, error)
               : VASTPIX_OK;
}

static vastpix_status describe_output(signal_job *job, vastpix_error *error) {
    const vp_call *call = &job->stream->call;
    const vp_metadata *given = &job->reader->metadata;
    vp_target target = job->live->outlet.target;
    if (target.format != &vp_format_text && target.format != &vp_format_raw &&
        target.format != &vp_format_wav)
        return vp_usage(
            error,
            "%.400s: a signal is streamed as text, WAV or raw; choose one of those, or leave out --stream",
            vp_target_name(&target));
    job->result = vp_bare_shape(job->stream->result);
    job->metadata = (vp_metadata){
        .sample_rate = call->options.rate ? (int)call->options.rate : given->sample_rate,
        .has_24_bits = given->has_24_bits && target.format == &vp_format_wav &&
                       job->result.type == VASTPIX_I32 && call->meaning.keeps_type,
        .speakers = job->result.channels == job->reader->shape.channels && !call->meaning.placing->channels
                        ? given->speakers
                        : 0};
    if (given->table && vp_keeps_table(call)) {
        job->table = *given->table;
        job->metadata.table = &job->table;
    }
    if (given->table && !job->metadata.table)
        vp_warn_of_lost_columns(&job->live->listener, &target);
    const vp_metadata holes = {.has_no_data = job->stream->result.has_no_data,
                               .no_data = job->stream->result.no_data};
    vp_warn_of_losses(&job->live->listener, &target, &job->result, NULL, &holes, NULL);
    VP_TRY(vp_check_rate(&target, job->metadata.sample_rate, error));
    return vp_announce_page(&target, &job->result, false, error);
}

vastpix_status vp_filter_signal(vp_live *live, vp_signal_reader *reader, const char **channel_names,
                                vastpix_error *error) {
    signal_job job = {.live = live, .reader = reader};
    reader->shape.has_no_data = live->request.missing == VP_GIVEN_NO_DATA;
    reader->shape.no_data = live->request.no_data;
    VP_TRY(vp_open_stream(live->pipeline, &reader->shape, channel_names, true, &live->options, &job.stream,
                          error));
    const vp_relay relay = {read_piece, filter_piece,  write_piece,   &job,
                            SLOTS,      &live->outlet, &live->reading};
    vastpix_status status = describe_output(&job, error);
    status = status ? status : vp_run_relay(&relay, &live->listener, error);
    vastpix_stream_close(job.stream);
    for (int i = 0; i < SLOTS; i++) {
        free(job.slots[i].piece.samples.data);
        free(job.slots[i].piece.lines.data);
        free(job.slots[i].results.data);
    }
    return status;
}

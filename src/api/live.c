/* vastpix_run_stream: finds out whether frames or a signal are coming. */
#include "api/live.h"

vastpix_status vp_conclude_feeding(const vp_live *live, vastpix_status status, vastpix_error *error) {
    if (status && status != VASTPIX_CANCELLED &&
        strncmp(error->message, live->feed.name, strlen(live->feed.name)) != 0)
        vp_prefix_error(error, live->feed.name);
    return status;
}

static vastpix_status check_call(const vp_live *live, const char *input_path, vastpix_error *error) {
    const vastpix_options *o = &live->options;
    const char *stray = o->also_count ? "--also"
                        : o->preview  ? "--preview"
                        : o->page     ? "--page"
                        : o->series   ? "--series"
                        : o->level    ? "--level"
                        : o->axes     ? "--axes"
                        : o->pyramid  ? "--pyramid"
                        : o->tile     ? "--tile"
                        : o->chunks   ? "--chunks"
                        : o->zarr     ? "--zarr"
                        : o->labels   ? "--labels"
                        : o->delegate ? "a cluster"
                                      : NULL;
    if (stray)
        return vp_usage(error, "--stream cannot go with %s; leave one out", stray);
    for (int i = 0; i < live->pipeline->stage_count; i++)
        if (live->pipeline->stages[i].params.over == VP_OVER_ALL)
            return vp_usage(
                error,
                "%s over=all needs the end of the data, and a stream has none; leave out over= or --stream",
                live->pipeline->stages[i].step->info.name);
    for (size_t i = 0; i < o->input_count; i++)
        VP_TRY(o->inputs[i].path ? vp_check_apart(&live->outlet, o->inputs[i].path, error) : VASTPIX_OK);
    return vp_check_apart(&live->outlet, input_path, error);
}

/* A table's first line may be shorter than a signature, and all that comes for a while. */
static vastpix_status await_head(vp_feed *feed, uint8_t head[VP_HEAD_BYTES], int64_t *length,
                                 vastpix_error *error) {
    enum { LONGEST_SIGNATURE = 12 };
    for (bool is_enough = false; !is_enough;) {
        VP_TRY(vp_await(feed, *length + 1, error));
        *length = vp_min(vp_in_sight(feed), VP_HEAD_BYTES);
        if (!*length)
            return vp_fail(error, VASTPIX_ERROR_FILE, "it is empty; check what wrote it");
        memcpy(head, vp_next_bytes(feed), *length);
        const bool is_line =
            memchr(head, '\n', *length) && *head != 'P' && *head != 'R' && *head != 0x89 && *head != 0xFF;
        is_enough = feed->has_ended || *length >= LONGEST_SIGNATURE || is_line;
    }
    return VASTPIX_OK;
}

/* Sets up one of the two readers. */
static vastpix_status recognise(vp_live *live, vp_frame_reader *frames, vp_signal_reader *signal,
                                vp_arena *arena, const char ***channel_names, vastpix_error *error) {
    if (live->options.raw) {
        VP_TRY(vp_parse_raw(live->options.raw, &frames->raw, error));
        if (!frames->raw.count)
            vp_start_raw_signal(signal, &frames->raw);
        return VASTPIX_OK;
    }
    uint8_t head[VP_HEAD_BYTES] = {0};
    int64_t length = 0;
    const vp_format *format;
    VP_TRY(await_head(&live->feed, head, &length, error));
    frames->kind = vp_is_y4m(head) ? VP_Y4M_FRAMES : VP_PICTURES;
    if (vp_is_y4m(head))
        return vp_read_y4m_header(&live->feed, &frames->y4m, error);
    VP_TRY(vp_format_of_content(head, length, &live->request, &format, error));
    if (format == &vp_format_text)
        return vp_start_table_signal(signal, &live->request, arena, channel_names, error);
    if (format == &vp_format_wav)
        return vp_start_wav_signal(signal, error);
    if (format == &vp_format_pnm || format == &vp_format_png || format == &vp_format_jpeg)
        return VASTPIX_OK;
    return vp_usage(
        error, "it is %s, but --stream takes Y4M, PNM, PNG, JPEG, WAV, text or --raw; leave --stream out",
        format->name);
}

static vastpix_status run_live(vp_live *live, const char *input_path, const char *output_path,
                               vastpix_error *error) {
    vp_settle_threads(&live->options);
    live->listener = live->reading = (vp_listener){.options = &live->options};
    live->feed = (vp_feed){.listener = &live->reading,
                           .most_bytes = vp_max(vp_most_held_bytes(&live->options), VP_MIB)};
    VP_TRY(vp_request_for(&live->reading, &live->request, error));
    live->request.keeps_no_data = true;
    VP_TRY(vp_choose_outlet(output_path, &live->options, &live->outlet, error));
    VP_TRY(check_call(live, input_path, error));
    VP_TRY(vp_conclude_feeding(live, vp_open_feed(&live->feed, input_path, error), error));
    vp_frame_reader frames = {.feed = &live->feed, .request = live->request};
    vp_signal_reader signal = {.feed = &live->feed};
    const char **channel_names = NULL;
    vp_arena arena;
    vp_arena_init(&arena);
    vastpix_status status =
        vp_conclude_feeding(live, recognise(live, &frames, &signal, &arena, &channel_names, error), error);
    if (!status)
        status = signal.read ? vp_filter_signal(live, &signal, channel_names, error)
                             : vp_filter_frames(live, &frames, error);
    vp_close_source(signal.first_rows);
    vp_arena_clear(&arena);
    return status;
}

vastpix_status vastpix_run_stream(const vastpix_pipeline *pipeline, const char *input_path,
                                  const char *output_path, const vastpix_options *options,
                                  vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_live live = {.pipeline = pipeline};
    VP_TRY(pipeline && input_path && output_path ? vp_read_options(options, &live.options, error)
                                                 : vp_missing_argument(error));
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, run_live(&live, input_path, output_path, error));
    vp_close_feed(&live.feed);
    return vp_close_outlet(&live.outlet, status, error);
}

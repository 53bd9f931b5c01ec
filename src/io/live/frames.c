#include "io/live/frames.h"

#include <ctype.h>
#include <stdlib.h>

int64_t vp_frame_bytes(const vp_video_frame *frame) {
    int64_t bytes = 0;
    for (int i = 0; i < frame->count; i++)
        bytes += vp_shape_bytes(&frame->planes[i].shape);
    return bytes;
}

vastpix_status vp_lay_out_frame(vp_video_frame *frame, vastpix_error *error) {
    if (!vp_grow_blob(&frame->memory, vp_frame_bytes(frame) + 1))
        return vp_no_memory(error);
    uint8_t *next = frame->memory.data;
    for (vastpix_array *plane = frame->planes; plane < frame->planes + frame->count; plane++) {
        *plane = vastpix_packed(next, plane->shape);
        next += vp_shape_bytes(&plane->shape);
    }
    return VASTPIX_OK;
}

void vp_free_frame(vp_video_frame *frame) {
    free(frame->memory.data);
    vp_clear_metadata(&frame->metadata);
}

static vastpix_status make_room(vp_video_frame *frame, int64_t most_bytes, vastpix_error *error) {
    VP_TRY(vp_check_shape(&frame->planes->shape, error));
    const int64_t first = vp_shape_bytes(&frame->planes->shape);
    return first > most_bytes ? vp_budget_too_small(most_bytes, true, first, error)
                              : vp_lay_out_frame(frame, error);
}

vastpix_status vp_read_picture(vp_source *source, int64_t most_bytes, vp_video_frame *frame,
                               vastpix_error *error) {
    vastpix_shape *shape = &frame->planes->shape;
    *shape = source->shape;
    shape->has_no_data = source->metadata.has_no_data;
    shape->no_data = source->metadata.no_data;
    frame->count = 1;
    VP_TRY(make_room(frame, most_bytes, error));
    VP_TRY(vp_read_pixels(source, shape->width * shape->height, frame->memory.data, error));
    VP_TRY(vp_drain_source(source, error));
    vp_clear_metadata(&frame->metadata);
    frame->metadata = source->metadata;
    frame->metadata.tiff_exif = NULL;
    source->metadata = (vp_metadata){0};
    return VASTPIX_OK;
}

static vastpix_status read_file(vp_frame_reader *reader, vp_video_frame *frame, vastpix_error *error) {
    vp_feed *feed = reader->feed;
    vp_source *source;
    int64_t bytes;
    VP_TRY(vp_await_picture(feed, &bytes, error));
    VP_TRY(vp_open_ahead(feed, bytes, &reader->request, &source, error));
    feed->start += bytes;
    const vastpix_status status = vp_read_picture(source, feed->most_bytes, frame, error);
    vp_close_source(source);
    return status;
}

vastpix_shape vp_first_plane(const vp_frame_reader *reader) {
    const vp_raw_description *raw = &reader->raw;
    vastpix_shape shape = reader->y4m.layout.planes->shape;
    if (reader->kind == VP_RAW_FRAMES)
        shape = (vastpix_shape){.width = raw->sides[0],
                                .height = raw->sides[1],
                                .channels = (int32_t)vp_min(raw->sides[2], INT32_MAX),
                                .type = raw->type};
    shape.has_no_data = reader->request.missing == VP_GIVEN_NO_DATA;
    shape.no_data = reader->request.no_data;
    return shape;
}

static vastpix_status read_bare(vp_frame_reader *reader, vp_video_frame *frame, vastpix_error *error) {
    const vp_raw_description *raw = &reader->raw;
    const bool is_raw = reader->kind == VP_RAW_FRAMES;
    frame->count = is_raw ? 1 : reader->y4m.layout.count;
    memcpy(frame->planes, reader->y4m.layout.planes, sizeof frame->planes);
    frame->planes->shape = vp_first_plane(reader);
    VP_TRY(make_room(frame, reader->feed->most_bytes, error));
    const int64_t bytes = vp_frame_bytes(frame);
    if (!is_raw)
        VP_TRY(vp_skip_y4m_marker(reader->feed, error));
    if (!is_raw || vp_is_native(raw->encoding))
        return vp_take_bytes(reader->feed, frame->memory.data, bytes, error);
    const int64_t size = vp_type_size(raw->type),
                  stored = vp_stored_bytes(&frame->planes->shape, raw->encoding);
    VP_TRY(vp_insist_on(reader->feed, stored, error));
    VP_TRY(vp_decode_samples(raw->encoding, vp_next_bytes(reader->feed), 0, bytes / size, frame->memory.data,
                             size, error));
    reader->feed->start += stored;
    return VASTPIX_OK;
}

static vastpix_status read_next(vp_frame_reader *reader, vp_video_frame *frame, vastpix_error *error) {
    vp_feed *feed = reader->feed;
    frame->count = 0;
    /* Cameras pad their JPEGs, and a line end may follow a PNM. */
    for (bool is_padding = true; is_padding; feed->start += is_padding) {
        VP_TRY(vp_await(feed, 1, error));
        if (!vp_in_sight(feed))
            return reader->frames_read
                       ? VASTPIX_OK
                       : vp_fail(error, VASTPIX_ERROR_FILE, "the input ends before it; check what wrote it");
        is_padding = reader->kind == VP_PICTURES && (!*vp_next_bytes(feed) || isspace(*vp_next_bytes(feed)));
    }
    return (reader->kind == VP_PICTURES ? read_file : read_bare)(reader, frame, error);
}

vastpix_status vp_read_frame(vp_frame_reader *reader, vp_video_frame *frame, vastpix_error *error) {
    const vastpix_status status = read_next(reader, frame, error);
    reader->frames_read++;
    if (status && status != VASTPIX_CANCELLED) {
        char place[32];
        snprintf(place, sizeof place, "frame %" PRId64, reader->frames_read);
        vp_prefix_error(error, place);
    }
    return status;
}

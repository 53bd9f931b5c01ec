/* YUV4MPEG2: a line of fields, and for each frame a line and its planes. */
#include "io/live/frames.h"

#include <stdlib.h>

enum { MOST_LINE_BYTES = 1024 };

static vastpix_status take_line(vp_feed *feed, char line[MOST_LINE_BYTES], vastpix_error *error) {
    for (int length = 0; length < MOST_LINE_BYTES; length++) {
        VP_TRY(vp_insist_on(feed, length + 1, error));
        if ((line[length] = (char)vp_next_bytes(feed)[length]) == '\n') {
            line[length] = '\0';
            feed->start += length + 1;
            return VASTPIX_OK;
        }
    }
    return vp_corrupt(error, "a line of its header is over the limit of %d bytes", MOST_LINE_BYTES);
}

static vastpix_status lay_out_planes(vp_y4m *y4m, int64_t width, int64_t height, vastpix_error *error) {
    static const struct {
        const char *name;
        int planes, across, down;
    } kinds[] = {{"mono", 1, 1, 1},     {"444alpha", 4, 1, 1}, {"444", 3, 1, 1},
                 {"422", 3, 2, 1},      {"411", 3, 4, 1},      {"420jpeg", 3, 2, 2},
                 {"420mpeg2", 3, 2, 2}, {"420paldv", 3, 2, 2}, {"420", 3, 2, 2}};
    size_t kind = 0;
    while (kind < VP_COUNT(kinds) && strncmp(y4m->colours, kinds[kind].name, strlen(kinds[kind].name)) != 0)
        kind++;
    char *rest = kind < VP_COUNT(kinds) ? y4m->colours + strlen(kinds[kind].name) : NULL;
    const int64_t bits = !rest ? 0 : *rest ? strtol(rest + (*rest == 'p'), &rest, 10) : 8;
    if (bits < 8 || bits > 16 || *rest)
        return vp_unsupported(error, "its colours are C%s", y4m->colours);
    if (width < 1 || height < 1 || width > INT32_MAX || height > INT32_MAX)
        return vp_corrupt(error, "%s", "its header has no width and height that can be true");
    y4m->bits = (int)bits;
    y4m->chroma_steps[0] = kinds[kind].across;
    y4m->chroma_steps[1] = kinds[kind].down;
    y4m->layout.count = kinds[kind].planes;
    for (int i = 0; i < y4m->layout.count; i++)
        y4m->layout.planes[i] = vastpix_image(NULL, bits > 8 ? VASTPIX_U16 : VASTPIX_U8,
                                              vp_ceil_div(width, i ? kinds[kind].across : 1),
                                              vp_ceil_div(height, i ? kinds[kind].down : 1), 1);
    return VASTPIX_OK;
}

vastpix_status vp_read_y4m_header(vp_feed *feed, vp_y4m *y4m, vastpix_error *error) {
    char line[MOST_LINE_BYTES], *rest = line;
    int64_t width = 0, height = 0;
    *y4m = (vp_y4m){.colours = "420jpeg"};
    VP_TRY(take_line(feed, line, error));
    for (const char *field; (field = strsep(&rest, " "));) {
        const size_t used = strlen(y4m->others);
        const bool is_ratio = *field && !field[1 + strspn(field + 1, "0123456789:")];
        if (*field == 'W' || *field == 'H')
            *(*field == 'W' ? &width : &height) = strtoll(field + 1, NULL, 10);
        else if (*field == 'C')
            snprintf(y4m->colours, sizeof y4m->colours, "%s", field + 1);
        else if (*field == 'F' && is_ratio)
            snprintf(y4m->rate, sizeof y4m->rate, "%s", field + 1);
        else if ((*field == 'A' && is_ratio) ||
                 (*field == 'I' && field[1] && strchr("ptb", field[1]) && !field[2]))
            snprintf(y4m->others + used, sizeof y4m->others - used, " %s", field);
        y4m->has_full_range |= !strcmp(field, "XCOLORRANGE=FULL");
        y4m->has_limited_range |= !strcmp(field, "XCOLORRANGE=LIMITED");
    }
    return lay_out_planes(y4m, width, height, error);
}

vastpix_status vp_skip_y4m_marker(vp_feed *feed, vastpix_error *error) {
    char line[MOST_LINE_BYTES];
    VP_TRY(vp_insist_on(feed, strlen("FRAME"), error));
    return memcmp(vp_next_bytes(feed), "FRAME", strlen("FRAME"))
               ? vp_corrupt(error, "%s", "it does not start with FRAME")
               : take_line(feed, line, error);
}

vastpix_status vp_describe_y4m(vp_y4m *y4m, const vp_video_frame *frame, bool keeps_values,
                               vastpix_error *error) {
    const vastpix_shape *shape = &frame->planes->shape;
    const bool is_rgb = shape->channels == 3 && shape->type == VASTPIX_U8;
    if (!is_rgb && (shape->channels > 1 || shape->type > VASTPIX_U16))
        return vp_usage(
            error,
            "the result is %s, but Y4M holds grey in u8 or u16, or RGB in u8; finish with 'gray', "
            "'normalize' or 'cast type=u8', or add --alpha drop",
            vp_describe_shape(shape).text);
    if (!keeps_values) {
        y4m->bits = 8 * (int)vp_type_size(shape->type);
        y4m->has_full_range = true;
        y4m->has_limited_range = false;
    }
    const bool is_whole = frame->count > 1 && vp_same_extent(shape, &frame->planes[1].shape);
    if (frame->count == 1 && !is_rgb)
        snprintf(y4m->colours, sizeof y4m->colours, y4m->bits > 8 ? "mono%d" : "mono", y4m->bits % 100);
    else if (is_rgb || (is_whole && frame->count == 3))
        snprintf(y4m->colours, sizeof y4m->colours, y4m->bits > 8 ? "444p%d" : "444", y4m->bits % 100);
    return VASTPIX_OK;
}

/* BT.601 at full range, as in JPEG, with weights in 16 binary places. */
static void turn_to_planes(const uint8_t *rgb, int64_t pixels, uint8_t *planes) {
    static const int32_t weights[3][3] = {
        {19595, 38470, 7471}, {-11059, -21709, 32768}, {32768, -27439, -5329}};
    for (int plane = 0; plane < 3; plane++) {
        const int32_t *of = weights[plane], offset = (plane ? 128 << 16 : 0) + (1 << 15) - 1;
        for (int64_t i = 0; i < pixels; i++)
            *planes++ =
                (uint8_t)((of[0] * rgb[3 * i] + of[1] * rgb[3 * i + 1] + of[2] * rgb[3 * i + 2] + offset) >>
                          16);
    }
}

vastpix_status vp_write_y4m(vp_outlet *outlet, const vp_y4m *y4m, const vp_video_frame *frame, bool is_first,
                            vp_blob *spare, vastpix_error *error) {
    const vastpix_shape *shape = &frame->planes->shape;
    char lines[MOST_LINE_BYTES] = "FRAME\n";
    if (is_first)
        snprintf(lines, sizeof lines, "YUV4MPEG2 W%" PRId64 " H%" PRId64 " F%s%s C%s%s\nFRAME\n",
                 shape->width, shape->height, *y4m->rate ? y4m->rate : "25:1", y4m->others, y4m->colours,
                 y4m->has_full_range      ? " XCOLORRANGE=FULL"
                 : y4m->has_limited_range ? " XCOLORRANGE=LIMITED"
                                          : "");
    const int64_t bytes = vp_frame_bytes(frame);
    if (shape->channels > 1 && !vp_grow_blob(spare, bytes))
        return vp_no_memory(error);
    if (shape->channels > 1)
        turn_to_planes(frame->memory.data, bytes / 3, spare->data);
    VP_TRY(vp_put_bytes(outlet, lines, (int64_t)strlen(lines), error));
    return vp_put_bytes(outlet, shape->channels > 1 ? spare->data : frame->memory.data, bytes, error);
}

vastpix_status vp_enlarge_chroma(const vp_y4m *y4m, const vp_video_frame *frame, vp_video_frame *enlarged,
                                 vastpix_error *error) {
    enlarged->count = frame->count;
    for (int i = 0; i < frame->count; i++) {
        enlarged->planes[i].shape = frame->planes[i].shape;
        enlarged->planes[i].shape.width = frame->planes->shape.width;
        enlarged->planes[i].shape.height = frame->planes->shape.height;
    }
    VP_TRY(vp_lay_out_frame(enlarged, error));
    for (int i = 0; i < frame->count; i++) {
        const int across = i ? y4m->chroma_steps[0] : 1, down = i ? y4m->chroma_steps[1] : 1;
        for (int place = 0; place < across * down; place++) {
            vp_view to = vp_array_view(&enlarged->planes[i]), from = vp_array_view(&frame->planes[i]);
            to.data += place % across * to.pixel_stride + place / across * to.row_stride;
            to.rect = from.rect = (vp_rect){0, 0, vp_ceil_div(to.rect.width - place % across, across),
                                            vp_ceil_div(to.rect.height - place / across, down)};
            to.pixel_stride *= across;
            to.row_stride *= down;
            if (!vp_is_empty(to.rect))
                vp_copy_view(&to, &from);
        }
    }
    return VASTPIX_OK;
}

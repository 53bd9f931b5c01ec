#include "io/sink.h"

#include "io/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static vastpix_status create(vp_sink *sink, vastpix_error *error) {
    const vp_format *format;
    VP_TRY(vp_format_for_output(sink->path, &sink->shape, &format, error));
    VP_TRY(vp_atomic_open(&sink->output, sink->path, error));
    return format->create(sink, error);
}

vastpix_status vp_open_sink(const char *path, const vastpix_shape *shape, vp_sink **sink,
                            vastpix_error *error) {
    *sink = calloc(1, sizeof **sink);
    if (*sink)
        **sink = (vp_sink){.shape = *shape, .path = strdup(path)};
    vastpix_status status = *sink && (*sink)->path ? create(*sink, error) : vp_no_memory(error);
    if (status) {
        vp_prefix_error(error, path);
        vp_close_sink(*sink);
        *sink = NULL;
    }
    return status;
}

static vastpix_status write_by_rows(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                    vastpix_error *error) {
    int64_t width = sink->shape.width, pixel = vp_pixel_bytes(&sink->shape);
    for (int64_t done = 0, part; done < count; done += part) {
        int64_t x = (first + done) % width, y = (first + done) / width;
        part = vp_min(width - x, count - done);
        const uint8_t *row = pixels + done * pixel;
        if (part < width) {
            if (!sink->row && !(sink->row = malloc(width * pixel)))
                return vp_no_memory(error);
            memcpy(sink->row + x * pixel, row, part * pixel);
            row = sink->row;
        }
        if (x + part == width)
            VP_TRY(sink->write_row(sink, y, row, error));
    }
    return VASTPIX_OK;
}

static int64_t missing_pixels(const vp_sink *sink) {
    return sink->shape.width * sink->shape.height - sink->written;
}

static vastpix_status conclude(vp_sink *sink, vastpix_status status, vastpix_error *error) {
    if (status) {
        sink->closed_to_writes = true;
        vp_prefix_error(error, sink->path);
    }
    return status;
}

static vastpix_status check_open(const vp_sink *sink, vastpix_error *error) {
    return sink->closed_to_writes ? vp_usage(error, "the writer has failed or been committed; close it")
                                  : VASTPIX_OK;
}

vastpix_status vp_write_pixels(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                               vastpix_error *error) {
    vastpix_status status = check_open(sink, error);
    if (!status &&
        (count < 0 || count > missing_pixels(sink) || (first != sink->written && !sink->random_access)))
        status = vp_usage(error, "the pixels given are not the next ones in the file");
    if (!status && count)
        status = (sink->write ? sink->write : write_by_rows)(sink, first, count, pixels, error);
    if (!status)
        sink->written += count;
    return conclude(sink, status, error);
}

vastpix_status vp_commit_sink(vp_sink *sink, vastpix_error *error) {
    vastpix_status status = check_open(sink, error);
    if (!status && missing_pixels(sink))
        status = vp_usage(error, "%" PRId64 " pixels were never written", missing_pixels(sink));
    if (!status)
        status = vp_atomic_commit(&sink->output, error);
    sink->closed_to_writes = true;
    return conclude(sink, status, error);
}

void vp_close_sink(vp_sink *sink) {
    if (!sink)
        return;
    if (sink->release)
        sink->release(sink->state);
    vp_atomic_close(&sink->output);
    free(sink->row);
    free(sink->path);
    free(sink);
}

#include "io/source.h"

#include "base/system.h"
#include "io/format.h"
#include "io/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

vastpix_status vp_read_failed(vastpix_error *error) {
    if (errno)
        return vp_fail(error, VASTPIX_ERROR_FILE, "cannot read: %s", strerror(errno));
    return vp_corrupt(error, "%s", "it ends before its last sample");
}

/* Formats seek, so a pipe is copied to a temporary file first. */
static vastpix_status spool_pipe(int pipe, int *copy, int64_t *bytes, vastpix_error *error) {
    VP_TRY(vp_temporary_file(copy, error));
    char buffer[65536];
    ssize_t count;
    for (*bytes = 0; (count = read(pipe, buffer, sizeof buffer)) > 0; *bytes += count)
        if (!vp_write_at(*copy, buffer, count, *bytes))
            return vp_spool_failed(error);
    return count ? vp_read_failed(error) : VASTPIX_OK;
}

static vastpix_status open_seekable(vp_source *source, vastpix_error *error) {
    int descriptor = open(source->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vp_fail(error, VASTPIX_ERROR_FILE, "cannot open: %s; check the path", strerror(errno));
    struct stat info;
    vastpix_status status = VASTPIX_OK;
    if (fstat(descriptor, &info)) {
        status = vp_read_failed(error);
    } else if (S_ISREG(info.st_mode)) {
        source->file_bytes = info.st_size;
    } else if (S_ISFIFO(info.st_mode)) {
        int pipe = descriptor;
        status = spool_pipe(pipe, &descriptor, &source->file_bytes, error);
        close(pipe);
    } else {
        status = vp_fail(error, VASTPIX_ERROR_FILE, "this is a %s; name a file",
                         S_ISDIR(info.st_mode) ? "folder" : "device");
    }
    if (!status && !(source->file = fdopen(descriptor, "rb")))
        status = vp_no_memory(error);
    if (status && descriptor >= 0)
        close(descriptor);
    return status;
}

static vastpix_status open_format(vp_source *source, vastpix_error *error) {
    VP_TRY(open_seekable(source, error));
    uint8_t head[VP_HEAD_BYTES] = {0};
    int64_t length = vp_min(source->file_bytes, sizeof head);
    if (!length)
        return vp_fail(error, VASTPIX_ERROR_FILE, "the file is empty; check what wrote it");
    if (!vp_read_at(fileno(source->file), head, length, 0))
        return vp_read_failed(error);
    const vp_format *format;
    VP_TRY(vp_format_of_content(head, length, &format, error));
    source->format = format->name;
    VP_TRY(format->open(source, error));
    if (vp_check_shape(&source->shape, error))
        return error->status = VASTPIX_ERROR_FILE;
    return VASTPIX_OK;
}

vastpix_status vp_open_source(const char *path, vp_source **source, vastpix_error *error) {
    *source = calloc(1, sizeof **source);
    vastpix_status status =
        *source && ((*source)->path = strdup(path)) ? open_format(*source, error) : vp_no_memory(error);
    if (status) {
        vp_prefix_error(error, path);
        vp_close_source(*source);
        *source = NULL;
    }
    return status;
}

static vastpix_status read_by_rows(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                   vastpix_error *error) {
    int64_t width = source->shape.width, pixel = vp_pixel_bytes(&source->shape);
    for (int64_t done = 0, part; done < count; done += part) {
        int64_t x = (first + done) % width, y = (first + done) / width;
        part = vp_min(width - x, count - done);
        if (part == width) {
            VP_TRY(source->read_row(source, y, pixels + done * pixel, error));
            continue;
        }
        if (!source->row && !(source->row = malloc(width * pixel)))
            return vp_no_memory(error);
        if (x == 0)
            VP_TRY(source->read_row(source, y, source->row, error));
        memcpy(pixels + done * pixel, source->row + x * pixel, part * pixel);
    }
    return VASTPIX_OK;
}

vastpix_status vp_read_pixels(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                              vastpix_error *error) {
    vastpix_status status = VASTPIX_OK;
    if (source->failed)
        status = vp_usage(error, "an earlier read failed; close the reader");
    else if (count < 0 || count > source->shape.width * source->shape.height - first ||
             (first != source->position && !source->random_access))
        status = vp_usage(error, "the pixels asked for are not the next ones in the file");
    else if (count)
        status = (source->read ? source->read : read_by_rows)(source, first, count, pixels, error);
    source->failed = status != VASTPIX_OK;
    if (status)
        vp_prefix_error(error, source->path);
    else
        source->position = first + count;
    return status;
}

vastpix_status vp_drain_source(vp_source *source, vastpix_error *error) {
    _Alignas(8) uint8_t pixels[8 * VP_MAX_CHANNELS];
    int64_t total = source->shape.width * source->shape.height;
    int64_t run = (int64_t)sizeof pixels / vp_pixel_bytes(&source->shape);
    while (!source->random_access && source->position < total)
        VP_TRY(
            vp_read_pixels(source, source->position, vp_min(run, total - source->position), pixels, error));
    return VASTPIX_OK;
}

void vp_close_source(vp_source *source) {
    if (!source)
        return;
    if (source->release)
        source->release(source->state);
    if (source->file)
        fclose(source->file);
    free(source->row);
    free(source->path);
    free(source);
}

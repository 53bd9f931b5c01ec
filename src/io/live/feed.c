#include "base/system.h"
#include "io/live/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { READ_BYTES = 256 << 10, PIPE_BYTES = 1 << 20, PATIENCE_MILLISECONDS = 50 };

vastpix_status vp_open_feed(vp_feed *feed, const char *path, vastpix_error *error) {
    const bool is_standard = vp_is_standard_stream(path);
    feed->name = is_standard ? "standard input" : path;
    vp_fill_standard_descriptors();
    /* A named pipe would otherwise wait here for its writer, deaf to a cancel. */
    feed->descriptor = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                   : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (!(feed->is_open = feed->descriptor >= 0))
        return vp_fail(error, VASTPIX_ERROR_FILE, "cannot open: %s; check the path", strerror(errno));
    fcntl(feed->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    return VASTPIX_OK;
}

void vp_close_feed(vp_feed *feed) {
    if (feed->is_open)
        close(feed->descriptor);
    if (feed->copy)
        close(feed->copy);
    free(feed->buffer.data);
}

/* Adds to `count` what one read gives. */
static vastpix_status read_some(vp_feed *feed, uint8_t *to, int64_t room, int64_t *count,
                                vastpix_error *error) {
    while (true) {
        VP_TRY(vp_heed_cancel(feed->listener, error));
        errno = EAGAIN;
        const ssize_t got = poll(&(struct pollfd){feed->descriptor, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) > 0
                                ? read(feed->descriptor, to, room)
                                : -1;
        if (got >= 0) {
            feed->has_ended = !got;
            *count += got;
            return VASTPIX_OK;
        }
        if (errno != EAGAIN && errno != EINTR)
            return vp_read_failed(error);
    }
}

vastpix_status vp_await(vp_feed *feed, int64_t bytes, vastpix_error *error) {
    if (bytes > feed->most_bytes)
        return vp_budget_too_small(feed->most_bytes, true, bytes, error);
    while (vp_in_sight(feed) < bytes && !feed->has_ended) {
        if (feed->start)
            memmove(feed->buffer.data, vp_next_bytes(feed), vp_in_sight(feed));
        feed->end -= feed->start;
        feed->start = 0;
        if (!vp_grow_blob(&feed->buffer, feed->end + READ_BYTES))
            return vp_no_memory(error);
        VP_TRY(read_some(feed, (uint8_t *)feed->buffer.data + feed->end, READ_BYTES, &feed->end, error));
    }
    return VASTPIX_OK;
}

static vastpix_status cut_short(int64_t bytes, vastpix_error *error) {
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "it is cut short, since the input ends after %" PRId64 " bytes of it; "
                   "check what wrote it, and any --raw",
                   bytes);
}

vastpix_status vp_insist_on(vp_feed *feed, int64_t bytes, vastpix_error *error) {
    VP_TRY(vp_await(feed, bytes, error));
    return vp_in_sight(feed) < bytes ? cut_short(vp_in_sight(feed), error) : VASTPIX_OK;
}

vastpix_status vp_take_bytes(vp_feed *feed, void *to, int64_t bytes, vastpix_error *error) {
    int64_t done = vp_min(vp_in_sight(feed), bytes);
    if (done)
        memcpy(to, vp_next_bytes(feed), done);
    feed->start += done;
    while (done < bytes && !feed->has_ended)
        VP_TRY(read_some(feed, (uint8_t *)to + done, bytes - done, &done, error));
    return done < bytes ? cut_short(done, error) : VASTPIX_OK;
}

vastpix_status vp_copy_ahead(vp_feed *feed, int64_t bytes, vastpix_error *error) {
    feed->copy = feed->copy ? feed->copy : (int)vp_max(memfd_create("vastpix", MFD_CLOEXEC), 0);
    return feed->copy && !ftruncate(feed->copy, bytes) &&
                   vp_write_at(feed->copy, vp_next_bytes(feed), bytes, 0) && !lseek(feed->copy, 0, SEEK_SET)
               ? VASTPIX_OK
               : vp_no_memory(error);
}

vastpix_status vp_open_ahead(vp_feed *feed, int64_t bytes, const vp_read_request *request, vp_source **source,
                             vastpix_error *error) {
    VP_TRY(vp_copy_ahead(feed, bytes, error));
    vp_read_request of_copy = *request;
    of_copy.descriptor = feed->copy;
    return vp_open_source(feed->name, &of_copy, source, error);
}

#include "base/system.h"
#include "io/live/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

vastpix_status vp_choose_outlet(const char *path, const vastpix_options *options, vp_outlet *outlet,
                                vastpix_error *error) {
    const char *extension = options->format ? options->format : strrchr(path, '.');
    if (extension && !strcasecmp(extension + (*extension == '.'), "y4m")) {
        outlet->target.path = path;
        return options->compress ? vp_usage(error, "Y4M is never compressed; leave out --compress")
                                 : VASTPIX_OK;
    }
    return vp_choose_target(path, options->format, options->compress, &outlet->target, error);
}

vastpix_status vp_check_apart(const vp_outlet *outlet, const char *path, vastpix_error *error) {
    struct stat in, out;
    const char *own = outlet->target.path;
    if ((vp_is_standard_stream(path) ? fstat(STDIN_FILENO, &in) : stat(path, &in)) ||
        (vp_is_standard_stream(own) ? fstat(STDOUT_FILENO, &out) : stat(own, &out)) ||
        !S_ISREG(out.st_mode) || !vp_is_same_file(&in, &out))
        return VASTPIX_OK;
    return vp_usage(error, "%.400s is an input too, and --stream writes it as it goes; write to another name",
                    vp_target_name(&outlet->target));
}

static vastpix_status write_failed(const vp_outlet *outlet, vastpix_error *error) {
    return vp_blame(vp_target_name(&outlet->target), vp_write_failed(error), error);
}

static vastpix_status open_outlet(vp_outlet *outlet, vastpix_error *error) {
    if (outlet->is_open)
        return VASTPIX_OK;
    char *destination = vp_destination(outlet->target.path);
    if (!destination)
        return vp_no_memory(error);
    const int inherited = vp_named_descriptor(destination);
    free(destination);
    outlet->descriptor =
        inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                       : open(outlet->target.path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
    if (!(outlet->is_open = outlet->descriptor >= 0))
        return write_failed(outlet, error);
    fcntl(outlet->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    snprintf(outlet->path, sizeof outlet->path, "/dev/fd/%d", outlet->descriptor);
    return VASTPIX_OK;
}

vastpix_status vp_put_bytes(vp_outlet *outlet, const void *data, int64_t bytes, vastpix_error *error) {
    VP_TRY(open_outlet(outlet, error));
    return vp_write_at(outlet->descriptor, data, bytes, -1) ? VASTPIX_OK : write_failed(outlet, error);
}

vastpix_status vp_open_within(vp_outlet *outlet, const vastpix_shape *shape, const vp_metadata *metadata,
                              int threads, vp_sink **sink, vastpix_error *error) {
    vp_target target = outlet->target;
    VP_TRY(metadata->columns ? vp_announce_table(&target, shape, error)
                             : vp_announce_page(&target, shape, metadata->has_alpha, error));
    VP_TRY(open_outlet(outlet, error));
    target.path = outlet->path;
    VP_TRY(vp_open_sink(&target, sink, error));
    char *name = strdup(vp_target_name(&outlet->target));
    if (!name)
        return vp_no_memory(error);
    free((*sink)->path);
    (*sink)->path = name;
    return vp_start_page(*sink, shape, metadata, threads, 32 * VP_MIB, error);
}

vastpix_status vp_flush_text(vp_outlet *outlet, vastpix_error *error) {
    FILE *file = outlet->text->output.file;
    return fflush(file) || ferror(file) ? write_failed(outlet, error) : VASTPIX_OK;
}

bool vp_has_lost_reader(const vp_outlet *outlet) {
    struct pollfd state = {outlet->descriptor, POLLOUT, 0};
    return outlet->is_open && poll(&state, 1, 0) > 0 && state.revents & (POLLERR | POLLHUP);
}

vastpix_status vp_close_outlet(vp_outlet *outlet, vastpix_status status, vastpix_error *error) {
    return outlet->is_open && close(outlet->descriptor) && !status ? write_failed(outlet, error) : status;
}

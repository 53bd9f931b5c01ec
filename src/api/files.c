/* The public readers and writers. */
#include "api/call.h"

vastpix_status vastpix_reader_open(const char *path, vastpix_reader **reader, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return path && reader ? vp_open_source(path, reader, error) : vp_missing_argument(error);
}

vastpix_shape vastpix_reader_shape(const vastpix_reader *reader) {
    return reader ? reader->shape : (vastpix_shape){0};
}

const char *vastpix_reader_format(const vastpix_reader *reader) {
    return reader ? reader->format : NULL;
}

vastpix_status vastpix_reader_read(vastpix_reader *reader, void *pixels, int64_t count,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return reader && pixels ? vp_read_pixels(reader, reader->position, count, pixels, error)
                            : vp_missing_argument(error);
}

void vastpix_reader_close(vastpix_reader *reader) {
    vp_close_source(reader);
}

vastpix_status vastpix_writer_open(const char *path, const vastpix_shape *shape, vastpix_writer **writer,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!path || !shape || !writer)
        return vp_missing_argument(error);
    *writer = NULL;
    VP_TRY(vp_check_shape(shape, error));
    return vp_open_sink(path, shape, writer, error);
}

vastpix_status vastpix_writer_write(vastpix_writer *writer, const void *pixels, int64_t count,
                                    vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return writer && pixels ? vp_write_pixels(writer, writer->written, count, pixels, error)
                            : vp_missing_argument(error);
}

vastpix_status vastpix_writer_commit(vastpix_writer *writer, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return writer ? vp_commit_sink(writer, error) : vp_missing_argument(error);
}

void vastpix_writer_close(vastpix_writer *writer) {
    vp_close_sink(writer);
}

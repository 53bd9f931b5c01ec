/* What follows the end of a file's image. Programs append images to a file or a pipe, and cameras append
 * videos; a reader that stopped at the first end would lose them without a word. */
#ifndef VP_TRAILER_H
#define VP_TRAILER_H

#include "io/format.h"

/* Moves `offset` past zeros and white space. Sets `format` to that of a file which starts there, or NULL. */
vastpix_status vp_find_next_file(const vp_source *source, int64_t *offset, const vp_format **format,
                                 vastpix_error *error);

static inline vastpix_status vp_file_follows(const vp_format *format, int64_t offset, vastpix_error *error) {
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "a second %s follows at byte %" PRId64
                   ", and would be lost; save one in each file, or add --stream for frames",
                   format->name, offset);
}

/* For a format whose header gives the length: fails unless only padding follows `end`. */
vastpix_status vp_check_nothing_follows(const vp_source *source, int64_t end, vastpix_error *error);

/* For a format that marks its end: fails if another file follows `end`. A picture or a video within other
 * data there becomes the source's `unread`. */
vastpix_status vp_check_trailer(vp_source *source, int64_t end, vastpix_error *error);

#endif

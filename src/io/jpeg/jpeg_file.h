/* JPEG through libjpeg-turbo: what reading and writing share. */
#ifndef VP_JPEG_FILE_H
#define VP_JPEG_FILE_H

#include "io/format.h"

#ifdef VP_HAVE_JPEG

#include <jpeglib.h>

#include <jerror.h>
#include <setjmp.h>

/* A reader or a writer starts with this. A failure in libjpeg fills `error`, and jumps to `escape`. */
typedef struct {
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct in;
        struct jpeg_compress_struct out;
    } jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    vastpix_error *error; /* of the call in progress */
} vp_jpeg_codec;

/* Every warning of libjpeg is then a failure too. */
void vp_start_jpeg_codec(vp_jpeg_codec *codec, vastpix_error *error);

enum { VP_JPEG_PHOTOSHOP = JPEG_APP0 + 13 };
bool vp_is_jpeg_segment(jpeg_saved_marker_ptr marker, const char *signature, size_t bytes);

/* False if memory ran out. */
bool vp_read_jpeg_captions(jpeg_saved_marker_ptr markers, bool is_turned, vp_blob *captions);
void vp_write_jpeg_captions(struct jpeg_compress_struct *jpeg, const vp_blob *captions);

vastpix_status vp_open_jpeg(vp_source *source, vastpix_error *error);
vastpix_status vp_create_jpeg(vp_sink *sink, vastpix_error *error);

#else
#define vp_open_jpeg NULL
#define vp_create_jpeg NULL
#endif

#endif

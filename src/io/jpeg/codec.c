/* The format's entry, and libjpeg's failures as ours. */
#include "io/jpeg/jpeg_file.h"

#include <string.h>

enum { MAX_SIDE = 65500 };

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= 3 && !memcmp(head, "\xFF\xD8\xFF", 3);
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    if (shape->type != VASTPIX_U8 || (shape->channels != 1 && shape->channels != 3))
        return "u8 with 1 or 3 channels";
    if (vp_is_empty(vp_whole(shape)) || shape->width > MAX_SIDE || shape->height > MAX_SIDE)
        return "1 to 65500 pixels a side";
    return NULL;
}

const vp_format vp_format_jpeg = {.name = "JPEG",
                                  .extensions = ".jpg .jpeg ",
                                  .recognises = recognises,
                                  .refuses = refuses,
                                  .open = vp_open_jpeg,
                                  .create = vp_create_jpeg,
                                  .packages = "libjpeg-dev and libexif-dev",
                                  .holds = VP_HOLDS_RESOLUTION | VP_HOLDS_ICC | VP_HOLDS_EXIF};

#ifdef VP_HAVE_JPEG

/* What an intact file may be that libjpeg does not decode, or NULL. */
static const char *unsupported_kind(const struct jpeg_error_mgr *failure, const char *message) {
    enum { LOSSLESS_BITS = 3, JPEG_LS_FRAME = 0xF7, JPEG_LS_PARAMETERS = 0xF8 };
    const int marker = failure->msg_parm.i[0];
    switch (failure->msg_code) {
    case JERR_SOF_UNSUPPORTED:
        return (marker & LOSSLESS_BITS) == LOSSLESS_BITS ? "it is a lossless JPEG"
                                                         : "it is a hierarchical JPEG";
    case JERR_UNKNOWN_MARKER:
        return marker == JPEG_LS_FRAME || marker == JPEG_LS_PARAMETERS ? "it is JPEG-LS" : NULL;
    case JERR_BAD_PRECISION:
    case JERR_COMPONENT_COUNT:
    case JERR_CONVERSION_NOTIMPL:
    case JERR_EMPTY_IMAGE:
    case JERR_IMAGE_TOO_BIG:
    case JERR_NOTIMPL:
    case JERR_NOT_COMPILED: return message;
    default: return strstr(message, "not implemented") ? message : NULL;
    }
}

static void on_error(j_common_ptr jpeg) {
    vp_jpeg_codec *codec = (vp_jpeg_codec *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    const char *kind = unsupported_kind(jpeg->err, message);
    if (jpeg->err->msg_code == JERR_FILE_WRITE)
        vp_write_failed(codec->error);
    else if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        (void)vp_no_memory(codec->error);
    else if (kind)
        (void)vp_unsupported(codec->error, "%s", kind);
    else
        (void)vp_corrupt(codec->error, "%s", message);
    longjmp(codec->escape, 1);
}

static void on_message(j_common_ptr jpeg, int level) {
    if (level < 0)
        on_error(jpeg);
}

void vp_start_jpeg_codec(vp_jpeg_codec *codec, vastpix_error *error) {
    codec->jpeg.common.err = jpeg_std_error(&codec->errors);
    codec->errors.error_exit = on_error;
    codec->errors.emit_message = on_message;
    codec->error = error;
}

#endif

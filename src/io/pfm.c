/* PFM: "Pf" (grey) or "PF" (RGB), the size, a number whose sign gives the byte order, and rows of f32 from
 * the bottom up. */
#include "base/number.h"
#include "base/system.h"
#include "io/format.h"
#include "io/raw.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A table's column can be called PF too, but then no width and height follow on one line. */
static bool recognises(const uint8_t *head, int64_t length) {
    char text[VP_HEAD_BYTES + 1] = "";
    int end = 0;
    memcpy(text, head, length);
    sscanf(text, "P%*1[fF]%*[ \r\n]%*[0-9]%*[ ]%*[0-9]%n", &end);
    return end > 0;
}

static vastpix_status open_pfm(vp_source *source, vastpix_error *error) {
    char header[128] = "", *next = header + 2;
    if (!vp_read_at(fileno(source->file), header, vp_min(source->file_bytes, sizeof header - 1), 0))
        return vp_read_failed(error);
    double numbers[3];
    for (int i = 0; i < 3; i++) {
        char *word = next + strspn(next, " \t\r\n");
        next = word + strcspn(word, " \t\r\n");
        bool ended = *next;
        *next++ = '\0';
        if (!ended || !vp_parse_number(word, &numbers[i]) || numbers[i] == 0 ||
            (i < 2 &&
             (numbers[i] < 0 || numbers[i] > (double)VP_MAX_SIDE || numbers[i] != floor(numbers[i]))))
            return vp_corrupt(error, "%s", "its header is not a width, a height and a scale");
    }
    source->shape = (vastpix_shape){.width = (int64_t)numbers[0],
                                    .height = (int64_t)numbers[1],
                                    .channels = header[1] == 'F' ? 3 : 1,
                                    .type = VASTPIX_F32};
    vp_raw_layout layout = {next - header, {'f', 32, numbers[2] > 0}, VP_BOTTOM_UP};
    int64_t extra = source->file_bytes - layout.offset - vp_shape_bytes(&source->shape);
    layout.offset += extra > 0 && *next == '\n'; /* CR LF */
    if (extra > 2)
        return vp_bytes_follow(extra, error);
    return vp_open_raw(source, &layout, error);
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    bool fits = shape->type == VASTPIX_F32 && (shape->channels == 1 || shape->channels == 3);
    return fits && !vp_is_empty(vp_whole(shape)) ? NULL : "f32 pixels with 1 or 3 channels";
}

static vastpix_status create_pfm(vp_sink *sink, vastpix_error *error) {
    char header[64];
    int length = snprintf(header, sizeof header, "P%c\n%" PRId64 " %" PRId64 "\n-1.0\n",
                          sink->shape.channels == 1 ? 'f' : 'F', sink->shape.width, sink->shape.height);
    return vp_create_raw(sink, header, &(vp_raw_layout){.offset = length, .order = VP_BOTTOM_UP}, error);
}

const vp_format vp_format_pfm = {.name = "PFM",
                                 .extensions = ".pfm ",
                                 .recognises = recognises,
                                 .refuses = refuses,
                                 .open = open_pfm,
                                 .create = create_pfm,
                                 .compressions = 1 << VP_UNCOMPRESSED,
                                 .seeks = true};

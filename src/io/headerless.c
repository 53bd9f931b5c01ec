/* Raw files: nothing but samples, whose shape and type the user gives. */
#include "base/text.h"
#include "io/format.h"
#include "io/raw.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* "[WxH[xC]:]TYPE", where a type such as u16 may end in "be" or "le". `count` is how many sides it gives. */
static bool parse_description(const char *text, int64_t sides[3], int *count, vp_encoding *encoding) {
    char *end;
    for (*count = 0; *count < 3 && vp_is_digit(*text); text = end + 1) {
        sides[(*count)++] = strtoll(text, &end, 10);
        if (sides[*count - 1] < 1 || *end != (vp_is_digit(*end ? end[1] : 0) ? 'x' : ':'))
            return false;
    }
    if (*count == 1 || !*text || !strchr("uif", *text) || !vp_is_digit(text[1]))
        return false;
    *encoding = (vp_encoding){
        .kind = *text, .bits = (int)vp_min(strtol(text + 1, &end, 10), 128), .big_endian = false};
    encoding->big_endian = !strcmp(end, "be");
    return encoding->bits % 8 == 0 && (!*end || encoding->big_endian || !strcmp(end, "le"));
}

/* The sides are x, y and a third axis. That is c, and varies fastest, unless --axes says otherwise. */
static void name_sides(vp_source *source, const int64_t sides[3], int count) {
    const char *given = source->request.axes;
    const bool is_given =
        given && count > 1 && strlen(given) == (size_t)count && strchr(given, 'x') && strchr(given, 'y');
    source->array.rank = 0;
    for (const char *name = is_given ? given : !count ? "x" : sides[2] > 1 ? "yxc" : "yx"; *name; name++)
        vp_add_axis(&source->array, (vp_axis){.name = *name,
                                              .length = sides[*name == 'x'   ? 0
                                                              : *name == 'y' ? 1
                                                                             : 2]});
}

vastpix_status vp_parse_raw(const char *text, vp_raw_description *raw, vastpix_error *error) {
    *raw = (vp_raw_description){.sides = {0, 1, 1}};
    if (!parse_description(text, raw->sides, &raw->count, &raw->encoding) ||
        !vp_encoding_type(raw->encoding, &raw->type))
        return vp_usage(
            error,
            "--raw takes a type for a signal, or WxH:TYPE or WxHxCHANNELS:TYPE for an image, such as "
            "640x480:u16 (u16be if big-endian), not '%.60s'",
            text);
    return VASTPIX_OK;
}

static vastpix_status open_raw(vp_source *source, vastpix_error *error) {
    vp_raw_description raw;
    VP_TRY(vp_parse_raw(source->request.raw, &raw, error));
    vp_raw_layout layout = {.encoding = raw.encoding};
    int size = layout.encoding.bits / 8;
    raw.sides[0] = raw.count ? raw.sides[0] : vp_ceil_div(source->file_bytes, size);
    name_sides(source, raw.sides, raw.count);
    source->shape.type = raw.type;
    int64_t bytes = vp_mul(vp_samples_from(&source->array, 0), size);
    if (bytes != source->file_bytes)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "--raw %.60s needs %" PRId64 " bytes, but the file has %" PRId64
                       "; check the size, channels and type, and that the file is complete%s",
                       source->request.raw, bytes, source->file_bytes,
                       raw.count && bytes < source->file_bytes ? "; for several frames, add --stream" : "");
    return vp_open_raw_array(source, &layout, error);
}

static vastpix_status create_raw(vp_sink *sink, vastpix_error *error) {
    return vp_create_raw(sink, "", &(vp_raw_layout){0}, error);
}

const vp_format vp_format_raw = {.name = "raw",
                                 .extensions = ".raw .bin ",
                                 .open = open_raw,
                                 .create = create_raw,
                                 .holds = VP_HOLDS_ANY_RANK,
                                 .compressions = 1 << VP_UNCOMPRESSED};

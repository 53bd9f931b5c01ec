#include "io/format.h"

#include <ctype.h>
#include <string.h>

/* Text has no signature, so it comes last. */
static const vp_format *const formats[] = {&vp_format_png, &vp_format_jpeg, &vp_format_npy, &vp_format_pnm,
                                           &vp_format_text};

const vp_format *vp_built_in_format(size_t index) {
    for (size_t i = 0; i < VP_COUNT(formats); i++)
        if (formats[i]->open && index-- == 0)
            return formats[i];
    return NULL;
}

static vp_label list_formats(bool extensions) {
    vp_label list = {""};
    const vp_format *format;
    for (size_t i = 0; (format = vp_built_in_format(i)); i++) {
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i && !extensions ? ", " : "",
                 extensions ? format->extensions : format->name);
    }
    if (extensions)
        list.text[strlen(list.text) - 1] = '\0';
    return list;
}

static vastpix_status check_built_in(const vp_format *format, vastpix_error *error) {
    if (format->open)
        return VASTPIX_OK;
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "this build has no %s support; install %s and build vastpix again", format->name,
                   format->package);
}

vastpix_status vp_format_of_content(const uint8_t *head, int64_t length, const vp_format **format,
                                    vastpix_error *error) {
    for (size_t i = 0; i < VP_COUNT(formats); i++) {
        *format = formats[i];
        if (formats[i]->recognises(head, length))
            return check_built_in(formats[i], error);
    }
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "the content is in no format that vastpix reads; convert it to one of %s",
                   list_formats(false).text);
}

vastpix_status vp_format_for_output(const char *path, const vastpix_shape *shape, const vp_format **format,
                                    vastpix_error *error) {
    const char *dot = strrchr(path, '.');
    char extension[16];
    snprintf(extension, sizeof extension, "%.12s ", dot ? dot : "?");
    for (char *letter = extension; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (size_t i = 0; i < VP_COUNT(formats); i++) {
        *format = formats[i];
        if (!strstr(formats[i]->extensions, extension))
            continue;
        VP_TRY(check_built_in(formats[i], error));
        const char *holds = formats[i]->refuses(shape, extension);
        if (!holds)
            return VASTPIX_OK;
        vastpix_shape bytes = *shape, grey = *shape;
        bytes.type = grey.type = VASTPIX_U8;
        grey.channels = 1;
        const char *steps = !formats[i]->refuses(&bytes, extension)
                                ? ", or end the pipeline with 'cast type=u8'"
                            : shape->channels <= 4 && !formats[i]->refuses(&grey, extension)
                                ? ", or end the pipeline with 'gray cast type=u8'"
                                : "";
        return vp_usage(error, "the result is %s, but %s holds %s; write to .npy, which holds anything%s",
                        vp_describe_shape(shape).text, formats[i]->name, holds, steps);
    }
    return vp_usage(error, "the extension names no format that vastpix writes; use one of %s",
                    list_formats(true).text);
}

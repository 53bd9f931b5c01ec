#include "io/format.h"

#include <string.h>

/* The last three have no signature. */
static const vp_format *const formats[] = {&vp_format_tiff, &vp_format_png,  &vp_format_jpeg, &vp_format_npy,
                                           &vp_format_pnm,  &vp_format_pfm,  &vp_format_bmp,  &vp_format_wav,
                                           &vp_format_raw,  &vp_format_text, &vp_format_zarr};

const vp_format *vp_built_in_format(size_t index) {
    for (size_t i = 0; i < VP_COUNT(formats); i++)
        if (formats[i]->open && index-- == 0)
            return formats[i];
    return NULL;
}

typedef struct {
    char text[200];
} format_list;

static format_list list_formats(bool extensions) {
    format_list list = {""};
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
                   format->packages);
}

const vp_format *vp_format_of_signature(const uint8_t *head, int64_t length) {
    for (size_t i = 0; formats[i] != &vp_format_raw; i++)
        if (formats[i]->recognises(head, length))
            return formats[i];
    return NULL;
}

vastpix_status vp_format_of_content(const uint8_t *head, int64_t length, const vp_read_request *request,
                                    const vp_format **format, vastpix_error *error) {
    *format = vp_format_of_signature(head, length);
    if (!request->raw && vp_is_y4m(head))
        return vp_usage(error, "it is a Y4M video, which only run reads, and frame by frame; add --stream");
    /* Bare samples can look like text. */
    if (request->raw && (!request->is_further_input || !*format))
        *format = &vp_format_raw;
    else if (!*format && vp_format_text.recognises(head, length))
        *format = &vp_format_text;
    if (*format)
        return check_built_in(*format, error);
    return vp_fail(
        error, VASTPIX_ERROR_FILE,
        "the content is in no format that vastpix reads; convert it to one of %s, or describe bare "
        "samples with --raw WxH:TYPE. A video can come from 'ffmpeg -i FILE -f yuv4mpegpipe -', with "
        "--stream. Text in UTF-16 needs its byte-order mark",
        list_formats(false).text);
}

vastpix_status vp_format_of_extension(const char *extension, bool is_option, const vp_format **format,
                                      vastpix_error *error) {
    for (size_t i = 0; i < VP_COUNT(formats); i++) {
        const char *found = strstr(formats[i]->extensions, extension);
        while (found && found[strlen(extension)] != ' ')
            found = strstr(found + 1, extension);
        if (found && !strchr(extension, ' '))
            return check_built_in(*format = formats[i], error);
    }
    if (!strcmp(extension, ".cog"))
        return vp_usage(error,
                        "a Cloud-Optimized GeoTIFF is a .tif with levels; write to .tif with --pyramid");
    if (!strcmp(extension, ".y4m"))
        return vp_usage(error, "Y4M is written frame by frame; add --stream");
    return vp_usage(error, "%s names no format that vastpix writes; use one of %s%s",
                    is_option ? "--format" : "the extension", list_formats(true).text,
                    is_option ? "" : ", or add --format");
}

#include "io/tiff/conventions.h"

#include "io/tiff/tags.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

void vp_add_page_axes(vp_axes *axes, TIFF *tiff) {
    const int samples = vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    vp_add_axis(axes, (vp_axis){.name = 'y', .length = vp_long_tag(tiff, TIFFTAG_IMAGELENGTH, 0)});
    vp_add_axis(axes, (vp_axis){.name = 'x', .length = vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0)});
    if (samples > 1)
        vp_add_axis(axes, (vp_axis){.name = 'c', .length = samples});
}

void vp_add_outer_axis(vp_axes *axes, char name, int64_t length, double spacing, const char *unit) {
    vp_axis axis = {.name = name, .length = length};
    vp_set_spacing(&axis, spacing, unit);
    if (length > 1)
        vp_add_axis(axes, axis);
}

vastpix_status vp_description_misfits(const char *convention, const char *why, vastpix_error *error) {
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "its %s description cannot be used (%.400s); to read the pages without it, name their "
                   "axes, as in --axes zyx or --axes nyx, or choose one with --page N",
                   convention, why);
}

char *vp_recode(vp_arena *arena, const char *from, const char *to, const void *text, int64_t *bytes) {
    size_t left = (size_t)*bytes, room = 2 * left;
    char *recoded = vp_arena_alloc(arena, room + 1, 1), *end = recoded;
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return NULL;
    const bool is_done = recoded && iconv(converter, (char **)&text, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *bytes = end - recoded;
    return is_done ? recoded : NULL;
}

static bool is_ome(const char *description) {
    return description[strspn(description, " \t\r\n\xEF\xBB\xBF")] == '<' &&
           (strstr(description, "<OME") || strstr(description, ":OME "));
}

bool vp_is_imagej_or_ome(const char *description) {
    return !strncmp(description, "ImageJ=", 7) || is_ome(description);
}

static vastpix_status read_declaration(vp_declaration *declaration, vastpix_error *error) {
    vp_tiff *file = &declaration->file;
    VP_TRY(vp_tiff_was_read(file, vp_open_tiff(file, "rhmcD"), error));
    VP_TRY(vp_enter_tiff_directory(file, vp_directory_of_page(declaration->reader, 0).offset, error));
    const char *description = declaration->description = vp_text_tag(file->tiff, TIFFTAG_IMAGEDESCRIPTION);
    VP_TRY((is_ome(description)                   ? vp_read_ome
            : !strncmp(description, "ImageJ=", 7) ? vp_read_imagej
            : vp_metamorph_planes(file->tiff)     ? vp_read_metamorph
                                                  : vp_read_tifffile)(declaration, error));
    return declaration->list->count ? VASTPIX_OK : vp_read_slide(declaration, error);
}

vastpix_status vp_list_tiff_series(vp_source *source, vp_series_list *list, vastpix_error *error) {
    vp_declaration declaration = {.reader = source->state,
                                  .file = {.descriptor = fileno(source->file), .length = source->file_bytes},
                                  .list = list};
    const vastpix_status status = read_declaration(&declaration, error);
    vp_close_tiff(&declaration.file);
    return status;
}

/* Only tifffile's convention has a description for each series, and so can tell any of them apart. */
static vp_convention convention_of_file(const vp_series_list *list) {
    const vp_convention first = vp_series_at(list, 0)->convention;
    for (int64_t i = 1; i < list->count; i++)
        if (first != VP_OME || vp_series_at(list, i)->convention != VP_OME)
            return VP_TIFFFILE;
    return first;
}

vastpix_status vp_describe_tiff_series(const vp_sink *sink, int64_t page_in_series, vp_tiff *file,
                                       vastpix_error *error) {
    const vp_series *series = sink->metadata.series;
    if (!series || page_in_series || sink->target.omits_metadata)
        return VASTPIX_OK;
    const vp_convention convention = convention_of_file(sink->target.series);
    vp_string description = {0};
    bool set = true;
    if (convention == VP_IMAGEJ)
        set = vp_write_imagej(series, file->tiff, &description);
    else if (convention == VP_SLIDE)
        set = vp_write_slide(series, file->tiff);
    else if (convention == VP_TIFFFILE)
        vp_write_tifffile(series, &description);
    else if (convention == VP_OME && series == vp_series_at(sink->target.series, 0))
        vp_write_ome(sink->target.series, &description);
    set = set && (!description.text || description.failed ||
                  TIFFSetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, description.text));
    free(description.text);
    return description.failed ? vp_no_memory(error) : vp_tiff_was_written(file, set, error);
}

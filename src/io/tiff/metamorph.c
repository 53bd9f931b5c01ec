/* A MetaMorph stack has one directory. One tag lists settings, each as a number and a value or its offset,
 * and another has six words for each plane. */
#include "base/system.h"
#include "io/tiff/conventions.h"
#include "io/tiff/tags.h"

#include <math.h>

enum { SETTINGS_TAG = 33628, PLANES_TAG = 33629, MOST_SETTINGS = 1024 };
enum { IS_CALIBRATED = 3, X_SPACING, Y_SPACING, UNIT };
/* A plane's distance from the next as a fraction, and when it was taken. */
enum { NUMERATOR, DENOMINATOR, DAY, MILLISECOND, PLANE_WORDS = 6 };

/* 0 if it is outside the file. */
static int64_t word_at(const vp_tiff *file, int64_t offset, int64_t index) {
    uint8_t bytes[4];
    return vp_read_at(file->descriptor, bytes, 4, offset + 4 * index)
               ? (int64_t)vp_get_bytes(bytes, 4, TIFFIsBigEndian(file->tiff))
               : 0;
}

static double fraction_at(const vp_tiff *file, int64_t offset) {
    return fabs((double)(int32_t)word_at(file, offset, NUMERATOR) /
                (double)word_at(file, offset, DENOMINATOR));
}

static void read_calibration(const vp_declaration *declaration, vp_axes *axes) {
    const vp_tiff *file = &declaration->file;
    int64_t settings[UNIT + 1] = {0};
    vp_tiff_entry entry;
    if (!vp_find_entry(file, SETTINGS_TAG, 0, &entry))
        return;
    for (int64_t i = 0; i < vp_min(entry.count, MOST_SETTINGS); i++) {
        const int64_t number = word_at(file, entry.offset, 2 * i);
        if (number <= UNIT)
            settings[number] = word_at(file, entry.offset, 2 * i + 1);
    }
    if (!settings[IS_CALIBRATED] || !settings[X_SPACING] || !settings[Y_SPACING])
        return;
    char stored[sizeof axes->at->unit] = "";
    int64_t bytes = settings[UNIT] ? vp_min(word_at(file, settings[UNIT], 0), sizeof stored) : 0;
    const char *unit = vp_read_at(file->descriptor, stored, bytes, settings[UNIT] + 4)
                           ? vp_recode(&declaration->list->arena, "ISO-8859-1", "UTF-8", stored, &bytes)
                           : NULL;
    vp_set_spacing(&axes->at[vp_find_axis(axes, 'x')], fraction_at(file, settings[X_SPACING]), unit);
    vp_set_spacing(&axes->at[vp_find_axis(axes, 'y')], fraction_at(file, settings[Y_SPACING]), unit);
}

static double seconds_at(const vp_tiff *file, int64_t planes, int64_t plane) {
    return (double)word_at(file, planes, plane * PLANE_WORDS + DAY) * 86400 +
           (double)word_at(file, planes, plane * PLANE_WORDS + MILLISECOND) / 1000;
}

vastpix_status vp_read_metamorph(vp_declaration *declaration, vastpix_error *error) {
    const vp_tiff *file = &declaration->file;
    const int64_t pages = declaration->reader->source->page_count;
    vp_tiff_entry planes;
    if (declaration->reader->directory_count > 1 || !vp_find_entry(file, PLANES_TAG, 0, &planes))
        return VASTPIX_OK;
    vp_series series = {.convention = VP_METAMORPH, .left_out = "MetaMorph's settings"};
    const double distance = fraction_at(file, planes.offset),
                 duration = seconds_at(file, planes.offset, pages - 1) - seconds_at(file, planes.offset, 0);
    if (distance > 0 && isfinite(distance))
        vp_add_outer_axis(&series.axes, 'z', pages, distance, "um");
    else
        vp_add_outer_axis(&series.axes, duration > 0 ? 't' : 'n', pages,
                          round(1000 * duration / (double)vp_max(pages - 1, 1)) / 1000, "sec");
    vp_add_page_axes(&series.axes, file->tiff);
    read_calibration(declaration, &series.axes);
    return !vp_says_more_than_pages(&series) || vp_add_series(declaration->list, &series)
               ? VASTPIX_OK
               : vp_no_memory(error);
}

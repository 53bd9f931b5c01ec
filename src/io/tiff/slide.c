/* A slide has no description of its axes, but its resolution is a true spacing. */
#include "io/tiff/conventions.h"
#include "io/tiff/tags.h"

#include <math.h>

static const char software[] = "vastpix";
static const double microns_in_centimetre = 1e4, most_microns = 20;

/* The tag holds no more digits. */
static double rounded(double microns) {
    const double scale = pow(10, 5 - floor(log10(microns)));
    return round(microns * scale) / scale;
}

/* Programs give any picture a resolution for printing, but not in tiles that are as fine as a microscope's.
 */
vastpix_status vp_read_slide(vp_declaration *declaration, vastpix_error *error) {
    TIFF *tiff = declaration->file.tiff;
    vp_metadata metadata = {0};
    const bool is_read = vp_read_tiff_tags(tiff, &metadata);
    const double microns[] = {microns_in_centimetre / metadata.resolution[1],
                              microns_in_centimetre / metadata.resolution[0]};
    const bool is_slide =
        declaration->reader->source->page_count == 1 && metadata.unit == VP_CENTIMETRE &&
        !vp_has_place(&metadata) &&
        (vp_is_aperio(declaration->description) || !strcmp(vp_text_tag(tiff, TIFFTAG_SOFTWARE), software) ||
         (TIFFIsTiled(tiff) && fmax(microns[0], microns[1]) <= most_microns));
    vp_clear_metadata(&metadata);
    if (!is_read || !is_slide)
        return is_read ? VASTPIX_OK : vp_no_memory(error);
    vp_series series = {.convention = VP_SLIDE};
    vp_add_page_axes(&series.axes, tiff);
    for (int i = 0; i < 2; i++)
        vp_set_spacing(&series.axes.at[i], rounded(microns[i]), "\u00B5m");
    return vp_add_series(declaration->list, &series) ? VASTPIX_OK : vp_no_memory(error);
}

bool vp_write_slide(const vp_series *series, TIFF *tiff) {
    const vp_axis *y = series->axes.at, *x = y + 1;
    return TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 0.01 / (x->spacing * vp_metres_in_unit(x))) &&
           TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 0.01 / (y->spacing * vp_metres_in_unit(y))) &&
           TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER) &&
           TIFFSetField(tiff, TIFFTAG_SOFTWARE, software);
}

/* The conventions by which a TIFF says what array its pages make. */
#ifndef VP_TIFF_CONVENTIONS_H
#define VP_TIFF_CONVENTIONS_H

#include "base/text.h"
#include "io/sink.h"
#include "io/tiff/reader.h"

/* ---- conventions.c ---- */

vastpix_status vp_list_tiff_series(vp_source *source, vp_series_list *list, vastpix_error *error);
bool vp_is_imagej_or_ome(const char *description);

/* Sets the tags that describe this page of `metadata.series`, if any do. Call it after the others are set. */
vastpix_status vp_describe_tiff_series(const vp_sink *sink, int64_t page_in_series, vp_tiff *file,
                                       vastpix_error *error);

/* Adds the axes of the current directory's page: y, x, and c if a pixel has several samples. */
void vp_add_page_axes(vp_axes *axes, TIFF *tiff);
/* Adds an axis unless its length is 1, and sets its spacing. */
void vp_add_outer_axis(vp_axes *axes, char name, int64_t length, double spacing, const char *unit);
/* The error for a description that does not agree with the pages. */
vastpix_status vp_description_misfits(const char *convention, const char *why, vastpix_error *error);
/* Text in another encoding, with a zero after it. NULL if it is not valid, or if memory ran out. */
char *vp_recode(vp_arena *arena, const char *from, const char *to, const void *text, int64_t *bytes);

/* What follows reads with a handle of its own, which is at the first page. */
typedef struct {
    vp_tiff_reader *reader;
    vp_tiff file;
    const char *description;
    vp_series_list *list;
} vp_declaration;

/* ---- imagej.c ---- */

vastpix_status vp_read_imagej(vp_declaration *declaration, vastpix_error *error);
/* Notes a calibration of values that is a straight line as the scale and offset of each band. False if memory
 * ran out. */
bool vp_read_imagej_scale(const char *description, int bands, vp_metadata *metadata);

/* Sets its other tags too. False on failure. */
bool vp_write_imagej(const vp_series *series, TIFF *tiff, vp_string *description);

/* ---- metamorph.c ---- */

vastpix_status vp_read_metamorph(vp_declaration *declaration, vastpix_error *error);

/* ---- ome_reading.c and ome_writing.c ---- */

vastpix_status vp_read_ome(vp_declaration *declaration, vastpix_error *error);
void vp_write_ome(const vp_series_list *list, vp_string *description);

/* ---- slide.c ---- */

vastpix_status vp_read_slide(vp_declaration *declaration, vastpix_error *error);
/* False on failure. */
bool vp_write_slide(const vp_series *series, TIFF *tiff);

/* ---- tifffile.c ---- */

/* The pages that the current directory stands for. If it is asked to, tifffile writes only a series' first.
 */
int64_t vp_tifffile_planes(const vp_tiff *file);
vastpix_status vp_read_tifffile(vp_declaration *declaration, vastpix_error *error);
void vp_write_tifffile(const vp_series *series, vp_string *description);

#endif

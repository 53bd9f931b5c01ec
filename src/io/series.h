/* A series is one array with named axes. A file holds one or more, each as a run of pages. Every convention
 * for describing them is read into this model, and written from it. */
#ifndef VP_SERIES_H
#define VP_SERIES_H

#include "base/arena.h"
#include "base/axes.h"
#include "base/blob.h"

typedef enum {
    VP_NO_CONVENTION,
    VP_IMAGEJ,
    VP_METAMORPH,
    VP_OME,
    VP_TIFFFILE,
    VP_SLIDE,
    VP_CONVENTIONS
} vp_convention;

/* The reds, the greens and the blues in which a channel's values are shown. */
enum { VP_SHADES = 256, VP_MAX_LEVELS = 41 };
typedef uint8_t vp_display_table[3][VP_SHADES];

/* From black to a colour 0xRRGGBB; and the colour that a table ends in. */
void vp_set_display_colour(vp_display_table table, uint32_t colour);
uint32_t vp_display_colour(vp_display_table table);

/* Pages of a series that follow each other in one file. */
typedef struct {
    int64_t first, count; /* within the series */
    const char *file;     /* beside the one that was opened; NULL for that itself */
    int64_t directory;    /* of the first, counted along that file's main chain */
} vp_page_run;

typedef struct {
    vp_axes axes; /* without names if the file gives none */
    vastpix_type type;
    vp_convention convention;

    /* Each of these may be NULL. The arrays have an entry for each channel. */
    const char *name;
    const char **channel_names;
    vp_display_table *display_tables;
    vp_interval *display_ranges;
    const char *left_out;    /* what else its description says, such as "the instrument" */
    const char *calibration; /* of its values, as lines of ImageJ's description */
    bool has_display;    /* its pages have a way of display, which only a convention tells from brightness */
    bool is_composite;   /* its channels are shown together */
    bool is_interleaved; /* they belong together in a pixel, wherever OME-Zarr has put their axis */
    bool lacks_names;    /* its axes were named only to run steps, so a file should not record that */
    bool is_tiled;
    int levels; /* of its pyramid, the full one included; 0 if it is none */

    /* Where it is read from. Without runs, its pages follow `first_page`. */
    bool is_chunked; /* it has no pages; see chunks/source.h */
    vastpix_shape page;
    bool is_planar;          /* its pages store each sample of a pixel as a plane */
    bool has_planes_as_axis; /* those are then its third axis from the end, and no channels of a page */
    int64_t first_page, run_count;
    const vp_page_run *runs; /* in order */
} vp_series;

/* The channels of a series whose pages have channels of their own too, such as red, green and blue. */
enum { VP_OUTER_CHANNELS = 'w' };

/* The arena holds all that the series point to. */
typedef struct {
    vp_blob all;
    int64_t count;
    vp_arena arena;
} vp_series_list;

/* These give NULL or false if memory ran out. */
vp_series_list *vp_new_series_list(void);
bool vp_add_series(vp_series_list *list, const vp_series *series);
char *vp_keep_text(vp_arena *arena, const char *text);

void vp_free_series_list(vp_series_list *list);

static inline vp_series *vp_series_at(const vp_series_list *list, int64_t index) {
    return (vp_series *)list->all.data + index;
}

static inline int64_t vp_series_channels(const vp_series *series) {
    return vp_max(vp_axis_length(&series->axes, 'c'), 1);
}

/* Ignores a spacing that is not positive and finite. `unit` may be NULL; one that is too long is none. */
void vp_set_spacing(vp_axis *axis, double spacing, const char *unit);
bool vp_has_spacing(const vp_series *series);
bool vp_spans_files(const vp_series *series);
/* True if it says more than that its pages are numbered. */
bool vp_says_more_than_pages(const vp_series *series);
/* For a series whose channels are no longer those that were described. */
void vp_forget_channels(vp_series *series);

/* How many samples of level 0 make one of a level: a whole number, if rounding the length explains the rest.
 */
double vp_level_step(int64_t full_length, int64_t length);

/* OME's symbol for a unit of length or of time, in any usual spelling; or NULL. */
const char *vp_unit_symbol(const vp_axis *axis);
/* OME-Zarr's name for it; or NULL. */
const char *vp_unit_name(const vp_axis *axis);
/* NaN if it is no length that is known. */
double vp_metres_in_unit(const vp_axis *axis);

#endif

#include "io/convention.h"

#include <string.h>

static bool has_inner_channels(const vp_series *series) {
    return vp_page_shape(&series->axes, series->type).channels > 1;
}

static bool is_ome_axis(const vp_axes *axes, int index) {
    const char name = axes->at[index].name;
    return strchr("tzcyx", name) || (name == VP_OUTER_CHANNELS && axes->at[axes->rank - 1].name == 'c');
}

int vp_axes_beyond_ome(const vp_axes *axes) {
    int count = 0;
    while (!is_ome_axis(axes, count))
        count++;
    return count;
}

bool vp_ome_keeps_spacing(const vp_axis *axis) {
    return axis->spacing > 0 && strchr("xyzt", axis->name) && vp_unit_symbol(axis);
}

static bool fits_imagej(const vp_series *series) {
    const vastpix_shape page = vp_page_shape(&series->axes, series->type);
    const bool is_rgb = page.channels == 3 && page.type == VASTPIX_U8;
    if (page.is_signal || page.type == VASTPIX_I64 ||
        (page.channels > 1 && (!is_rgb || series->channel_names)))
        return false;
    const int outer = vp_outer_rank(&series->axes);
    for (int i = 0; i < series->axes.rank; i++)
        if (series->axes.at[i].spacing > 0 && !strchr("xyzt", series->axes.at[i].name))
            return false;
    const char *order = outer == 1 && series->axes.at[0].name == 'n' ? "n" : is_rgb ? "tzw" : "tzc";
    for (int i = 0; order && i < outer; i++)
        order = strchr(order, series->axes.at[i].name);
    return order != NULL;
}

static bool fits_ome(const vp_series *series) {
    const vp_axes *axes = &series->axes;
    for (int i = 0; i < axes->rank; i++)
        if (!is_ome_axis(axes, i) || (axes->at[i].spacing > 0 && !vp_ome_keeps_spacing(&axes->at[i])))
            return false;
    return vp_find_axis(axes, 'y') >= 0 && series->type != VASTPIX_I64 &&
           !(series->channel_names && has_inner_channels(series));
}

/* Other axes go first, and channels with names get pages of their own. */
static void reorder_for_ome(vp_series *series) {
    const vp_axes given = series->axes;
    const bool parts_channels =
        series->channel_names && has_inner_channels(series) && vp_find_axis(&given, VP_OUTER_CHANNELS) < 0;
    series->axes.rank = 0;
    for (int turn = 0; turn < 4; turn++) {
        for (int i = 0; i < given.rank; i++) {
            const bool is_inner = i >= vp_outer_rank(&given);
            if (turn == (!is_ome_axis(&given, i)                     ? 0
                         : !is_inner                                 ? 1
                         : given.at[i].name == 'c' && parts_channels ? 2
                                                                     : 3))
                vp_add_axis(&series->axes, given.at[i]);
        }
    }
}

bool vp_fits_slide(const vp_series *series) {
    const vp_axis *y = series->axes.at, *x = y + 1;
    return series->axes.rank > 1 && y->name == 'y' && x->name == 'x' && vp_outer_rank(&series->axes) == 0 &&
           y->spacing * vp_metres_in_unit(y) > 0 && x->spacing * vp_metres_in_unit(x) > 0;
}

void vp_choose_convention(vp_series *series, bool wants_ome, bool shuns_imagej) {
    const vp_convention own = series->convention;
    if (wants_ome && series->type != VASTPIX_I64) {
        reorder_for_ome(series);
        series->convention = VP_OME;
    } else if (own == VP_OME     ? !fits_ome(series)
               : own == VP_SLIDE ? !vp_fits_slide(series) || series->channel_names
                                 : own != VP_TIFFFILE) {
        series->convention = VP_NO_CONVENTION;
        if (vp_says_more_than_pages(series) || series->display_tables)
            series->convention = fits_imagej(series) && !shuns_imagej ? VP_IMAGEJ
                                 : fits_ome(series)                   ? VP_OME
                                                                      : VP_TIFFFILE;
    }
}

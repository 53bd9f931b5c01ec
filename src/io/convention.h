/* Which convention describes a series that is written to a TIFF. */
#ifndef VP_CONVENTION_H
#define VP_CONVENTION_H

#include "io/series.h"

/* Keeps the series' own if that can hold it, and else takes the best known that can. Its axes are in page
 * order. To satisfy `wants_ome`, they may be reordered. */
void vp_choose_convention(vp_series *series, bool wants_ome, bool shuns_imagej);

/* True if it is one image whose spacing a resolution can give. */
bool vp_fits_slide(const vp_series *series);

/* How many of the first axes OME has no name for. Each item along them is an image of its own. */
int vp_axes_beyond_ome(const vp_axes *axes);

/* True if it has a spacing, along an axis and in a unit that OME knows. */
bool vp_ome_keeps_spacing(const vp_axis *axis);

#endif

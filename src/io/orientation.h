/* Reading a picture upright. An EXIF orientation, 1 to 8, says how the stored one has to be flipped and
 * turned. */
#ifndef VP_ORIENTATION_H
#define VP_ORIENTATION_H

#include "io/source.h"
#include "io/spill.h"

typedef vastpix_status (*vp_row_reader)(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error);

/* Starts zeroed. */
typedef struct {
    int orientation;
    vastpix_shape stored;
    vp_row_reader read_stored_row;
    bool shares_allowance; /* with the format: each has half */
    vp_stash picture;      /* as it is stored */
    uint8_t *part;         /* of that, for some upright rows */
    vp_view band;          /* those rows, in `part` */
} vp_turner;

/* Changes the source's shape, resolution and wants from those of the stored picture to the upright one's. */
void vp_turn_source(vp_turner *turner, vp_source *source, int orientation, vp_row_reader read_stored_row);
vastpix_status vp_read_upright_row(vp_turner *turner, vp_source *source, int64_t y, uint8_t *row,
                                   vastpix_error *error);
void vp_close_turner(vp_turner *turner);

/* What the format may use, and the turner too. */
static inline int64_t vp_turning_allowance(const vp_turner *turner, const vp_source *source) {
    return source->share.allowance >> turner->shares_allowance;
}

#endif

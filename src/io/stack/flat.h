/* Samples that lie one after the other, and arrays with named axes among them. */
#ifndef VP_FLAT_H
#define VP_FLAT_H

#include "io/sink.h"
#include "io/source.h"
#include "io/spill.h"

/* One of the first three is set. A source or a sink is flat. */
typedef struct {
    vp_source *source;
    vp_sink *sink;
    const vp_stash *stash;
    vastpix_type type;
} vp_flat;

typedef enum { VP_READING, VP_WRITING } vp_direction;

vastpix_status vp_move_samples(vp_flat flat, vp_direction direction, int64_t first, int64_t count,
                               void *samples, vastpix_error *error);

/* A view of packed pixels, as part of one of the pages that the samples make. */
vastpix_status vp_move_rect(vp_flat flat, vp_direction direction, const vastpix_shape *shape, int64_t page,
                            const vp_view *view, vastpix_error *error);

/* Copies an array into another order of its axes. `listener` may cancel that. */
vastpix_status vp_transpose(vp_flat from, const vp_axes *from_axes, vp_flat to, const vp_axes *to_axes,
                            vp_listener *listener, vastpix_error *error);

/* The page that holds a channel of a plane, of an array in page order. `batch` numbers the plane's item. */
int64_t vp_page_of_plane(const vp_axes *axes, const vp_axes *batch, const vp_view *plane, int channel);

/* What moves through a buffer goes in pieces of at most so many bytes. In a whole page, each is a run of
 * pixels. */
enum { VP_PIECE_BYTES = 256 << 10 };
int64_t vp_buffered_pieces(vp_rect area, const vastpix_shape *page);
vp_view vp_buffered_piece(vp_rect area, const vastpix_shape *page, int64_t index, void *buffer);

#endif

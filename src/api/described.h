/* An array's description, as vastpix_options has it, in the forms that lowering takes. */
#ifndef VP_DESCRIBED_H
#define VP_DESCRIBED_H

#include "plan/lowering.h"

typedef struct {
    vp_series series;
    vp_metadata metadata;
    vp_axes batch;
    vp_arena arena;
} vp_described;

/* Fills in the series and the metadata from a text, which may be NULL, and checks them against the shape. */
vastpix_status vp_take_description(const char *text, const vastpix_shape *shape, vp_arena *arena,
                                   vp_series *series, vp_metadata *metadata, vastpix_error *error);

/* Free `*described` even if this fails. It is NULL without a text. `shape` tells whether z is a batch axis.
 */
vastpix_status vp_read_described(const char *text, const vastpix_shape *shape, vp_described **described,
                                 vastpix_error *error);
void vp_free_described(vp_described *described);

/* What the notes point to lasts as long as the series and the arena do. False if memory ran
 * out. */
bool vp_note_input(const vp_series *series, const vp_metadata *metadata, int channels, vp_arena *arena,
                   vp_input_notes *notes);
bool vp_note_described(const vp_described *described, const vastpix_shape *shape, vp_arena *arena,
                       vp_input_notes *notes);

#endif

/* Relaxing on the host, a block at a time. A visit brings one block to rest, and wakes those of its
 * neighbours that it has something to offer. The one with the best offer is visited next. So a state that
 * winds its way through the array costs a block for each block that it crosses. */
#ifndef VP_FIELD_H
#define VP_FIELD_H

#include "steps/flood/flood.h"

/* A sample, or a block. Each channel of each batch item is a layer. */
typedef struct {
    int64_t at[VP_SPACE_AXES], layer;
} vp_place_in_field;

/* Blocks start at multiples of their sides, and each that is there has a slot. */
typedef struct vp_field {
    const vp_op *op;
    vp_box area;
    int64_t sides[VP_SPACE_AXES];
    int64_t slot_count;
    int64_t (*find)(struct vp_field *field, const vp_place_in_field *block); /* -1 if it is not there */
    vp_place_in_field (*locate)(struct vp_field *field, int64_t slot);
    /* The state or the bound of a sample in the area, valid until the next call; NULL if its block is not
     * there. Shortens `count` to the samples that follow in the same way. */
    uint8_t *(*samples)(struct vp_field *field, bool bounds, const vp_place_in_field *sample, int64_t *count);
    int64_t strides[2]; /* between states, and between bounds */

    vp_pages queue;
    int64_t waiting; /* blocks in the queue's heap; -1 while there is none, so that threads may wake blocks at
                        once */
} vp_field;

/* Sets the op, the area and the sides, and makes the queue for at most so many slots. Close it even if this
 * fails. */
vastpix_status vp_open_field(vp_field *field, const vp_op *op, const vp_box *area, int64_t layers,
                             int64_t allowance, vastpix_error *error);
void vp_close_field(vp_field *field);

/* The blocks that the area touches along an axis, and the number of one of all those. */
int64_t vp_blocks_along(const vp_field *field, int axis);
int64_t vp_block_number(const vp_field *field, const vp_place_in_field *block);
vp_place_in_field vp_numbered_block(const vp_field *field, int64_t number);
/* What a block has of the area. */
vp_box vp_block_box(const vp_field *field, const vp_place_in_field *block);

void vp_wake_block(vp_field *field, int64_t slot, double offer);
/* True if it was awake. */
bool vp_lull_block(vp_field *field, int64_t slot);

/* A thread's memory for visits, which the first of these sets out. */
enum { VP_VISIT_BYTES = 224 << 10 };
typedef struct {
    void (*prepare)(const vp_field *field, void *memory);
    void (*visit)(vp_field *field, int64_t slot, bool is_first, void *memory);
} vp_visitor;
extern const vp_visitor vp_visitor_portable;

/* Visits until no block is awake. */
vastpix_status vp_bring_to_rest(vp_field *field, const vp_visitor *visitor, void *memory,
                                vp_listener *listener, vastpix_error *error);

#endif

/* Where the samples of a value lie in an input. Metadata follows the steps by this, and steps find axes and
 * channels by their names in it. */
#ifndef VP_PLACING_H
#define VP_PLACING_H

#include "base/arena.h"
#include "base/axes.h"
#include "base/box.h"
#include "io/place.h"

/* Sample i covers what the input has from start + i * step to start + (i + 1) * step along its axis `name`.
 */
typedef struct {
    char name; /* 0 if the value lacks the axis */
    double start, step;
    double
        spacing; /* of the input, in the placing's unit; 0 if it has none, and NaN if it has another unit */
} vp_placed_axis;

enum { VP_FOREIGN_CHANNEL = -1 };

typedef struct {
    int input;               /* which one; the main input is 0 */
    const vp_map_grid *grid; /* of that; NULL unless it is georeferenced */
    vp_placed_axis space[VP_SPACE_AXES];
    const char *unit; /* of its spacing; or NULL */
    bool has_spacing_of_grid;
    vp_axes batch;                          /* the axes that number its items */
    int64_t batch_starts[VASTPIX_MAX_RANK]; /* of each of those, in the input */
    bool mixes_items;                       /* a step has worked along one of them */

    /* Which channel each is: input * VP_MAX_CHANNELS + channel, or a foreign one. NULL if they are the
     * input's. */
    const int *channels;
    const char *const *channel_names; /* NULL if none has a name; else "" for one that has none */
    bool holds_labels;                /* its values name classes, so that none lies between two of them */
} vp_placing;

/* A copy to change; NULL if memory ran out. */
vp_placing *vp_copy_placing(const vp_placing *placing, vp_arena *arena);

/* Gives the copy `count` foreign channels without names, and the arrays to fill in. False if memory ran out.
 */
bool vp_place_channels(vp_placing *placing, int count, vp_arena *arena, int **channels, const char ***names);

static inline int vp_channel_in_input(const vp_placing *placing, int channel) {
    return placing->channels ? placing->channels[channel] : placing->input * VP_MAX_CHANNELS + channel;
}

static inline const char *vp_channel_name(const vp_placing *placing, int channel) {
    return placing->channel_names ? placing->channel_names[channel] : "";
}

static inline double vp_spacing_along(const vp_placing *placing, int axis) {
    return placing->space[axis].spacing * placing->space[axis].step;
}

static inline bool vp_keeps_plane_axes(const vp_placing *placing) {
    return placing->space[VP_X].name == 'x' && placing->space[VP_Y].name == 'y';
}

/* The map grid of a value of this shape, which has one. */
vp_map_grid vp_placed_grid(const vp_placing *placing, const vastpix_shape *shape);

/* Fails if the two come from inputs that lie differently on the map. */
vastpix_status vp_check_same_place(const vp_placing *a, const vastpix_shape *a_shape, const vp_placing *b,
                                   const vastpix_shape *b_shape, vastpix_error *error);

/* How a batch axis numbers the items: `inner` of them lie between two neighbours along it. */
typedef struct {
    int place; /* among the batch axes */
    int64_t length, inner;
} vp_batch_axis;

/* Sets `axis` to VP_X, VP_Y, VP_Z or VP_BATCH, and for the last `in_batch` too. The error lists the axes. */
vastpix_status vp_find_named_axis(const vp_placing *placing, const vastpix_shape *shape, const char *name,
                                  int *axis, vp_batch_axis *in_batch, vastpix_error *error);

#endif

/* Named axes, slowest first: x, y and z are space, c is channels, and any other letter is a batch axis. */
#ifndef VP_AXES_H
#define VP_AXES_H

#include "base/view.h"

typedef struct {
    char name;
    int64_t length;
    double spacing;              /* between its samples; 0 if unknown */
    char unit[24];               /* of that, as its file spells it; or "" */
    double origin;               /* of its first sample, in that unit */
    bool descends;               /* positions fall along it, by the spacing */
    bool has_unread_coordinates; /* in its store */
    int32_t chunk, shard;        /* their sides, in a file that has them; else 0 */
    const char *dimension;       /* what a store calls it; or NULL */
} vp_axis;

typedef struct {
    int rank;
    vp_axis at[VASTPIX_MAX_RANK];
} vp_axes;

typedef struct {
    char text[VASTPIX_MAX_RANK + 1];
} vp_axis_names;

/* Its position, or -1. */
int vp_find_axis(const vp_axes *axes, int name);
/* 0 if there is no such axis. */
int64_t vp_axis_length(const vp_axes *axes, int name);
void vp_add_axis(vp_axes *axes, vp_axis axis);
void vp_remove_axis(vp_axes *axes, int name);
/* For an axis whose sample i starts at start + i * step of the old one. */
void vp_resample_axis(vp_axis *axis, int64_t length, double start, double step);

vp_axis_names vp_names_of(const vp_axes *axes);
/* Of two orders of the same axes. Where an axis of length 1 stands does not matter. */
bool vp_same_order(vp_axes a, vp_axes b);
/* "(31, 61, 57)" */
vp_phrase vp_describe_lengths(const vp_axes *axes);
bool vp_same_lengths(const vp_axes *a, const vp_axes *b);
/* The product of the lengths from `first` on. Saturates at VP_HUGE. */
int64_t vp_samples_from(const vp_axes *axes, int first);
/* The same of their chunks' sides. */
int64_t vp_chunk_samples(const vp_axes *axes);

/* Where an item of a batch lies along one of its axes. */
static inline int64_t vp_index_along(const vp_axes *batch, int axis, int64_t item) {
    return item / vp_samples_from(batch, axis + 1) % batch->at[axis].length;
}

/* Checks the names, and gives one to each axis. An axis whose name changes loses its spacing. */
vastpix_status vp_rename_axes(vp_axes *axes, const char *names, vastpix_error *error);

/* Those along which items are filtered alone. With `planes`, z is one of them. */
vp_axes vp_batch_axes(const vp_axes *axes, bool planes);
/* The batch is all of `batch`, whichever of those axes the array has. */
vastpix_shape vp_shape_of_axes(const vp_axes *axes, const vp_axes *batch, vastpix_type type);
/* All samples as one signal. */
static inline vastpix_shape vp_flat_shape(const vp_axes *axes, vastpix_type type) {
    return (vastpix_shape){
        .width = vp_samples_from(axes, 0), .height = 1, .channels = 1, .type = type, .is_signal = true};
}
/* Those of n, z, y, x and c that the shape has. */
vp_axes vp_axes_of_shape(const vastpix_shape *shape);

/* A page is a plane with or without the channels. This counts the axes before those of a page, if the last
 * ones are y, x and c in that order, as far as it has them; else it is -1. */
int vp_outer_rank(const vp_axes *axes);
/* The nearest order that ends in a page. */
vp_axes vp_in_page_order(const vp_axes *axes);
/* With the third axis from the end moved to the end. */
vp_axes vp_with_planes_last(vp_axes axes);
/* Of axes in page order. */
vastpix_shape vp_page_shape(const vp_axes *axes, vastpix_type type);
int64_t vp_page_count(const vp_axes *axes);

/* Finds the channel that `length` bytes of text name: by its number from 1, or by its name, in any case if
 * that is not in doubt. `names` may be NULL. */
vastpix_status vp_find_channel(const char *text, size_t length, const char *const *names, int channels,
                               int *channel, vastpix_error *error);

#endif

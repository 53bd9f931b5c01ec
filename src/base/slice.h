/* Slices: parts of an array along its own axes, as a file stores it. Jobs work on boxes and views instead. */
#ifndef VP_SLICE_H
#define VP_SLICE_H

#include "base/axes.h"

typedef struct {
    int rank;
    int64_t start[VASTPIX_MAX_RANK], length[VASTPIX_MAX_RANK];
    vastpix_type type;
    uint8_t *data; /* its first sample; NULL if it only says which part is meant */
    int64_t stride[VASTPIX_MAX_RANK];
} vp_slice;

vp_slice vp_whole_slice(const vp_axes *axes, vastpix_type type);
/* Saturates at VP_HUGE. */
int64_t vp_slice_samples(const vp_slice *slice);

static inline int64_t vp_slice_bytes(const vp_slice *slice) {
    return vp_mul(vp_slice_samples(slice), vp_type_size(slice->type));
}

/* The same part in memory without gaps. `order` lists the axes, slowest first; NULL leaves them as they are.
 */
vp_slice vp_packed_slice(vp_slice slice, void *data, const int *order);
/* What lies in `bounds` of a slice that overlaps those. */
vp_slice vp_cut_slice(vp_slice slice, const vp_slice *bounds);
/* The largest slice with which a run of samples starts; they are numbered along the last axis first. */
vp_slice vp_slice_of_run(const vp_slice *whole, int64_t first, int64_t count);

/* Part of a view, along the axes of an array whose items `batch` numbers: the items from `first` on that
 * follow each other along one axis. Sets `count` to how many those are. */
vp_slice vp_slice_of_view(const vp_axes *axes, const vp_axes *batch, const vp_view *view, int64_t first,
                          int64_t *count);

/* The cells of a grid that a slice touches, numbered along the last axis first. A cell has its full size even
 * where it passes the array's end. */
int64_t vp_cell_count(const vp_slice *slice, const int64_t *sides);
vp_slice vp_nth_cell(const vp_slice *slice, const int64_t *sides, int64_t index);
int64_t vp_cell_index(const vp_slice *slice, const int64_t *sides, const vp_slice *cell);

/* Copies where the two overlap. */
void vp_copy_slice(const vp_slice *to, const vp_slice *from);
void vp_fill_slice(const vp_slice *slice, const void *sample);

/* Moves a part of the memory at `base` to or from the same place of a copy of that memory in a file. A read
 * may bring what lies between its rows too. False with errno set. */
bool vp_move_slice(const vp_slice *part, const uint8_t *base, int descriptor, int64_t offset, bool writes);

#endif

/* What the engine asks of the CPU or a GPU. A backend serves one job; each worker belongs to one thread at a
 * time, and does its work in order, but possibly after the call that asked for it has returned. */
#ifndef VP_BACKEND_H
#define VP_BACKEND_H

#include "plan/plan.h"
#include "steps/range/range.h"
#include "steps/threshold/otsu.h"

#include <math.h>

/* Adds the finite samples of some channels to `table`, which started as zeros.
 *
 * Without `bin_count`, a channel has two entries: the maxima of ~key and key, for key = vp_order_key(sample).
 * Otherwise it has that many counts, binned by bins[channel]. A u8 sample is its own bin. */
typedef struct {
    vp_view samples;
    int first_channel, channel_count;
    int64_t bin_count;
    const vp_bins *bins; /* like `table`, in the backend's memory */
    uint64_t *table;
} vp_tally;

static inline vp_range vp_range_from_keys(const uint64_t keys[2]) {
    return keys[1] ? (vp_range){vp_from_order_key(~keys[0]), vp_from_order_key(keys[1])}
                   : (vp_range){INFINITY, -INFINITY};
}

/* Adds some samples to a histogram. Workers may add to the same one at once. */
typedef struct {
    const vp_op *op;
    vp_binning binning;
    vp_view samples;
    vp_rect cells;   /* those that `counts` has rows for */
    uint8_t *counts; /* in the backend's memory */
    int64_t row_stride;
    uint8_t *scratch;
} vp_counting;

/* The regions of one tile. Each channel has an entry in `links` for each sample of the rim.
 *
 * With `surveys`, the output is left alone and the links are written. A sample in no region, or beyond the
 * tile, gets VP_NO_REGION. One sample of each region gets ~weight, and the others that one's place in the
 * rim; but in a region that is heavy enough already, any number may get a sufficient weight. Otherwise the
 * output is written (on the CPU it may be the input), and a link that is not 0 says that its region is kept.
 */
enum { VP_NO_REGION = INT32_MIN };
typedef struct {
    vp_task task;
    vp_rim rim;
    int32_t *links; /* in the backend's memory */
    bool surveys;
} vp_labelling;

typedef struct vp_backend vp_backend;

struct vp_backend {
    vp_backend_model model;
    /* Provides the plan's backend memory, on VP_SCRATCH_ALIGNMENT, until `close`. */
    vastpix_status (*reserve)(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error);
    /* A thread other than the caller's brackets its use of a worker with these. */
    vastpix_status (*enter)(vp_backend *self, int worker, vastpix_error *error);
    void (*leave)(vp_backend *self);
    /* Several tasks are a chain that the model fuses: only the first has an `a`, and only the last an `out`.
     */
    vastpix_status (*run)(vp_backend *self, int worker, const vp_task *tasks, int count,
                          vastpix_error *error);
    vastpix_status (*tally)(vp_backend *self, int worker, const vp_tally *tally, vastpix_error *error);
    vastpix_status (*count)(vp_backend *self, int worker, const vp_counting *counting, vastpix_error *error);
    vastpix_status (*label)(vp_backend *self, int worker, const vp_labelling *labelling,
                            vastpix_error *error);
    /* A few bytes from the host, which it is done with when it returns. */
    vastpix_status (*upload)(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error);
    /* Any strides. If one view is on the host and one on the GPU, the latter is packed, and the call is done
     * with the former when it returns. */
    vastpix_status (*copy)(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error);
    vastpix_status (*clear)(vp_backend *self, int worker, void *memory, int64_t bytes, vastpix_error *error);
    vastpix_status (*wait)(vp_backend *self, int worker, vastpix_error *error);
    /* Names the kernel that `run` uses for `op`. */
    vp_phrase (*describe)(const vp_backend *self, const vp_op *op);
    /* `status` is the job's so far; returns it, or a failure of its own. */
    vastpix_status (*close)(vp_backend *self, vastpix_status status, vastpix_error *error);
};

#endif

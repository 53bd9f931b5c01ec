/* A zone that lies wholly in the tile is this worker's alone; the counts of any other are
 * added atomically, after they have been gathered apart if that pays. */
#include "steps/histogram/histogram.h"

#include "steps/histogram/cpu/bytes.h"
#include "steps/range/cpu/ruler.h"

#include <stdatomic.h>

enum { RUN = 256, LEAST_FOR_BYTE_TABLES = 4096 };
/* The most counts that a tile gathers apart before it adds them to the state. */
enum { MAX_LOCAL_COUNTS = 1 << 16 };

typedef struct {
    const vp_task *task;
    const vp_bin_choice *choice;
    vp_binning binning;
    int32_t byte_bins[BYTE_VALUES];
    uint8_t *counts; /* of the current zone's first channel */
    int64_t row_stride;
    bool is_shared;
} counter;

INLINE void add_count(uint8_t *row, int64_t bin, uint64_t count, bool is_shared) {
    if (is_shared)
        atomic_fetch_add_explicit((_Atomic uint64_t *)row + bin, count, memory_order_relaxed);
    else
        ((uint64_t *)row)[bin] += count;
}

/* Sets the bins of `count` samples, or -1, and may set some more. */
INLINE void find_bins(const counter *c, lane_type type, const uint8_t *samples, int64_t count,
                      int32_t *bins) {
    const vp_binning binning = c->binning;
    const vec last = splat(F64, c->choice->bins - 1);
    for (int64_t i = 0; i < count; i += lanes_of(F64)) {
        uint8_t tail[VECTOR_BYTES] = {0};
        const uint8_t *from = samples + i * size_of(type);
        if (i + lanes_of(F64) > count)
            from = memcpy(tail, from, (count - i) * size_of(type));
        vec v = load_as(F64, type, from, 0);
        vec counted = at_least(F64, v, splat(F64, binning.counted.low)) &
                      at_least(F64, splat(F64, binning.counted.high), v);
        vec bin = c->choice->whole_numbers ? (vec)((vf64)v - binning.counted.low)
                                           : floor_f64(measure(binning.ruler, v));
        store_low((uint8_t *)&bins[i], VECTOR_BYTES / 2,
                  round_f64_to_i32(pick(counted, minimum(F64, bin, last), splat(F64, -1))));
    }
}

INLINE void count_rows(const counter *c, lane_type type, const vp_view *view, bool is_shared) {
    const int64_t channels = view->channels, length = view->rect.width * channels, row_stride = c->row_stride;
    uint8_t *const first_row = c->counts, *const end = first_row + channels * row_stride;
    for (int64_t y = 0; y < view->rect.height; y++) {
        uint8_t *row = first_row;
        for (int64_t start = 0; start < length; start += RUN) {
            const uint8_t *samples = view->data + y * view->row_stride + start * size_of(type);
            const int64_t count = vp_min(RUN, length - start);
            int32_t bins[RUN];
            if (type != U8)
                find_bins(c, type, samples, count, bins);
            for (int64_t i = 0; i < count; i++) {
                int32_t bin = type == U8 ? c->byte_bins[samples[i]] : bins[i];
                if (bin >= 0)
                    add_count(row, bin, 1, is_shared);
                row = row + row_stride == end ? first_row : row + row_stride;
            }
        }
    }
}

static void count_samples(const counter *c, const vp_view *view) {
    if (c->is_shared)
        WITH_CONSTANT_TYPE(view->type, count_rows(c, TYPE, view, true))
    else
        WITH_CONSTANT_TYPE(view->type, count_rows(c, TYPE, view, false))
}

static void count_zone(counter *c, const vp_view *view) {
    const int64_t bins = c->choice->bins, area = view->rect.width * view->rect.height;
    if (view->type == VASTPIX_U8 && view->channels == 1 && area >= LEAST_FOR_BYTE_TABLES) {
        uint64_t values[BYTE_VALUES] = {0};
        KERNEL(count_bytes)(view, values);
        for (int value = 0; value < BYTE_VALUES; value++)
            if (values[value] && c->byte_bins[value] >= 0)
                add_count(c->counts, c->byte_bins[value], values[value], c->is_shared);
        return;
    }
    if (!c->is_shared || bins * view->channels > MAX_LOCAL_COUNTS || 8 * area < bins) {
        count_samples(c, view);
        return;
    }
    uint8_t *shared = c->counts;
    uint64_t *local = memset(c->task->scratch, 0, bins * view->channels * sizeof *local);
    c->counts = (uint8_t *)local;
    c->row_stride = bins * (int64_t)sizeof *local;
    c->is_shared = false;
    count_samples(c, view);
    for (int channel = 0; channel < view->channels; channel++, local += bins)
        for (int64_t bin = 0; bin < bins; bin++)
            if (local[bin])
                add_count(shared + channel * c->task->out->row_stride, bin, local[bin], true);
}

static bool run_histogram(const vp_task *task) {
    const vp_op *op = task->op;
    const vp_view *samples = &task->in[0];
    const vp_window size = op->state.zone;
    const vp_rect zones = vp_zones_of(op, samples->rect);
    counter c = {.task = task, .choice = &vp_histogram_of(op)->choice};
    c.binning = vp_make_binning(c.choice, vp_needs_range(c.choice) ? vp_range_in_row(&task->in[1], 0)
                                                                   : c.choice->limits);
    for (int value = 0; samples->type == VASTPIX_U8 && value < BYTE_VALUES; value++)
        c.byte_bins[value] = vp_histogram_bin(&c.binning, c.choice->bins, value);
    for (int64_t y = zones.y; y < vp_bottom(zones); y++) {
        for (int64_t x = zones.x; x < vp_right(zones); x++) {
            vp_rect zone = vp_intersect((vp_rect){x * size.width, y * size.height, size.width, size.height},
                                        vp_whole(&op->input));
            vp_view part = vp_subview(samples, vp_intersect(zone, samples->rect));
            int64_t index = (y - task->zones.y) * task->zones.width + x - task->zones.x;
            c.row_stride = task->out->row_stride;
            c.counts = task->out->data + index * samples->channels * c.row_stride;
            c.is_shared = part.rect.width < zone.width || part.rect.height < zone.height ||
                          op->input.depth > 1 || vp_pooled_items(op) > 1;
            count_zone(&c, &part);
        }
    }
    return true;
}

static int64_t local_bytes(const vp_op *op) {
    return vp_min(vp_zone_words(op), MAX_LOCAL_COUNTS) * (int64_t)sizeof(uint64_t);
}

CPU_KERNEL(histogram) = {
    .run = run_histogram, .scratch_bytes = local_bytes, .nanoseconds_per_byte = 0.64, .is_atomic = true};

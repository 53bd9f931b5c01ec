/* Folds a run of outputs at a time, in plain loops that the compiler turns into vectors. Floats are ordered
 * by their keys. */
#include "steps/geometry/fold.h"

#include "cpu/kernels/vector.h"
#include "steps/median/median.h"

#include <math.h>

/* A median keeps all keys of its outputs, so it takes fewer. */
enum { RUN = 1024, MEDIAN_RUN = 32 };

/* Outputs of one row. Their groups are alike; member k of output i is at first + i * step + k * stride. */
typedef struct {
    const vp_folding *folding;
    const uint8_t *first, *centres;
    uint8_t *out, *scratch;
    int64_t count, members, step, stride, centre_step;
} run;

/* Member k of every output, packed. */
INLINE const void *members_at(const run *r, lane_type type, int64_t k) {
    const uint8_t *from = r->first + k * r->stride;
    if (r->step == size_of(type)) {
        for (int64_t at = 0; at < r->count * size_of(type); at += 64)
            prefetch(from, at + 2 * r->stride);
        return from;
    }
    for (int64_t i = 0; i < r->count; i++)
        memcpy(r->scratch + i * size_of(type), from + i * r->step, size_of(type));
    return r->scratch;
}

INLINE double sample_of(lane_type type, const void *row, int64_t i) {
    return type == U8    ? ((const uint8_t *)row)[i]
           : type == U16 ? ((const uint16_t *)row)[i]
           : type == I16 ? ((const int16_t *)row)[i]
           : type == I32 ? (double)((const int32_t *)row)[i]
           : type == F32 ? ((const float *)row)[i]
                         : ((const double *)row)[i];
}

INLINE int32_t key32_of(lane_type type, const void *row, int64_t i, int32_t of_nan) {
    if (type < I32)
        return type == U8    ? ((const uint8_t *)row)[i]
               : type == U16 ? ((const uint16_t *)row)[i]
                             : ((const int16_t *)row)[i];
    int32_t bits;
    memcpy(&bits, (const int32_t *)row + i, sizeof bits);
    return type == I32 ? bits : (bits & INT32_MAX) > 0x7F800000 ? of_nan : bits ^ (bits >> 31 & INT32_MAX);
}

INLINE int64_t key64_of(lane_type type, const void *row, int64_t i, int64_t of_nan) {
    (void)type;
    int64_t bits;
    memcpy(&bits, (const int64_t *)row + i, sizeof bits);
    return (bits & INT64_MAX) > 0x7FF0000000000000 ? of_nan : bits ^ (bits >> 63 & INT64_MAX);
}

/* The greatest and the least key are those of NaNs. */
INLINE void store_key32(lane_type type, int32_t key, uint8_t *out, int64_t i) {
    if (type == F32)
        key = key == INT32_MAX || key == INT32_MIN ? 0x7FC00000 : key ^ (key >> 31 & INT32_MAX);
    if (type == U8)
        out[i] = (uint8_t)key;
    else if (type < I32)
        ((uint16_t *)out)[i] = (uint16_t)key;
    else
        ((int32_t *)out)[i] = key;
}

INLINE void store_key64(lane_type type, int64_t key, uint8_t *out, int64_t i) {
    (void)type;
    ((int64_t *)out)[i] =
        key == INT64_MAX || key == INT64_MIN ? 0x7FF8000000000000 : key ^ (key >> 63 & INT64_MAX);
}

/* The median is the greatest key that has at most half of the others below it, found bit by bit. */
#define DEFINE_ON_KEYS(bits) \
    INLINE void fold_extreme##bits(const run *r, lane_type type, bool is_max) { \
        int##bits##_t best[RUN]; \
        const int##bits##_t of_nan = is_max ? INT##bits##_MAX : INT##bits##_MIN; \
        const int64_t count = r->count; \
        for (int64_t i = 0; i < count; i++) \
            best[i] = ~of_nan; \
        for (int64_t k = 0; k < r->members; k++) { \
            const void *row = members_at(r, type, k); \
            for (int64_t i = 0; i < count; i++) { \
                const int##bits##_t key = key##bits##_of(type, row, i, of_nan); \
                best[i] = (is_max ? key > best[i] : key < best[i]) ? key : best[i]; \
            } \
        } \
        uint8_t *out = r->out; \
        for (int64_t i = 0; i < count; i++) \
            store_key##bits(type, best[i], out, i); \
    } \
\
    INLINE void fold_median##bits(const run *r, lane_type type) { \
        typedef int##bits##_t key; \
        key(*keys)[MEDIAN_RUN] = (key(*)[MEDIAN_RUN])(r->scratch + RUN * sizeof(double)); \
        key valid[MEDIAN_RUN] = {0}, upper[MEDIAN_RUN], lower[MEDIAN_RUN], below[MEDIAN_RUN]; \
        for (int64_t k = 0; k < r->members; k++) { \
            const void *row = members_at(r, type, k); \
            memset(keys[k], 0, sizeof keys[k]); \
            for (int64_t i = 0; i < r->count; i++) { \
                keys[k][i] = key##bits##_of(type, row, i, INT##bits##_MAX); \
                valid[i] += !is_real(type) || keys[k][i] != INT##bits##_MAX; \
            } \
        } \
        for (int i = 0; i < MEDIAN_RUN; i++) \
            upper[i] = type < I32 ? (key)least(type) : INT##bits##_MIN; \
        for (int64_t bit = 8 * size_of(type) - 1; bit >= -1; bit--) { \
            key tried[MEDIAN_RUN]; \
            for (int i = 0; i < MEDIAN_RUN; i++) { \
                tried[i] = (key)((uint##bits##_t)upper[i] + (bit < 0 ? 0 : (uint##bits##_t)1 << bit)); \
                below[i] = 0; \
            } \
            for (int64_t k = 0; k < r->members; k++) \
                for (int i = 0; i < MEDIAN_RUN; i++) \
                    below[i] += keys[k][i] < tried[i]; \
            for (int i = 0; i < MEDIAN_RUN; i++) \
                upper[i] = below[i] <= valid[i] / 2 ? tried[i] : upper[i]; \
        } \
        for (int i = 0; i < MEDIAN_RUN; i++) \
            lower[i] = INT##bits##_MIN; \
        for (int64_t k = 0; k < r->members; k++) \
            for (int i = 0; i < MEDIAN_RUN; i++) \
                lower[i] = keys[k][i] < upper[i] && keys[k][i] > lower[i] ? keys[k][i] : lower[i]; \
        for (int64_t i = 0; i < r->count; i++) { \
            _Alignas(8) uint8_t middles[2 * sizeof(double)]; \
            store_key##bits(type, valid[i] % 2 || below[i] < valid[i] / 2 ? upper[i] : lower[i], middles, \
                            0); \
            store_key##bits(type, upper[i], middles, 1); \
            const double middle = vp_middle_mean(vp_load((vastpix_type)type, middles), \
                                                 vp_load((vastpix_type)type, middles + size_of(type))); \
            vp_store((vastpix_type)type, r->out + i * size_of(type), \
                     valid[i] < (r->folding->skips_nan ? 1 : r->members) ? NAN : middle); \
        } \
    }
DEFINE_ON_KEYS(32)
DEFINE_ON_KEYS(64)

INLINE void fold_short_sums(const run *r, lane_type type) {
    int32_t *restrict sums = memset(r->out, 0, r->count * sizeof *sums);
    for (int64_t k = 0, count = r->count; k < r->members; k++) {
        const void *row = members_at(r, type, k);
        for (int64_t i = 0; i < count; i++)
            sums[i] += key32_of(type, row, i, 0);
    }
}

INLINE void fold_sums(const run *r, lane_type type, bool squares) {
    double sums[RUN], centres[RUN];
    const int64_t count = r->count;
    const bool skips_nan = is_real(type) && r->folding->skips_nan;
    for (int64_t i = 0; i < count; i++) {
        sums[i] = 0;
        centres[i] = squares ? *(const double *)(r->centres + i * r->centre_step) : 0;
    }
    for (int64_t k = 0; k < r->members; k++) {
        const void *row = members_at(r, type, k);
        for (int64_t i = 0; i < count; i++) {
            const double sample = sample_of(type, row, i),
                         term = squares ? (sample - centres[i]) * (sample - centres[i]) : sample;
            sums[i] += skips_nan & isnan(sample) ? 0 : term;
        }
    }
    for (int64_t i = 0; i < count; i++)
        ((double *)r->out)[i] = isnan(sums[i]) ? NAN : sums[i];
}

INLINE void fold_run(const run *r, lane_type type) {
    switch (r->folding->method) {
    case VP_FOLD_MAX: type == F64 ? fold_extreme64(r, type, true) : fold_extreme32(r, type, true); break;
    case VP_FOLD_MIN: type == F64 ? fold_extreme64(r, type, false) : fold_extreme32(r, type, false); break;
    case VP_FOLD_MEDIAN: type == F64 ? fold_median64(r, type) : fold_median32(r, type); break;
    case VP_FOLD_SUM: type < I32 ? fold_short_sums(r, type) : fold_sums(r, type, false); break;
    default: fold_sums(r, type, true); break;
    }
}

/* Sets the run that starts at this sample of an output row. */
static void find_run(const vp_task *task, int64_t y, int64_t sample, run *r) {
    const vp_folding *folding = r->folding;
    const int64_t channels = task->out->channels, x = task->out->rect.x + sample / channels,
                  size = vp_type_size(task->in->type);
    const int channel = (int)(sample % channels);
    const bool is_across = folding->axis == VP_X || folding->axis == VP_CHANNEL_AXIS;
    if (folding->method == VP_FOLD_SQUARES)
        r->centres = vp_fold_source(task, 1, x, y, channel, &r->members);
    r->first = vp_fold_source(task, 0, x, y, channel, &r->members);
    r->out = vp_at(task->out, x, y) + channel * task->out->channel_stride;
    r->count = task->out->rect.width * channels - sample;
    r->step = size;
    r->centre_step = sizeof(double);
    if (is_across && channels > 1) {
        r->count = folding->axis == VP_X ? channels - channel : 1;
    } else if (folding->axis == VP_CHANNEL_AXIS) {
        r->step = task->in->pixel_stride;
    } else if (is_across) {
        r->step = folding->group * size;
        r->centre_step = 0;
        r->count = vp_clamp(folding->length / folding->group - x, 1, r->count);
    }
    r->count = vp_min(r->count, folding->method == VP_FOLD_MEDIAN ? MEDIAN_RUN : RUN);
}

static bool run_fold(const vp_task *task) {
    run r = {.folding = vp_folding_of(task->op), .scratch = task->scratch};
    r.stride = vp_fold_stride(r.folding, task->in);
    for (int64_t y = task->out->rect.y; y < vp_bottom(task->out->rect); y++) {
        for (int64_t sample = 0; sample < task->out->rect.width * task->out->channels; sample += r.count) {
            find_run(task, y, sample, &r);
            WITH_CONSTANT_TYPE(task->in->type, fold_run(&r, TYPE))
        }
    }
    return true;
}

static int64_t scratch_bytes(const vp_op *op) {
    const vp_folding *folding = vp_folding_of(op);
    const int64_t keys = folding->method == VP_FOLD_MEDIAN ? vp_mul(folding->group, MEDIAN_RUN) : 0;
    return vp_add(RUN * sizeof(double), vp_mul(keys, vp_max(vp_type_size(op->input.type), 4)));
}

static double nanoseconds(const vp_op *op) {
    const vp_folding *folding = vp_folding_of(op);
    return (double)folding->group * (double)vp_type_size(op->input.type) *
           (folding->method == VP_FOLD_MEDIAN ? 1 : 0.1);
}

CPU_KERNEL(fold) = {.run = run_fold, .scratch_bytes = scratch_bytes, .nanoseconds = nanoseconds};

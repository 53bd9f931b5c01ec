#include "io/chunks/halving.h"

#include <math.h>
#include <string.h>

vp_halving vp_halving_for(const vp_axes *axes, const vp_metadata *metadata) {
    return (vp_halving){.x = vp_find_axis(axes, 'x'),
                        .y = vp_find_axis(axes, 'y'),
                        .alpha = metadata->has_alpha ? vp_find_axis(axes, 'c') : -1,
                        .is_premultiplied = metadata->premultiplied,
                        .has_classes = metadata->is_mask || vp_has_classes(metadata),
                        .has_no_data = metadata->has_no_data,
                        .no_data = metadata->no_data};
}

vp_axes vp_level_axes(vp_axes axes, int level) {
    const int64_t factor = (int64_t)1 << level;
    for (vp_axis *axis = axes.at; axis < axes.at + axes.rank; axis++)
        if (axis->name == 'x' || axis->name == 'y')
            vp_resample_axis(axis, vp_ceil_div(axis->length, factor), 0, (double)factor);
    return axes;
}

vp_slice vp_halved_slice(const vp_halving *halving, vp_slice slice) {
    const int axes[] = {halving->x, halving->y};
    for (int i = 0; i < 2; i++) {
        slice.start[axes[i]] /= 2;
        slice.length[axes[i]] = (slice.length[axes[i]] + 1) / 2;
    }
    slice.data = NULL;
    return slice;
}

/* One channel of two rows, and of the row that they become. */
typedef struct {
    const uint8_t *rows[2], *valid[2];
    uint8_t *to;
    int64_t width, step, to_step;
    int64_t alpha_offset; /* from a sample to its alpha; 0 if it has none, or is that */
    const vp_halving *halving;
    vp_interval holes;
    double hole, beside_hole;
} row_pair;

#define INLINE static inline __attribute__((always_inline))
#define FOR_TYPE(type, act) \
    switch (type) { \
    case VASTPIX_U8: act(uint8_t); break; \
    case VASTPIX_U16: act(uint16_t); break; \
    case VASTPIX_I16: act(int16_t); break; \
    case VASTPIX_I32: act(int32_t); break; \
    case VASTPIX_F32: act(float); break; \
    case VASTPIX_F64: act(double); break; \
    default: act(int64_t); break; \
    }

INLINE double load(vastpix_type type, const uint8_t *sample) {
    double value;
#define LOAD(c_type) \
    { \
        c_type stored; \
        memcpy(&stored, sample, sizeof stored); \
        value = (double)stored; \
    }
    FOR_TYPE(type, LOAD)
    return value;
}

INLINE void store(vastpix_type type, uint8_t *sample, double value){
#define STORE(c_type) memcpy(sample, &(c_type){(c_type)value}, sizeof(c_type))
    FOR_TYPE(type, STORE)}

INLINE double most_frequent(const double *values, int count) {
    if (count > 2 && values[0] != values[1] && values[0] != values[2] && values[0] != values[count - 1])
        return values[1] == values[2] || values[1] == values[count - 1] ? values[1]
               : count > 3 && values[2] == values[3]                    ? values[2]
                                                                        : values[0];
    return values[0];
}

/* Adding quarters keeps the sum of large floats finite. */
INLINE double mean(vastpix_type type, const double *values, const double *weights, int count) {
    double sum = 0, weight = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i] / 4 * weights[i];
        weight += weights[i] / 4;
    }
    if (vp_is_float(type))
        return type == VASTPIX_F32 ? (float)(sum / weight) : sum / weight;
    const double raised = sum / weight + 0.5, whole = (double)(int64_t)raised;
    return whole - (whole > raised);
}

INLINE void halve_any(vastpix_type type, const row_pair *pair, int64_t first) {
    const vp_halving *halving = pair->halving;
    for (int64_t x = first; 2 * x < pair->width; x++) {
        double values[4], weights[4];
        int count = 0;
        for (int i = 0; i < 4; i++) {
            const int64_t column = vp_min(2 * x + i % 2, pair->width - 1);
            const uint8_t *sample = pair->rows[i / 2] + column * pair->step;
            const double alpha = pair->alpha_offset ? load(type, sample + pair->alpha_offset) : 1;
            values[count] = load(type, sample);
            weights[count] = alpha;
            count += !vp_is_within(pair->holes, values[count]) && alpha > 0 &&
                     (!pair->valid[0] || pair->valid[i / 2][column]);
        }
        double value = !count                 ? pair->hole
                       : halving->has_classes ? most_frequent(values, count)
                                              : mean(type, values, weights, count);
        if (count && value >= pair->holes.low && value <= pair->holes.high)
            value = pair->beside_hole;
        store(type, pair->to + x * pair->to_step, value);
    }
}

/* The same for short integers of which none is missing, up to an odd last column. */
#define DEFINE_PLAIN(name, c_type) \
    INLINE void name##_by(const row_pair *pair, int64_t step, int64_t to_step) { \
        typedef c_type sample; \
        const sample *above = (const sample *)pair->rows[0], *below = (const sample *)pair->rows[1]; \
        sample *restrict to = (sample *)pair->to; \
        for (int64_t x = 0, count = pair->width / 2; x < count; x++) \
            to[x * to_step] = (sample)((above[2 * x * step] + above[(2 * x + 1) * step] + \
                                        below[2 * x * step] + below[(2 * x + 1) * step] + 2) >> \
                                       2); \
    } \
    static void name(const row_pair *pair) { \
        const int64_t size = sizeof(c_type); \
        if (pair->step == size && pair->to_step == size) \
            name##_by(pair, 1, 1); \
        else \
            name##_by(pair, pair->step / size, pair->to_step / size); \
    }
DEFINE_PLAIN(halve_u8, uint8_t)
DEFINE_PLAIN(halve_u16, uint16_t)
DEFINE_PLAIN(halve_i16, int16_t)

static void halve_rows(vastpix_type type, const row_pair *pair) {
    const bool is_plain = type <= VASTPIX_I16 && !pair->halving->has_classes && !pair->halving->has_no_data &&
                          !pair->alpha_offset && !pair->valid[0] &&
                          !((uintptr_t)pair->rows[0] % (uintptr_t)vp_type_size(type));
    if (is_plain)
        (type == VASTPIX_U8 ? halve_u8 : type == VASTPIX_U16 ? halve_u16 : halve_i16)(pair);
    const int64_t first = is_plain ? pair->width / 2 : 0;
    switch (type) {
    case VASTPIX_U8: halve_any(VASTPIX_U8, pair, first); break;
    case VASTPIX_U16: halve_any(VASTPIX_U16, pair, first); break;
    case VASTPIX_I32: halve_any(VASTPIX_I32, pair, first); break;
    case VASTPIX_F32: halve_any(VASTPIX_F32, pair, first); break;
    default: halve_any(type, pair, first); break;
    }
}

static row_pair describe_rows(const vp_halving *halving, const vp_slice *to, const vp_slice *from,
                              bool is_masked) {
    const vastpix_type type = from->type;
    const bool has_no_data = halving->has_no_data && vp_holds_no_data(type, halving->no_data);
    return (row_pair){.width = from->length[halving->x],
                      .step = from->stride[halving->x],
                      .to_step = to->stride[halving->x],
                      .halving = halving,
                      .holes = has_no_data ? vp_no_data_interval(type, halving->no_data)
                                           : (vp_interval){.low = INFINITY, .high = -INFINITY},
                      .hole = has_no_data ? vp_no_data_sample(type, halving->no_data)
                              : vp_is_float(type) && halving->alpha < 0 && !is_masked ? NAN
                                                                                      : 0,
                      .beside_hole = has_no_data ? vp_beside_no_data(type, halving->no_data) : 0};
}

void vp_halve_samples(const vp_halving *halving, const vp_slice *to, const vp_slice *from,
                      const uint8_t *valid) {
    const int y = halving->y, c = halving->alpha;
    row_pair pair = describe_rows(halving, to, from, valid);
    int64_t sides[VASTPIX_MAX_RANK];
    for (int i = 0; i < from->rank; i++)
        sides[i] = i == halving->x || i == y ? VP_HUGE : 1;
    for (int64_t index = 0, count = vp_cell_count(from, sides); index < count; index++) {
        const vp_slice cell = vp_nth_cell(from, sides, index), plane = vp_cut_slice(*from, &cell),
                       halved = vp_cut_slice(*to, &cell);
        pair.alpha_offset =
            c < 0 || halving->is_premultiplied ? 0 : (from->length[c] - 1 - cell.start[c]) * from->stride[c];
        for (int64_t row = 0; row < to->length[y]; row++) {
            for (int i = 0; i < 2; i++) {
                const int64_t taken = vp_min(2 * row + i, from->length[y] - 1);
                pair.rows[i] = plane.data + taken * from->stride[y];
                pair.valid[i] = valid ? valid + taken * pair.width : NULL;
            }
            pair.to = halved.data + row * to->stride[y];
            halve_rows(from->type, &pair);
        }
    }
}

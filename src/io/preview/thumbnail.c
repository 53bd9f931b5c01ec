#include "io/preview/preview.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES_A_SIDE = 8 };
/* This share of the pixels turns black, and as many white. */
static const double clipped = 0.005;

/* A pixel is the mean of the finite samples on a grid within its square of the result. */
typedef struct {
    vp_preview preview;
    int64_t side, step; /* of a square, and of the grid */
    vp_interval holes;
    bool has_table;
    uint8_t table[3][VP_SHADES];
    uint8_t *counts;
    double sums[];
} thumbnail;

static void see(void *context, const vp_view *view) {
    thumbnail *self = context;
    const vastpix_shape *shape = &self->preview.shape;
    for (int64_t y = vp_round_up(view->rect.y, self->step); y < vp_bottom(view->rect); y += self->step) {
        for (int64_t x = vp_round_up(view->rect.x, self->step); x < vp_right(view->rect); x += self->step) {
            int64_t place = (y / self->side * shape->width + x / self->side) * shape->channels;
            for (int c = 0; c < shape->channels; c++) {
                double value =
                    vp_load(view->type, vp_at(view, x, y) + (self->has_table ? 0 : c) * view->channel_stride);
                if (isfinite(value) && !vp_is_within(self->holes, value) &&
                    self->counts[place + c] < UINT8_MAX) {
                    value = self->has_table ? self->table[c][(int)value] : value;
                    self->sums[place + c] +=
                        value / (4 * SAMPLES_A_SIDE * SAMPLES_A_SIDE); /* cannot overflow */
                    self->counts[place + c]++;
                }
            }
        }
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool draw(vp_preview *preview, uint8_t *pixels) {
    enum { MOST_SORTED = 65536, PRIME_STEP = 29 };
    thumbnail *self = (thumbnail *)preview;
    int64_t total = vp_shape_bytes(&preview->shape), count = 0;
    double *sorted = malloc(MOST_SORTED * sizeof *sorted), least = INFINITY, most = -INFINITY;
    if (!sorted)
        return false;
    for (int64_t i = 0, known = 0; i < total; i++) {
        double mean = self->sums[i] = self->counts[i] ? self->sums[i] / self->counts[i] : NAN;
        least = fmin(least, mean);
        most = fmax(most, mean);
        if (!isnan(mean) && (total <= MOST_SORTED || known++ % PRIME_STEP == 0))
            sorted[count++] = mean;
    }
    qsort(sorted, count, sizeof *sorted, compare);
    /* A few edges on a blank ground are not clipped away. */
    int64_t cut = (int64_t)(clipped * (double)count);
    if (count && sorted[cut] < sorted[count - 1 - cut]) {
        least = sorted[cut];
        most = sorted[count - 1 - cut];
    }
    free(sorted);
    for (int64_t i = 0; i < total; i++)
        pixels[i] = (uint8_t)vp_quantize(VASTPIX_U8, (self->sums[i] - least) / (most - least) * 255);
    return true;
}

vp_preview *vp_new_thumbnail(const vastpix_shape *result, const vp_metadata *metadata) {
    const bool has_table =
        result->type == VASTPIX_U8 && metadata->colour_table.bytes == sizeof(uint16_t[3][VP_SHADES]);
    int64_t side = vp_shrinking_of(result);
    vastpix_shape shape = {.width = vp_ceil_div(result->width, side),
                           .height = vp_ceil_div(result->height, side),
                           .channels = has_table || result->channels - metadata->has_alpha >= 3 ? 3 : 1,
                           .type = VASTPIX_U8};
    int64_t count = vp_shape_bytes(&shape);
    thumbnail *self = calloc(1, sizeof *self + count * (sizeof(double) + 1));
    if (!self)
        return NULL;
    self->preview =
        (vp_preview){shape, .result = {.see = see, .context = self, .z = result->depth / 2}, .draw = draw};
    self->side = side;
    self->step = vp_ceil_div(side, SAMPLES_A_SIDE);
    self->holes = vp_no_data_interval(result->type, metadata->has_no_data ? metadata->no_data : NAN);
    self->has_table = has_table;
    for (int i = 0; has_table && i < 3 * VP_SHADES; i++)
        self->table[i / VP_SHADES][i % VP_SHADES] = ((const uint16_t *)metadata->colour_table.data)[i] >> 8;
    self->counts = (uint8_t *)(self->sums + count);
    return &self->preview;
}

/* The six sample types and the rule for storing into them. A double holds any sample exactly. */
#ifndef VP_SAMPLE_H
#define VP_SAMPLE_H

#include "vastpix.h"

/* The types that steps take, and those with the one that only counts have. */
enum { VP_TYPE_COUNT = VASTPIX_F64 + 1, VP_RESULT_TYPE_COUNT = VASTPIX_I64 + 1 };

static inline int64_t vp_type_size(vastpix_type type) {
    return type == VASTPIX_U8 ? 1 : type <= VASTPIX_I16 ? 2 : type <= VASTPIX_F32 ? 4 : 8;
}

static inline bool vp_is_float(vastpix_type type) {
    return type == VASTPIX_F32 || type == VASTPIX_F64;
}

const char *vp_type_name(vastpix_type type);

/* The least and greatest values; infinite for floats. */
double vp_type_min(vastpix_type type);
double vp_type_max(vastpix_type type);

/* The value of white, or of an opaque alpha: an integer type's greatest, and 1 for floats. */
static inline double vp_full_scale(vastpix_type type) {
    return vp_is_float(type) ? 1 : vp_type_max(type);
}

/* The narrowest type that holds every value of both. */
vastpix_type vp_common_type(vastpix_type a, vastpix_type b);

/* The type of a difference: u8 gives i16, u16 and i16 give i32, the others stay. */
vastpix_type vp_signed_type(vastpix_type type);

/* What storing `value` leaves: integers round to nearest, ties to even, saturate, and take NaN as 0. */
double vp_quantize(vastpix_type type, double value);

/* The greatest value of the type that is not above `value`, which must not be below the type's least. */
double vp_round_down(vastpix_type type, double value);

/* The samples that a no-data value stands for: those from `low` to `high`, and NaN. As in GDAL, floats that
 * are within a few units of f32's last place count as equal. With `low` above `high` there is only NaN. */
typedef struct {
    double low, high;
} vp_interval;

vp_interval vp_no_data_interval(vastpix_type type, double no_data);

static inline bool vp_is_within(vp_interval interval, double sample) {
    return !(sample < interval.low || sample > interval.high);
}

/* Whether the type has a sample that reads as this no-data value. */
bool vp_holds_no_data(vastpix_type type, double no_data);

/* That sample. */
double vp_no_data_sample(vastpix_type type, double no_data);

/* Where a valid result goes that would read as no-data: the nearest sample towards zero, or up from 0. */
double vp_beside_no_data(vastpix_type type, double no_data);

/* Neither needs alignment. vp_store quantizes, and writes any NaN as the canonical one. */
double vp_load(vastpix_type type, const void *sample);
void vp_store(vastpix_type type, void *sample, double value);

/* Maps doubles to integers of the same order, with -0 below +0. */
uint64_t vp_order_key(double value);
double vp_from_order_key(uint64_t key);

#endif

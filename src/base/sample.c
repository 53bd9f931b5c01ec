#include "base/sample.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    double min, max;
} types[VP_RESULT_TYPE_COUNT] = {
    {"u8", 0, UINT8_MAX},          {"u16", 0, UINT16_MAX},       {"i16", INT16_MIN, INT16_MAX},
    {"i32", INT32_MIN, INT32_MAX}, {"f32", -INFINITY, INFINITY}, {"f64", -INFINITY, INFINITY},
    {"i64", -0x1p53, 0x1p53}, /* as far as a double counts */
};

typedef union {
    uint8_t u8;
    uint16_t u16;
    int16_t i16;
    int32_t i32;
    float f32;
    double f64;
    uint64_t bits;
} any_sample;

const char *vp_type_name(vastpix_type type) {
    return types[type].name;
}

double vp_type_min(vastpix_type type) {
    return types[type].min;
}

double vp_type_max(vastpix_type type) {
    return types[type].max;
}

static bool holds(vastpix_type wide, vastpix_type narrow) {
    if (wide == VASTPIX_F32)
        return narrow != VASTPIX_I32 && narrow != VASTPIX_F64;
    return types[wide].min <= types[narrow].min && types[wide].max >= types[narrow].max;
}

vastpix_type vp_common_type(vastpix_type a, vastpix_type b) {
    vastpix_type type = VASTPIX_U8;
    while (!holds(type, a) || !holds(type, b))
        type++;
    return type;
}

vastpix_type vp_signed_type(vastpix_type type) {
    return type == VASTPIX_U8 ? VASTPIX_I16 : type <= VASTPIX_I16 ? VASTPIX_I32 : type;
}

double vp_quantize(vastpix_type type, double value) {
    if (isnan(value))
        return vp_is_float(type) ? NAN : 0;
    if (vp_is_float(type))
        return type == VASTPIX_F32 ? (float)value : value;
    if (value <= types[type].min)
        return types[type].min;
    return value >= types[type].max ? types[type].max : (double)(int64_t)rint(value);
}

double vp_round_down(vastpix_type type, double value) {
    if (!vp_is_float(type))
        return vp_quantize(type, floor(value));
    double nearest = vp_quantize(type, value);
    return nearest > value ? nextafterf((float)nearest, -INFINITY) : nearest;
}

double vp_load(vastpix_type type, const void *sample) {
    any_sample any;
    switch (type) {
    case VASTPIX_U8: return *(const uint8_t *)sample;
    case VASTPIX_U16: memcpy(&any, sample, 2); return any.u16;
    case VASTPIX_I16: memcpy(&any, sample, 2); return any.i16;
    case VASTPIX_I32: memcpy(&any, sample, 4); return any.i32;
    case VASTPIX_F32: memcpy(&any, sample, 4); return any.f32;
    case VASTPIX_I64: memcpy(&any, sample, 8); return (double)(int64_t)any.bits;
    default: memcpy(&any, sample, 8); return any.f64;
    }
}

void vp_store(vastpix_type type, void *sample, double value) {
    value = vp_quantize(type, value);
    switch (type) {
    case VASTPIX_U8: *(uint8_t *)sample = (uint8_t)value; break;
    case VASTPIX_U16: memcpy(sample, &(uint16_t){(uint16_t)value}, 2); break;
    case VASTPIX_I16: memcpy(sample, &(int16_t){(int16_t)value}, 2); break;
    case VASTPIX_I32: memcpy(sample, &(int32_t){(int32_t)value}, 4); break;
    case VASTPIX_F32: memcpy(sample, &(float){(float)value}, 4); break;
    case VASTPIX_I64: memcpy(sample, &(int64_t){(int64_t)value}, 8); break;
    default: memcpy(sample, &value, 8); break;
    }
}

static const uint64_t sign_bit = (uint64_t)1 << 63;

uint64_t vp_order_key(double value) {
    uint64_t bits = (any_sample){.f64 = value}.bits;
    return bits & sign_bit ? ~bits : bits | sign_bit;
}

double vp_from_order_key(uint64_t key) {
    return (any_sample){.bits = key & sign_bit ? key ^ sign_bit : ~key}.f64;
}

static bool reads_as(vastpix_type type, double sample, double no_data) {
    if (type == VASTPIX_F64)
        return fabs(sample - no_data) < FLT_EPSILON * fabs(sample + no_data) * 2;
    return fabsf((float)sample - (float)no_data) < FLT_EPSILON * fabsf((float)sample + (float)no_data) * 2;
}

/* The last sample on the way from `inside` to `outside` that reads as no-data. */
static double end_of_interval(vastpix_type type, double no_data, double outside) {
    uint64_t in = vp_order_key(no_data), out = vp_order_key(outside);
    for (uint64_t middle; (middle = in < out ? in + (out - in) / 2 : in - (in - out) / 2) != in;)
        *(reads_as(type, vp_from_order_key(middle), no_data) ? &in : &out) = middle;
    return vp_quantize(type, vp_from_order_key(in));
}

bool vp_holds_no_data(vastpix_type type, double no_data) {
    /* The ends of f32's range are favourite markers, and are often printed with too few digits. */
    if (type == VASTPIX_F32)
        return !isfinite(no_data) ||
               (fabs(no_data) < FLT_MAX * (1 + 1e-5) && (no_data == 0 || (float)no_data != 0));
    return type == VASTPIX_F64 || vp_quantize(type, no_data) == no_data;
}

vp_interval vp_no_data_interval(vastpix_type type, double no_data) {
    if (isnan(no_data) || !vp_holds_no_data(type, no_data))
        return (vp_interval){.low = INFINITY, .high = -INFINITY};
    if (!vp_is_float(type) || no_data == 0 || isinf(no_data))
        return (vp_interval){.low = no_data, .high = no_data};
    no_data = vp_no_data_sample(type, no_data);
    const double near = end_of_interval(type, no_data, copysign(0, no_data)),
                 far = end_of_interval(type, no_data, copysign(INFINITY, no_data));
    return (vp_interval){.low = fmin(near, far), .high = fmax(near, far)};
}

double vp_no_data_sample(vastpix_type type, double no_data) {
    return type == VASTPIX_F32 && isfinite(no_data) ? (float)fmax(fmin(no_data, FLT_MAX), -FLT_MAX) : no_data;
}

double vp_beside_no_data(vastpix_type type, double no_data) {
    if (!vp_is_float(type))
        return no_data > 0 ? no_data - 1 : no_data + 1;
    const vp_interval interval = vp_no_data_interval(type, no_data);
    const double end = no_data > 0 ? interval.low : interval.high, towards = no_data == 0;
    return type == VASTPIX_F32 ? nextafterf((float)end, (float)towards) : nextafter(end, towards);
}

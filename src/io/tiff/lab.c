#include "io/tiff/lab.h"

#include "io/encoding.h"

#include <math.h>
#include <pthread.h>

/* Bradford's cone responses, and linear sRGB from those relative to the white's. Each row of that sums to 1.
 */
static const double cones_from_xyz[3][3] = {
    {0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}};
static const double rgb_from_cones[3][3] = {
    {2.389642, -1.345786, -0.043856}, {-0.137442, 1.161775, -0.024333}, {-0.039809, -0.074485, 1.114294}};

/* Where sRGB's curve is steepest, a step of this table is a fifth of a level. */
enum { CURVE_STEPS = 16384 };
static uint8_t curve[CURVE_STEPS + 1];

static void fill_curve(void) {
    for (int i = 0; i <= CURVE_STEPS; i++) {
        double light = (double)i / CURVE_STEPS;
        curve[i] =
            (uint8_t)(255 * (light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055) + 0.5);
    }
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

vp_lab vp_describe_lab(int bits, bool is_offset, const float *white) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_curve);
    const bool is_light = white && white[0] > 0 && white[1] > 0 && white[0] + white[1] < 1;
    const double x = is_light ? white[0] : 0.3457, y = is_light ? white[1] : 0.3585,
                 xyz[3] = {x, y, 1 - x - y};
    vp_lab lab = {.bits = bits, .is_offset = is_offset};
    for (int colour = 0; colour < 3; colour++)
        for (int cone = 0; cone < 3; cone++)
            for (int k = 0; k < 3; k++)
                lab.rgb_from_relative[colour][k] += rgb_from_cones[colour][cone] * cones_from_xyz[cone][k] *
                                                    xyz[k] / dot(cones_from_xyz[cone], xyz);
    return lab;
}

static double expanded(double root) {
    return root > 6.0 / 29 ? root * root * root : (root - 4.0 / 29) * (108.0 / 841);
}

void vp_lab_to_rgb(const vp_lab *lab, const uint8_t *stored, uint8_t rgb[3]) {
    const int64_t size = lab->bits / 8;
    const double unit = size == 1 ? 1 : 256;
    double values[3];
    for (int c = 0; c < 3; c++) {
        values[c] = (double)vp_get_bytes(stored + c * size, (int)size, false) / unit;
        if (c)
            values[c] -= lab->is_offset ? 128 : values[c] >= 128 ? 256 : 0;
    }
    const double middle = (values[0] * 100 / (lab->is_offset ? 255 : 256 - 1 / unit) + 16) / 116;
    const double relative[3] = {expanded(middle + values[1] / 500), expanded(middle),
                                expanded(middle - values[2] / 200)};
    for (int c = 0; c < 3; c++)
        rgb[c] = curve[(int)(fmin(fmax(dot(lab->rgb_from_relative[c], relative), 0), 1) * CURVE_STEPS + 0.5)];
}

/* The steps besides the median that take any window: each of their methods, on both sides of its limits. */
#include "cases.h"

#include <stdlib.h>

static const char *const steps[] = {"gaussian", "box",  "convolve", "erode",
                                    "dilate",   "open", "close",    "bilateral"};

static void every_kind_of_window(void **unused) {
    (void)unused;
    static const char *const on_images[] = {"1",   "2",    "4",    "5",    "7",    "9",     "10",    "13",
                                            "15",  "21",   "2x1",  "9x1",  "10x1", "33x1",  "35x1",  "1x4",
                                            "1x9", "1x10", "1x25", "1x61", "3x11", "129x1", "300x2", "27x5"};
    static const char *const on_signals[] = {"2", "9", "10", "33", "34", "127", "129", "301"};
    uint64_t number = 800000;
    for (size_t s = 0; s < VP_COUNT(steps); s++) {
        for (size_t w = 0; w < VP_COUNT(on_images) + VP_COUNT(on_signals); w++) {
            for (int round = 0; round < rounds(3, !strcmp(steps[s], "box") ? 3 : 1); round++) {
                uint64_t state = case_seed(number++);
                bool is_signal = w >= VP_COUNT(on_images);
                vastpix_shape shape =
                    random_shape((vastpix_type)random_below(&state, VP_TYPE_COUNT), is_signal, 5, &state);
                shape.type = random_below(&state, 3) ? shape.type : VASTPIX_U8;
                shape.width = vp_min(shape.width, (is_signal ? 3000 : 400) / shape.channels);
                if (is_my_turn())
                    run_case(step_named(steps[s]), shape, -1,
                             is_signal ? on_signals[w - VP_COUNT(on_images)] : on_images[w], &state);
            }
        }
    }
}

typedef struct {
    const char *text;
    vastpix_shape shape;
} sized_case;

/* Large enough for several runs, strips and blocks, and for outputs far from any edge. */
static void long_windows_on_large_arrays(void **unused) {
    (void)unused;
    static const sized_case cases[] = {
        {"box size=45x1 border=reflect", IMAGE(9001, 3, 1, VASTPIX_U8)},
        {"box size=1x45 border=constant value=9", IMAGE(300, 500, 1, VASTPIX_U16)},
        {"box size=300x3 type=f32", IMAGE(1400, 4, 3, VASTPIX_U8)},
        {"box size=2x40 type=u8", IMAGE(2, 3000, 1, VASTPIX_I32)},
        {"box size=2100", SIGNAL(7000, 1, VASTPIX_I32)},
        {"box size=182x181 type=u8", IMAGE(9, 8, 1, VASTPIX_U16)},
        {"dilate size=200x1 border=mirror", IMAGE(9001, 2, 1, VASTPIX_U8)},
        {"dilate size=51x34 border=constant value=900", IMAGE(420, 90, 3, VASTPIX_U16)},
        {"erode size=128x40 border=blank", IMAGE(500, 90, 1, VASTPIX_F64)},
        {"erode size=1x40", IMAGE(300, 500, 1, VASTPIX_F32)},
        {"erode size=1x130 border=blank", IMAGE(3, 1500, 2, VASTPIX_I16)},
        {"dilate size=2100", SIGNAL(7000, 1, VASTPIX_F64)},
        {"erode size=19 shape=disk border=constant value=50", IMAGE(2300, 22, 1, VASTPIX_U8)},
        {"dilate size=301 shape=cross", IMAGE(20, 6, 1, VASTPIX_F64)},
        {"dilate size=31 shape=disk border=reflect", IMAGE(1100, 37, 1, VASTPIX_U16)},
        {"erode size=25 shape=disk border=blank", IMAGE(90, 41, 2, VASTPIX_I16)},
        {"erode size=41 shape=cross border=mirror", IMAGE(70, 5, 1, VASTPIX_U8)},
        {"dilate size=50x5", IMAGE(4500, 7, 1, VASTPIX_U16)},
        {"erode size=3x70 border=constant value=-9", IMAGE(200, 300, 1, VASTPIX_I16)},
        {"erode size=34x40 border=mirror", IMAGE(130, 45, 2, VASTPIX_U8)},
        {"dilate size=600 border=reflect", SIGNAL(4100, 2, VASTPIX_I32)},
        {"dilate size=1x1023", IMAGE(2, 2100, 1, VASTPIX_U8)},
        {"erode size=21 shape=disk", IMAGE(300, 90, 1, VASTPIX_F32)},
        {"dilate size=101 shape=disk border=mirror", IMAGE(330, 3, 1, VASTPIX_U8)},
        {"gaussian sigma=10", IMAGE(1300, 4, 1, VASTPIX_U16)},
        {"gaussian sigma=5 border=constant value=-700", IMAGE(70, 140, 1, VASTPIX_I16)},
        {"gaussian sigma=50 size=3x301 border=reflect", IMAGE(36, 450, 1, VASTPIX_U16)},
        {"gaussian sigma=0.1 size=27x5 border=blank", IMAGE(300, 20, 1, VASTPIX_U16)},
        {"gaussian sigma=90", SIGNAL(3000, 1, VASTPIX_I16)},
        {"gaussian sigma=700", SIGNAL(900, 1, VASTPIX_U16)},
        {"dilate size=5", IMAGE(17001, 15, 1, VASTPIX_U8)},
        {"erode size=5 shape=disk", IMAGE(333, 41, 3, VASTPIX_U8)},
        {"gaussian sigma=1 size=5", IMAGE(701, 41, 1, VASTPIX_U8)},
        {"gaussian sigma=2", IMAGE(701, 61, 1, VASTPIX_U8)},
        {"gaussian sigma=2 border=mirror", IMAGE(333, 61, 3, VASTPIX_U8)},
        {"gaussian sigma=5 size=41x3", IMAGE(900, 9, 1, VASTPIX_F32)},
        {"gaussian sigma=9 size=3x55", IMAGE(300, 90, 1, VASTPIX_U8)},
        {"gaussian sigma=10", IMAGE(420, 37, 1, VASTPIX_U8)},
        {"gaussian sigma=50 size=301x3 border=reflect", IMAGE(600, 5, 3, VASTPIX_U8)},
        {"gaussian sigma=25 size=1x151 border=blank", IMAGE(37, 600, 1, VASTPIX_U8)},
        {"gaussian sigma=25 size=3x151 border=mirror", IMAGE(11, 600, 3, VASTPIX_U8)},
        {"gaussian sigma=0.1 size=41x1", IMAGE(420, 3, 1, VASTPIX_U8)},
        {"gaussian sigma=2.5 border=constant value=201", IMAGE(333, 61, 3, VASTPIX_U8)},
        {"gaussian sigma=0.3 size=15x3", IMAGE(333, 41, 1, VASTPIX_U8)},
        {"gaussian sigma=4 size=3x25", IMAGE(333, 61, 2, VASTPIX_U8)},
        {"gaussian sigma=900 size=3x1001", IMAGE(20, 30, 1, VASTPIX_U8)},
        {"gaussian sigma=300", SIGNAL(3000, 1, VASTPIX_U8)},
        {"gaussian sigma=2", IMAGE(768, 150, 1, VASTPIX_U16)},
        {"gaussian sigma=2 border=constant value=9", IMAGE(531, 40, 1, VASTPIX_F32)},
        {"gaussian sigma=1.5 border=reflect type=u8", IMAGE(260, 19, 1, VASTPIX_I16)},
        {"gaussian sigma=1.5 type=u16", IMAGE(256, 30, 1, VASTPIX_F32)},
        {"gaussian sigma=4 border=mirror", IMAGE(128, 33, 3, VASTPIX_U16)},
        {"gaussian sigma=0x3 border=constant value=5", IMAGE(77, 45, 2, VASTPIX_F32)},
        {"gaussian sigma=12 size=1x75", IMAGE(37, 450, 1, VASTPIX_U16)},
        {"gaussian sigma=30", SIGNAL(5000, 5, VASTPIX_F64)},
        {"box size=70x1 border=constant value=3", IMAGE(500, 35, 2, VASTPIX_F32)},
        {"box size=37x21 border=constant value=0.3", IMAGE(1100, 70, 1, VASTPIX_F32)},
        {"box size=17x40 border=reflect type=u16", IMAGE(420, 90, 3, VASTPIX_F32)},
        {"box size=3x131 border=blank", IMAGE(300, 400, 1, VASTPIX_F32)},
        {"box size=2x144 border=reflect", IMAGE(40, 450, 1, VASTPIX_F64)},
        {"box size=24x5 border=mirror", IMAGE(50, 30, 9, VASTPIX_F64)},
        {"box size=21 border=shrink", IMAGE(90, 50, 1, VASTPIX_F32)},
        {"box size=50", SIGNAL(12000, 1, VASTPIX_F32)},
        {"box size=1500 border=reflect", SIGNAL(5000, 3, VASTPIX_F32)},
        {"box size=2300 align=trailing", SIGNAL(7000, 1, VASTPIX_F64)},
        {"box size=16x15", IMAGE(1300, 41, 1, VASTPIX_F32)},
        {"box size=5", IMAGE(2100, 41, 1, VASTPIX_U16)},
        {"box size=31x11 border=constant value=7", IMAGE(2300, 30, 1, VASTPIX_U8)},
        {"box size=257x3", IMAGE(9000, 4, 1, VASTPIX_U8)},
        {"box size=64x43", IMAGE(300, 50, 3, VASTPIX_U16)},
        {"box size=7 type=i16", IMAGE(701, 41, 1, VASTPIX_I32)},
        {"box size=3", IMAGE(701, 41, 1, VASTPIX_U8)},
        {"box size=7x5", IMAGE(333, 41, 3, VASTPIX_U8)},
        {"convolve kernel=1,2,1/2,4,2/1,2,1 scale=0.0625", IMAGE(701, 41, 1, VASTPIX_U8)},
        {"convolve kernel=0,-1,0/-1,5,-1/0,-1,0 offset=-7", IMAGE(333, 41, 3, VASTPIX_U8)},
        {"convolve kernel=-0.25,1/0.5,-1.5 offset=128.25", IMAGE(701, 41, 1, VASTPIX_U8)},
        {"convolve kernel=-64,0,63 type=i16", IMAGE(701, 41, 1, VASTPIX_U8)},
        {"bilateral sigma=2 range=30", IMAGE(600, 20, 1, VASTPIX_U8)},
        {"lbp_circle points=24 radius=8 method=uniform", IMAGE(600, 24, 1, VASTPIX_U8)},
        {"lbp_circle points=24 radius=3", IMAGE(600, 24, 1, VASTPIX_I16)},
        {"lbp_circle points=12 radius=9 method=var", IMAGE(300, 24, 2, VASTPIX_U16)},
        {"lbp_circle points=4 radius=20.5", IMAGE(600, 50, 1, VASTPIX_U16)},
        {"lbp_circle radius=0.4 method=var", IMAGE(100, 12, 1, VASTPIX_U8)},
        {"lbp_circle points=16 radius=2 method=nri_uniform", IMAGE(600, 24, 1, VASTPIX_U8)},
        {"box size=1x5 type=u8", IMAGE(333, 41, 1, VASTPIX_U16)},
        {"box size=7x9 border=constant value=255", IMAGE(333, 41, 1, VASTPIX_U8)},
        {"box size=3 sobel norm=l1", IMAGE(333, 41, 1, VASTPIX_U8)},
        {"box size=3 sobel norm=l1", IMAGE(333, 41, 3, VASTPIX_U8)},
        {"lbp_circle", IMAGE(333, 41, 2, VASTPIX_F32)},
        {"bilateral sigma=3 range=3000 border=mirror", IMAGE(1100, 21, 1, VASTPIX_U16)},
        {"bilateral sigma=1.4 range=0.3", IMAGE(300, 19, 3, VASTPIX_F32)},
        {"bilateral sigma=9 range=30", IMAGE(120, 40, 1, VASTPIX_U8)},
        {"bilateral sigma=1.5 range=0.3", IMAGE(30, 9, 32, VASTPIX_F32)},
        {"bilateral sigma=0.5 size=15 range=0.3", IMAGE(170, 30, 1, VASTPIX_F64)},
        {"lbp compare=ge", IMAGE(333, 41, 1, VASTPIX_U16)},
        {"roberts norm=l1", IMAGE(333, 41, 3, VASTPIX_U16)},
        {"dilate size=5 shape=disk", IMAGE(16, 6, 1000, VASTPIX_F64)},
        {"threshold level=otsu", IMAGE(333, 41, 3, VASTPIX_U8)}};
    for (size_t i = 0; i < VP_COUNT(cases); i++) {
        uint64_t state = case_seed(810000 + i);
        vastpix_array input = noise_array(cases[i].shape, &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = cases[i].text, .input = &input});
        free(input.data);
    }
}

static void smoothing_keeps_constants(void **unused) {
    (void)unused;
    static const char *const pipelines[] = {"box size=6", "gaussian sigma=0.1", "gaussian sigma=21",
                                            "gaussian sigma=100", "bilateral sigma=2 range=9"};
    static const double values[] = {1, 200, 255, 65535};
    for (size_t i = 0; i < VP_COUNT(pipelines) * VP_COUNT(values); i++) {
        double value = values[i % VP_COUNT(values)];
        vastpix_array flat = new_array((vastpix_shape){
            .width = 9, .height = 5, .channels = 1, .type = value > 255 ? VASTPIX_U16 : VASTPIX_U8});
        for (int64_t at = 0; at < vp_shape_bytes(&flat.shape); at += flat.channel_stride)
            vp_store(flat.shape.type, (char *)flat.data + at, value);
        if (is_my_turn())
            expect_result(&(job){.text = pipelines[i / VP_COUNT(values)], .input = &flat}, &flat);
        free(flat.data);
    }
}

/* The means nearest to a half are where a quicker division would go wrong. */
static void box_rounds_every_sum(void **unused) {
    (void)unused;
    static const char *const pipelines[] = {"box size=6x1", "box size=7x1", "box size=98x1",
                                            "box size=98x1 type=u16", "box size=21x3"};
    vastpix_array ramp = new_array(
        (vastpix_shape){.width = (int64_t)256 * 99, .height = 1, .channels = 1, .type = VASTPIX_U8});
    for (int x = 0; x < ramp.shape.width; x++)
        ((uint8_t *)ramp.data)[x] = (uint8_t)(x / 99);
    for (size_t i = 0; i < VP_COUNT(pipelines); i++)
        if (is_my_turn())
            expect_oracle(&(job){.text = pipelines[i], .input = &ramp});
    free(ramp.data);
}

static void expect_middle_row(const vastpix_array *input, const uint8_t *wanted, int64_t first) {
    vastpix_array expected = oracle("lbp_circle", input, NULL);
    for (int64_t x = first; x < input->shape.width; x += 3)
        assert_int_equal(((uint8_t *)expected.data)[input->shape.width + x], *wanted);
    expect_result(&(job){.text = "lbp_circle", .input = input}, &expected);
    free(expected.data);
}

static void lbp_sets_ties_wherever_they_are(void **unused) {
    (void)unused;
    vastpix_array levels =
        new_array((vastpix_shape){.width = (int64_t)3 * 256, .height = 3, .channels = 1, .type = VASTPIX_U8});
    vastpix_array ramps =
        new_array((vastpix_shape){.width = 1000002, .height = 3, .channels = 1, .type = VASTPIX_U8});
    for (int64_t i = 0; i < vp_shape_bytes(&levels.shape); i++)
        ((uint8_t *)levels.data)[i] = (uint8_t)(i / 3);
    for (int64_t i = 0; i < vp_shape_bytes(&ramps.shape); i++)
        ((uint8_t *)ramps.data)[i] = (uint8_t)(i % 3 * 10);
    if (is_my_turn())
        expect_middle_row(&levels, &(uint8_t){255}, 1);
    if (is_my_turn())
        expect_middle_row(&ramps, &(uint8_t){199}, 1);
    free(levels.data);
    free(ramps.data);
}

/* The CPU decides a diagonal by a shorter product. Every sum of its two sides is tried, with the corners that
 * lie nearest to a tie. */
static void lbp_diagonals_near_every_tie(void **unused) {
    (void)unused;
    enum { SUMS = 1021, WIDTH = 2 * 3 * SUMS };
    vastpix_array input =
        new_array((vastpix_shape){.width = WIDTH, .height = 512, .channels = 1, .type = VASTPIX_U8});
    uint8_t(*pixels)[WIDTH] = input.data;
    for (int centre = 0; centre < 256; centre++) {
        for (int i = 0; i < 3 * SUMS; i++) {
            int sum = i / 3 - 510, x = 2 * i, y = 2 * centre;
            pixels[y][x] = (uint8_t)centre;
            pixels[y][x + 1] = (uint8_t)vp_clamp(centre + sum / 2, 0, 255);
            pixels[y + 1][x] = (uint8_t)vp_clamp(centre + sum - sum / 2, 0, 255);
            pixels[y + 1][x + 1] = (uint8_t)vp_clamp(centre - sum * 29289 / 70711 + i % 3 - 1, 0, 255);
        }
    }
    if (is_my_turn())
        expect_oracle(&(job){.text = "lbp_circle", .input = &input});
    free(input.data);
}

/* Each 2x2 block has a diagonal that is near a tie, and a Roberts gradient whose length is near a half. Both
 * are decided in integers that may wrap. */
static void wide_samples_near_ties(void **unused) {
    (void)unused;
    enum { WIDTH = 4000 };
    uint64_t state = case_seed(850000);
    vastpix_array input =
        new_array((vastpix_shape){.width = WIDTH, .height = 4, .channels = 1, .type = VASTPIX_U16});
    uint16_t(*pixels)[WIDTH] = input.data;
    for (int x = 0; x < WIDTH; x += 2) {
        const int64_t side = random_below(&state, 65536), sum = 2 * (side - 32768);
        pixels[0][x] = 32768;
        pixels[0][x + 1] = pixels[1][x] = (uint16_t)side;
        pixels[1][x + 1] = (uint16_t)(32768 - sum * 29289 / 70711 + x % 3 - 1);
        /* The root of m^4 + m^2 lies just below m^2 + 1/2, and that of (m^2 - 1)^2 + m^2 just above m^2 -
         * 1/2. */
        const int m = 1 + x / 4 % 255;
        pixels[2][x] = (uint16_t)(m * m - x / 2 % 2);
        pixels[3][x] = (uint16_t)m;
    }
    if (is_my_turn())
        expect_oracle(&(job){.text = "lbp_circle", .input = &input});
    if (is_my_turn())
        expect_oracle(&(job){.text = "roberts", .input = &input});
    /* In f32 such sums are in doubt, also where they are tiny or could overflow. */
    static const char *const as_floats[] = {"cast type=f32 lbp_circle",
                                            "cast type=f32 scale=1e-44 lbp_circle",
                                            "cast type=f32 scale=1e34 offset=-3.2e38 lbp_circle"};
    for (size_t i = 0; i < VP_COUNT(as_floats); i++)
        if (is_my_turn())
            expect_oracle(&(job){.text = as_floats[i], .input = &input});
    free(input.data);
}

TEST_GROUP(windows, cmocka_unit_test(every_kind_of_window), cmocka_unit_test(long_windows_on_large_arrays),
           cmocka_unit_test(smoothing_keeps_constants), cmocka_unit_test(box_rounds_every_sum),
           cmocka_unit_test(lbp_sets_ties_wherever_they_are), cmocka_unit_test(lbp_diagonals_near_every_tie),
           cmocka_unit_test(wide_samples_near_ties));

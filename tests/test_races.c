/* One tile for each way in which a GPU block's threads work together: little enough to check for races. */
#include "cases.h"

#include <math.h>
#include <stdlib.h>

static void one_tile_of_each_method(void **unused) {
    (void)unused;
    static const struct {
        const char *text;
        int64_t width, height;
    } cases[] = {{"median size=13 nan=omit", 50, 20},
                 {"median size=3 nan=omit", 50, 20},
                 {"median size=40 nan=omit", 40, 30},
                 {"median size=61", 30, 30},
                 {"median size=61 border=shrink", 30, 30},
                 {"median size=27 shape=disk", 70, 12},
                 {"median size=35 shape=disk", 70, 12},
                 {"cast type=u16 scale=99 gaussian sigma=5", 140, 20},
                 {"median size=130", 2100, 1},
                 {"median size=1000", 600, 1},
                 {"median size=5000 nan=omit", 700, 1},
                 {"threshold", 300, 20},
                 {"threshold level=0.5 despeckle min=9", 300, 40},
                 {"canny low=0.5 high=700", 300, 40},
                 {"histogram cell=16", 300, 20},
                 {"cast type=u16 scale=99 threshold", 300, 20},
                 {"stats", 300, 20},
                 {"threshold level=yen", 300, 20},
                 {"normalize high=90", 300, 20},
                 {"local_threshold size=41", 600, 9},
                 {"threshold level=p30 fill_holes separate", 100, 40},
                 {"threshold level=p70 label measure other=input", 300, 20},
                 {"bilateral sigma=1 range=30", 300, 9},
                 {"dilate size=19 shape=disk", 300, 4},
                 {"erode size=40x50 box size=40", 140, 60},
                 {"cast type=f32 box size=1100", 2300, 1},
                 {"gaussian sigma=2", 301, 20},
                 {"gaussian sigma=2 nan=keep", 301, 20},
                 {"resize scale=0.7", 301, 50},
                 {"gaussian sigma=50 size=301x41", 140, 20}};
    for (uint64_t i = 0; i < 2 * VP_COUNT(cases); i++) {
        uint64_t state = case_seed(500000 + i);
        size_t which = i % VP_COUNT(cases);
        vastpix_shape shape = {.width = cases[which].width,
                               .height = cases[which].height,
                               .channels = 1,
                               .type = i < VP_COUNT(cases) ? VASTPIX_U8 : VASTPIX_F32,
                               .is_signal = cases[which].height == 1};
        vastpix_array input = noise_array(shape, &state);
        if (shape.type == VASTPIX_F32)
            ((float *)input.data)[shape.width / 2] = NAN;
        if (is_my_turn())
            (strstr(cases[which].text, "measure") ? expect_rows : expect_oracle)(
                &(job){.text = cases[which].text, .input = &input});
        free(input.data);
    }
}

/* Deep enough for a block to go round its ring of planes, and for a second block behind it. */
static void one_column_of_each_method_for_volumes(void **unused) {
    (void)unused;
    static const char *const texts[] = {
        "median size=3",       "median size=7",
        "dilate size=5",       "erode size=5 shape=disk border=constant value=9",
        "sobel border=mirror", "threshold despeckle min=9",
        "threshold separate"};
    for (uint64_t i = 0; i < 2 * VP_COUNT(texts); i++) {
        uint64_t state = case_seed(510000 + i);
        vastpix_array input = noise_array((vastpix_shape){.width = 70,
                                                          .height = 3,
                                                          .channels = 1,
                                                          .type = i % 2 ? VASTPIX_U16 : VASTPIX_F32,
                                                          .depth = 37},
                                          &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = texts[i / 2], .input = &input});
        free(input.data);
    }
}

/* Each channel has a histogram and a level of its own. */
static void one_tile_of_several_channels(void **unused) {
    (void)unused;
    static const vastpix_type types[] = {VASTPIX_U8, VASTPIX_U16, VASTPIX_F64};
    for (uint64_t i = 0; i < VP_COUNT(types); i++) {
        uint64_t state = case_seed(520000 + i);
        vastpix_array input =
            noise_array((vastpix_shape){.width = 11, .height = 4, .channels = 5, .type = types[i]}, &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = "threshold", .input = &input});
        free(input.data);
    }
}

TEST_GROUP(races, cmocka_unit_test(one_tile_of_each_method),
           cmocka_unit_test(one_column_of_each_method_for_volumes),
           cmocka_unit_test(one_tile_of_several_channels));

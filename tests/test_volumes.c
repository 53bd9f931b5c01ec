/* Volumes, batches and planar channels give what the references do, in any layout, tiles and budget. */
#include "cases.h"

#include <stdlib.h>

static vastpix_shape random_stack(vastpix_type type, bool is_volume, uint64_t *state) {
    static const int widths[] = {1, 3, 17, 33, 64, 70, 131}, heights[] = {1, 2, 5, 9, 19},
                     depths[] = {1, 2, 3, 5, 8, 12};
    static const int channels[] = {1, 1, 1, 2, 3, 5}, batches[] = {0, 0, 0, 1, 2, 3};
    vastpix_shape shape = {.width = PICK(state, widths), .height = PICK(state, heights), .type = type};
    shape.channels = PICK(state, channels);
    shape.depth = is_volume ? PICK(state, depths) : 0;
    shape.batch = is_volume ? PICK(state, batches) : 2 + random_below(state, 5);
    shape.is_signal = !is_volume && shape.height == 1;
    while (shape.width * shape.height * shape.channels * vp_shape_planes(&shape) > 20000)
        shape.height = (shape.height + 1) / 2, shape.width = (3 * shape.width + 3) / 4;
    return shape;
}

static const char *random_window(const vastpix_shape *shape, uint64_t *state) {
    static const char *const in_volume[] = {"3x3x3", "3x3x3", "3x3x3", "5x5x5", "2x2x2",
                                            "1x1x5", "3x1x4", "1x3x3", "5x3x2", "3x3x1"};
    static const char *const flat[] = {"3", "4", "5"};
    return shape->depth ? PICK(state, in_volume) : PICK(state, flat);
}

static vastpix_options random_tiles(uint64_t *state) {
    vastpix_options options = {.threads = 1 + random_below(state, 3)};
    options.tile_width = random_below(state, 2) * (1 + random_below(state, 70));
    options.tile_height = random_below(state, 2) * (1 + random_below(state, 9));
    options.tile_depth = random_below(state, 4);
    return options;
}

static void check(const char *text, vastpix_shape shape, vastpix_options options, uint64_t *state) {
    vastpix_array input = random_array(shape, state);
    shape.depth *= random_below(state, 4) > 0;
    shape.batch *= random_below(state, 4) > 0;
    vastpix_array other = random_array(shape, state);
    job work = {.text = text, .input = &input, .other = &other, .options = options};
    work.input_layout = random_below(state, 6) ? random_layout(state) : PLANAR;
    work.output_layout = random_below(state, 2) ? work.input_layout : random_layout(state);
    if (is_my_turn())
        expect_oracle(&work);
    free(input.data);
    free(other.data);
}

static void every_step_on_volumes_and_batches(void **unused) {
    (void)unused;
    for (uint64_t i = 0; i < vp_steps.count * rounds(48, 9); i++) {
        uint64_t state = case_seed(900000 + i);
        const vp_step *step = vp_steps.steps[i % vp_steps.count];
        const uint64_t round = i / vp_steps.count;
        if (!takes_random_cases(step))
            continue;
        vastpix_shape shape = random_stack((vastpix_type)((round + i) % VP_TYPE_COUNT),
                                           round % 3 < (step->spans_planes ? 2 : 1), &state);
        shape.channels = is_named(step, "gray") ? (int)vp_min(shape.channels, 4) : shape.channels;
        vp_string text = {0};
        append_random_step(&text, step, -1, random_window(&shape, &state), shape.is_signal, "b", &state);
        check(text.text, shape, round % 2 ? random_tiles(&state) : (vastpix_options){0}, &state);
        free(text.text);
    }
}

static void every_method_in_three_dimensions(void **unused) {
    (void)unused;
    static const char *const texts[] = {"median",
                                        "median size=5",
                                        "median size=7",
                                        "median size=9 border=reflect",
                                        "median size=2x4x6",
                                        "median border=shrink nan=omit",
                                        "median size=4 border=shrink",
                                        "percentile q=20 size=3x15x15 border=constant value=3",
                                        "median size=1x31x29",
                                        "median size=67x2x2 nan=omit",
                                        "dilate size=7 shape=disk",
                                        "erode size=5 shape=cross border=blank",
                                        "erode size=13 shape=disk border=constant value=40",
                                        "dilate size=15 shape=cross",
                                        "open size=3x3x40",
                                        "close size=5x2x4 border=constant value=90",
                                        "dilate size=3x1x3 border=blank",
                                        "tophat size=4 border=blank",
                                        "box size=3x3x255",
                                        "cast type=f32 box size=3x4x19 border=constant value=0.7",
                                        "box size=11 border=constant value=7",
                                        "gaussian sigma=1x0x3",
                                        "gaussian sigma=1.5",
                                        "sobel",
                                        "scharr norm=z",
                                        "laplacian",
                                        "threshold despeckle min=40",
                                        "threshold level=100 invert=true despeckle min=9"};
    for (uint64_t i = 0; i < VP_COUNT(texts) * rounds(12, 3); i++) {
        uint64_t state = case_seed(910000 + i);
        vastpix_shape shape = random_stack(
            (vastpix_type)((i / VP_COUNT(texts) * 5 + i % VP_COUNT(texts)) % VP_TYPE_COUNT), true, &state);
        /* The references sort or search each window anew. */
        while (shape.width * shape.height * shape.channels * vp_shape_planes(&shape) > 2500)
            *(shape.height > 4 ? &shape.height : &shape.width) /= 2;
        check(texts[i % VP_COUNT(texts)], shape, i % 2 ? random_tiles(&state) : (vastpix_options){0}, &state);
    }
}

static void pipelines_in_any_tiles_and_budget(void **unused) {
    (void)unused;
    for (uint64_t i = 0; i < (uint64_t)rounds(200, 40); i++) {
        uint64_t state = case_seed(920000 + i);
        const vastpix_shape shape = random_stack((vastpix_type)(i % VP_TYPE_COUNT), i % 3, &state);
        vp_string text = {0};
        for (int64_t left = 2 + random_below(&state, 2); left; left--) {
            const vp_step *step = NULL;
            while (!step || !takes_random_cases(step) || is_named(step, "gray") || is_named(step, "fill") ||
                   (step->gives == VP_TABLE && left > 1))
                step = vp_steps.steps[random_below(&state, (int64_t)vp_steps.count)];
            append_random_step(&text, step, -1, random_window(&shape, &state), shape.is_signal, "b", &state);
        }
        vastpix_options options = random_tiles(&state);
        options.memory = i % 4 ? 0 : 24 * VP_MIB;
        check(text.text, shape, options, &state);
        free(text.text);
    }
}

/* Noise near the density at which regions start to reach through everything. */
static void regions_cross_faces_edges_and_corners(void **unused) {
    (void)unused;
    for (uint64_t i = 0; i < (uint64_t)rounds(40, 12); i++) {
        uint64_t state = case_seed(930000 + i);
        vastpix_array input = noise_array((vastpix_shape){.width = 75,
                                                          .height = 21,
                                                          .depth = 13,
                                                          .batch = i % 2 ? 2 : 0,
                                                          .channels = 1 + (int)(i % 3 / 2),
                                                          .type = VASTPIX_U8},
                                          &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = i % 2 ? "threshold level=232 despeckle min=30"
                                               : "threshold level=240 despeckle min=5",
                                 .input = &input,
                                 .options = random_tiles(&state)});
        free(input.data);
    }
}

static void long_axes_of_planes(void **unused) {
    (void)unused;
    static const char *const texts[] = {"median threshold", "box despeckle min=3"};
    if (stand_in) {
        print_message("skipped: too large for the stand-in\n");
        skip();
    }
    for (uint64_t i = 0; i < 2 * VP_COUNT(texts); i++) {
        uint64_t state = case_seed(940000 + i);
        vastpix_array input = noise_array((vastpix_shape){.width = 3,
                                                          .height = 2,
                                                          .depth = i % 2 ? 66000 : 0,
                                                          .batch = i % 2 ? 0 : 66000,
                                                          .channels = 1,
                                                          .type = VASTPIX_U8},
                                          &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = texts[i / 2], .input = &input});
        free(input.data);
    }
}

static void the_most_channels(void **unused) {
    (void)unused;
    static const char *const pipelines[] = {"median", "median size=4 nan=omit",
                                            "fsdwt levels=4 ifsdwt levels=4", "lbp border=mirror",
                                            "threshold"};
    for (uint64_t i = 0; i < 2 * VP_COUNT(pipelines); i++) {
        uint64_t state = case_seed(400000 + i);
        vastpix_array input = random_array((vastpix_shape){.width = 11,
                                                           .height = 4,
                                                           .channels = VP_MAX_CHANNELS,
                                                           .type = i % 2 ? VASTPIX_F64 : VASTPIX_U16},
                                           &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = pipelines[i / 2], .input = &input});
        free(input.data);
    }
}

TEST_GROUP(volumes, cmocka_unit_test(every_step_on_volumes_and_batches),
           cmocka_unit_test(every_method_in_three_dimensions),
           cmocka_unit_test(pipelines_in_any_tiles_and_budget),
           cmocka_unit_test(regions_cross_faces_edges_and_corners), cmocka_unit_test(long_axes_of_planes),
           cmocka_unit_test(the_most_channels));

/* The steps that reach across the whole array, whatever its tiles and its budget: regions and histograms. */
#include "cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int64_t tiles[][2] = {{0, 0}, {1, 1}, {7, 5}, {64, 3}, {65, 33}, {300, 0}, {0, 40}, {257, 64}};

/* Near 41% the regions begin to span the array, and have the most winding shapes. */
static vastpix_array random_mask(vastpix_shape shape, int percent, uint64_t *state) {
    vastpix_array mask = new_array(shape);
    for (int64_t at = 0; at < vp_shape_bytes(&shape); at += mask.channel_stride)
        if (random_below(state, 100) < percent)
            vp_store(shape.type, (char *)mask.data + at, (double)(1 + random_below(state, 255)));
    return mask;
}

static void regions_are_the_same_in_any_tiles(void **unused) {
    (void)unused;
    static const vastpix_shape shapes[] = {IMAGE(530, 140, 1, VASTPIX_U8), IMAGE(512, 70, 1, VASTPIX_U8),
                                           IMAGE(130, 70, 3, VASTPIX_U8),  IMAGE(290, 70, 1, VASTPIX_F32),
                                           IMAGE(3, 900, 1, VASTPIX_U16),  SIGNAL(20011, 1, VASTPIX_U8),
                                           IMAGE(9000, 3, 1, VASTPIX_U8)};
    static const char *const pipelines[] = {"despeckle min=4", "despeckle min=60", "despeckle min=3000",
                                            "dilate size=4 canny low=100 high=900",
                                            "canny low=0 high=1000 norm=l2 dilate"};
    static const int percents[] = {10, 35, 41, 41, 50, 90};
    for (uint64_t i = 0; i < VP_COUNT(shapes) * VP_COUNT(tiles) * 3; i++) {
        uint64_t state = case_seed(820000 + i);
        vastpix_shape shape = shapes[i % VP_COUNT(shapes)];
        const int64_t *tile = tiles[i % VP_COUNT(tiles)];
        while (vp_piece_count(vp_whole(&shape), tile[0] ? tile[0] : VP_HUGE, tile[1] ? tile[1] : VP_HUGE) *
                   shape.channels >
               rounds(5000, 60))
            *(shape.width > shape.height ? &shape.width : &shape.height) /= 2;
        vastpix_array input = random_mask(shape, PICK(&state, percents), &state);
        job work = {.text = PICK(&state, pipelines), .input = &input, .input_layout = random_layout(&state)};
        work.options =
            (vastpix_options){.tile_width = tile[0], .tile_height = tile[1], .threads = 1 + (int64_t)i % 3};
        if (is_my_turn())
            expect_oracle(&work);
        free(input.data);
    }
}

/* One sample decides, and under the small budget the seams are in a temporary file. */
static void a_spiral_crosses_every_tile(void **unused) {
    (void)unused;
    enum { SIDE = 1001 };
    vastpix_array spiral = new_array(
                      (vastpix_shape){.width = SIDE, .height = SIDE, .channels = 1, .type = VASTPIX_U8}),
                  empty = new_array(spiral.shape);
    int64_t length = draw_spiral(spiral.data, SIDE, 2);
    static const vastpix_options options[] = {
        {.threads = 1}, {.tile_width = 70, .tile_height = 50}, {.memory = 400 * VP_KIB}};
    for (size_t i = 0; i < 2 * VP_COUNT(options); i++) {
        char text[64];
        snprintf(text, sizeof text, "despeckle min=%d", (int)(length + i % 2));
        if (is_my_turn())
            expect_result(&(job){.text = text, .input = &spiral, .options = options[i / 2]},
                          i % 2 ? &empty : &spiral);
    }
    /* Only the spiral's start has a strong edge, and the weak ones hang on it to the very middle. */
    draw_spiral(memset(spiral.data, 0, (size_t)SIDE * SIDE), SIDE, 8);
    for (int x = 0; x < 60; x++)
        ((uint8_t *)spiral.data)[x] = (uint8_t)(69 - x);
    vastpix_array edges = oracle("dilate size=4 canny low=10 high=200", &spiral, NULL);
    assert_non_null(memchr((uint8_t *)edges.data + (size_t)SIDE * (SIDE / 2) + SIDE / 2 - 8, 255, 16));
    for (size_t i = 0; i < VP_COUNT(options); i++)
        if (is_my_turn())
            expect_result(&(job){.text = "dilate size=4 canny low=10 high=200",
                                 .input = &spiral,
                                 .options = options[i]},
                          &edges);
    free(spiral.data);
    free(empty.data);
    free(edges.data);
}

static void histograms_are_the_same_in_any_tiles(void **unused) {
    (void)unused;
    static const struct {
        const char *text;
        vastpix_type type;
        int channels;
    } cases[] = {{"histogram", VASTPIX_U8, 1},
                 {"histogram", VASTPIX_U8, 3},
                 {"histogram", VASTPIX_U16, 1},
                 {"histogram", VASTPIX_U16, 2},
                 {"histogram", VASTPIX_F32, 2},
                 {"histogram cell=16x16", VASTPIX_U8, 1},
                 {"histogram cell=1100x7 range=3,200", VASTPIX_U8, 5},
                 {"histogram cell=100 bins=9000", VASTPIX_I32, 1},
                 {"lbp_circle method=uniform histogram cell=16", VASTPIX_U8, 1},
                 {"lbp_circle points=12 method=nri_uniform histogram cell=9x50", VASTPIX_U8, 2}};
    for (uint64_t i = 0; i < VP_COUNT(cases) * 4; i++) {
        uint64_t state = case_seed(830000 + i);
        vastpix_array input = noise_array(
            (vastpix_shape){
                .width = 1203, .height = 45, .channels = cases[i / 4].channels, .type = cases[i / 4].type},
            &state);
        job work = {.text = cases[i / 4].text,
                    .input = &input,
                    .output_layout = i % 4 ? random_layout(&state) : PACKED};
        if (i % 4 == 1)
            work.options = (vastpix_options){.tile_width = 250, .tile_height = 11, .threads = 3};
        /* Too small for the counts, which then go through a temporary file. */
        if (i % 4 == 2 && strstr(work.text, "cell")) {
            work.options.memory = 700 * VP_KIB;
            work.output_layout = SPREAD;
        }
        if (is_my_turn())
            expect_oracle(&work);
        free(input.data);
    }
}

/* AVX-512 counts large tiles in pairs, whose small counters overflow, and flat runs at once. */
static void large_tiles_of_few_values_are_counted_in_full(void **unused) {
    (void)unused;
    static const int value_counts[] = {1, 2, 256};
    for (uint64_t i = 0; i < VP_COUNT(value_counts) * 4; i++) {
        uint64_t state = case_seed(840000 + i);
        vastpix_array input =
            new_array((vastpix_shape){.width = 1203, .height = 171, .channels = 1, .type = VASTPIX_U8});
        uint8_t *samples = input.data;
        for (int64_t at = 0; at < vp_shape_bytes(&input.shape); at++) {
            const bool repeats = at % 1000 > 600 && random_below(&state, 200);
            samples[at] = repeats ? samples[at - 1] : 255 - random_below(&state, value_counts[i / 4]);
        }
        job work = {.text = "histogram", .input = &input, .options = {.threads = 1}};
        work.input_layout = i % 4 ? random_layout(&state) : PACKED;
        if (is_my_turn())
            expect_oracle(&work);
        free(input.data);
    }
}

/* The GPU counts 12,288 values of i32 at a time. Most samples lie at the ends, so that a lost bin moves the
 * level.
 */
static void otsu_counts_every_value_of_a_wide_range(void **unused) {
    (void)unused;
    static const int64_t spans[] = {12287, 12288, 24576, 65535, 131071};
    for (uint64_t i = 0; i < 2 * VP_COUNT(spans); i++) {
        uint64_t state = case_seed(830000 + i);
        const int64_t span = spans[i / 2], low = span > 65535 ? -70000 : i % 2 ? -32768 : 0;
        const vastpix_type type = span > 65535 ? VASTPIX_I32 : i % 2 ? VASTPIX_I16 : VASTPIX_U16;
        vastpix_array input = new_array(
            (vastpix_shape){.width = 301, .height = 120, .channels = 1 + (int)(i % 2), .type = type});
        for (int64_t at = 0; at < vp_shape_bytes(&input.shape); at += input.channel_stride) {
            const int64_t values[] = {0, span, span, random_below(&state, span)};
            vp_store(type, (char *)input.data + at, (double)(low + PICK(&state, values)));
        }
        if (is_my_turn())
            expect_oracle(&(job){.text = "threshold", .input = &input});
        free(input.data);
    }
}

/* A GPU block has 16 bits for a count, and two neighbouring values share a word. Both overflow here, in turns
 * and in a flat run. */
static void counts_of_common_values_overflow(void **unused) {
    (void)unused;
    if (!is_my_turn())
        return;
    uint64_t state = case_seed(834000);
    const int64_t width = 1000, height = backends->isa || stand_in ? 900 : 60000;
    vastpix_array input =
        new_array((vastpix_shape){.width = width, .height = height, .channels = 1, .type = VASTPIX_U16});
    for (int64_t i = 0; i < width * height; i++)
        ((uint16_t *)input.data)[i] =
            (uint16_t)(i < width * height / 8 ? 65535 : 40000 + random_below(&state, 2));
    expect_oracle(&(job){.text = "histogram", .input = &input});
    input.shape.type = VASTPIX_I16;
    if (backends->isa)
        expect_oracle(&(job){.text = "threshold", .input = &input, .options.threads = 1});
    free(input.data);
}

/* The CPU bins f32 in f32, unless a sample lies too near the edge of a bin. */
static void floats_at_the_edges_of_bins(void **unused) {
    (void)unused;
    static const char *const texts[] = {"threshold", "threshold level=triangle", "threshold level=li"};
    for (uint64_t i = 0; i < 4 * VP_COUNT(texts); i++) {
        uint64_t state = case_seed(834500 + i);
        vastpix_array input =
            new_array((vastpix_shape){.width = 700, .height = 1, .channels = 1, .type = VASTPIX_F32});
        float *samples = input.data;
        const double low = -0.37 * (double)i, span = 1 + (double)random_below(&state, 1000) / 7;
        for (int x = 0; x < 700; x++) {
            const float edge =
                (float)(low + span * (x < 2 ? x : (double)(120 + random_below(&state, 9)) / 256));
            samples[x] = x < 2 || x % 3 == 0 ? edge : nextafterf(edge, x % 3 == 1 ? -INFINITY : INFINITY);
        }
        if (is_my_turn())
            expect_oracle(&(job){.text = texts[i % VP_COUNT(texts)], .input = &input});
        free(input.data);
    }
}

/* Samples near the middle of a nearly symmetric channel make splits that are almost equally good. */
static void otsu_breaks_near_ties_exactly(void **unused) {
    (void)unused;
    enum { CHANNELS = 64, HALF = 20000 };
    uint64_t state = case_seed(835000);
    vastpix_array input =
        new_array((vastpix_shape){.width = HALF, .height = 2, .channels = CHANNELS, .type = VASTPIX_U16});
    uint16_t *samples = input.data;
    for (int64_t i = 0; i < (int64_t)HALF * CHANNELS; i++) {
        const int64_t values[] = {0, 0, 0, random_below(&state, 32768), 32767 - random_below(&state, 40)};
        samples[i] = (uint16_t)(i < 8 * (int64_t)CHANNELS ? values[4] : values[random_below(&state, 4)]);
        samples[i + (int64_t)HALF * CHANNELS] = 65535 - samples[i] - (i < CHANNELS);
    }
    if (is_my_turn())
        expect_oracle(&(job){.text = "threshold", .input = &input});
    free(input.data);
}

TEST_GROUP(regions, cmocka_unit_test(otsu_breaks_near_ties_exactly),
           cmocka_unit_test(counts_of_common_values_overflow), cmocka_unit_test(floats_at_the_edges_of_bins),
           cmocka_unit_test(otsu_counts_every_value_of_a_wide_range),
           cmocka_unit_test(regions_are_the_same_in_any_tiles), cmocka_unit_test(a_spiral_crosses_every_tile),
           cmocka_unit_test(histograms_are_the_same_in_any_tiles),
           cmocka_unit_test(large_tiles_of_few_values_are_counted_in_full));

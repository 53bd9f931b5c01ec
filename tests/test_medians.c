/* Every method of median and percentile against the scalar reference, byte for byte. */
#include "cases.h"
#include "plan/lowering.h"
#include "steps/median/choice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void run_window(vastpix_shape shape, vp_window size, uint64_t *state) {
    /* The reference sorts every window. */
    while (shape.width * shape.height * shape.channels * size.width * size.height > 600000 &&
           shape.width * shape.height > 1) {
        int64_t *longer = shape.width >= shape.height ? &shape.width : &shape.height;
        *longer = *longer * 3 / 4;
    }
    char window[48];
    snprintf(window, sizeof window, "%" PRId64 "x%" PRId64, size.width, size.height);
    if (is_my_turn())
        run_case(step_named(random_below(state, 3) ? "median" : "percentile"), shape, -1, window, state);
}

static vp_median_method method_for(vastpix_shape shape, vp_window size) {
    size.depth = 1;
    vp_op op = {.params.size = size, .input = shape};
    vp_median_of(&op)->q = 50;
    return vp_choose_median(&op, !backends->isa);
}

/* The crossovers are found by asking, so these cases follow any change of them. */
static void both_sides_of_every_crossover(void **unused) {
    (void)unused;
    /* A window is n times the first of these plus the second. */
    static const vp_window families[][2] = {{{1, 0, 0}, {0, 1, 0}},
                                            {{1, 1, 0}, {0, 0, 0}},
                                            {{0, 1, 0}, {1, 0, 0}},
                                            {{1, 0, 0}, {0, 3, 0}},
                                            {{0, 1, 0}, {2, 0, 0}}};
    uint64_t number = 100000;
    for (size_t i = 0; i < VP_COUNT(families) * VP_TYPE_COUNT; i++) {
        const vp_window *family = families[i / VP_TYPE_COUNT];
        vastpix_shape kind = {.type = (vastpix_type)(i % VP_TYPE_COUNT), .is_signal = family == families[0]};
        vp_window sizes[2] = {{0}};
        for (int64_t n = 1; n <= 1023; n++) {
            sizes[n % 2] = (vp_window){n * family[0].width + family[1].width,
                                       n * family[0].height + family[1].height, 1};
            bool crosses = n > 1 && method_for(kind, sizes[0]) != method_for(kind, sizes[1]);
            for (int round = 0; crosses && round < 2 * rounds(3, 1); round++) {
                uint64_t state = case_seed(number++);
                run_window(random_shape(kind.type, kind.is_signal, 3, &state), sizes[round % 2], &state);
            }
        }
    }
}

/* These lie on both sides of the changes of tile within a method. */
static void windows_of_many_shapes(void **unused) {
    (void)unused;
    static const vp_window sizes[] = {
        {1, 1, 1},   {4, 1, 1},   {7, 1, 1},  {10, 1, 1},  {11, 1, 1},  {20, 1, 1},   {21, 1, 1},
        {31, 1, 1},  {48, 1, 1},  {49, 1, 1}, {63, 1, 1},  {100, 1, 1}, {256, 1, 1},  {1001, 1, 1},
        {2, 2, 1},   {4, 4, 1},   {5, 5, 1},  {7, 7, 1},   {15, 15, 1}, {16, 16, 1},  {31, 31, 1},
        {1, 3, 1},   {1, 12, 1},  {1, 51, 1}, {2, 3, 1},   {7, 3, 1},   {3, 8, 1},    {40, 2, 1},
        {1, 300, 1}, {130, 3, 1}, {5, 40, 1}, {45, 46, 1}, {300, 9, 1}, {20, 140, 1}, {260, 257, 1}};
    for (uint64_t i = 0; i < VP_COUNT(sizes) * VP_TYPE_COUNT * rounds(3, 1); i++) {
        uint64_t state = case_seed(200000 + i);
        vp_window size = sizes[i % VP_COUNT(sizes)];
        bool is_signal = size.height == 1 && random_below(&state, 3);
        run_window(random_shape((vastpix_type)(i / VP_COUNT(sizes) % VP_TYPE_COUNT), is_signal, 3, &state),
                   size, &state);
    }
}

/* With a small window the reference is quick, so the arrays can span many of a method's tiles. */
static void every_method_on_small_windows(void **unused) {
    (void)unused;
    static const vp_window sizes[] = {{2, 2, 1}, {3, 3, 1}, {5, 2, 1}, {3, 6, 1},  {11, 2, 1},
                                      {2, 1, 1}, {9, 1, 1}, {1, 6, 1}, {33, 1, 1}, {64, 1, 1}};
    for (uint64_t i = 0; i < (uint64_t)VP_METHOD_COUNT * VP_TYPE_COUNT * rounds(12, 8); i++) {
        uint64_t state = case_seed(300000 + i);
        const int method = (int)(i % VP_METHOD_COUNT);
        vp_op op = {.params.size = PICK(&state, sizes)};
        *vp_median_of(&op) = (vp_median_params){.q = 50, .method = method};
        bool is_signal = op.params.size.height == 1 && random_below(&state, 2);
        op.input = (vastpix_shape){.width = is_signal ? 14000 : 70 + random_below(&state, 400),
                                   .height = is_signal ? 1 : 30 + random_below(&state, 110),
                                   .channels = random_below(&state, 4) ? 1 : 2,
                                   .type = (vastpix_type)(i / VP_METHOD_COUNT % VP_TYPE_COUNT),
                                   .is_signal = is_signal};
        if (method <= VP_TILED_NETWORK || (int)vp_choose_median(&op, !backends->isa) != method)
            continue;
        setenv("VASTPIX_MEDIAN", vp_median_method_names[method], 1);
        run_window(op.input, op.params.size, &state);
        unsetenv("VASTPIX_MEDIAN");
    }
}

static vp_string random_round_step(uint64_t number, const char *window, uint64_t *state) {
    vp_string text = {0};
    append_random_step(&text, step_named(number % 3 ? "median" : "percentile"), -1, window, false, "b",
                       state);
    memcpy(strstr(text.text, "shape=") + strlen("shape="), "disk", strlen("disk"));
    return text;
}

static void discs_and_balls_by_every_method(void **unused) {
    (void)unused;
    static const int sides[] = {3, 5, 7, 9, 11, 17, 23}, ball_sides[] = {3, 5, 7, 9};
    for (uint64_t i = 0; i < (uint64_t)VP_METHOD_COUNT * VP_TYPE_COUNT * rounds(3, 2); i++) {
        uint64_t state = case_seed(350000 + i);
        const bool is_ball = i / VP_METHOD_COUNT / VP_TYPE_COUNT == 1;
        const int side = is_ball ? PICK(&state, ball_sides) : PICK(&state, sides),
                  method = (int)(i % VP_METHOD_COUNT);
        vp_op op = {.params.size = {side, side, is_ball ? side : 1},
                    .halo_z = is_ball ? side / 2 : 0,
                    .input = {.width = 20 + random_below(&state, 1000 / side),
                              .height = 3 + random_below(&state, is_ball ? 12 : 90),
                              .depth = is_ball ? 1 + random_below(&state, 9) : 0,
                              .channels = random_below(&state, 4) ? 1 : 2,
                              .type = (vastpix_type)(i / VP_METHOD_COUNT % VP_TYPE_COUNT)}};
        *vp_median_of(&op) = (vp_median_params){.q = 50, .shape = VP_DISK, .method = method};
        if ((int)vp_choose_median(&op, !backends->isa) != method || !is_my_turn())
            continue;
        char window[48];
        snprintf(window, sizeof window, "%dx%dx%d", side, side, (int)op.params.size.depth);
        vp_string text = random_round_step(i, window, &state);
        vastpix_array input = random_array(op.input, &state);
        setenv("VASTPIX_MEDIAN", vp_median_method_names[method], 1);
        expect_oracle(&(job){.text = text.text, .input = &input, .input_layout = random_layout(&state)});
        unsetenv("VASTPIX_MEDIAN");
        free(input.data);
        free(text.text);
    }
}

/* The reference at some places only: the corners, and others at random. */
static void expect_at_places(const char *text, const vastpix_array *input, const vastpix_array *result,
                             uint64_t *state) {
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vp_op op;
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    assert_ok(bind_stage(pipeline, 0, input, NULL, NULL, &op, &error), error);
    const vastpix_shape *shape = &input->shape;
    const vp_view computed = vp_array_view(result);
    for (int64_t i = 0; i < 4 + 400000 / vp_window_area(&op); i++) {
        vp_rect place = {i < 4 ? i % 2 * (shape->width - 1) : random_below(state, shape->width),
                         i < 4 ? i / 2 * (shape->height - 1) : random_below(state, shape->height), 1, 1};
        double expected[2];
        const vp_view in[2] = {vp_array_view(input)}, out = vp_packed_view(expected, shape, place, 0);
        assert_true(op.step->reference(&(vp_task){.op = &op, .in = in, .out = &out}));
        if (memcmp(expected, vp_at(&computed, place.x, place.y), vp_pixel_bytes(shape)) != 0)
            fail_msg("'%s' on %s differs from the reference at %" PRId64 ", %" PRId64, text,
                     vp_describe_shape(shape).text, place.x, place.y);
    }
    vastpix_pipeline_free(pipeline);
}

/* Too large for the reference as a whole: it checks the portable kernels at some places, and every backend
 * must then equal those everywhere. */
static void run_large_case(const char *text, vastpix_array input, uint64_t *state) {
    vastpix_array result = new_array(input.shape);
    vastpix_error error;
    vastpix_options portable = {.size = sizeof portable, .device = "cpu", .isa = "portable"};
    assert_ok(vastpix_filter(text, &input, &result, &portable, &error), error);
    expect_at_places(text, &input, &result, state);
    expect_result(&(job){.text = text, .input = &input, .input_layout = random_layout(state)}, &result);
    free(input.data);
    free(result.data);
}

static void large_windows_on_large_arrays(void **unused) {
    (void)unused;
    static const char *const windows[] = {"127",   "256",    "420",   "1001",  "4097",  "4098", "10001",
                                          "70000", "12",     "21",    "32",    "51",    "101",  "140x150",
                                          "301",   "400x20", "7x333", "1x700", "1x110", "200x1"};
    for (uint64_t i = 0; i < VP_COUNT(windows) * VP_TYPE_COUNT * rounds(1, 3); i++) {
        uint64_t state = case_seed(400000 + i);
        if (!is_my_turn())
            continue;
        bool is_signal = i % VP_COUNT(windows) < 8;
        vastpix_shape shape = {.width = is_signal ? 20000 + random_below(&state, 70000)
                                                  : 150 + random_below(&state, 400),
                               .height = is_signal ? 1 : 100 + random_below(&state, 200),
                               .channels = random_below(&state, 5) ? 1 : 2,
                               .type = (vastpix_type)(i / VP_COUNT(windows) % VP_TYPE_COUNT),
                               .is_signal = is_signal};
        vp_string text = {0};
        append_random_step(&text, step_named(random_below(&state, 3) ? "median" : "percentile"), -1,
                           windows[i % VP_COUNT(windows)], is_signal, "", &state);
        run_large_case(text.text, random_array(shape, &state), &state);
        free(text.text);
    }
}

static void large_discs_on_large_arrays(void **unused) {
    (void)unused;
    static const char *const windows[] = {"35", "51", "129", "301"};
    for (uint64_t i = 0; i < VP_COUNT(windows) * VP_TYPE_COUNT * rounds(1, 2); i++) {
        uint64_t state = case_seed(450000 + i);
        if (!is_my_turn())
            continue;
        const vastpix_shape shape = {.width = 70 + random_below(&state, 200),
                                     .height = 70 + random_below(&state, 100),
                                     .channels = random_below(&state, 5) ? 1 : 2,
                                     .type = (vastpix_type)(i / VP_COUNT(windows) % VP_TYPE_COUNT)};
        vp_string text = random_round_step(i, windows[i % VP_COUNT(windows)], &state);
        run_large_case(text.text, random_array(shape, &state), &state);
        free(text.text);
    }
}

/* The CPU sorts floats as they are until it meets a NaN or a -0, so it must miss none. */
static void a_lone_nan_is_seen_wherever_it_lies(void **unused) {
    (void)unused;
    enum { WIDTH = 90, HEIGHT = 7 };
    static const int64_t columns[] = {0, 1, WIDTH / 2, WIDTH - 2, WIDTH - 1};
    for (uint64_t i = 0; i < 2 * VP_COUNT(columns) * HEIGHT; i++) {
        if (!is_my_turn())
            continue;
        const vastpix_type type = i % 2 ? VASTPIX_F64 : VASTPIX_F32;
        const int64_t place = (int64_t)(i / 2 % HEIGHT) * WIDTH + columns[i / 2 / HEIGHT];
        vastpix_array input =
            new_array((vastpix_shape){.width = WIDTH, .height = HEIGHT, .channels = 1, .type = type});
        for (int64_t at = 0; at < (int64_t)WIDTH * HEIGHT; at++)
            vp_store(type, (uint8_t *)input.data + at * vp_type_size(type),
                     at == place ? __builtin_nan("") : (double)(at % 11));
        expect_oracle(&(job){.text = "median size=3", .input = &input});
        free(input.data);
    }
}

static void every_network_that_can_be_chosen_can_be_built(void **unused) {
    (void)unused;
    vastpix_array input =
                      new_array((vastpix_shape){.width = 3, .height = 2, .channels = 1, .type = VASTPIX_U16}),
                  output = new_array(input.shape);
    /* A network only grows with its window, so the largest of each height stands for the others. */
    for (vp_window size = {1023, 1, 1}; backends->isa && size.width; size.height++) {
        while (size.width && method_for(input.shape, size) != VP_TILED_NETWORK)
            size.width--;
        if (!size.width ||
            method_for(input.shape, (vp_window){size.width, size.height + 1, 1}) == VP_TILED_NETWORK ||
            !is_my_turn())
            continue;
        char text[64];
        vastpix_error error;
        snprintf(text, sizeof text, "median size=%" PRId64 "x%" PRId64, size.width, size.height);
        assert_ok(vastpix_filter(text, &input, &output,
                                 &(vastpix_options){.size = sizeof(vastpix_options), .device = "cpu"},
                                 &error),
                  error);
    }
    free(input.data);
    free(output.data);
}

TEST_GROUP(medians, cmocka_unit_test(every_network_that_can_be_chosen_can_be_built),
           cmocka_unit_test(both_sides_of_every_crossover), cmocka_unit_test(windows_of_many_shapes),
           cmocka_unit_test(every_method_on_small_windows), cmocka_unit_test(discs_and_balls_by_every_method),
           cmocka_unit_test(large_windows_on_large_arrays), cmocka_unit_test(large_discs_on_large_arrays),
           cmocka_unit_test(a_lone_nan_is_seen_wherever_it_lies));

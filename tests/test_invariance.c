/* Tiles, threads, budgets and files never change a byte of a random pipeline's result. */
#include "base/axes.h"
#include "cases.h"
#include "io/sink.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without gray every result has the input's channels, so any of them can be any operand. */
static char *random_pipeline(bool is_signal, bool allows_columns, uint64_t *state) {
    static const char *const image_windows[] = {"3", "3", "2", "5", "4x1", "1x6"}, *const signal_windows[] = {
                                                                                       "3", "4", "9", "21"};
    vp_string text = {0};
    for (int64_t i = 0, count = 1 + random_below(state, 4); i < count; i++) {
        const vp_step *step = NULL;
        while (!step || !takes_random_cases(step) || (step->columns && !allows_columns) ||
               is_named(step, "gray") || (step->gives == VP_TABLE && i + 1 < count) ||
               (is_named(step, "fill") && random_below(state, 4)))
            step = vp_steps.steps[random_below(state, (int64_t)vp_steps.count)];
        char earlier[24] = "input";
        if (i > 0 && random_below(state, 2))
            snprintf(earlier, sizeof earlier, "s%d", (int)random_below(state, i));
        append_random_step(&text, step, -1,
                           is_signal ? PICK(state, signal_windows) : PICK(state, image_windows), is_signal,
                           earlier, state);
        vp_append(&text, " name=s%d%s", (int)i, random_below(state, 8) ? "" : " source=input");
    }
    return text.text;
}

/* The least budget that works, from the error that a smaller one gets; 1 if any works. */
static uint64_t least_budget(vastpix_status status, const vastpix_error *error) {
    static const char phrase[] = "the smallest that works is ";
    if (!status)
        return 1;
    assert_error(status, error, VASTPIX_ERROR_USAGE, phrase);
    return strtoull(strstr(error->message, phrase) + strlen(phrase), NULL, 10) * VP_KIB;
}

static void tiles_and_threads(void **unused) {
    (void)unused;
    for (uint64_t i = 0; i < (backends->isa ? 400 : 64); i++) {
        uint64_t state = case_seed(500000 + i);
        vastpix_shape shape = random_shape((vastpix_type)(i % VP_TYPE_COUNT), i % 5 == 0, 3, &state);
        shape.width = vp_min(shape.width, i % 2 ? 40 : 300);
        vastpix_array input = random_array(shape, &state);
        char *text = random_pipeline(shape.is_signal, true, &state);
        job work = {.text = text, .input = &input, .input_layout = random_layout(&state)};
        work.output_layout = random_layout(&state);
        work.options.tile_width = 1 + random_below(&state, i % 2 ? 9 : 150);
        work.options.tile_height = 1 + random_below(&state, i % 2 ? 9 : 30);
        work.options.threads = 1 + random_below(&state, 5);
        if (is_my_turn())
            expect_oracle(&work);
        free(text);
        free(input.data);
    }
}

static void write_file(const char *path, const vastpix_array *array) {
    write_array(path, array, strstr(path, ".tif") && array->shape.height % 4 ? "deflate" : NULL);
}

static void expect_file(const char *path, const vastpix_array *expected, const char *context) {
    vastpix_error error;
    vastpix_reader *reader;
    assert_ok(vastpix_reader_open(path, NULL, &reader, &error), error);
    placed_array content = place(vastpix_reader_shape(reader), PACKED, false, NULL);
    assert_true(vp_same_extent(&content.array.shape, &expected->shape) &&
                content.array.shape.type == expected->shape.type);
    assert_ok(vastpix_reader_read(reader, content.array.data, expected->shape.width * expected->shape.height,
                                  &error),
              error);
    expect_content(&content, expected, context);
    release(&content);
    vastpix_reader_close(reader);
}

/* Some of these can only be read in order, and some are stored from the bottom up. */
static void name_file(char path[80], const char *folder, const char *name, const vastpix_shape *shape,
                      uint64_t *state) {
    static const char *const of_images[] = {"npy", "png", "tif", "tif", "pfm", "bmp"};
    static const char *const of_signals[] = {"npy", "wav", "txt"};
    vastpix_error refusal;
    vp_target target;
    do
        snprintf(path, 80, "%s/%s.%s", folder, name,
                 shape->is_signal ? of_signals[random_below(state, 2 + (shape->type == VASTPIX_F64))]
                                  : of_images[random_below(state, VP_COUNT(of_images))]);
    while (vp_choose_target(path, NULL, NULL, &target, &refusal) ||
           vp_announce_page(&target, shape, false, &refusal));
}

/* A reader gives counts as f64. */
static vastpix_array as_read_back(vastpix_array array) {
    for (int64_t at = 0; array.shape.type == VASTPIX_I64 && at < vp_shape_bytes(&array.shape); at += 8)
        vp_store(VASTPIX_F64, (char *)array.data + at, vp_load(VASTPIX_I64, (char *)array.data + at));
    array.shape.type = array.shape.type == VASTPIX_I64 ? VASTPIX_F64 : array.shape.type;
    return array;
}

static void run_on_files(const char *folder, const char *text, const vastpix_array *input, uint64_t *state) {
    vastpix_array expected = as_read_back(oracle(text, input, NULL));
    char from[80], to[80];
    name_file(from, folder, "in", &input->shape, state);
    name_file(to, folder, "out", &expected.shape, state);
    write_file(from, input);
    vastpix_error error;
    vastpix_pipeline *pipeline;
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    vastpix_options options = options_for(
        backends, (vastpix_options){.memory = 1, .threads = 1 + random_below(state, 4), .rate = 8000});
    const vp_axes axes = vp_axes_of_shape(&input->shape);
    const vp_axis_names names = vp_names_of(&axes);
    options.axes = strstr(from, ".npy") ? names.text : NULL;
    uint64_t least = least_budget(vastpix_run_file(pipeline, from, to, &options, &error), &error);
    const uint64_t budgets[] = {least, least + least / 3, 3 * least, 0};
    for (size_t i = 0; i < VP_COUNT(budgets); i++) {
        options.memory = budgets[i];
        assert_ok(vastpix_run_file(pipeline, from, to, &options, &error), error);
        expect_file(to, &expected, text);
        assert_int_equal(unlink(to), 0);
    }
    assert_int_equal(unlink(from), 0);
    vastpix_pipeline_free(pipeline);
    free(expected.data);
}

static void budgets_on_files(void **unused) {
    (void)unused;
    static const vastpix_shape shapes[] = {IMAGE(300, 170, 1, VASTPIX_U8), IMAGE(6000, 9, 1, VASTPIX_U16),
                                           IMAGE(3, 9000, 3, VASTPIX_U8), SIGNAL(30011, 1, VASTPIX_F64),
                                           IMAGE(150, 140, 2, VASTPIX_F32)};
    char folder[] = "/tmp/vastpix-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (uint64_t i = 0; i < (backends->isa ? 100 : 32); i++) {
        uint64_t state = case_seed(600000 + i);
        vastpix_array input = random_array(shapes[i % VP_COUNT(shapes)], &state);
        char *text = random_pipeline(input.shape.is_signal, false, &state);
        if (is_my_turn())
            run_on_files(folder, text, &input, &state);
        free(text);
        free(input.data);
    }
    assert_int_equal(rmdir(folder), 0);
}

static void alpha_is_carried_on_every_backend(void **unused) {
    (void)unused;
    char folder[] = "/tmp/vastpix-test-XXXXXX", path[80];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/a.png", folder);
    vastpix_array input = parse_array(VASTPIX_U8, "1 10 9 20 2 30 / 1 40 9 50 2 60");
    vastpix_array expected = parse_array(VASTPIX_U8, "1 10 2 20 2 30 / 1 40 2 50 2 60");
    input = vastpix_image(input.data, VASTPIX_U8, 3, 2, 2);
    expected = vastpix_image(expected.data, VASTPIX_U8, 3, 2, 2);
    vastpix_error error;
    vastpix_pipeline *pipeline;
    assert_ok(vastpix_pipeline_parse("median", &pipeline, &error), error);
    FOR_EACH_BACKEND(on) {
        vastpix_options options = options_for(on, (vastpix_options){.tile_width = 2});
        write_file(path, &input);
        assert_ok(vastpix_run_file(pipeline, path, path, &options, &error), error);
        expect_file(path, &expected, "grey with alpha");
    }
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
    vastpix_pipeline_free(pipeline);
    free(input.data);
    free(expected.data);
}

/* In place under a small budget, the input has to be saved to a temporary file first. */
static void least_budget_in_place(void **unused) {
    (void)unused;
    static const char text[] =
        "median size=3 name=m subtract source=input other=m mode=abs wavelet_edges levels=5";
    uint64_t state = case_seed(700000);
    vastpix_array input =
        random_array((vastpix_shape){.width = 700, .height = 400, .channels = 1, .type = VASTPIX_U8}, &state);
    vastpix_array expected = oracle(text, &input, NULL);
    FOR_EACH_BACKEND(on) {
        if (!is_my_turn())
            continue;
        placed_array both = place(input.shape, FLIPPED, on->arrays_on_gpu, &input);
        vastpix_error error;
        vastpix_options options = options_for(on, (vastpix_options){.memory = 1});
        options.memory =
            least_budget(vastpix_filter(text, &both.array, &both.array, &options, &error), &error);
        assert_in_range(options.memory, 2, vp_shape_bytes(&input.shape) / 2);
        assert_ok(vastpix_filter(text, &both.array, &both.array, &options, &error), error);
        expect_content(&both, &expected, text);
        release(&both);
    }
    free(input.data);
    free(expected.data);
}

/* The least budgets spill the stores, and cut the passes at every halo. */
static void long_pipelines(void **unused) {
    (void)unused;
    static const char *const steps[] = {"box normalize", "open size=21 subtract other=input mode=abs",
                                        "sobel threshold despeckle min=3 box"};
    char folder[] = "/tmp/vastpix-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (uint64_t i = 0; i < VP_COUNT(steps); i++) {
        uint64_t state = case_seed(800000 + i);
        vp_string text = {0};
        for (int k = 0; k < 7; k++)
            vp_append(&text, "%s ", steps[i]);
        vastpix_array input = noise_array(
            (vastpix_shape){.width = 330, .height = 60, .channels = 1, .type = VASTPIX_U8}, &state);
        if (is_my_turn())
            run_on_files(folder, text.text, &input, &state);
        free(text.text);
        free(input.data);
    }
    assert_int_equal(rmdir(folder), 0);
}

/* These budgets hold the state of a few channels, and the number of channels is no multiple of that. */
static void reductions_take_channels_in_groups(void **unused) {
    (void)unused;
    static const struct {
        const char *text;
        vastpix_type type;
        int channels;
        uint64_t memory;
    } cases[] = {{"threshold", VASTPIX_U16, 23, 8 * VP_MIB},
                 {"roberts threshold", VASTPIX_I16, 7, 4 * VP_MIB},
                 {"threshold", VASTPIX_U8, 1001, VP_MIB},
                 {"cast type=f32 threshold", VASTPIX_U8, 1001, 2 * VP_MIB}};
    char folder[] = "/tmp/vastpix-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (uint64_t i = 0; i < VP_COUNT(cases); i++) {
        uint64_t state = case_seed(810000 + i);
        const vastpix_shape shape = {
            .width = 37, .height = 19, .channels = cases[i].channels, .type = cases[i].type};
        vastpix_array input = noise_array(shape, &state);
        if (is_my_turn()) {
            expect_oracle(&(job){.text = cases[i].text,
                                 .input = &input,
                                 .options = {.memory = cases[i].memory, .threads = 2, .tile_height = 7}});
            run_on_files(folder, cases[i].text, &input, &state);
        }
        free(input.data);
    }
    assert_int_equal(rmdir(folder), 0);
}

TEST_GROUP(invariance, cmocka_unit_test(long_pipelines), cmocka_unit_test(reductions_take_channels_in_groups),
           cmocka_unit_test(tiles_and_threads), cmocka_unit_test(budgets_on_files),
           cmocka_unit_test(alpha_is_carried_on_every_backend), cmocka_unit_test(least_budget_in_place));

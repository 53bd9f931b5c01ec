/* Every step, type, border and backend against the scalar reference, byte for byte. */
#include "cases.h"

#include <stdlib.h>

/* GPU cases are fewer, because nearly each compiles a kernel of its own. */
static int rounds(int on_cpu, int on_gpu) {
    return backends->isa ? on_cpu : on_gpu;
}

static void run_case(const vp_step *step, vastpix_shape shape, int border, const char *window,
                     uint64_t *state) {
    vp_string text = {0};
    append_random_step(&text, step, border, window, "b", state);
    vastpix_array input = random_array(shape, state);
    if (random_below(state, 3) == 0)
        shape.type = (vastpix_type)random_below(state, VP_TYPE_COUNT);
    vastpix_array other = random_array(shape, state);
    job work = {.text = text.text, .input = &input, .other = &other, .input_layout = random_layout(state)};
    work.output_layout = random_below(state, 2) ? work.input_layout : random_layout(state);
    expect_oracle(&work);
    free(input.data);
    free(other.data);
    free(text.text);
}

static void every_step_type_and_border(void **unused) {
    (void)unused;
    const vp_step *step;
    uint64_t number = 0;
    for (size_t index = 0; (step = vp_public_step(index)); index++) {
        int borders = choice_count(step, "border"),
            count = borders > 1 ? borders * rounds(10, 3) : rounds(40, 10);
        for (int i = 0; i < count * VP_TYPE_COUNT; i++) {
            uint64_t state = case_seed(number++);
            vastpix_shape shape = random_shape((vastpix_type)(i / count), random_below(&state, 6) == 0,
                                               step->id == VP_STEP_gray ? 4 : VP_MAX_CHANNELS, &state);
            if (step->id == VP_STEP_gray)
                shape.channels = 1 + i % 4;
            if (is_my_turn())
                run_case(step, shape, i % borders, "3", &state);
        }
    }
}

static void median_windows(const char *const *windows, size_t count, bool is_signal) {
    for (uint64_t i = 0; i < count * VP_TYPE_COUNT * rounds(3, 1); i++) {
        uint64_t state = case_seed(i + (is_signal ? 100000 : 200000));
        vastpix_shape shape = random_shape((vastpix_type)(i / count % VP_TYPE_COUNT), is_signal, 3, &state);
        /* The reference sorts every window. */
        char *end;
        int64_t width = strtoll(windows[i % count], &end, 10), height = *end ? strtoll(end + 1, NULL, 10)
                                                                        : is_signal ? 1
                                                                                    : width;
        while (shape.width * shape.height * shape.channels * width * height > 600000)
            shape.width = shape.width * 3 / 4;
        shape.width = vp_max(shape.width, 1);
        if (is_my_turn())
            run_case(&vp_step_median, shape, -1, windows[i % count], &state);
    }
}

/* These lie on both sides of every change of method or tile, on both backends. */
static void median_on_signals(void **unused) {
    (void)unused;
    static const char *const windows[] = {"1",   "2",   "4",   "5",   "6",   "7",   "9",  "10",
                                          "11",  "20",  "21",  "31",  "48",  "49",  "63", "100",
                                          "101", "127", "128", "255", "256", "1001"};
    median_windows(windows, VP_COUNT(windows), true);
}

static void median_on_images(void **unused) {
    (void)unused;
    static const char *const windows[] = {"1",   "2",   "4",    "5",    "7",     "9",    "10",   "15",
                                          "16",  "3x1", "5x1",  "8x1",  "1x3",   "1x12", "1x51", "2x3",
                                          "7x3", "3x8", "31x1", "40x2", "1x300", "130x3"};
    median_windows(windows, VP_COUNT(windows), false);
}

/* Long enough for several of every kernel's strips, pieces and segments. */
static void long_rows(void **unused) {
    (void)unused;
    static const char *const pipelines[] = {"median size=9x1",
                                            "median size=4x2",
                                            "fsdwt levels=3",
                                            "ifsdwt levels=3",
                                            "roberts",
                                            "threshold",
                                            "median size=1x2 border=shrink"};
    for (uint64_t i = 0; i < 2 * VP_COUNT(pipelines); i++) {
        uint64_t state = case_seed(300000 + i);
        vastpix_shape shape = {i % 2 ? 11003 : 32790, i % 2 ? 5 : 4, i % 2 ? 3 : 1,
                               i % 2 ? VASTPIX_F32 : VASTPIX_U8, false};
        vastpix_array input = random_array(shape, &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = pipelines[i / 2], .input = &input});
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
        vastpix_array input = random_array(
            (vastpix_shape){11, 4, VP_MAX_CHANNELS, i % 2 ? VASTPIX_F64 : VASTPIX_U16, false}, &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = pipelines[i / 2], .input = &input});
        free(input.data);
    }
}

/* The fast u8 paths take a square root in f32, so every pair of differences is tried. */
static void roberts_on_every_pair_of_differences(void **unused) {
    (void)unused;
    vastpix_array input = new_array((vastpix_shape){512, 512, 1, VASTPIX_U8, false});
    uint8_t(*pixels)[512] = input.data;
    for (int y = 0; y < 512; y += 2) {
        for (int x = 0; x < 512; x += 2) {
            pixels[y][x] = (uint8_t)(x / 2);
            pixels[y + 1][x] = (uint8_t)(y / 2);
        }
    }
    if (is_my_turn())
        expect_oracle(&(job){.text = "roberts", .input = &input});
    free(input.data);
}

TEST_GROUP(conformance, cmocka_unit_test(every_step_type_and_border), cmocka_unit_test(median_on_signals),
           cmocka_unit_test(median_on_images), cmocka_unit_test(long_rows),
           cmocka_unit_test(the_most_channels), cmocka_unit_test(roberts_on_every_pair_of_differences));

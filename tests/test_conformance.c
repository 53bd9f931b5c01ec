/* Every step, type, border and backend against the scalar reference, byte for byte. */
#include "cases.h"

#include <stdlib.h>

static void every_step_type_and_border(void **unused) {
    (void)unused;
    uint64_t number = 0;
    for (size_t index = 0; index < vp_steps.count; index++) {
        const vp_step *step = vp_steps.steps[index];
        int borders = choice_count(step, "border"),
            count = borders > 1 ? borders * rounds(6, 1) : rounds(40, 8);
        for (int i = 0; i < count * VP_TYPE_COUNT && takes_random_cases(step); i++) {
            uint64_t state = case_seed(number++);
            vastpix_shape shape = random_shape((vastpix_type)(i / count), random_below(&state, 6) == 0,
                                               is_named(step, "gray") ? 4 : VP_MAX_CHANNELS, &state);
            if (is_named(step, "gray"))
                shape.channels = 1 + i % 4;
            if (is_my_turn())
                run_case(step, shape, i % borders, "3", &state);
        }
    }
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
        vastpix_shape shape = {.width = i % 2 ? 11003 : 32790,
                               .height = i % 2 ? 5 : 4,
                               .channels = i % 2 ? 3 : 1,
                               .type = i % 2 ? VASTPIX_F32 : VASTPIX_U8};
        vastpix_array input = random_array(shape, &state);
        if (is_my_turn())
            expect_oracle(&(job){.text = pipelines[i / 2], .input = &input});
        free(input.data);
    }
}

/* The fast u8 paths take a square root in f32, so every pair of differences is tried. */
static void roberts_on_every_pair_of_differences(void **unused) {
    (void)unused;
    vastpix_array input =
        new_array((vastpix_shape){.width = 512, .height = 512, .channels = 1, .type = VASTPIX_U8});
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

TEST_GROUP(conformance, cmocka_unit_test(every_step_type_and_border), cmocka_unit_test(long_rows),
           cmocka_unit_test(roberts_on_every_pair_of_differences));

/* Wide and tall enough for inner cells. */
static void every_gpu_kernel(void **unused) {
    (void)unused;
    for (size_t i = 0; pipeline_for_kernels(i); i++) {
        uint64_t state = case_seed(900000 + i);
        vastpix_array input = noise_array((vastpix_shape){.width = i % 2 ? 203 : 208,
                                                          .height = depth_for_kernels(i) ? 6 : 19,
                                                          .depth = depth_for_kernels(i),
                                                          .channels = 1,
                                                          .type = VASTPIX_U8},
                                          &state);
        const bool is_mine = is_my_turn(), gives_rows = strstr(pipeline_for_kernels(i), "measure");
        if (is_mine && gives_rows)
            expect_rows(&(job){.text = pipeline_for_kernels(i), .input = &input});
        else if (is_mine)
            expect_oracle(&(job){.text = pipeline_for_kernels(i),
                                 .input = &input,
                                 .may_only_copy = !strncmp(pipeline_for_kernels(i), "crop", 4)});
        free(input.data);
    }
}

TEST_GROUP(kernels, cmocka_unit_test(every_gpu_kernel));

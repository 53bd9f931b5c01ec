/* Steps that are fused into one GPU kernel give the bytes of separate ones. */
#include "cases.h"

#include <stdlib.h>

static int64_t launches_with(const char *policy, const job *work, const vastpix_array *expected) {
    int64_t before = gpu_launches();
    setenv("VASTPIX_FUSION", policy, 1);
    expect_result(work, expected);
    unsetenv("VASTPIX_FUSION");
    return gpu_launches() - before;
}

/* Whatever can be fused is, even where that would be slower. */
static void fused_steps_keep_their_types_and_borders(void **unused) {
    (void)unused;
    static const char *const steps[] = {"cast",  "subtract", "threshold", "median",     "gaussian",
                                        "box",   "convolve", "roberts",   "sobel",      "laplacian",
                                        "erode", "open",     "lbp",       "lbp_circle", "expr",
                                        "expr",  "fsdwt",    "normalize"};
    static const char *const windows[] = {"3", "3", "2", "3x1", "5x1"};
    for (int i = 0; i < 128; i++) {
        uint64_t state = case_seed(860000 + i);
        vastpix_shape shape =
            random_shape(i % 2 ? VASTPIX_U8 : (vastpix_type)(i / 2 % VP_TYPE_COUNT), i % 9 == 0, 4, &state);
        vastpix_array input = noise_array(shape, &state);
        vp_string text = {0};
        bool is_grey = shape.channels > 2 && i % 3 == 0;
        vp_append(&text, "%s", is_grey ? "gray name=grey" : "");
        for (int k = 0; k < 2 + i % 3; k++)
            append_random_step(&text, step_named(PICK(&state, steps)), -1,
                               shape.is_signal ? "3" : PICK(&state, windows), shape.is_signal,
                               is_grey ? "grey" : "input", &state);
        job work = {.text = text.text,
                    .input = &input,
                    .input_layout = random_layout(&state),
                    .output_layout = random_layout(&state)};
        if (i % 4 == 0)
            work.options = (vastpix_options){.tile_width = shape.width / 3 + 1, .tile_height = 9};
        if (is_my_turn()) {
            vastpix_array expected = oracle(text.text, &input, NULL);
            int64_t fused = launches_with("always", &work, &expected);
            if (i % 4 == 0)
                assert_in_range(fused, 1, launches_with("off", &work, &expected));
            free(expected.data);
        }
        free(text.text);
        free(input.data);
    }
}

static void chains_take_fewer_launches(void **unused) {
    (void)unused;
    static const struct {
        const char *text;
        vastpix_type type;
        int channels, usual, fewest, unfused;
    } chains[] = {{"median sobel norm=l1 threshold level=80", VASTPIX_U8, 1, 2, 1, 3},
                  {"gray roberts border=constant value=9 threshold level=80", VASTPIX_U8, 3, 1, 1, 3},
                  {"laplacian border=blank box border=mirror subtract other=input", VASTPIX_F32, 1, 1, 1, 3},
                  {"cast type=f32 expr code=a*a subtract other=3 cast type=u16 threshold level=9", VASTPIX_U8,
                   5, 2, 2, 5},
                  {"median size=5 name=m threshold level=9 subtract other=m", VASTPIX_U16, 1, 2, 2, 3},
                  {"wavelet_edges level=20", VASTPIX_U8, 1, 1, 1, 2}};
    for (size_t i = 0; i < VP_COUNT(chains); i++) {
        if (!is_my_turn())
            continue;
        uint64_t state = case_seed(870000 + i);
        vastpix_array input = noise_array(
            (vastpix_shape){
                .width = 515, .height = 45, .channels = chains[i].channels, .type = chains[i].type},
            &state);
        vastpix_array expected = oracle(chains[i].text, &input, NULL);
        job work = {.text = chains[i].text, .input = &input};
        const int64_t runs = 2; /* with host arrays, and with the GPU's */
        assert_int_equal(launches_with("auto", &work, &expected), runs * chains[i].usual);
        assert_int_equal(launches_with("always", &work, &expected), runs * chains[i].fewest);
        assert_int_equal(launches_with("off", &work, &expected), runs * chains[i].unfused);
        free(input.data);
        free(expected.data);
    }
}

TEST_GROUP(fusion, cmocka_unit_test(fused_steps_keep_their_types_and_borders),
           cmocka_unit_test(chains_take_fewer_launches));

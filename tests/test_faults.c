/* Kinds of fault that users meet in other tools. */
#include "support.h"

#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static vastpix_array constant_array(vastpix_shape shape, double value) {
    vastpix_array array = new_array(shape);
    for (int64_t at = 0; at < vp_shape_bytes(&shape); at += vp_type_size(shape.type))
        vp_store(shape.type, (uint8_t *)array.data + at, value);
    return array;
}

static void expect_constant(const char *text, vastpix_shape shape, double input, double other, double output,
                            uint64_t memory) {
    vastpix_array arrays[3] = {constant_array(shape, input), constant_array(shape, other),
                               constant_array(shape, output)};
    expect_result(&(job){.text = text, .input = &arrays[0], .other = &arrays[1], .options.memory = memory},
                  &arrays[2]);
    for (int i = 0; i < 3; i++)
        free(arrays[i].data);
}

static void the_grid_covers_the_whole_image(void **unused) {
    (void)unused;
    expect_constant("subtract other=b",
                    (vastpix_shape){.width = 340, .height = 507, .channels = 1, .type = VASTPIX_I32}, 3, 1, 2,
                    0);
    expect_constant("subtract other=b",
                    (vastpix_shape){.width = 507, .height = 340, .channels = 1, .type = VASTPIX_I32}, 3, 1, 2,
                    0);
}

static void memory_does_not_grow_with_the_window(void **unused) {
    (void)unused;
    expect_constant("median size=513",
                    (vastpix_shape){.width = 600, .height = 600, .channels = 1, .type = VASTPIX_U8}, 7, 0, 7,
                    32 * VP_MIB);
}

static void scratch_is_never_stale(void **unused) {
    (void)unused;
    vastpix_shape shape = {.width = 100, .height = 70, .channels = 1, .type = VASTPIX_U8};
    expect_constant("median size=7 median size=7", shape, 255, 0, 255, 0);
    expect_constant("median size=7 median size=7", shape, 0, 0, 0, 0);
}

static void a_window_larger_than_the_image(void **unused) {
    (void)unused;
    static const double medians[] = {3, 3, 3, 4, 5, 6, 7, 7, 7};
    for (vastpix_type type = VASTPIX_U8; type <= VASTPIX_F64; type++) {
        vastpix_array input =
                          new_array((vastpix_shape){.width = 3, .height = 3, .channels = 5, .type = type}),
                      expected = new_array(input.shape);
        for (int64_t i = 0, pixel = 0; i < 45; pixel = ++i / 5) {
            vp_store(type, (uint8_t *)input.data + i * vp_type_size(type), (double)(pixel + 1));
            vp_store(type, (uint8_t *)expected.data + i * vp_type_size(type), medians[pixel]);
        }
        expect_result(&(job){.text = "median size=257", .input = &input}, &expected);
        free(input.data);
        free(expected.data);
    }
}

static void input_and_output_overlap(void **unused) {
    (void)unused;
    vastpix_array input = parse_array(VASTPIX_U8, "1 9 2 8 3 7 4"),
                  expected = parse_array(VASTPIX_U8, "1 2 8 3 7 4 4");
    FOR_EACH_BACKEND(on) {
        placed_array both = place(input.shape, PACKED, on->arrays_on_gpu, &input);
        vastpix_options options = options_for(on, (vastpix_options){.tile_width = 2});
        vastpix_error error;
        assert_ok(vastpix_filter("median size=3", &both.array, &both.array, &options, &error), error);
        expect_content(&both, &expected, "in place");
        release(&both);
    }
    free(input.data);
    free(expected.data);
}

static void views_are_not_read_as_packed(void **unused) {
    (void)unused;
    vastpix_array input = parse_array(VASTPIX_U16, "5 1 4 2 3"),
                  expected = parse_array(VASTPIX_U16, "3 3 2 4 5");
    vastpix_array reversed = input;
    reversed.data = (uint16_t *)input.data + 4;
    reversed.pixel_stride = -2;
    for (layout how = PACKED; how < LAYOUT_COUNT; how++)
        expect_result(
            &(job){.text = "median size=3", .input = &reversed, .input_layout = how, .output_layout = how},
            &expected);
    free(input.data);
    free(expected.data);
}

static void the_callers_rounding_mode_is_ignored_and_kept(void **unused) {
    (void)unused;
    vastpix_array input = parse_array(VASTPIX_F32, "0.5 1.25 2.5");
    uint8_t output[3];
    vastpix_array out = vastpix_signal(output, VASTPIX_U8, 3, 1);
    vastpix_options options = options_for(backends, (vastpix_options){0});
    fesetround(FE_UPWARD);
    vastpix_status status = vastpix_filter("cast type=u8", &input, &out, &options, NULL);
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(status, VASTPIX_OK);
    assert_int_equal(mode, FE_UPWARD);
    assert_memory_equal(output, ((uint8_t[]){0, 1, 2}), 3);
    free(input.data);
}

typedef struct {
    const char *text;
    vastpix_array input, expected;
    int runs;
    vastpix_error error;
} repeated_job;

static repeated_job make_repeated_job(const char *text, int runs) {
    uint64_t state = case_seed(strlen(text));
    repeated_job work = {
        .text = text,
        .input = random_array((vastpix_shape){.width = 200, .height = 90, .channels = 1, .type = VASTPIX_U8},
                              &state),
        .runs = runs};
    work.expected = oracle(text, &work.input, NULL);
    return work;
}

/* Counts `runs` down while the results are right. cmocka's assertions are for the main thread alone. */
static void *repeat(void *context) {
    repeated_job *work = context;
    int64_t bytes = vp_shape_bytes(&work->expected.shape);
    vastpix_array output = work->expected;
    output.data = malloc(bytes);
    vastpix_options options = options_for(backends, (vastpix_options){.threads = 3, .tile_height = 16});
    for (; output.data && work->runs > 0; work->runs--) {
        memset(output.data, 0x5A, bytes);
        if (vastpix_filter(work->text, &work->input, &output, &options, &work->error) ||
            memcmp(output.data, work->expected.data, bytes) != 0)
            break;
    }
    free(output.data);
    return NULL;
}

static void finish_repeated_job(repeated_job *work) {
    if (work->runs)
        fail_msg("'%s' went wrong with %d runs left: %s", work->text, work->runs, work->error.message);
    free(work->input.data);
    free(work->expected.data);
}

static void threads_share_no_state(void **unused) {
    (void)unused;
    repeated_job jobs[2] = {make_repeated_job("median size=5 roberts threshold", 200),
                            make_repeated_job("lbp fsdwt", 200)};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, repeat, &jobs[0]), 0);
    repeat(&jobs[1]);
    assert_int_equal(pthread_join(thread, NULL), 0);
    finish_repeated_job(&jobs[0]);
    finish_repeated_job(&jobs[1]);
}

static void a_forked_child_does_not_hang(void **unused) {
    (void)unused;
    repeated_job work = make_repeated_job("median size=3", 1);
    repeat(&work);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        work.runs = 1;
        repeat(&work);
        bool as_promised = backends->isa ? !work.runs : strstr(work.error.message, "spawn") != NULL;
        backends = &(backend){"auto", NULL, false};
        work.runs = 1;
        repeat(&work);
        _exit(as_promised && !work.runs ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    finish_repeated_job(&work);
}

static void print_everywhere(void *context, const char *line) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        *(int *)context += dprintf(descriptor, "%s\n", line) >= 0;
}

static void no_file_takes_a_closed_standard_descriptor(void **unused) {
    (void)unused;
    char path[64];
    snprintf(path, sizeof path, "/tmp/vastpix-test-%d.pgm", (int)getpid());
    vastpix_array flat =
        constant_array((vastpix_shape){.width = 40, .height = 30, .channels = 1, .type = VASTPIX_U8}, 7);
    write_array(path, &flat, NULL);
    vastpix_pipeline *pipeline;
    vastpix_error error;
    assert_ok(vastpix_pipeline_parse("median", &pipeline, &error), error);
    int printed = 0, saved[3];
    vastpix_options options =
        options_for(backends, (vastpix_options){.explain = print_everywhere, .context = &printed});
    for (int i = 0; i < 3; i++)
        saved[i] = dup(i);
    for (int i = 0; i < 3; i++)
        close(i);
    vastpix_status status = vastpix_run_file(pipeline, path, path, &options, &error);
    for (int i = 0; i < 3; i++) {
        dup2(saved[i], i);
        close(saved[i]);
    }
    assert_ok(status, error);
    assert_int_equal(printed, 0);
    vastpix_pipeline_free(pipeline);
    free(flat.data);
    assert_int_equal(unlink(path), 0);
}

TEST_GROUP(faults, cmocka_unit_test(no_file_takes_a_closed_standard_descriptor),
           cmocka_unit_test(the_grid_covers_the_whole_image),
           cmocka_unit_test(memory_does_not_grow_with_the_window), cmocka_unit_test(scratch_is_never_stale),
           cmocka_unit_test(a_window_larger_than_the_image), cmocka_unit_test(input_and_output_overlap),
           cmocka_unit_test(views_are_not_read_as_packed),
           cmocka_unit_test(the_callers_rounding_mode_is_ignored_and_kept),
           cmocka_unit_test(a_forked_child_does_not_hang));
TEST_GROUP(threads, cmocka_unit_test(threads_share_no_state));

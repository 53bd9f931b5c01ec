/* vastpix_run_stream when its input is damaged or a call fails. The sanitizers watch for more. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BYTES(text) text, sizeof(text) - 1
static const struct {
    const char *data;
    size_t bytes;
    const char *steps, *format;
} cases[] = {
    {BYTES("YUV4MPEG2 W3 H2 F5:1 C420\nFRAME\nabcdefghijFRAME\nklmnopqrst"), "crop x=1:3", "y4m"},
    {BYTES("P5 2 2 255\nabcdP2 2 1 9 3 4\nP6 1 1 255\nrgb"), "median", "png"},
    {BYTES("P5 2 2 255\na\0\0dP5 2 2 255\n\0\0\0d"), "label measure", "csv"},
    {BYTES("when,volts\nmon,1\n\"tue\",9\n# note\nwed,2.5\n"), "hampel size=3", "csv"},
    {BYTES("RIFF\x2A\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1F\0\0\xC0\x5D\0\0\3\0\x18\0data\6\0\0\0abcdef"),
     "box size=2 align=trailing", "wav"},
};

typedef struct {
    vastpix_status status;
    ssize_t bytes;
    char data[1024];
} outcome;

/* Sets `calls_left` as fail_call does. */
static outcome run(size_t which, const char *data, size_t bytes, long failing_call, long *calls_left) {
    const int files[] = {memfd_create("in", 0), memfd_create("out", 0)};
    char paths[2][32];
    vastpix_pipeline *pipeline;
    vastpix_error error = {0};
    for (int i = 0; i < 2; i++)
        snprintf(paths[i], sizeof *paths, "/dev/fd/%d", files[i]);
    assert_int_equal(pwrite(files[0], data, bytes, 0), bytes);
    assert_ok(vastpix_pipeline_parse(cases[which].steps, &pipeline, &error), error);
    const vastpix_options options = {.size = sizeof options,
                                     .device = "cpu",
                                     .threads = 1,
                                     .memory = 4 << 20,
                                     .format = cases[which].format};
    fail_call(failing_call);
    outcome result = {.status = vastpix_run_stream(pipeline, paths[0], paths[1], &options, &error)};
    *calls_left = fail_call(0);
    assert_true(!result.status || (error.status == result.status && *error.message));
    result.bytes = pread(files[1], result.data, sizeof result.data, 0);
    vastpix_pipeline_free(pipeline);
    close(files[0]);
    close(files[1]);
    return result;
}

static void a_failed_call_fails_the_job_or_changes_nothing(void **unused) {
    (void)unused;
    for (size_t i = 0; i < VP_COUNT(cases); i++) {
        long calls_left, failures = 0;
        const outcome whole = run(i, cases[i].data, cases[i].bytes, 0, &calls_left);
        assert_true(!whole.status && whole.bytes > 0);
        for (long nth = 1; !calls_left; nth++) {
            const outcome result = run(i, cases[i].data, cases[i].bytes, nth, &calls_left);
            failures += result.status != VASTPIX_OK;
            if (!result.status &&
                (result.bytes != whole.bytes || memcmp(result.data, whole.data, whole.bytes) != 0))
                fail_msg("'%s' gave another result when call %ld failed", cases[i].steps, nth);
        }
        assert_true(failures > 5);
    }
}

static void a_damaged_input_ends_with_a_result_or_a_message(void **unused) {
    (void)unused;
    static const char letters[] = "\0\n\r\"#9 \xFF";
    uint64_t state = case_seed(0);
    for (size_t i = 0; i < VP_COUNT(cases); i++) {
        long calls_left, failures = 0;
        for (size_t place = 0; place < cases[i].bytes; place++) {
            char data[100];
            memcpy(data, cases[i].data, cases[i].bytes);
            failures += run(i, data, place, 0, &calls_left).status != VASTPIX_OK;
            data[place] = PICK(&state, letters);
            failures += run(i, data, cases[i].bytes, 0, &calls_left).status != VASTPIX_OK;
        }
        assert_true(failures > 5);
    }
}

TEST_GROUP(pipes, cmocka_unit_test(a_failed_call_fails_the_job_or_changes_nothing),
           cmocka_unit_test(a_damaged_input_ends_with_a_result_or_a_message));

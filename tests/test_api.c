/* Pipeline text, and wrong calls of the C API. */
#include "base/text.h"
#include "support.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint8_t pixels[6], results[6];

static vastpix_array image(void *data) {
    return vastpix_image(data, VASTPIX_U8, 3, 2, 1);
}

static void expect_refusal(const char *text, vastpix_array input, vastpix_array output,
                           const vastpix_options *options, const char *fragment) {
    vastpix_error error;
    assert_error(vastpix_filter(text, &input, &output, options, &error), &error, VASTPIX_ERROR_USAGE,
                 fragment);
    assert_int_equal(vastpix_filter(text, &input, &output, options, NULL), VASTPIX_ERROR_USAGE);
}

static void wrong_text_names_cause_and_remedy(void **unused) {
    (void)unused;
    static const char *const cases[][2] = {
        {"medain", "did you mean 'median'?"},
        {"zzzzzzzz", "choose from fill, cast"},
        {"median sise=3", "median: there is no parameter 'sise'; did you mean 'size'?"},
        {"median border=reflct", "did you mean 'reflect'?"},
        {"roberts border=shrink", "border=shrink is not valid"},
        {"median size 3", "write size=VALUE"},
        {"median size=", "has no value"},
        {"median size=0", "whole numbers from 1"},
        {"median size=3x", "N, WxH or WxHxD"},
        {"median size=2.5", "N, WxH or WxHxD"},
        {"median size=3 size=5", "given twice"},
        {"median size=1024", "limit of 1023"},
        {"median size=99999999999999999999", "limit of 1023"},
        {"size=3", "before any step"},
        {"fsdwt levels=17", "limit of 16"},
        {"cast scale=inf", "finite"},
        {"fill value=1,5", "give a number"},
        {"threshold level=nan", "or a number"},
        {"subtract", "other= is missing"},
        {"subtract other=/etc/passwd", "no earlier name, number or bound input"},
        {"median name=input", "is taken"},
        {"median name=smooth lbp source=smoth", "did you mean 'smooth'?"},
        {"median name=m source=m", "no earlier name"},
        {"median 'size=3", "never closed"},
        {"'median size=3'", "is one word"},
        {"fsdwt", "the result is a 3x2 i16 image, but the output array is a 3x2 u8 image"},
    };
    for (size_t i = 0; i < VP_COUNT(cases); i++)
        expect_refusal(cases[i][0], image(pixels), image(results), NULL, cases[i][1]);
}

static void quotes_and_whitespace_split_words(void **unused) {
    (void)unused;
    expect_values("\tfill \"value=2\" name='a b'\nsubtract source=input other=\"a b\" ", VASTPIX_I32, "5 7",
                  VASTPIX_I32, "3 5");
    expect_values("fill value=2 name=3 subtract source=input other=3", VASTPIX_I32, "5 7", VASTPIX_I32,
                  "3 5");
}

static void the_longest_pipeline_runs_and_no_longer_one(void **unused) {
    (void)unused;
    vp_string text = {0};
    for (int i = 0; i < 256; i++)
        vp_append(&text, "subtract other=1 ");
    expect_values(text.text, VASTPIX_I32, "256 300", VASTPIX_I32, "0 44");
    vp_append(&text, "fill");
    expect_refusal(text.text, image(pixels), image(results), NULL, "limit of 256");
    free(text.text);
}

static void wrong_arrays_are_refused(void **unused) {
    (void)unused;
    vastpix_array out = image(results), flat = out, other = vastpix_image(pixels, VASTPIX_U8, 2, 3, 1);
    expect_refusal("", image(NULL), out, NULL, "data pointer is NULL");
    expect_refusal("", vastpix_image(pixels, (vastpix_type)9, 3, 2, 1), out, NULL, "not a sample type");
    expect_refusal("", vastpix_image(pixels, VASTPIX_U8, -3, 2, 1), out, NULL, "2^40");
    expect_refusal("", vastpix_image(pixels, VASTPIX_U8, VP_MAX_SIDE + 1, 1, 1), out, NULL, "2^40");
    expect_refusal("", vastpix_image(pixels, VASTPIX_U8, VP_MAX_SIDE, VP_MAX_SIDE, 1), out, NULL, "2^61");
    expect_refusal("", vastpix_image(pixels, VASTPIX_U8, 3, 2, 1025), out, NULL, "1 to 1024");
    expect_refusal("gray", vastpix_image(pixels, VASTPIX_U8, 1, 1, 5), out, NULL, "1 to 4 channels");
    expect_refusal("median size=3x3", vastpix_signal(pixels, VASTPIX_U8, 6, 1), out, NULL, "height 1");
    flat.row_stride = 2;
    expect_refusal("", image(pixels), flat, NULL, "samples overlap");
    vastpix_options options = {
        .size = sizeof options, .inputs = &(vastpix_input){.name = "b", .array = &other}, .input_count = 1};
    expect_refusal("subtract other=b", image(pixels), out, &options, "a 3x2 u8 image and a 2x3 u8 image");
    assert_int_equal(vastpix_run(NULL, &out, &out, NULL, NULL), VASTPIX_ERROR_USAGE);
}

static void wrong_options_are_refused(void **unused) {
    (void)unused;
    const size_t size = sizeof(vastpix_options);
    vastpix_array in = image(pixels), out = image(results);
    expect_refusal("", in, out, &(vastpix_options){0}, "VASTPIX_OPTIONS_INIT");
    expect_refusal("", in, out, &(vastpix_options){.size = size, .device = "gpu"},
                   "auto, cpu, cuda or cuda:N");
    expect_refusal("", in, out, &(vastpix_options){.size = size, .device = "cuda:-1"},
                   "auto, cpu, cuda or cuda:N");
    expect_refusal("", in, out, &(vastpix_options){.size = size, .isa = "mmx"}, "portable, scalar");
    expect_refusal("", in, out, &(vastpix_options){.size = size, .threads = -1}, "threads");
    expect_refusal("", in, out, &(vastpix_options){.size = size + 8}, "not newer than the library");
}

static void options_past_the_callers_size_are_not_read(void **unused) {
    (void)unused;
    vastpix_array in = image(pixels), out = image(results);
    vastpix_options options = {.size = sizeof options, .rate = -1};
    expect_refusal("", in, out, &options, "a rate of -1");
    options.size = offsetof(vastpix_options, rate);
    assert_int_equal(vastpix_filter("", &in, &out, &options, NULL), VASTPIX_OK);
}

static void cuda_never_falls_back_to_the_cpu(void **unused) {
    (void)unused;
    vastpix_array in = image(pixels), out = image(results);
    vastpix_error error;
    vastpix_options options = {.size = sizeof options, .device = "cuda:63"};
    assert_error(vastpix_filter("lbp", &in, &out, &options, &error), &error, VASTPIX_ERROR_DEVICE, "GPU");
}

static void a_wrong_gpu_allocation_is_refused(void **unused) {
    (void)unused;
    vastpix_array array = image(pixels);
    const vastpix_shape shape = array.shape, negative = IMAGE(-1, 2, 1, VASTPIX_U8);
    vastpix_error error;
    assert_error(vastpix_gpu_alloc(&shape, "cuda:63", &array, &error), &error, VASTPIX_ERROR_DEVICE, "GPU");
    assert_null(array.data);
    static const char *const no_gpus[] = {"cpu", "auto", "cuda:"};
    for (size_t i = 0; i < VP_COUNT(no_gpus); i++)
        assert_error(vastpix_gpu_alloc(&shape, no_gpus[i], &array, &error), &error, VASTPIX_ERROR_USAGE,
                     "choose cuda or cuda:N");
    assert_error(vastpix_gpu_alloc(&negative, "cuda", &array, &error), &error, VASTPIX_ERROR_USAGE, "2^40");
    assert_int_equal(vastpix_gpu_alloc(NULL, "cuda", &array, NULL), VASTPIX_ERROR_USAGE);
    assert_int_equal(vastpix_gpu_alloc(&shape, NULL, &array, NULL), VASTPIX_ERROR_USAGE);
    assert_int_equal(vastpix_gpu_alloc(&shape, "cuda", NULL, NULL), VASTPIX_ERROR_USAGE);
    vastpix_gpu_free(array.data);
}

static void an_empty_array_is_done_at_once(void **unused) {
    (void)unused;
    vastpix_array empty = vastpix_image(NULL, VASTPIX_U8, 0, 5, 1);
    vastpix_error error;
    assert_ok(vastpix_filter("median wavelet_edges levels=9", &empty, &empty, NULL, &error), error);
}

static bool cancel_halfway(void *context, double fraction, int64_t samples) {
    double *latest = context;
    assert_int_equal(samples, (int64_t)(fraction * 64 * 64));
    assert_true(fraction >= *latest && fraction <= 1);
    *latest = fraction;
    return fraction >= 0.5;
}

static void progress_rises_and_can_cancel(void **unused) {
    (void)unused;
    vastpix_array in = new_array(
                      (vastpix_shape){.width = 64, .height = 64, .channels = 1, .type = VASTPIX_U8}),
                  out = new_array(in.shape);
    double latest = 0;
    vastpix_options options = {.size = sizeof options,
                               .device = "cpu",
                               .threads = 1,
                               .tile_height = 1,
                               .progress = cancel_halfway,
                               .context = &latest};
    assert_int_equal(vastpix_filter("lbp threshold", &in, &out, &options, NULL), VASTPIX_CANCELLED);
    assert_true(latest >= 0.5 && latest < 0.6);
    free(in.data);
    free(out.data);
}

typedef struct {
    double fraction, cancel_at;
    int64_t samples;
    int failures;
} folder_watch;

static bool watch_progress(void *context, double fraction, int64_t samples) {
    folder_watch *watch = context;
    watch->fraction = fraction < watch->fraction ? NAN : fraction;
    watch->samples = samples;
    return fraction >= watch->cancel_at;
}

static void watch_failure(void *context, const vastpix_error *error) {
    ((folder_watch *)context)->failures += strstr(error->message, "broken.tif") != NULL;
}

/* Returns how many files it had. */
static int remove_folder(const char *path) {
    DIR *folder = opendir(path);
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += !unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    assert_int_equal(rmdir(path), 0);
    return count;
}

static void a_folder_job_reports_and_can_be_cancelled(void **unused) {
    (void)unused;
    enum { FILES = 12 };
    char from[] = "/tmp/vastpix-test-XXXXXX", to[64], path[64];
    assert_non_null(mkdtemp(from));
    snprintf(to, sizeof to, "%s-out", from);
    vastpix_error error;
    for (int i = 0; i < FILES; i++) {
        vastpix_shape shape = image(pixels).shape;
        vastpix_writer *writer;
        snprintf(path, sizeof path, "%s/%d.tif", from, i);
        assert_ok(vastpix_writer_open(path, &shape, NULL, &writer, &error), error);
        assert_ok(vastpix_writer_write(writer, pixels, 6, &error), error);
        assert_ok(vastpix_writer_commit(writer, &error), error);
        vastpix_writer_close(writer);
    }
    snprintf(path, sizeof path, "%s/broken.tif", from);
    assert_int_equal(symlink("nowhere", path), 0);

    vastpix_pipeline *pipeline;
    assert_ok(vastpix_pipeline_parse("median", &pipeline, &error), error);
    folder_watch watch = {.cancel_at = 2};
    vastpix_options options = {.size = sizeof options,
                               .threads = 3,
                               .progress = watch_progress,
                               .file_failed = watch_failure,
                               .context = &watch};
    assert_error(vastpix_run_folder(pipeline, from, to, &options, &error), &error, VASTPIX_ERROR_FILE,
                 "1 of the 13 files");
    assert_true(watch.fraction > 0.999 && watch.samples == 6 * (int64_t)FILES && watch.failures == 1);
    assert_int_equal(remove_folder(to), FILES);

    watch = (folder_watch){.cancel_at = 0.5};
    assert_int_equal(vastpix_run_folder(pipeline, from, to, &options, &error), VASTPIX_CANCELLED);
    assert_in_range(remove_folder(to), 1, FILES / 2);
    vastpix_pipeline_free(pipeline);
    assert_int_equal(remove_folder(from), FILES + 1);
}

static void an_unfinished_file_is_not_committed(void **unused) {
    (void)unused;
    char folder[] = "/tmp/vastpix-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    vp_string path = {0};
    vp_append(&path, "%s/half.npy", folder);
    vastpix_shape shape = image(pixels).shape;
    vastpix_writer *writer;
    vastpix_error error;
    assert_ok(vastpix_writer_open(path.text, &shape, NULL, &writer, &error), error);
    assert_ok(vastpix_writer_write(writer, pixels, 4, &error), error);
    assert_error(vastpix_writer_commit(writer, &error), &error, VASTPIX_ERROR_USAGE,
                 "2 pixels were never written");
    vastpix_writer_close(writer);
    assert_int_equal(rmdir(folder), 0);
    free(path.text);
}

static void every_step_has_an_example_that_binds(void **unused) {
    (void)unused;
    size_t count = 0, found;
    for (const vastpix_step_info *step; (step = vastpix_step(count)); count++) {
        vastpix_pipeline *pipeline;
        vastpix_error error;
        vastpix_shape input = IMAGE(20, 9, 1, VASTPIX_U8), output;
        assert_non_null(strstr(step->example, step->name));
        assert_ok(vastpix_step_find(step->name, &found, &error), error);
        assert_int_equal(found, count);
        assert_ok(vastpix_pipeline_parse(step->example, &pipeline, &error), error);
        assert_ok(vastpix_pipeline_shape(pipeline, &input, NULL, &output, &error), error);
        vastpix_pipeline_free(pipeline);
    }
    assert_true(count >= 11);
}

TEST_GROUP(api, cmocka_unit_test(wrong_text_names_cause_and_remedy),
           cmocka_unit_test(quotes_and_whitespace_split_words),
           cmocka_unit_test(the_longest_pipeline_runs_and_no_longer_one),
           cmocka_unit_test(wrong_arrays_are_refused), cmocka_unit_test(wrong_options_are_refused),
           cmocka_unit_test(options_past_the_callers_size_are_not_read),
           cmocka_unit_test(cuda_never_falls_back_to_the_cpu),
           cmocka_unit_test(a_wrong_gpu_allocation_is_refused),
           cmocka_unit_test(an_empty_array_is_done_at_once), cmocka_unit_test(progress_rises_and_can_cancel),
           cmocka_unit_test(a_folder_job_reports_and_can_be_cancelled),
           cmocka_unit_test(an_unfinished_file_is_not_committed),
           cmocka_unit_test(every_step_has_an_example_that_binds));

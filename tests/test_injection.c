/* The nth call fails, for every n. The job then fails and keeps the earlier output, or is right; it leaves
 * nothing behind; and the next one works. Leaks of host memory are for LeakSanitizer to find. */
#include "base/library.h"
#include "base/system.h"
#include "cuda/driver.h"
#include "support.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILE_BYTES = 1 << 20, UNKNOWN_CUDA_ERROR = 999 };

typedef struct {
    const char *text, *from, *to, *compress;
    vastpix_shape shape;
    uint64_t memory;
    const char *pyramid_tile;
} file_job;

static const file_job jobs[] = {
    {"gray median roberts threshold", "in.jpg", "out.png", NULL, IMAGE(90, 70, 3, VASTPIX_U8), 0, NULL},
    {"gaussian sigma=1 canny low=9 high=90", "in.png", "out.tif", "deflate", IMAGE(300, 200, 1, VASTPIX_U8),
     200 * VP_KIB, NULL},
    {"subtract other=b normalize", "in.tif", "out.bmp", "deflate", IMAGE(300, 90, 1, VASTPIX_U16), 0, NULL},
    {"wavelet_edges levels=5", "in.bmp", "out.tif", "lzw", IMAGE(100, 50, 3, VASTPIX_U8), 0, NULL},
    {"expr code=a/2+x%3 median size=200", "in.csv", "out.csv", NULL, SIGNAL(40, 1, VASTPIX_F64), 0, NULL},
    {"box size=9", "in.wav", "out.wav", NULL, SIGNAL(3000, 2, VASTPIX_I16), 0, NULL},
    {"lbp histogram cell=16", "in.pgm", "out.npy", NULL, IMAGE(200, 200, 1, VASTPIX_U8), 300 * VP_KIB, NULL},
    {"fsdwt levels=4", "in.npy", "out.pfm", NULL, IMAGE(40, 30, 1, VASTPIX_F32), 0, NULL},
    {"threshold level=p30 separate name=kept measure other=input", "in.pgm", "out.csv", NULL,
     IMAGE(9, 6, 1, VASTPIX_U8), 0, NULL},
    {"threshold level=0 label measure properties=size", "in.npy", "out.npy", NULL,
     IMAGE(300, 200, 1, VASTPIX_U8), 500 * VP_KIB, NULL},
    {"median", "in.zarr", "out.tif", "deflate", IMAGE(40, 30, 3, VASTPIX_U8), 0, "16"},
    {"box", "in.ome.zarr", "out.ome.zarr", NULL, IMAGE(20, 18, 1, VASTPIX_U16), 0, "16"}};

static long (*fail_driver_call)(long nth, unsigned result);
static long (*driver_objects)(void);

static long fail_in_driver(long nth) {
    return fail_driver_call(nth, UNKNOWN_CUDA_ERROR);
}

static long run_out_in_driver(long nth) {
    return fail_driver_call(nth, VP_CU_ERROR_OUT_OF_MEMORY);
}

static int count_entries(const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count;
}

static long count_what_is_held(void) {
    vastpix_release_memory();
    return count_entries("/proc/self/fd") + count_entries(".") + (stand_in ? driver_objects() : 0);
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Of a store, all its files end to end. */
static size_t read_whole(const char *path, char bytes[MOST_FILE_BYTES]) {
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    size_t count = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (S_ISDIR(entry->fts_statp->st_mode))
            continue;
        FILE *file = fopen(entry->fts_path, "re");
        assert_non_null(file);
        count += fread(bytes + count, 1, MOST_FILE_BYTES - count, file);
        fclose(file);
    }
    fts_close(walk);
    return count;
}

static void remove_whole(const char *path) {
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; (entry = fts_read(walk));)
        assert_true(entry->fts_info == FTS_D || !remove(entry->fts_path));
    fts_close(walk);
}

static const char earlier_text[] = "{\"zarr_format\": 3, \"node_type\": \"group\"}";

static void put_earlier_output(const char *path) {
    const bool is_store = strstr(path, ".zarr");
    char document[64];
    snprintf(document, sizeof document, "%s/zarr.json", path);
    remove_whole(path);
    assert_true(!is_store || !mkdir(path, 0700));
    FILE *earlier = fopen(is_store ? document : path, "we");
    assert_true(earlier && fputs(earlier_text, earlier) >= 0 && !fclose(earlier));
}

static void expect_bytes(const char *path, const char *wanted, size_t count, long nth) {
    static char found[MOST_FILE_BYTES];
    if (read_whole(path, found) != count || memcmp(found, wanted, count) != 0)
        fail_msg("%s is wrong after call %ld failed", path, nth);
}

static vastpix_status run_file_job(const file_job *work, vastpix_error *error) {
    vastpix_options options = options_for(
        backends, (vastpix_options){.threads = 2,
                                    .memory = work->memory,
                                    .inputs = &(vastpix_input){.name = "b", .path = work->from},
                                    .input_count = 1,
                                    .also = &(vastpix_output){.name = "kept", .path = "kept.tif"},
                                    .also_count = strstr(work->text, "kept") != NULL,
                                    .pyramid = work->pyramid_tile,
                                    .tile = work->pyramid_tile,
                                    .compress = strstr(work->to, ".tif") ? work->compress : NULL});
    vastpix_pipeline *pipeline;
    VP_TRY(vastpix_pipeline_parse(work->text, &pipeline, error));
    vastpix_status status = vastpix_run_file(pipeline, work->from, work->to, &options, error);
    vastpix_pipeline_free(pipeline);
    return status;
}

static void fail_each_call_of_file_job(const file_job *work, long (*order)(long nth)) {
    static char right[MOST_FILE_BYTES];
    vastpix_error error;
    assert_ok(run_file_job(work, &error), error);
    const size_t right_bytes = read_whole(work->to, right);
    const long held = count_what_is_held();
    long nth = 0, failures = 0;
    for (bool was_reached = true; was_reached;) {
        put_earlier_output(work->to);
        error = (vastpix_error){0};
        order(++nth);
        vastpix_status status = run_file_job(work, &error);
        was_reached = !order(0);
        if (status &&
            (!was_reached || status != error.status || status == VASTPIX_ERROR_USAGE || !*error.message))
            fail_msg("'%s' failed at call %ld with %d and %d: %s", work->text, nth, status, error.status,
                     error.message);
        failures += status != VASTPIX_OK;
        expect_bytes(work->to, status ? earlier_text : right, status ? strlen(earlier_text) : right_bytes,
                     nth);
        assert_ok(run_file_job(work, &error), error);
        expect_bytes(work->to, right, right_bytes, nth);
        assert_int_equal(count_what_is_held(), held);
    }
    print_message("%s to %s: %ld calls, of which %ld failed the job\n", work->from, work->to, nth - 1,
                  failures);
    assert_true(failures > 5);
    remove_whole(work->to);
    assert_true(!strstr(work->text, "kept") || !unlink("kept.tif"));
}

/* On the stand-in, the two kinds of the driver's failure; else the system's. */
static void fail_each_call_with_files(void **unused) {
    (void)unused;
    for (size_t i = 0; i < VP_COUNT(jobs); i++) {
        if ((stand_in && vp_shape_bytes(&jobs[i].shape) > 20 * VP_KIB) || !is_my_turn())
            continue;
        uint64_t state = case_seed(910000 + i);
        vastpix_array input = noise_array(jobs[i].shape, &state);
        write_array(jobs[i].from, &input, strstr(jobs[i].from, ".tif") ? jobs[i].compress : NULL);
        fail_each_call_of_file_job(&jobs[i], !stand_in ? fail_call
                                             : i % 2   ? fail_in_driver
                                                       : run_out_in_driver);
        remove_whole(jobs[i].from);
        free(input.data);
    }
}

static void fail_each_call_of_array_job(const backend *on, const char *text, long (*order)(long nth)) {
    uint64_t state = case_seed(920000);
    vastpix_array samples = noise_array(
                      (vastpix_shape){.width = 70, .height = 24, .channels = 2, .type = VASTPIX_U16}, &state),
                  expected = oracle(text, &samples, NULL);
    placed_array input = place(samples.shape, PACKED, on->arrays_on_gpu, &samples);
    vastpix_options options = options_for(on, (vastpix_options){.threads = 2, .tile_height = 12});
    const long held = count_what_is_held();
    long failures = 0;
    for (long nth = 0, left = 0; !left; nth++) {
        placed_array output = place(expected.shape, PACKED, on->arrays_on_gpu, NULL);
        vastpix_error error;
        order(nth);
        vastpix_status status = vastpix_filter(text, &input.array, &output.array, &options, &error);
        left = order(0);
        if (status && nth && !left && ++failures)
            status = vastpix_filter(text, &input.array, &output.array, &options, &error);
        assert_ok(status, error);
        expect_content(&output, &expected, text);
        release(&output);
        assert_int_equal(count_what_is_held(), held);
    }
    assert_true(failures > 2);
    release(&input);
    free(samples.data);
    free(expected.data);
}

static void fail_each_call_with_arrays(void **unused) {
    (void)unused;
    long (*const orders[])(long nth) = {fail_call, fail_in_driver, run_out_in_driver};
    FOR_EACH_BACKEND(on) {
        for (size_t i = 0; i < (stand_in ? VP_COUNT(orders) : 1); i++)
            if (is_my_turn())
                fail_each_call_of_array_job(on, "gaussian sigma=9 threshold despeckle min=9", orders[i]);
    }
}

/* The files of the current folder are counted, so nothing else may write there. `home` gets the folder
 * before. */
static int enter_own_folder(void **home) {
    const vp_symbol symbols[] = {{"stand_in_fail_call", &fail_driver_call},
                                 {"stand_in_objects", &driver_objects}};
    char folder[] = "/tmp/vastpix-test-XXXXXX";
    return (stand_in && vp_load_symbols(dlopen("libcuda.so.1", RTLD_NOW), symbols, VP_COUNT(symbols))) ||
           !(*home = getcwd(NULL, 0)) || !mkdtemp(folder) || chdir(folder) || setenv("TMPDIR", folder, 1);
}

/* Fails if anything is left in it. */
static int leave_own_folder(void **home) {
    char *folder = getcwd(NULL, 0);
    const bool failed = !folder || chdir(*home) || rmdir(folder) || unsetenv("TMPDIR");
    free(folder);
    free(*home);
    return failed;
}

TEST_GROUP(injection,
           cmocka_unit_test_setup_teardown(fail_each_call_with_files, enter_own_folder, leave_own_folder),
           cmocka_unit_test_setup_teardown(fail_each_call_with_arrays, enter_own_folder, leave_own_folder));

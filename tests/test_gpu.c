/* What only a GPU has: streams, allocations, and arrays on both sides. */
#include "cuda/device.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

static const vastpix_shape shape = {.width = 1001, .height = 300, .channels = 1, .type = VASTPIX_U8};
static const char chain[] = "median sobel lbp";
static vp_cu_driver saved;
static int forbidden_calls;

static int save_driver(void **unused) {
    (void)unused;
    saved = vp_cu;
    forbidden_calls = 0;
    return 0;
}

static int restore_driver(void **unused) {
    (void)unused;
    vp_cu = saved;
    return 0;
}

static unsigned refuse_allocation(vp_cu_address *address, size_t bytes) {
    (void)address, (void)bytes;
    forbidden_calls++;
    return VP_CU_ERROR_OUT_OF_MEMORY;
}

static unsigned note_stream_wait(vp_cu_stream stream) {
    forbidden_calls++;
    return saved.cuStreamSynchronize(stream);
}

static unsigned note_event_wait(vp_cu_event event) {
    forbidden_calls++;
    return saved.cuEventSynchronize(event);
}

typedef struct {
    const char *text;
    vastpix_array samples, expected;
    placed_array input, output;
    vastpix_options options;
    vastpix_error error;
} fixture;

static fixture set_up_for(const char *text, bool input_on_gpu, bool output_on_gpu) {
    uint64_t state = 3;
    fixture f = {.text = text, .samples = random_array(shape, &state), .options = VASTPIX_OPTIONS_INIT};
    f.expected = oracle(text, &f.samples, NULL);
    f.input = place(shape, PACKED, input_on_gpu, &f.samples);
    f.output = place(f.expected.shape, PACKED, output_on_gpu, NULL);
    f.options.device = "auto";
    return f;
}

static fixture set_up(bool input_on_gpu, bool output_on_gpu) {
    return set_up_for(chain, input_on_gpu, output_on_gpu);
}

static vastpix_status run(fixture *f) {
    return vastpix_filter(f->text, &f->input.array, &f->output.array, &f->options, &f->error);
}

static void check_and_tear_down(fixture *f) {
    expect_content(&f->output, &f->expected, f->text);
    release(&f->input);
    release(&f->output);
    free(f->samples.data);
    free(f->expected.data);
}

static void arrays_may_be_on_either_side(void **unused) {
    (void)unused;
    for (int side = 0; side < 2; side++) {
        fixture f = set_up(side, !side);
        f.options.tile_height = 32;
        assert_ok(run(&f), f.error);
        check_and_tear_down(&f);
    }
}

static void a_warm_call_neither_allocates_nor_waits(void **unused) {
    (void)unused;
    static const char *const texts[] = {chain,   "cast type=f32 threshold", "normalize", "histogram",
                                        "stats", "despeckle min=9"};
    for (size_t i = 0; i < VP_COUNT(texts); i++) {
        fixture f = set_up_for(texts[i], true, true);
        assert_ok(run(&f), f.error);
        vp_cu.cuMemAlloc = refuse_allocation;
        vp_cu.cuStreamSynchronize = note_stream_wait;
        vp_cu.cuEventSynchronize = note_event_wait;
        assert_ok(run(&f), f.error);
        assert_int_equal(forbidden_calls, 0);
        vp_cu = saved;
        check_and_tear_down(&f);
    }
}

static void one_failure_does_not_spoil_the_next_job(void **unused) {
    (void)unused;
    fixture f = set_up(true, true);
    vastpix_release_memory();
    vp_cu.cuMemAlloc = refuse_allocation;
    assert_error(run(&f), &f.error, VASTPIX_ERROR_MEMORY, "free some GPU memory");
    vp_cu = saved;
    assert_ok(run(&f), f.error);
    check_and_tear_down(&f);
}

static void note_shrinking(void *count, const char *line) {
    *(int *)count += strstr(line, "has no room") != NULL;
}

/* Whole, the job would take 4 bytes a pixel of scratch, which the budget allows and the GPU does not have. */
static void a_nearly_full_gpu_gets_smaller_tiles(void **unused) {
    (void)unused;
    static const char text[] = "cast type=f32 name=wide roberts subtract other=wide cast type=u8";
    const int64_t side = stand_in ? 1024 : 8192, piece = side * side / 8;
    uint64_t state = 3;
    vastpix_array samples = noise_array(
                      (vastpix_shape){.width = side, .height = side, .channels = 1, .type = VASTPIX_U8},
                      &state),
                  expected = new_array(samples.shape);
    placed_array input = place(samples.shape, PACKED, true, &samples),
                 output = place(samples.shape, PACKED, true, NULL);
    vastpix_error error;
    assert_ok(vastpix_filter(text, &samples, &expected,
                             &(vastpix_options){.size = sizeof(vastpix_options), .device = "cpu"}, &error),
              error);
    vastpix_release_memory();

    vp_cu_address spare, held[200];
    int count = 0, shrinkings = 0;
    assert_int_equal(vp_cu.cuMemAlloc(&spare, 12 * piece), 0);
    for (int64_t bytes = 64 * VP_GIB; bytes >= piece && count < (int)VP_COUNT(held);)
        if (vp_cu.cuMemAlloc(&held[count], bytes))
            bytes /= 2;
        else
            count++;
    assert_int_equal(vp_cu.cuMemFree(spare), 0);
    vastpix_options options = {
        .size = sizeof options, .memory = 4 * VP_GIB, .explain = note_shrinking, .context = &shrinkings};
    vastpix_status status = vastpix_filter(text, &input.array, &output.array, &options, &error);
    while (count)
        assert_int_equal(vp_cu.cuMemFree(held[--count]), 0);
    assert_ok(status, error);
    assert_true(shrinkings > 0);
    expect_content(&output, &expected, text);
    release(&input);
    release(&output);
    free(samples.data);
    free(expected.data);
}

/* The input arrives on a side stream behind a slow job, and nobody waits before handing it over. */
static void work_is_ordered_on_the_callers_stream(void **unused) {
    (void)unused;
    for (int output_on_gpu = 0; output_on_gpu < 2; output_on_gpu++) {
        fixture f = set_up(true, output_on_gpu);
        vp_cu_stream stream;
        assert_int_equal(vp_cu.cuStreamCreate(&stream, VP_CU_STREAM_NON_BLOCKING), 0);
        f.options.stream = stream;
        f.options.tile_height = output_on_gpu ? 0 : 32;
        placed_array waiting = place(shape, PACKED, true, &f.samples);
        /* The first round compiles the kernels, which would give the stream time to finish. */
        for (int round = 0; round < 2; round++) {
            assert_ok(vastpix_filter(stand_in ? "lbp" : "median size=41", &waiting.array, &f.input.array,
                                     &f.options, &f.error),
                      f.error);
            assert_ok(vastpix_filter("", &waiting.array, &f.input.array, &f.options, &f.error), f.error);
            assert_ok(run(&f), f.error);
            assert_int_equal(vp_cu.cuStreamSynchronize(stream), 0);
        }
        assert_int_equal(vp_cu.cuStreamDestroy(stream), 0);
        release(&waiting);
        check_and_tear_down(&f);
    }
}

/* There are more streams than workspaces, so one stream's job gets the scratch of another's that has not run
 * yet. */
static void streams_take_turns_with_scratch(void **unused) {
    (void)unused;
    enum { STREAMS = 48 };
    static const vastpix_shape small = {.width = 40, .height = 9, .channels = 1, .type = VASTPIX_U8};
    vp_cu_stream streams[STREAMS];
    vastpix_array expected[STREAMS];
    placed_array inputs[STREAMS], outputs[STREAMS];
    uint64_t state = 3;
    for (int i = 0; i < STREAMS; i++) {
        vastpix_array samples = noise_array(small, &state);
        expected[i] = oracle(chain, &samples, NULL);
        inputs[i] = place(small, PACKED, true, &samples);
        outputs[i] = place(small, PACKED, true, NULL);
        assert_int_equal(vp_cu.cuStreamCreate(&streams[i], VP_CU_STREAM_NON_BLOCKING), 0);
        free(samples.data);
    }
    for (int i = 0; i < STREAMS; i++) {
        vastpix_options options = {.size = sizeof options, .stream = streams[i]};
        vastpix_error error;
        assert_ok(vastpix_filter(chain, &inputs[i].array, &outputs[i].array, &options, &error), error);
    }
    for (int i = STREAMS - 1; i >= 0; i--) {
        assert_int_equal(vp_cu.cuStreamSynchronize(streams[i]), 0);
        expect_content(&outputs[i], &expected[i], "on one of many streams");
        assert_int_equal(vp_cu.cuStreamDestroy(streams[i]), 0);
        release(&inputs[i]);
        release(&outputs[i]);
        free(expected[i].data);
    }
}

/* On a GPU that drives a display, a job is cut into many short launches. */
static void short_launches_change_nothing(void **unused) {
    (void)unused;
    if (stand_in) {
        print_message("skipped: too large for the stand-in\n");
        skip();
    }
    vastpix_error error;
    vp_gpu *gpu;
    assert_ok(vp_find_gpu(0, &gpu, &error), error);
    uint64_t state = 3;
    vastpix_array input = random_array(
        (vastpix_shape){.width = 9001, .height = 9000, .channels = 1, .type = VASTPIX_U8}, &state);
    vastpix_array expected = new_array(input.shape);
    vastpix_options on_cpu = {.size = sizeof on_cpu, .device = "cpu"};
    const char *text = "median size=151x131 median size=301x131"; /* by two methods */
    assert_ok(vastpix_filter(text, &input, &expected, &on_cpu, &error), error);
    bool drives_display = gpu->drives_display;
    int64_t launches[2];
    for (int i = 0; i < 2; i++) {
        gpu->drives_display = i;
        int64_t before = gpu_launches();
        expect_result(&(job){.text = text, .input = &input}, &expected);
        launches[i] = gpu_launches() - before;
    }
    gpu->drives_display = drives_display;
    assert_true(launches[1] > launches[0] + 10);
    free(input.data);
    free(expected.data);
}

static void wrong_gpu_arrays_are_refused(void **unused) {
    (void)unused;
    fixture f = set_up(false, true);
    f.options.device = "cpu";
    assert_error(run(&f), &f.error, VASTPIX_ERROR_USAGE, "the device is cpu");
    f.options.device = "cuda";
    f.input.array.on_gpu = true;
    assert_error(run(&f), &f.error, VASTPIX_ERROR_USAGE, "CUDA does not know its address");
    f.input.array.on_gpu = false;
    f.output.array.row_stride *= 100000;
    assert_error(run(&f), &f.error, VASTPIX_ERROR_USAGE, "outside its GPU allocation");
    f.output.array.row_stride /= 100000;
    assert_ok(run(&f), f.error);
    check_and_tear_down(&f);
}

static void the_library_allocates_and_frees_gpu_arrays(void **unused) {
    (void)unused;
    fixture f = set_up(false, false);
    vastpix_array in, out;
    assert_ok(vastpix_gpu_alloc(&shape, "cuda", &in, &f.error), f.error);
    assert_ok(vastpix_gpu_alloc(&shape, "cuda:0", &out, &f.error), f.error);
    assert_ok(vastpix_filter("", &f.input.array, &in, &f.options, &f.error), f.error);
    assert_ok(vastpix_filter(chain, &in, &out, &f.options, &f.error), f.error);
    assert_ok(vastpix_filter("", &out, &f.output.array, &f.options, &f.error), f.error);
    vastpix_gpu_free(in.data);
    vastpix_gpu_free(out.data);
    assert_error(vastpix_filter(chain, &in, &out, &f.options, &f.error), &f.error, VASTPIX_ERROR_USAGE,
                 "CUDA does not know its address");

    const vastpix_shape huge = {.width = 1 << 25, .height = 1 << 25, .channels = 1, .type = VASTPIX_U8},
                        empty = IMAGE(0, 9, 1, VASTPIX_U8);
    assert_error(vastpix_gpu_alloc(&huge, "cuda", &in, &f.error), &f.error, VASTPIX_ERROR_MEMORY,
                 "free some GPU memory");
    assert_null(in.data);
    assert_ok(vastpix_gpu_alloc(&empty, "cuda", &out, &f.error), f.error);
    assert_null(out.data);
    check_and_tear_down(&f);
}

#define WITH_DRIVER_RESTORED(test) cmocka_unit_test_setup_teardown(test, save_driver, restore_driver)
TEST_GROUP(gpu, cmocka_unit_test(arrays_may_be_on_either_side),
           WITH_DRIVER_RESTORED(a_warm_call_neither_allocates_nor_waits),
           WITH_DRIVER_RESTORED(one_failure_does_not_spoil_the_next_job),
           cmocka_unit_test(a_nearly_full_gpu_gets_smaller_tiles),
           cmocka_unit_test(work_is_ordered_on_the_callers_stream),
           cmocka_unit_test(streams_take_turns_with_scratch), cmocka_unit_test(short_launches_change_nothing),
           cmocka_unit_test(wrong_gpu_arrays_are_refused),
           cmocka_unit_test(the_library_allocates_and_frees_gpu_arrays));

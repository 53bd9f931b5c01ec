/* Prepared jobs, and signals that come in pieces. */
#include "cuda/driver.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char inspection[] = "gaussian sigma=2 threshold open despeckle min=50";

static vastpix_pipeline *parsed(const char *text) {
    vastpix_pipeline *pipeline;
    vastpix_error error;
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    return pipeline;
}

/* Every frame has arrays of its own, and one job serves them all. */
static void expect_frames(const char *text, vastpix_shape shape, layout how, bool is_in_place,
                          vastpix_options given) {
    vastpix_pipeline *pipeline = parsed(text);
    FOR_EACH_BACKEND(on) {
        vastpix_job *prepared = NULL;
        vastpix_error error;
        for (uint64_t frame = 0; frame < 3; frame++) {
            uint64_t state = case_seed(frame);
            vastpix_array samples = random_array(shape, &state), other = noise_array(shape, &state),
                          expected = lowered_oracle(text, &samples, &other);
            placed_array in = place(shape, how, on->arrays_on_gpu, &samples),
                         b = place(shape, PACKED, on->arrays_on_gpu, &other),
                         out = place(expected.shape, how, on->arrays_on_gpu, NULL),
                         *result = is_in_place ? &in : &out;
            vastpix_options options = options_for(on, given);
            options.inputs = &(vastpix_input){.name = "b", .array = &b.array};
            options.input_count = 1;
            if (!prepared)
                assert_ok(
                    vastpix_job_prepare(pipeline, &in.array, &result->array, &options, &prepared, &error),
                    error);
            vastpix_release_memory();
            assert_ok(vastpix_job_run(prepared, &in.array, &result->array, &options, &error), error);
            expect_content(result, &expected, text);
            release(&in);
            release(&b);
            release(&out);
            free(samples.data);
            free(other.data);
            free_with_mask(&expected);
        }
        vastpix_job_free(prepared);
    }
    vastpix_pipeline_free(pipeline);
}

static void a_job_serves_frame_after_frame(void **unused) {
    (void)unused;
    const vastpix_shape image = IMAGE(150, 70, 1, VASTPIX_U8), colour = IMAGE(40, 30, 3, VASTPIX_U8);
    vastpix_shape batch = IMAGE(50, 20, 1, VASTPIX_U8);
    batch.batch = 7;
    if (!is_my_turn())
        return;
    expect_frames(inspection, image, PACKED, false, (vastpix_options){0});
    expect_frames(inspection, image, PACKED, true,
                  (vastpix_options){.threads = 3, .tile_width = 64, .tile_height = 32});
    expect_frames("median subtract other=b", image, FLIPPED, false, (vastpix_options){0});
    expect_frames("median threshold", colour, PLANAR, false, (vastpix_options){0});
    expect_frames("threshold label", batch, PACKED, false,
                  (vastpix_options){.tile_depth = 2, .memory = 200000});
}

static void a_job_fills_the_mask_too(void **unused) {
    (void)unused;
    vastpix_array samples = parse_array(VASTPIX_U8, "9 1 2 3 4 5"),
                  holes = parse_array(VASTPIX_U8, "0 0 0 0 0 0"), out = new_array(samples.shape),
                  mask = new_array(samples.shape);
    vastpix_pipeline *pipeline = parsed("dilate");
    vastpix_job *prepared;
    vastpix_error error;
    const vastpix_options options = options_for(backends, (vastpix_options){0});
    samples.mask = &holes;
    out.mask = &mask;
    assert_ok(vastpix_job_prepare(pipeline, &samples, &out, &options, &prepared, &error), error);
    *(uint8_t *)holes.data = 1;
    assert_ok(vastpix_job_run(prepared, &samples, &out, NULL, &error), error);
    assert_memory_equal(out.data, "\0\2\3\4\5\5", 6);
    assert_memory_equal(mask.data, "\1\0\0\0\0\0", 6);
    vastpix_job_free(prepared);
    vastpix_pipeline_free(pipeline);
    free(samples.data);
    free(holes.data);
    free(out.data);
    free(mask.data);
}

static void other_arrays_are_refused(void **unused) {
    (void)unused;
    static uint16_t memory[3][64];
    const vastpix_array in = vastpix_image(memory[0], VASTPIX_U16, 6, 4, 1),
                        out = vastpix_image(memory[1], VASTPIX_U16, 6, 4, 1);
    vastpix_array others[6] = {in, in, in, in, in, out};
    others[0].shape.width--;
    others[1].shape.type = VASTPIX_I16;
    others[2].row_stride += 2;
    others[3].data = (char *)memory[2] + 1;
    others[4].shape.has_no_data = true;
    vastpix_pipeline *pipeline = parsed("median");
    vastpix_job *prepared;
    vastpix_error error;
    const vastpix_options options = options_for(backends, (vastpix_options){0});
    assert_ok(vastpix_job_prepare(pipeline, &in, &out, &options, &prepared, &error), error);
    assert_true(vastpix_job_fits(prepared, &out, &in, NULL));
    for (size_t i = 0; i < VP_COUNT(others); i++) {
        assert_false(vastpix_job_fits(prepared, &others[i], &out, NULL));
        assert_error(vastpix_job_run(prepared, &others[i], &out, NULL, &error), &error, VASTPIX_ERROR_USAGE,
                     "prepare another");
    }
    vastpix_job_free(prepared);
    assert_error(vastpix_job_prepare(pipeline, &in, others, &options, &prepared, &error), &error,
                 VASTPIX_ERROR_USAGE, "the output array is");
    assert_null(prepared);
    vastpix_pipeline_free(pipeline);
}

static unsigned forbidden(void) {
    return VP_CU_ERROR_NOT_INITIALIZED;
}

/* Any of these calls of the driver then fails the job. */
static void forbid_driver_calls(bool with_waits) {
#define FORBID(function) vp_cu.function = (__typeof__(vp_cu.function))(void (*)(void))forbidden
    FORBID(cuMemAlloc);
    FORBID(cuMemFree);
    FORBID(cuMemHostAlloc);
    FORBID(cuMemGetInfo);
    FORBID(cuStreamCreate);
    FORBID(cuEventCreate);
    FORBID(cuModuleLoadData);
    if (with_waits) {
        FORBID(cuStreamSynchronize);
        FORBID(cuEventSynchronize);
    }
}

static void a_warm_job_neither_allocates_nor_waits(void **unused) {
    (void)unused;
    enum { MANY = 1000000 };
    static const char *const texts[] = {inspection, "normalize canny low=20 high=60", "threshold label",
                                        "threshold fill_holes", "median size=9 shape=disk"};
    const vastpix_shape shape = IMAGE(stand_in ? 150 : 900, stand_in ? 70 : 500, 1, VASTPIX_U8);
    uint64_t state = case_seed(5);
    vastpix_array samples = noise_array(shape, &state);
    for (size_t i = 0; i < VP_COUNT(texts); i++) {
        if (!is_my_turn())
            continue;
        vastpix_pipeline *pipeline = parsed(texts[i]);
        vastpix_array expected = lowered_oracle(texts[i], &samples, NULL);
        FOR_EACH_BACKEND(on) {
            if (on->isa && on != backends)
                break;
            placed_array in = place(shape, PACKED, on->arrays_on_gpu, &samples),
                         out = place(expected.shape, PACKED, on->arrays_on_gpu, NULL);
            const vastpix_options options = options_for(on, (vastpix_options){.threads = 4});
            vastpix_job *prepared;
            vastpix_error error;
            assert_ok(vastpix_job_prepare(pipeline, &in.array, &out.array, &options, &prepared, &error),
                      error);
            assert_ok(vastpix_job_run(prepared, &in.array, &out.array, NULL, &error), error);
            const vp_cu_driver driver = vp_cu;
            forbid_driver_calls(on->arrays_on_gpu);
            fail_call(MANY);
            const vastpix_status status = vastpix_job_run(prepared, &in.array, &out.array, NULL, &error);
            const long calls = MANY - fail_call(0);
            vp_cu = driver;
            assert_ok(status, error);
            if (calls)
                fail_msg("%s: %ld allocations", texts[i], calls);
            expect_content(&out, &expected, texts[i]);
            vastpix_job_free(prepared);
            release(&in);
            release(&out);
        }
        free_with_mask(&expected);
        vastpix_pipeline_free(pipeline);
    }
    free(samples.data);
}

/* A GPU has cells of its own for arrays of this size, and the CPU gives each thread one tile for despeckle.
 */
static void frames_equal_the_references(void **unused) {
    (void)unused;
    static const char *const texts[] = {"gaussian sigma=2",
                                        "gaussian sigma=1",
                                        "box size=5",
                                        "box size=9",
                                        "open size=5",
                                        "dilate size=9",
                                        "erode size=7 shape=disk",
                                        "convolve kernel=1,2,1/2,4,2/1,2,1",
                                        "expr code=a[0,-1]+a[1,1]",
                                        "tophat size=3",
                                        "gaussian sigma=1 sobel threshold open despeckle min=50",
                                        "threshold despeckle min=64"};
    static const vastpix_shape shapes[] = {IMAGE(640, 480, 1, VASTPIX_U8), IMAGE(331, 270, 3, VASTPIX_U8),
                                           IMAGE(601, 450, 1, VASTPIX_U16), IMAGE(640, 410, 1, VASTPIX_F32)};
    if (stand_in) {
        print_message("the stand-in is too slow for frames\n");
        skip();
    }
    for (size_t i = 0; i < VP_COUNT(texts) * VP_COUNT(shapes); i++) {
        const char *text = texts[i % VP_COUNT(texts)];
        if (!is_my_turn() || (backends->isa && !strstr(text, "despeckle")))
            continue;
        uint64_t state = case_seed(50 + i);
        vastpix_array frame = random_array(shapes[i / VP_COUNT(texts)], &state);
        expect_oracle(&(job){.text = text, .input = &frame, .options.threads = 12});
        free(frame.data);
    }
}

static void expect_next(const vastpix_array *known, const vastpix_array *whole, int64_t *given,
                        const char *text) {
    const int64_t bytes = known->shape.width * whole->pixel_stride;
    if (*given + known->shape.width > whole->shape.width ||
        (bytes && memcmp(known->data, (char *)whole->data + *given * whole->pixel_stride, bytes) != 0))
        fail_msg("'%s' on %s differs from sample %lld on", text, vp_describe_shape(&whole->shape).text,
                 (long long)*given);
    *given += known->shape.width;
}

static void expect_stream(const char *text, const vastpix_array *signal, const backend *on, uint64_t *state) {
    static const int64_t longest[] = {2, 5, 40, 3000};
    vastpix_array whole = lowered_oracle(text, signal, NULL), known;
    vastpix_pipeline *pipeline = parsed(text);
    const vastpix_options options = options_for(on, (vastpix_options){0});
    vastpix_stream *stream;
    vastpix_error error;
    int64_t given = 0;
    assert_ok(vastpix_stream_open(pipeline, &signal->shape, &options, &stream, &error), error);
    for (int64_t done = 0, most = PICK(state, longest), count; done < signal->shape.width; done += count) {
        count = vp_min(random_below(state, most + done / 20), signal->shape.width - done);
        const vastpix_array piece = vastpix_signal((char *)signal->data + done * signal->pixel_stride,
                                                   signal->shape.type, count, signal->shape.channels);
        assert_ok(vastpix_stream_push(stream, &piece, &known, &error), error);
        expect_next(&known, &whole, &given, text);
    }
    assert_ok(vastpix_stream_finish(stream, &known, &error), error);
    expect_next(&known, &whole, &given, text);
    assert_int_equal(given, signal->shape.width);
    assert_error(vastpix_stream_finish(stream, &known, &error), &error, VASTPIX_ERROR_USAGE, "has finished");
    vastpix_stream_close(stream);
    vastpix_pipeline_free(pipeline);
    free_with_mask(&whole);
}

static void any_pieces_give_the_whole(void **unused) {
    (void)unused;
    static const char *const steps[] = {"median", "percentile q=20", "box", "erode", "dilate", "hampel"},
                             *const borders[] = {"shrink", "reflect", "mirror", "nearest", "constant"},
                             *const others[] = {"",
                                                "gaussian sigma=2",
                                                "open size=4",
                                                "sobel",
                                                "expr code=a+x type=f32",
                                                "tophat size=5",
                                                "box size=3 border=blank",
                                                "median size=4 nan=omit"};
    static const int64_t sizes[] = {1, 2, 3, 4, 7, 8, 31, 101}, lengths[] = {1, 2, 5, 30, 200, 2000};
    static const vastpix_type types[] = {VASTPIX_U8, VASTPIX_I16, VASTPIX_F32, VASTPIX_F64};
    for (uint64_t number = 0; number < (stand_in ? 3 : backends->isa ? 600 : 64); number++) {
        if (!is_my_turn())
            continue;
        uint64_t state = case_seed(100 + number);
        vastpix_shape shape = SIGNAL(PICK(&state, lengths), 1, VASTPIX_U8);
        shape.channels += (int)random_below(&state, 2);
        shape.type = PICK(&state, types);
        vastpix_array signal = random_array(shape, &state);
        signal.shape.has_no_data = !random_below(&state, 4);
        const char *step = PICK(&state, steps), *border = PICK(&state, borders),
                   *other = PICK(&state, others);
        const int64_t size = PICK(&state, sizes);
        char text[200];
        snprintf(text, sizeof text, "%s size=%lld border=%s align=%s %s", step, (long long)size, border,
                 random_below(&state, 2) ? "trailing" : "centre", other);
        expect_stream(text, &signal, backends, &state);
        free(signal.data);
    }
}

TEST_GROUP(live, cmocka_unit_test(a_job_serves_frame_after_frame), cmocka_unit_test(a_job_fills_the_mask_too),
           cmocka_unit_test(other_arrays_are_refused),
           cmocka_unit_test(a_warm_job_neither_allocates_nor_waits),
           cmocka_unit_test(frames_equal_the_references), cmocka_unit_test(any_pieces_give_the_whole));

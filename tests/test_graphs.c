/* Jobs in CUDA graphs. */
#include "base/library.h"
#include "cuda/driver.h"
#include "support.h"

#include <dlfcn.h>
#include <stdlib.h>

/* What only programs call. */
static struct {
    unsigned (*begin)(vp_cu_stream, unsigned);
    unsigned (*end)(vp_cu_stream, vp_cu_graph *);
    unsigned (*instantiate)(void **, vp_cu_graph, unsigned long long);
    unsigned (*launch)(void *, vp_cu_stream);
    unsigned (*destroy_instance)(void *);
    unsigned (*destroy)(vp_cu_graph);
} cu;

static vastpix_options options = VASTPIX_OPTIONS_INIT;
static const vastpix_shape shape = IMAGE(160, 70, 1, VASTPIX_U8);

static int make_stream(void **unused) {
    (void)unused;
    const vp_symbol symbols[] = {
        {"cuStreamBeginCapture_v2", &cu.begin},           {"cuStreamEndCapture", &cu.end},
        {"cuGraphInstantiateWithFlags", &cu.instantiate}, {"cuGraphLaunch", &cu.launch},
        {"cuGraphExecDestroy", &cu.destroy_instance},     {"cuGraphDestroy", &cu.destroy}};
    return vp_load_symbols(dlopen("libcuda.so.1", RTLD_NOW), symbols, VP_COUNT(symbols)) ||
           vp_cu.cuStreamCreate((vp_cu_stream *)&options.stream, VP_CU_STREAM_NON_BLOCKING);
}

static int destroy_stream(void **unused) {
    (void)unused;
    return (int)vp_cu.cuStreamDestroy(options.stream);
}

/* The job and its pipeline are gone before the graph runs. A prepared one is made before the capture. */
static vp_cu_graph capture(const char *text, const vastpix_array *in, const vastpix_array *out,
                           bool is_prepared) {
    vastpix_pipeline *pipeline;
    vastpix_job *prepared = NULL;
    vastpix_error error;
    vp_cu_graph graph;
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    if (is_prepared)
        assert_ok(vastpix_job_prepare(pipeline, in, out, &options, &prepared, &error), error);
    assert_int_equal(cu.begin(options.stream, 0), 0);
    const vastpix_status status = prepared ? vastpix_job_run(prepared, in, out, NULL, &error)
                                           : vastpix_run(pipeline, in, out, &options, &error);
    assert_int_equal(cu.end(options.stream, &graph), 0);
    assert_ok(status, error);
    vastpix_job_free(prepared);
    vastpix_pipeline_free(pipeline);
    return graph;
}

static void replays_are_right_whatever_ran_between(void **unused) {
    (void)unused;
    static const char *const texts[] = {"gaussian sigma=2 threshold open despeckle min=50",
                                        "gaussian sigma=9 normalize",
                                        "canny low=20 high=60",
                                        "threshold label",
                                        "histogram",
                                        "lbp"};
    for (size_t i = 0; i < VP_COUNT(texts); i++) {
        uint64_t state = case_seed(i);
        vastpix_array samples = noise_array(shape, &state), expected = oracle(texts[i], &samples, NULL);
        placed_array in = place(shape, PACKED, true, &samples),
                     out = place(expected.shape, PACKED, true, NULL),
                     spare = place(shape, PACKED, true, &samples);
        vp_cu_graph graph = capture(texts[i], &in.array, &out.array, i % 2);
        void *instance;
        assert_int_equal(cu.instantiate(&instance, graph, 0), 0);
        for (int replay = 0; replay < 2; replay++) {
            vastpix_error error;
            free(samples.data);
            free(expected.data);
            samples = random_array(shape, &state);
            expected = oracle(texts[i], &samples, NULL);
            gpu_copy(in.array.data, samples.data, vp_shape_bytes(&shape), true);
            assert_ok(
                vastpix_filter("gaussian sigma=8 normalize", &spare.array, &spare.array, &options, &error),
                error);
            assert_int_equal(
                cu.destroy(capture("gaussian sigma=8 normalize", &spare.array, &spare.array, false)), 0);
            if (replay)
                vastpix_release_memory();
            assert_int_equal(cu.launch(instance, options.stream), 0);
            assert_int_equal(vp_cu.cuStreamSynchronize(options.stream), 0);
            expect_content(&out, &expected, texts[i]);
        }
        assert_int_equal(cu.destroy_instance(instance) | cu.destroy(graph), 0);
        release(&in);
        release(&out);
        release(&spare);
        free(samples.data);
        free(expected.data);
    }
}

static void what_needs_the_host_is_refused_before_it_queues(void **unused) {
    (void)unused;
    uint64_t state = case_seed(0);
    vastpix_array samples = noise_array(shape, &state);
    placed_array in = place(shape, PACKED, true, &samples), out = place(shape, PACKED, true, NULL);
    vastpix_options tiled = options, waiting = options;
    tiled.tile_height = 32;
    waiting.wait = true;
    vastpix_pipeline *measuring;
    vastpix_table table = {0};
    vastpix_error errors[4];
    vp_cu_graph graph;
    assert_ok(vastpix_pipeline_parse("threshold label measure", &measuring, errors), *errors);
    const int64_t launches = gpu_launches();
    assert_int_equal(cu.begin(options.stream, 0), 0);
    const vastpix_status statuses[] = {
        vastpix_filter("threshold despeckle min=9", &in.array, &out.array, &tiled, &errors[0]),
        vastpix_filter("lbp", &in.array, &samples, &options, &errors[1]),
        vastpix_filter("lbp", &in.array, &out.array, &waiting, &errors[2]),
        vastpix_run_table(measuring, &in.array, &table, &options, &errors[3])};
    assert_int_equal(cu.end(options.stream, &graph), 0);
    for (size_t i = 0; i < VP_COUNT(statuses); i++)
        assert_error(statuses[i], &errors[i], VASTPIX_ERROR_DEVICE, "cannot be captured");
    assert_int_equal(gpu_launches(), launches);
    assert_int_equal(cu.destroy(graph), 0);
    vastpix_table_free(&table);
    vastpix_pipeline_free(measuring);
    release(&in);
    release(&out);
    free(samples.data);
}

#define WITH_STREAM(test) cmocka_unit_test_setup_teardown(test, make_stream, destroy_stream)
TEST_GROUP(graphs, WITH_STREAM(replays_are_right_whatever_ran_between),
           WITH_STREAM(what_needs_the_host_is_refused_before_it_queues));

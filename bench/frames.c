/* The time of a prepared job on one 1080p frame of bytes from standard input, from its call to its result. */
#include "timing.h"

#include <dlfcn.h>
#include <string.h>

enum { WIDTH = 1920, HEIGHT = 1080, BYTES = WIDTH * HEIGHT, RUNS = 1001 };

static struct {
    int (*retain)(void **, int), (*enter)(void *), (*make_stream)(void **, unsigned), (*wait)(void *);
    int (*begin)(void *, int), (*end)(void *, void **), (*instantiate)(void **, void *, unsigned long long),
        (*launch)(void *, void *);
} cu;

static void *make_stream(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *stream;
    const struct {
        void *function;
        const char *name;
    } symbols[] = {{&cu.retain, "cuDevicePrimaryCtxRetain"},
                   {&cu.enter, "cuCtxSetCurrent"},
                   {&cu.make_stream, "cuStreamCreate"},
                   {&cu.wait, "cuStreamSynchronize"},
                   {&cu.begin, "cuStreamBeginCapture_v2"},
                   {&cu.end, "cuStreamEndCapture"},
                   {&cu.instantiate, "cuGraphInstantiateWithFlags"},
                   {&cu.launch, "cuGraphLaunch"}};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        *(void **)symbols[i].function = dlsym(driver, symbols[i].name);
    insist(!cu.retain(&context, 0) && !cu.enter(context) && !cu.make_stream(&stream, 1), "no stream");
    return stream;
}

static void print_time(const char *name, const vastpix_pipeline *pipeline, const vastpix_array arrays[2],
                       vastpix_options options, bool is_graph) {
    vastpix_job *job;
    void *graph, *instance = NULL;
    options.size = sizeof options;
    insist(!vastpix_job_prepare(pipeline, arrays, arrays + 1, &options, &job, &error), error.message);
    if (is_graph)
        insist(!cu.begin(options.stream, 0) && !vastpix_job_run(job, arrays, arrays + 1, NULL, &error) &&
                   !cu.end(options.stream, &graph) && !cu.instantiate(&instance, graph, 0),
               "the capture failed");
    double times[RUNS];
    for (int run = 0; run < RUNS; run++) {
        const double start = now();
        insist(is_graph ? !cu.launch(instance, options.stream) && !cu.wait(options.stream)
                        : !vastpix_job_run(job, arrays, arrays + 1, NULL, &error),
               error.message);
        times[run] = now() - start;
    }
    qsort(times, RUNS, sizeof *times, by_value);
    printf("| %s | %.0f | %.0f |\n", name, times[RUNS / 2] * 1e6, times[RUNS * 99 / 100] * 1e6);
    vastpix_job_free(job);
}

int main(int count, char **arguments) {
    static uint8_t frame[BYTES], expected[BYTES], result[BYTES];
    vastpix_pipeline *pipeline;
    vastpix_device_info gpu;
    insist(count == 2 && fread(frame, 1, BYTES, stdin) == BYTES, "usage: frames PIPELINE < FRAME");
    insist(!vastpix_pipeline_parse(arguments[1], &pipeline, &error), error.message);
    vastpix_array host[2] = {vastpix_image(frame, VASTPIX_U8, WIDTH, HEIGHT, 1),
                             vastpix_image(expected, VASTPIX_U8, WIDTH, HEIGHT, 1)},
                  own[2];
    printf("| `%s` | median, us | 99th percentile |\n| --- | --- | --- |\n", arguments[1]);
    print_time("one core", pipeline, host, (vastpix_options){.device = "cpu", .threads = 1}, false);
    print_time("all cores", pipeline, host, (vastpix_options){.device = "cpu"}, false);
    if (!vastpix_device(1, &gpu) || !gpu.usable)
        return 0;
    host[1].data = result;
    print_time("GPU, from host memory", pipeline, host, (vastpix_options){.device = "cuda"}, false);
    insist(!memcmp(result, expected, BYTES), "the GPU and the CPU differ");
    void *stream = make_stream();
    for (int is_graph = 0; is_graph < 2; is_graph++) {
        insist(!vastpix_gpu_alloc(&host->shape, "cuda", own, &error) &&
                   !vastpix_gpu_alloc(&host->shape, "cuda", own + 1, &error) &&
                   !vastpix_filter("", host, own, NULL, &error),
               error.message);
        print_time(is_graph ? "GPU, as a graph" : "GPU", pipeline, own,
                   (vastpix_options){.stream = stream, .wait = !is_graph}, is_graph);
        insist(!vastpix_filter("", own + 1, host + 1, NULL, &error) && !memcmp(result, expected, BYTES),
               "the GPU and the CPU differ");
    }
    return 0;
}

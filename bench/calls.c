/* The time of one warm call from C, by where the data lies and what does the work. Needs a GPU. */
#include "timing.h"

#include <string.h>

enum { BATCHES = 15, MOST_CALLS = 100 };

/* Prints the median time that a call keeps its caller. The GPU's queue is drained between batches. */
static void print_time(const vastpix_pipeline *pipeline, const vastpix_array *in, const vastpix_array *out,
                       vastpix_options options) {
    vastpix_options waiting = options;
    waiting.wait = true;
    const int calls = in->shape.width < 1000 ? MOST_CALLS : in->on_gpu ? 10 : 1;
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        insist(!vastpix_run(pipeline, in, out, &waiting, &error), error.message);
        const double start = now();
        for (int call = 0; call < calls; call++)
            insist(!vastpix_run(pipeline, in, out, &options, &error), error.message);
        times[batch] = (now() - start) / calls;
    }
    qsort(times, BATCHES, sizeof *times, by_value);
    printf(" %.*f |", times[BATCHES / 2] < 1e-4, times[BATCHES / 2] * 1e6);
}

static void print_row(const char *text, int64_t width, int64_t height) {
    const int64_t bytes = width * height;
    uint8_t *memory = calloc(4, bytes);
    insist(memory, "out of memory");
    uint64_t state = 1;
    for (int64_t i = 0; i < bytes; i++)
        memory[i] = (state = state * 6364136223846793005U + 1) >> 56;
    vastpix_array host[4], gpu[2];
    for (int i = 0; i < 4; i++)
        host[i] = vastpix_image(memory + i * bytes, VASTPIX_U8, width, height, 1);
    vastpix_pipeline *pipeline;
    insist(!vastpix_pipeline_parse(text, &pipeline, &error) &&
               !vastpix_gpu_alloc(&host->shape, "cuda", &gpu[0], &error) &&
               !vastpix_gpu_alloc(&host->shape, "cuda", &gpu[1], &error) &&
               !vastpix_filter("", &host[0], &gpu[0], NULL, &error),
           error.message);

    printf("| `%s` | %ldx%ld |", text, (long)width, (long)height);
    const size_t size = sizeof(vastpix_options);
    print_time(pipeline, &gpu[0], &gpu[1], (vastpix_options){.size = size});
    print_time(pipeline, &gpu[0], &gpu[1], (vastpix_options){.size = size, .wait = true});
    print_time(pipeline, &host[0], &host[1], (vastpix_options){.size = size, .device = "cuda"});
    print_time(pipeline, &host[0], &host[2], (vastpix_options){.size = size, .device = "cpu"});
    printf("\n");

    insist(!vastpix_filter("", &gpu[1], &host[3], NULL, &error), error.message);
    insist(!memcmp(host[1].data, host[2].data, bytes) && !memcmp(host[3].data, host[2].data, bytes),
           "the GPU and the CPU differ");
    vastpix_gpu_free(gpu[0].data);
    vastpix_gpu_free(gpu[1].data);
    vastpix_pipeline_free(pipeline);
    free(memory);
}

int main(void) {
    const char *texts[] = {"lbp", "median size=3 roberts threshold level=80", "median size=15"};
    const int64_t sizes[][2] = {{340, 507}, {2048, 2048}, {8192, 8192}};
    printf("| pipeline | u8 | on the GPU: queued, us | finished | from host memory: GPU | %d cores |\n"
           "| --- | --- | --- | --- | --- | --- |\n",
           vastpix_cores());
    for (size_t text = 0; text < sizeof texts / sizeof *texts; text++)
        for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++)
            print_row(texts[text], sizes[size][0], sizes[size][1]);
    return 0;
}

/* vastpix bench: which jobs are timed, and where. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every step is in one of these. Integers come first, because they share their noise. */
static job standard_jobs[] = {
    {.text = "fill value=7"},
    {.text = "cast type=f32"},
    {.text = "gray", .is_colour = true},
    {.text = "subtract other=b"},
    {.text = "threshold level=80"},
    {.text = "normalize", .type = VASTPIX_U16},
    {.text = "histogram"},
    {.text = "stats"},
    {.text = "pick channels=3,2,1", .is_colour = true},
    {.text = "merge other=b"},
    {.text = "crop x=1:"},
    {.text = "resize scale=0.5"},
    {.text = "project along=y"},
    {.text = "lbp"},
    {.text = "lbp_circle method=uniform"},
    {.text = "roberts norm=l1"},
    {.text = "sobel norm=l1"},
    {.text = "scharr"},
    {.text = "prewitt"},
    {.text = "laplacian"},
    {.text = "canny low=50 high=150"},
    {.text = "fsdwt"},
    {.text = "ifsdwt", .type = VASTPIX_I16},
    {.text = "wavelet_edges"},
    {.text = "gaussian sigma=2"},
    {.text = "box size=5"},
    {.text = "bilateral sigma=3 range=30"},
    {.text = "convolve kernel=1,2,1/2,4,2/1,2,1 scale=0.0625"},
    {.text = "erode size=31"},
    {.text = "dilate size=5"},
    {.text = "open"},
    {.text = "close"},
    {.text = "tophat size=15"},
    {.text = "threshold level=150 despeckle min=20"},
    {.text = "local_threshold"},
    {.text = "threshold level=150 fill_holes"},
    {.text = "threshold level=150 label measure"},
    {.text = "threshold level=2 distance"},
    {.text = "erode reconstruct other=input"},
    {.text = "maxima label name=s watershed source=input other=s"},
    {.text = "threshold level=20 separate"},
    {.text = "expr 'code=abs(a - a[1,1]) + abs(a[0,1] - a[1,0])'"},
    {.text = "median size=3 sobel norm=l1 threshold level=80"},
    {.text = "median size=3"},
    {.text = "median size=5"},
    {.text = "median size=15"},
    {.text = "percentile q=10 size=31", .type = VASTPIX_U16},
    {.text = "median size=5", .type = VASTPIX_F32},
    {.text = "median size=31", .type = VASTPIX_F32, .is_signal = true},
    {.text = "hampel", .type = VASTPIX_F32, .is_signal = true},
};

static const double default_seconds = 0.05;

/* Each holds a compiler's memory and a stream. */
enum { MAX_COMPILING_THREADS = 8 };

static vastpix_status choose_places(bench *b, const vastpix_options *given, vastpix_error *error) {
    /* The library judges the options, and says why a GPU that was asked for cannot run. */
    vastpix_array nothing = vastpix_signal(NULL, VASTPIX_U8, 0, 1);
    if (vastpix_filter("", &nothing, &nothing, given, error))
        return error->status;
    const char *device = given->device ? given->device : getenv("VASTPIX_DEVICE");
    bool only_gpu = device && !strncmp(device, "cuda", 4), only_cpu = device && !strcmp(device, "cpu");
    vastpix_device(0, &b->cpu);
    if (!only_cpu)
        vastpix_device(1 + (only_gpu && device[4] ? strtoul(device + 5, NULL, 10) : 0), &b->gpu);
    b->threads = given->threads ? (int)given->threads : vastpix_cores();
    b->uses[ONE_CORE] = !only_gpu;
    b->uses[ALL_CORES] = !only_gpu && b->threads > 1;
    b->uses[ON_GPU] = b->uses[THROUGH_GPU] = b->gpu.usable;
    return VASTPIX_OK;
}

typedef struct {
    const bench *b;
    const job *jobs;
} job_list;

/* Whatever fails here fails again when the job is timed, and is reported then. */
static void compile_kernels(void *context, int index) {
    const job_list *list = context;
    trial t;
    vastpix_error ignored;
    if (interrupted() || make_trial(list->b, &list->jobs[index], THROUGH_GPU, FIRST_PIXELS, &t, &ignored))
        return;
    t.options.threads = 1;
    t.capacity =
        array_bytes(&t.output) + t.output.row_stride * (t.output.shape.height ? 0 : FIRST_PIXELS / 4);
    if ((t.output.data = malloc(t.capacity)))
        run_trial(&t, &ignored);
    free(t.output.data);
}

static vastpix_status measure_all(bench *b, job *jobs, int count, bool json, vastpix_error *error) {
    /* A job that is wrong is refused before anything is timed. */
    trial t;
    for (int i = 0; i < count; i++)
        if (make_trial(b, &jobs[i], b->gpu.usable ? ON_GPU : ONE_CORE, FIRST_PIXELS, &t, error))
            return error->status;
    if (fill_inputs(b, jobs[0].type, error))
        return error->status;
    for (place where = 0; where < PLACE_COUNT; where++)
        if (b->uses[where] && measure_copy(b, where, error))
            return error->status;
    if (!json)
        print_heading(b, jobs, count);
    if (b->gpu.usable)
        in_parallel(b->threads < MAX_COMPILING_THREADS ? b->threads : MAX_COMPILING_THREADS, count,
                    compile_kernels, &(job_list){b, jobs});
    for (int i = 0; i < count && !ferror(stdout); i++) {
        if (fill_inputs(b, jobs[i].type, error))
            return error->status;
        for (place where = 0; where < PLACE_COUNT; where++)
            if (b->uses[where] && measure_job(b, &jobs[i], where, error))
                return error->status;
        if (!json)
            print_row(b, jobs, count, i);
    }
    return json ? print_as_json(b, jobs, count, error) : VASTPIX_OK;
}

static vastpix_status run_jobs(const command_line *line, job *jobs, int count, vastpix_error *error) {
    for (int i = 0; i < count; i++)
        if (!jobs[i].pipeline && vastpix_pipeline_parse(jobs[i].text, &jobs[i].pipeline, error))
            return error->status;
    bench b = {.seconds = line->seconds ? line->seconds : default_seconds};
    vastpix_options given = line->options;
    given.memory = 0;
    catch_interrupts();
    bool failed = choose_places(&b, &given, error) || open_buffers(&b, line->options.memory, error) ||
                  measure_all(&b, jobs, count, line->json, error);
    close_buffers(&b);
    return failed ? error->status : VASTPIX_OK;
}

/* The words as pipeline text. NULL if memory runs out. */
static char *join_words(int count, char **words) {
    size_t size = 1, used = 0;
    for (int i = 0; i < count; i++)
        size += strlen(words[i]) + strlen(" ''");
    char *text = malloc(size);
    for (int i = 0; text && i < count; i++) {
        const char *quote = strpbrk(words[i], " \t\r\n") ? "'" : "";
        used += snprintf(text + used, size - used, "%s%s%s%s", i ? " " : "", quote, words[i], quote);
    }
    return text;
}

int bench_command(int count, char **arguments) {
    command_line line;
    if (take_options("bench", MEASURES, &count, arguments, &line))
        return EXIT_USAGE;
    if (!count && (line.type || line.signal))
        return usage_error(
            "--type and --signal describe the input of a pipeline; add one, such as median size=5");
    job own = {.is_signal = line.signal};
    if (line.type && !parse_type(line.type, &own.type))
        return usage_error("--type %s is not valid; choose from u8, u16, i16, i32, f32, f64", line.type);
    job *jobs = count ? &own : standard_jobs;
    const int job_count = count ? 1 : (int)(sizeof standard_jobs / sizeof *standard_jobs);
    vastpix_error error = {.status = VASTPIX_ERROR_MEMORY, .message = "out of memory"};
    char *text = join_words(count, arguments);
    own.text = text;
    bool failed = !text ||
                  (count && vastpix_pipeline_from_words((const char *const *)arguments, count, &own.pipeline,
                                                        &error)) ||
                  run_jobs(&line, jobs, job_count, &error);
    for (int i = 0; i < job_count; i++)
        vastpix_pipeline_free(jobs[i].pipeline);
    free(text);
    return failed ? report(&error) : EXIT_DONE;
}

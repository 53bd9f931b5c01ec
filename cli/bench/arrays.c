/* The memory of vastpix bench, and the arrays that it lays out there. */
#include "bench.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { KIB = 1 << 10, MIB = 1 << 20, HOST_BUFFERS = 3, PAGE = 4 * KIB };

/* Far beyond the caches; with a GPU, enough for two 16384x16384 images of u8. */
static const int64_t cpu_capacity = (int64_t)256 * MIB, gpu_capacity = (int64_t)512 * MIB;
/* The first size of a job of f64. */
static const int64_t least_capacity = (int64_t)FIRST_PIXELS * 8;

/* The number after `key` at the start of a line of the file, or INT64_MAX. */
static int64_t read_limit(const char *path, const char *key, int64_t unit) {
    FILE *file = fopen(path, "r");
    int64_t limit = INT64_MAX;
    for (char line[256], *end; file && limit == INT64_MAX && fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        int64_t number = strtoll(line + strlen(key), &end, 10);
        if (end != line + strlen(key) && number < INT64_MAX / unit)
            limit = number * unit;
    }
    if (file)
        fclose(file);
    return limit;
}

static int64_t available_memory(void) {
    struct rlimit space;
    const int64_t limits[] = {
        read_limit("/proc/meminfo", "MemAvailable:", KIB), read_limit("/sys/fs/cgroup/memory.max", "", 1),
        read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1),
        !getrlimit(RLIMIT_AS, &space) && space.rlim_cur < INT64_MAX ? (int64_t)space.rlim_cur : INT64_MAX};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        least = limits[i] < least ? limits[i] : least;
    return least;
}

/* In huge pages where the system has them, as NumPy's large arrays are. */
static char *allocate_on_host(int64_t bytes) {
    char *memory = aligned_alloc(PAGE, bytes);
    if (memory)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

/* A third buffer is taken and given back, so that the jobs have room for their scratch memory. */
static vastpix_status allocate_on_gpu(bench *b, vastpix_error *error) {
    const vastpix_shape shape = {
        .width = b->gpu_capacity, .height = 1, .channels = 1, .type = VASTPIX_U8, .is_signal = true};
    vastpix_array arrays[3] = {0};
    vastpix_status status = VASTPIX_OK;
    for (int i = 0; i < 3 && !status; i++)
        status = vastpix_gpu_alloc(&shape, b->gpu.name, &arrays[i], error);
    for (int i = status ? 0 : 2; i < 3; i++)
        vastpix_gpu_free(arrays[i].data);
    if (!status)
        b->gpu_inputs = arrays[0].data, b->gpu_output = arrays[1].data;
    return status;
}

vastpix_status open_buffers(bench *b, uint64_t memory, vastpix_error *error) {
    if (memory && (int64_t)memory < HOST_BUFFERS * least_capacity)
        return fail(error, VASTPIX_ERROR_USAGE,
                    "--memory is too small for bench; the smallest that works is %" PRId64 "K",
                    HOST_BUFFERS * least_capacity / KIB);
    const int64_t limit = memory ? (int64_t)memory : available_memory() / 3;
    b->capacity = b->gpu.usable ? gpu_capacity : cpu_capacity;
    while (b->capacity > least_capacity && HOST_BUFFERS * b->capacity > limit)
        b->capacity /= 2;
    b->noise_type = VASTPIX_I64;
    if (!(b->inputs = allocate_on_host(b->capacity)) || !(b->output = allocate_on_host(b->capacity)) ||
        !(b->expected = allocate_on_host(b->capacity)))
        return fail(error, VASTPIX_ERROR_MEMORY,
                    "out of host memory for the arrays; give a smaller --memory");
    for (b->gpu_capacity = b->capacity; b->gpu.usable && allocate_on_gpu(b, error); b->gpu_capacity /= 2)
        if (error->status != VASTPIX_ERROR_MEMORY || b->gpu_capacity == least_capacity)
            return error->status;
    return VASTPIX_OK;
}

void close_buffers(bench *b) {
    free(b->inputs);
    free(b->output);
    free(b->expected);
    vastpix_gpu_free(b->gpu_inputs);
    vastpix_gpu_free(b->gpu_output);
}

static vastpix_options options_for(const bench *b, place where) {
    vastpix_options options = VASTPIX_OPTIONS_INIT;
    options.device = where < ON_GPU ? "cpu" : b->gpu.name;
    options.threads = where == ONE_CORE ? 1 : b->threads;
    return options;
}

static vastpix_status transfer(const bench *b, char *host, char *gpu, int64_t bytes, bool upload,
                               vastpix_error *error) {
    vastpix_array here = vastpix_signal(host, VASTPIX_U8, bytes, 1), there = here;
    there.data = gpu;
    there.on_gpu = true;
    const vastpix_options options = options_for(b, ON_GPU);
    return vastpix_filter("", upload ? &here : &there, upload ? &there : &here, &options, error);
}

vastpix_status move_output(const bench *b, place where, bool upload, int64_t offset, int64_t bytes,
                           vastpix_error *error) {
    return where == ON_GPU ? transfer(b, b->output + offset, b->gpu_output + offset, bytes, upload, error)
                           : VASTPIX_OK;
}

vastpix_status fill_inputs(bench *b, vastpix_type type, vastpix_error *error) {
    /* Every integer type's noise is the same random bits. */
    type = type < VASTPIX_F32 ? VASTPIX_U8 : type;
    if (type == b->noise_type)
        return VASTPIX_OK;
    uint64_t seed = 1;
    make_noise(type, (void *)b->inputs, b->capacity, &seed);
    b->noise_type = type;
    return b->gpu.usable ? transfer(b, b->inputs, b->gpu_inputs, b->gpu_capacity, true, error) : VASTPIX_OK;
}

/* A square, or twice as wide as high. */
static vastpix_shape input_shape(const job *work, int64_t pixels) {
    int64_t height = 1;
    while (!work->is_signal && 4 * height * height <= pixels)
        height *= 2;
    return (vastpix_shape){.width = pixels / height,
                           .height = height,
                           .channels = work->is_colour ? 3 : 1,
                           .type = work->type,
                           .is_signal = work->is_signal};
}

static vastpix_status refuse_size(const job *work, vastpix_error *error) {
    return fail(error, VASTPIX_ERROR_MEMORY,
                "the arrays of '%.200s' do not fit; give a larger --memory, or make its result smaller",
                work->text);
}

vastpix_status make_trial(const bench *b, const job *work, place where, int64_t pixels, trial *made,
                          vastpix_error *error) {
    const bool on_gpu = where == ON_GPU;
    const int64_t capacity = on_gpu ? b->gpu_capacity : b->capacity;
    const vastpix_shape shape = input_shape(work, pixels);
    const int64_t bytes = pixels * (int64_t)pixel_bytes(&shape);
    *made = (trial){.job = work, .where = where, .options = options_for(b, where), .capacity = capacity};
    for (const char *name = "input"; name;
         name = vastpix_pipeline_input(work->pipeline, made->input_count++)) {
        const size_t i = made->input_count;
        if (i == MAX_INPUTS)
            return fail(error, VASTPIX_ERROR_USAGE, "bench takes at most %d further inputs; use a name again",
                        MAX_INPUTS - 1);
        if ((int64_t)(i + 1) * bytes > capacity)
            return refuse_size(work, error);
        made->inputs[i] = vastpix_packed((on_gpu ? b->gpu_inputs : b->inputs) + i * bytes, shape);
        made->inputs[i].on_gpu = on_gpu;
        made->names[i] = (vastpix_input){.name = name, .array = &made->inputs[i]};
    }
    made->options.inputs = made->names + 1;
    made->options.input_count = made->input_count - 1;
    vastpix_shape result;
    if (vastpix_pipeline_shape(work->pipeline, &shape, &made->options, &result, error))
        return error->status;
    made->output = vastpix_packed(on_gpu ? b->gpu_output : b->output, result);
    made->output.on_gpu = on_gpu;
    /* Noise has up to one object in four samples. */
    const int64_t rows = vastpix_pipeline_gives_rows(work->pipeline) ? pixels / 4 : result.height;
    return rows * made->output.row_stride > capacity ? refuse_size(work, error) : VASTPIX_OK;
}

static bool place_rows(void *context, vastpix_array *rows) {
    trial *t = context;
    t->output.shape.height = rows->shape.height;
    *rows = t->output;
    return array_bytes(rows) <= t->capacity;
}

vastpix_status run_trial(trial *t, vastpix_error *error) {
    if (!vastpix_pipeline_gives_rows(t->job->pipeline))
        return vastpix_run(t->job->pipeline, t->inputs, &t->output, &t->options, error);
    vastpix_table table = {.place = place_rows, .context = t};
    const vastpix_status status = vastpix_run_table(t->job->pipeline, t->inputs, &table, &t->options, error);
    vastpix_table_free(&table);
    return status;
}

/* The parts of vastpix bench. */
#ifndef BENCH_H
#define BENCH_H

#include "cli.h"

/* Where a job runs: a column of the table. */
typedef enum { ONE_CORE, ALL_CORES, ON_GPU, THROUGH_GPU, PLACE_COUNT } place;

enum { MAX_INPUTS = 8, FIRST_PIXELS = 1 << 16 };

typedef struct {
    int64_t width, height;
    double samples, bytes; /* a second */
    bool checked_whole;
} rate;

typedef struct {
    const char *text;
    vastpix_type type;
    bool is_signal, is_colour;
    vastpix_pipeline *pipeline;
    rate rates[PLACE_COUNT];
} job;

typedef struct {
    bool uses[PLACE_COUNT];
    int threads;
    double seconds;               /* for each rate */
    vastpix_device_info cpu, gpu; /* if the GPU is not usable, why */
    double copy[PLACE_COUNT];     /* bytes read and written a second */

    /* The arrays of every job lie in these buffers. The inputs are the same on both sides. */
    int64_t capacity, gpu_capacity;
    char *inputs, *output, *expected, *gpu_inputs, *gpu_output;
    vastpix_type noise_type;
} bench;

/* A job at one size, ready to run. It points into itself. */
typedef struct {
    const job *job;
    place where;
    size_t input_count;
    vastpix_array inputs[MAX_INPUTS], output;
    vastpix_input names[MAX_INPUTS];
    vastpix_options options;
    int64_t capacity; /* of the output's buffer */
} trial;

static inline int64_t array_bytes(const vastpix_array *array) {
    return array->row_stride * array->shape.height;
}

/* ---- arrays.c ---- */

/* Within `memory` bytes, or if that is 0, within what the machine can spare. Close them even on failure. */
vastpix_status open_buffers(bench *b, uint64_t memory, vastpix_error *error);
void close_buffers(bench *b);
vastpix_status fill_inputs(bench *b, vastpix_type type, vastpix_error *error);

/* Copies bytes to or from the GPU's output buffer if `where` is ON_GPU, and else does nothing. */
vastpix_status move_output(const bench *b, place where, bool upload, int64_t offset, int64_t bytes,
                           vastpix_error *error);

/* `pixels` is a power of two. Fails with VASTPIX_ERROR_MEMORY if the arrays do not fit the buffers. */
vastpix_status make_trial(const bench *b, const job *work, place where, int64_t pixels, trial *made,
                          vastpix_error *error);

/* A table becomes the output, as an image with a row for each of its rows. */
vastpix_status run_trial(trial *t, vastpix_error *error);

/* ---- check.c ---- */

/* True if a part of the result can be computed without the rest. */
bool is_local(const trial *t);
/* Where the result is computed again for the check. */
place checker_of(place where);
/* Overwrites what check_result will look at, so that an earlier run's result cannot pass. */
vastpix_status spoil_result(const bench *b, const trial *t, vastpix_error *error);
vastpix_status check_result(const bench *b, const trial *t, bool *whole, vastpix_error *error);

/* ---- timing.c ---- */

vastpix_status measure_copy(bench *b, place where, vastpix_error *error);
vastpix_status measure_job(const bench *b, job *work, place where, vastpix_error *error);

/* ---- print.c ---- */

void print_heading(const bench *b, const job *jobs, int count);
void print_row(const bench *b, const job *jobs, int count, int index);
vastpix_status print_as_json(const bench *b, const job *jobs, int count, vastpix_error *error);
const char *place_name(place where);

#endif

/* Takes the rates of vastpix bench. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A rate is the median of this many batches. */
enum { BATCHES = 5 };
/* A job that is checked whole may take the CPU about this many times as long as a batch. */
enum { CHECK_BATCHES = 32 };
/* 16384x16384, as in docs/performance.md. */
static const int64_t most_pixels = (int64_t)1 << 28;

static void copy_share(void *context, int index) {
    const trial *t = context;
    const int64_t bytes = array_bytes(&t->output), shares = t->options.threads;
    const int64_t start = bytes * index / shares, end = bytes * (index + 1) / shares;
    memcpy((char *)t->output.data + start, (char *)t->inputs[0].data + start, end - start);
}

/* The seconds of one run. The GPU gets the runs back to back, and is waited for after the last. */
static vastpix_status time_batch(trial *t, int64_t runs, double *seconds, vastpix_error *error) {
    const bool is_memcpy = !*t->job->text && t->where < ON_GPU;
    const double start = now();
    for (int64_t left = runs; left > 0; left--) {
        t->options.wait = left == 1;
        if (is_memcpy)
            in_parallel((int)t->options.threads, (int)t->options.threads, copy_share, t);
        else if (run_trial(t, error))
            return error->status;
    }
    *seconds = fmax(now() - start, 1e-9) / (double)runs;
    return interrupted() ? fail(error, VASTPIX_CANCELLED, "interrupted") : VASTPIX_OK;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* `seconds` comes as an estimate of one run, and leaves as the median. */
static vastpix_status time_median(const bench *b, trial *t, double *seconds, vastpix_error *error) {
    const int64_t runs = (int64_t)ceil(b->seconds / BATCHES / *seconds);
    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        if (time_batch(t, runs, &times[i], error))
            return error->status;
    qsort(times, BATCHES, sizeof *times, by_value);
    *seconds = times[BATCHES / 2];
    return VASTPIX_OK;
}

static int64_t pixels_of(const trial *t) {
    return t->inputs[0].shape.width * t->inputs[0].shape.height;
}

static int64_t largest_that_fits(const bench *b, const job *work, place where, int64_t pixels) {
    trial t;
    vastpix_error ignored;
    while (pixels > FIRST_PIXELS && make_trial(b, work, where, pixels, &t, &ignored))
        pixels /= 2;
    return pixels;
}

/* Grows the arrays until a run takes a batch's time, or they have `limit` pixels. Leaves the trial warm. */
static vastpix_status find_size(const bench *b, const job *work, place where, int64_t limit, trial *t,
                                double *seconds, vastpix_error *error) {
    const double enough = b->seconds / BATCHES;
    limit = largest_that_fits(b, work, where, limit);
    for (int64_t pixels = FIRST_PIXELS;;) {
        if (make_trial(b, work, where, pixels, t, error) || time_batch(t, 1, seconds, error))
            return error->status;
        /* A first run may compile a kernel or fault pages in, and the machine may be busy for a moment. */
        for (int again = 0; again < 2 && (*seconds >= enough || (pixels == limit && !again)); again++)
            if (time_batch(t, 1, seconds, error))
                return error->status;
        if (*seconds >= enough || pixels == limit)
            return VASTPIX_OK;
        for (double expected = *seconds; pixels < limit && expected < enough; pixels *= 2)
            expected *= 2;
    }
}

/* A pipeline that starts with fill reads its main input only if a later step names it. */
static double bytes_moved(const trial *t) {
    const char *text = t->job->text;
    const size_t unread = !strncmp(text, "fill", strlen("fill")) && !strstr(text, "=input");
    return (double)(array_bytes(t->inputs) * (int64_t)(t->input_count - unread) + array_bytes(&t->output));
}

vastpix_status measure_job(const bench *b, job *work, place where, vastpix_error *error) {
    trial t;
    double seconds = 0;
    int64_t limit = most_pixels;
    if (make_trial(b, work, where, FIRST_PIXELS, &t, error))
        return error->status;
    if (where >= ON_GPU && !is_local(&t)) {
        if (find_size(b, work, checker_of(where), limit, &t, &seconds, error))
            return error->status;
        limit = pixels_of(&t) * CHECK_BATCHES < limit ? pixels_of(&t) * CHECK_BATCHES : limit;
    }
    rate *found = &work->rates[where];
    if (find_size(b, work, where, limit, &t, &seconds, error) || spoil_result(b, &t, error) ||
        time_median(b, &t, &seconds, error) || check_result(b, &t, &found->checked_whole, error))
        return error->status;
    found->width = t.inputs[0].shape.width;
    found->height = t.inputs[0].shape.height;
    found->samples = (double)pixels_of(&t) / seconds;
    found->bytes = bytes_moved(&t) / seconds;
    return VASTPIX_OK;
}

/* On the CPU it is memcpy. Elsewhere it is the empty pipeline, which leaves the copying to the driver. */
vastpix_status measure_copy(bench *b, place where, vastpix_error *error) {
    job copy = {.text = ""};
    if (vastpix_pipeline_parse(copy.text, &copy.pipeline, error))
        return error->status;
    trial t;
    double seconds = 0;
    bool failed = make_trial(b, &copy, where, where == ON_GPU ? b->gpu_capacity : b->capacity, &t, error) ||
                  time_batch(&t, 1, &seconds, error) || time_batch(&t, 1, &seconds, error) ||
                  time_median(b, &t, &seconds, error);
    if (!failed)
        b->copy[where] = bytes_moved(&t) / seconds;
    vastpix_pipeline_free(copy.pipeline);
    return failed ? error->status : VASTPIX_OK;
}

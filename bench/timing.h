/* What the benchmarks in C share. */
#ifndef TIMING_H
#define TIMING_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vastpix.h>

static vastpix_error error;

static inline void insist(bool holds, const char *complaint) {
    if (!holds) {
        fprintf(stderr, "%s\n", complaint);
        exit(1);
    }
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

#endif
